"""The commands and their flags."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import benchmark
from benchmark.cli import reports, text
from benchmark.cli.flags import (
    Backbone,
    Budget,
    Command,
    DataDir,
    Datasets,
    Decimal,
    Device,
    Eager,
    Edges,
    Encoding,
    FileColumn,
    Force,
    Format,
    InitSeed,
    Jobs,
    Labels,
    Methods,
    NoHeader,
    Output,
    Plugin,
    Precision,
    Set,
    SuiteName,
    Thousands,
    flag,
    given,
)
from benchmark.cli.output import deliver, for_predictions
from benchmark.cli.suite_flags import with_suite_flags
from benchmark.util.names import look_up
from benchmark.util.text import csv_text, one_line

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
@with_suite_flags
def run(options: dict[str, Any], suite: SuiteName = None) -> None:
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
@with_suite_flags
def tune(
    options: dict[str, Any],
    suite: SuiteName = None,
    trials: Annotated[int, flag("N", "For each method, its recipe included. Default: 12.")] = 12,
    output: Annotated[Path, flag("FILE", "The suite to write. Default: tuned.yaml.")] = Path(
        "tuned.yaml"
    ),
) -> None:
    """Give each method the same number of trials on the dev split, and write a suite."""
    result = benchmark.tune(suite, trials=trials, output=output, progress=True, **options)
    print(result.render(), end="")
    if not result.passed:
        raise typer.Exit(1)


@app.command(cls=Command)
@with_suite_flags
def select(
    options: dict[str, Any],
    data: Annotated[str, typer.Argument(help="A file or a folder.")],
    metric: Annotated[
        str | None,
        flag("NAME", "accuracy, or balanced_accuracy: the default for unbalanced labels."),
    ] = None,
) -> None:
    """From your data to a model: cross-validate a shortlist, and refit the best."""
    if "datasets" in options:
        raise benchmark.InputError("bench select takes its data first. Leave out --datasets.")
    found = benchmark.select(data, metric=metric, progress=True, **options)
    print(text.planned(found) if options.get("dry_run") else found.render(), end="")


app.command(cls=Command)(reports.report)
app.command(cls=Command)(reports.compare)


@app.command(cls=Command)
def predict(
    run_dir: Annotated[Path, typer.Argument(help="A finished run's folder, or select's model.")],
    input: Annotated[Path, typer.Argument(help="A table, an array, an image or a folder.")],
    output: Output = None,
    plugin: Plugin = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    thousands: Thousands = None,
    file_column: FileColumn = None,
    edges: Edges = None,
    probabilities: Annotated[bool, flag("", "Add each class's.", "--probabilities")] = False,
    id_column: Annotated[str | None, flag("NAME", "Copy this column of the table.")] = None,
    force: Force = False,
) -> None:
    """Predict new rows with a finished run, and write them as CSV."""
    outputs = for_predictions(output, run_dir, [input, edges, *(plugin or ())], force)
    options = given(
        no_header=no_header, encoding=encoding, decimal=decimal, thousands=thousands,
        file_column=file_column, probabilities=probabilities, id_column=id_column, edges=edges,
    )  # fmt: skip
    rows = benchmark.classify(run_dir, input, plugin=plugin or (), progress=True, **options)
    deliver(csv_text(rows, list(rows[0])), output, outputs)


@app.command(cls=Command)
def contract(method: str, plugin: Plugin = None) -> None:
    """Check that a method does all that the runner and a fair comparison rely on."""
    faults = benchmark.check_method(method, plugin or ())
    for clause, fault in faults.items():
        print(f"FAIL {clause}: {one_line(fault)}" if fault else f"ok   {clause}")
    if any(faults.values()):
        raise typer.Exit(1)


@app.command(cls=Command)
def check(
    suite: SuiteName = None,
    update: Annotated[
        bool, flag("", "Measure the noise and write the baseline.", "--update")
    ] = False,
    baseline: Annotated[
        Path | None, flag("FILE", "Default: SUITE.baseline.json, beside it.")
    ] = None,
    repeats: Annotated[int | None, flag("N", "Initial seeds for --update. Default: 5.")] = None,
    set_: Set = None,
    init_seed: InitSeed = None,
    device: Device = None,
    precision: Precision = None,
    jobs: Jobs = None,
    plugin: Plugin = None,
    data_dir: DataDir = None,
    out: Annotated[
        Path | None, flag("DIR", "For runs and summaries. Default: results/check.")
    ] = None,
    force: Force = False,
) -> None:
    """Retrain a suite (default: ci) and fail if accuracy has dropped."""
    options = given(
        set=set_,
        init_seed=init_seed,
        device=device,
        precision=precision,
        jobs=jobs,
        plugin=plugin,
        data_dir=data_dir,
        out=out,
    )
    if repeats is not None and not update:
        log.warning("--repeats has no effect without --update.")
    options |= given(repeats=repeats)
    verdict = benchmark.check(
        suite or "ci", baseline=baseline, update=update, force=force, progress=True, **options
    )
    print(verdict.render(), end="")
    if update:
        print("The baseline was written." if verdict.passed else "The baseline was left as it was.")
    if not verdict.passed:
        raise typer.Exit(1)


@app.command(cls=Command)
def parity(
    commit: Annotated[str, typer.Argument(help="The earlier commit.")] = "HEAD",
    methods: Methods = None,
    update: Annotated[
        bool, flag("", "Carry over the records of the methods that match.", "--update")
    ] = False,
) -> None:
    """In a clone: train briefly here and at a commit, and compare bit for bit."""
    from benchmark.parity import compare

    found = compare.parity(commit, benchmark.load_suite(**given(methods=methods)).methods, update)
    print(found.render(), end="")
    if update:
        print(f"The methods that match are in {compare.LOCK_FILE}; commit it.")
    if not found.passed:
        raise typer.Exit(1)


@app.command(cls=Command)
def speed(
    methods: Methods = None,
    datasets: Datasets = None,
    labels: Labels = None,
    budget: Budget = None,
    backbone: Backbone = None,
    set_: Set = None,
    device: Device = None,
    eager: Eager = False,
    compile: Annotated[
        bool, flag("", "Time compiled steps beside eager ones.", "--compile")
    ] = False,
    precision: Precision = None,
    plugin: Plugin = None,
    data_dir: DataDir = None,
    seconds: Annotated[float, flag("X", "For how long each stage is timed. Default: 2.")] = 2.0,
    format: Format = "table",
) -> None:
    """Measure each method's steps per second, peak memory and use of the device."""
    options = given(
        methods=methods, datasets=datasets, labels=labels, budget=budget, backbone=backbone,
        set=set_, device=device, eager=eager, plugin=plugin, data_dir=data_dir,
        compile=compile, precision=precision,
    )  # fmt: skip
    as_json, rows = _is_json(format), benchmark.measure_speed(seconds=seconds, **options)
    print(json.dumps(rows, indent=1) if as_json else text.speeds(rows).rstrip())
    if any("failure" in row for row in rows):
        raise typer.Exit(1)


@app.command("list", cls=Command)
def list_(
    what: Annotated[str, typer.Argument(help="methods, datasets or suites.")] = "methods",
    format: Format = "table",
    plugin: Plugin = None,
) -> None:
    """List the methods, datasets or suites."""
    what, as_json = look_up(what, ("methods", "datasets", "suites"), "list"), _is_json(format)
    if plugin and what != "methods":
        log.warning("--plugin has no effect on the list of %s.", what)
    if what == "methods":
        items = benchmark.list_methods(plugin or ())
    else:
        items = benchmark.list_datasets() if what == "datasets" else benchmark.list_suites()
    print(json.dumps(items, indent=1) if as_json else text.listing(what, items).rstrip())


@app.command(cls=Command)
def describe(method: str, format: Format = "table", plugin: Plugin = None) -> None:
    """Show a method's citation, objective, settings and departures from its paper."""
    as_json, description = _is_json(format), benchmark.describe(method, plugin or ())
    print(json.dumps(description, indent=1) if as_json else text.description(description).rstrip())


def _is_json(format: str) -> bool:
    return look_up(format, ("table", "json"), "format") == "json"
