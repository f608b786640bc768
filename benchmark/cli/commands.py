"""The commands and their flags."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import benchmark
from benchmark.cli import labelling, models, reports, sampling, submissions, text
from benchmark.cli.describe import description as description_text
from benchmark.cli.flags import Command, Force, Format, Many, SuiteName, flag, with_flags
from benchmark.suite.commands import UNUSED
from benchmark.suite.fields import FLAGS
from benchmark.util.names import look_up
from benchmark.util.text import one_line

log = logging.getLogger("benchmark")

app = typer.Typer(
    help="Compare semi-supervised methods fairly, in minutes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command(cls=Command)
@with_flags(FLAGS)
def run(suite: SuiteName = None, **options: Any) -> None:
    """Train and score methods, then print their leaderboard."""
    request = benchmark.load_suite(suite, **options)
    if request.dry_run:
        print(text.planned(benchmark.plan(request, progress=True)), end="")
        return
    from benchmark.engines.runner import run_suite

    records, leaderboard = run_suite(request, progress=True)
    print(leaderboard.render(), end="")
    if any(record.status != "ok" for record in records):
        raise typer.Exit(1)


@app.command(cls=Command)
@with_flags(
    FLAGS.keys() - UNUSED["tune"],
    seeds="A seed below 1000 is kept for the test set, and tuning adds 1000 to it. Default: 1000.",
    ablate="Have the written suite train each method's controls.",
    controls="Have the written suite train only these controls.",
    set="Fix a setting, which is then not searched.",
    split="Tuning never sees the test set. Default: dev.",
    out="Where the trials go. Default: results/tuning.",
    dry_run="List the search ranges; train nothing.",
    force="Retrain finished trials, and replace any file at --output.",
)
def tune(
    suite: SuiteName = None,
    trials: Annotated[int, flag("N", "For each method, its recipe included. Default: 12.")] = 12,
    output: Annotated[str, flag("FILE", "The suite to write. Default: tuned.yaml.")] = "tuned.yaml",
    update: Annotated[
        bool, flag("", "In a clone: write the outcome to configs/recipes, not a suite.", "--update")
    ] = False,
    **options: Any,
) -> None:
    """Give each method the same number of trials on the dev split, and write a suite."""
    options |= {"trials": trials, "output": output, "update": update}
    result = benchmark.tune(suite, progress=True, **options)
    print(result.render(), end="")
    if not result.passed:
        raise typer.Exit(1)


for command in (
    reports.report,
    reports.compare,
    labelling.suggest,
    models.select,
    models.predict,
    sampling.sample,
    submissions.submit,
    submissions.verify,
):
    app.command(cls=Command)(command)


@app.command(cls=Command)
@with_flags({"plugin"})
def contract(method: str, **options: Any) -> None:
    """Check that a method does all that the runner and a fair comparison rely on."""
    faults = benchmark.check_method(method, options["plugin"] or ())
    for clause, fault in faults.items():
        print(f"FAIL {clause}: {one_line(fault)}" if fault else f"ok   {clause}")
    if any(faults.values()):
        raise typer.Exit(1)


@app.command(cls=Command)
@with_flags(
    {"init_seed", "plugin", "set", "device", "jobs", "precision", "data_dir", "out"},
    device="auto, cpu, cuda or cuda:N. Default: the baseline's kind of device.",
    out="Where runs and summaries go. Default: results/check.",
)
def check(
    suite: SuiteName = None,
    update: Annotated[
        bool, flag("", "Measure the noise and the gains, and write the baseline.", "--update")
    ] = False,
    baseline: Annotated[
        Path | None, flag("FILE", "Default: SUITE.baseline.json, beside it.")
    ] = None,
    repeats: Annotated[
        int | None, flag("N", "The initial seeds that --update starts with. Default: 5.")
    ] = None,
    only: Annotated[
        Many, flag("METHOD,...", "Judge or renew only these methods' cells, and keep the others.")
    ] = None,
    accept_blind: Annotated[
        Many, flag("METHOD,...", "Let --update write these, though a lost gain might pass.")
    ] = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Retrain a suite (default: ci) and fail if accuracy has dropped."""
    if repeats is not None:
        options["repeats"] = repeats
        if not update:
            log.warning("--repeats has no effect without --update.")
    options |= {"baseline": baseline, "only": only, "accept_blind": accept_blind}
    result = benchmark.check(suite or "ci", update=update, force=force, progress=True, **options)
    print(result.render(), end="")
    if update:
        print("The baseline was written." if result.passed else "The baseline was left as it was.")
    if not result.passed:
        raise typer.Exit(1)


@app.command(cls=Command)
@with_flags({"methods"})
def parity(
    commit: Annotated[str, typer.Argument(help="The earlier commit.")] = "HEAD",
    update: Annotated[
        bool, flag("", "Carry over the records of the methods that match.", "--update")
    ] = False,
    **options: Any,
) -> None:
    """In a clone: train briefly here and at a commit, and compare bit for bit."""
    from benchmark.parity import compare

    found = compare.parity(commit, benchmark.load_suite(**options).methods, update)
    print(found.render(), end="")
    if update:
        print(f"The methods that match are in {compare.LOCK_FILE}; commit it.")
    if not found.passed:
        raise typer.Exit(1)


@app.command(cls=Command)
@with_flags(
    {"methods", "datasets", "labels", "plugin", "budget", "backbone", "set"}
    | {"device", "eager", "compile", "precision", "data_dir"},
    compile="Time compiled steps beside eager ones. Default: no.",
)
def speed(
    seconds: Annotated[float, flag("X", "For how long each stage is timed. Default: 2.")] = 2.0,
    format: Format = "table",
    **options: Any,
) -> None:
    """Measure each method's steps per second, peak memory and use of the device."""
    as_json, rows = _is_json(format), benchmark.measure_speed(seconds=seconds, **options)
    print(json.dumps(rows, indent=1) if as_json else text.speeds(rows).rstrip())
    if any("failure" in row for row in rows):
        raise typer.Exit(1)


@app.command("list", cls=Command)
@with_flags({"plugin"})
def list_(
    what: Annotated[str, typer.Argument(help="methods, datasets or suites.")] = "methods",
    format: Format = "table",
    **options: Any,
) -> None:
    """List the methods, datasets or suites."""
    what, as_json = look_up(what, ("methods", "datasets", "suites"), "list"), _is_json(format)
    if what == "suites":
        if options["plugin"]:
            log.warning("--plugin has no effect on the list of suites.")
        items = benchmark.list_suites()
    else:
        listing = benchmark.list_methods if what == "methods" else benchmark.list_datasets
        items = listing(options["plugin"] or ())
    print(json.dumps(items, indent=1) if as_json else text.listing(what, items).rstrip())


@app.command(cls=Command)
@with_flags({"plugin"})
def describe(method: str, format: Format = "table", **options: Any) -> None:
    """Show a method's citation, objective, settings and departures from its paper."""
    as_json, description = _is_json(format), benchmark.describe(method, options["plugin"] or ())
    print(json.dumps(description, indent=1) if as_json else description_text(description).rstrip())


def _is_json(format: str) -> bool:
    return look_up(format, ("table", "json"), "format") == "json"
