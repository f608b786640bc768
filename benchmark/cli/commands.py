"""The commands and their flags."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

import benchmark
from benchmark.cli import text
from benchmark.cli.flags import (
    Backbone,
    Budget,
    Command,
    Compile,
    DataDir,
    Datasets,
    Decimal,
    Device,
    Eager,
    Encoding,
    FileColumn,
    Format,
    InitSeed,
    Jobs,
    Labels,
    Many,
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
from benchmark.files import require_writable, write_atomically
from benchmark.names import look_up
from benchmark.text import csv_text, one_line

ENDINGS = {".md": "md", ".csv": "csv", ".json": "json", ".tex": "latex", ".html": "html"}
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
def run(
    suite: SuiteName = None,
    methods: Methods = None,
    datasets: Datasets = None,
    labels: Labels = None,
    seeds: Annotated[Many, flag("LIST", "Such as 0,3 or 0-2. Default: 0.")] = None,
    budget: Budget = None,
    scale: Annotated[float | None, flag("X", "Multiply every count of steps.")] = None,
    backbone: Backbone = None,
    set_: Set = None,
    split: Annotated[str | None, flag("NAME", "test (default), or dev for tuning.")] = None,
    init_seed: InitSeed = None,
    no_supervised: Annotated[bool, flag("", "Do not add the baseline.", "--no-supervised")] = False,
    ablate: Annotated[bool, flag("", "Also train each method's controls.", "--ablate")] = False,
    controls: Annotated[Many, flag("NAMES", "As --ablate, but only these controls.")] = None,
    device: Device = None,
    jobs: Jobs = None,
    eager: Eager = False,
    compile: Compile = None,
    precision: Precision = None,
    engine: Annotated[str | None, flag("NAME", "local (default) or ray.")] = None,
    ray_address: Annotated[
        str | None, flag("HOST:PORT", "Default: RAY_ADDRESS, or start Ray on this machine.")
    ] = None,
    ray_cpus: Annotated[float | None, flag("N", "CPUs that a run reserves. Default: 1.")] = None,
    ray_gpus: Annotated[float | None, flag("X", "Its share of a GPU. Default: 0.25.")] = None,
    ray_retries: Annotated[int | None, flag("N", "For a run that is lost. Default: 3.")] = None,
    plugin: Plugin = None,
    data_dir: DataDir = None,
    label_column: Annotated[str | None, flag("NAME", "A table's labels. Default: label.")] = None,
    drop_columns: Annotated[Many, flag("NAMES", "Columns to leave out, such as ids.")] = None,
    categorical_columns: Annotated[Many, flag("NAMES", "Columns of codes, not numbers.")] = None,
    file_column: FileColumn = None,
    test_data: Annotated[Path | None, flag("PATH", "Your own test set.")] = None,
    unlabelled_data: Annotated[
        Path | None,
        flag("PATH", "More rows, without labels.", "--unlabelled-data", "--unlabeled-data"),
    ] = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    thousands: Thousands = None,
    task: Annotated[
        str | None, flag("NAME", "classification: labels that look like a measurement are classes.")
    ] = None,
    keep_minus_one: Annotated[
        bool, flag("", "The label -1 is a class, not unlabelled.", "--keep-minus-one")
    ] = False,
    image_size: Annotated[int | None, flag("N", "Read your images at N by N pixels.")] = None,
    class_depth: Annotated[int | None, flag("N", "How many folders down the classes are.")] = None,
    augmentation: Annotated[
        str | None,
        flag(
            "NAME",
            "none, handwriting, garments, house-numbers, photos or a plugin's. "
            "Default: the dataset's, or house-numbers for your own images.",
        ),
    ] = None,
    out: Annotated[Path | None, flag("DIR", "Where results go. Default: results/local.")] = None,
    dry_run: Annotated[
        bool, flag("", "Check and list the runs; train nothing.", "--dry-run")
    ] = False,
    force: Annotated[bool, flag("", "Retrain runs that are already finished.", "--force")] = False,
) -> None:
    """Train and score methods, then print the leaderboard."""
    options = given(
        methods=methods, datasets=datasets, labels=labels, seeds=seeds, budget=budget, scale=scale,
        backbone=backbone, set=set_, split=split, init_seed=init_seed, no_supervised=no_supervised,
        device=device, jobs=jobs, engine=engine, plugin=plugin, data_dir=data_dir, out=out,
        dry_run=dry_run, force=force, eager=eager, ray_address=ray_address, ray_cpus=ray_cpus,
        ray_gpus=ray_gpus, ray_retries=ray_retries, label_column=label_column,
        drop_columns=drop_columns, categorical_columns=categorical_columns,
        keep_minus_one=keep_minus_one, image_size=image_size, augmentation=augmentation,
        ablate=ablate, controls=controls, precision=precision, file_column=file_column,
        test_data=test_data, unlabelled_data=unlabelled_data, no_header=no_header,
        encoding=encoding, decimal=decimal, thousands=thousands, task=task,
        class_depth=class_depth,
    )  # fmt: skip
    request = benchmark.load_suite(suite, compile=compile, **options)
    if request.dry_run:
        print(text.planned(benchmark.plan(request, progress=True)), end="")
        return
    from benchmark.engines.runner import run_suite

    records, leaderboard = run_suite(request, progress=True)
    print(leaderboard.render(), end="")
    if any(record.status != "ok" for record in records):
        raise typer.Exit(1)


@app.command(cls=Command)
def report(
    folders: Annotated[list[Path] | None, typer.Argument(help="Default: results/local.")] = None,
    format: Annotated[
        str | None,
        flag(
            "FORMAT",
            "table, md, csv, json, latex or html. Default: by --output's ending, or table.",
        ),
    ] = None,
    output: Output = None,
    metric: Annotated[
        str, flag("NAME", "error (default), balanced_accuracy, macro_f1 or calibration_error.")
    ] = "error",
    plots: Annotated[Path | None, flag("DIR", "Also write the plots here, as PNG files.")] = None,
    runs: Annotated[bool, flag("", "List the records themselves.", "--runs")] = False,
    registry: Annotated[
        bool, flag("", "Put every method in the taxonomy, run or not.", "--registry")
    ] = False,
) -> None:
    """Write the tables of a survey from run records."""
    made = benchmark.report(*folders or (), metric=metric, registry=registry)
    format = format or ENDINGS.get(output.suffix if output else "", "table")
    content = made.render(format, runs)
    if registry and (runs or format.lower() == "csv"):
        log.warning("--registry has no effect here, as this output has no taxonomy.")
    if metric != "error" and runs and format.lower() in ("csv", "json") and not plots:
        log.warning("--metric has no effect here, as the records are written as they are.")
    if plots:
        require_writable(plots, "--plots")
        made.save_plots(plots)
    _deliver(content, output)


def _deliver(content: str, output: Path | None) -> None:
    if output is None:
        print(content, end="")
    elif output.is_dir():
        raise benchmark.InputError(f"{output} is a folder. Give --output a file's path.")
    else:
        require_writable(output.parent, "--output")
        write_atomically(output, content.encode())


@app.command(cls=Command)
def predict(
    run_dir: Annotated[Path, typer.Argument(help="A finished run's folder.")],
    input: Annotated[Path, typer.Argument(help="A table, an array, an image or a folder.")],
    output: Output = None,
    plugin: Plugin = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    thousands: Thousands = None,
    file_column: FileColumn = None,
) -> None:
    """Classify new rows with a finished run, and write them as CSV."""
    if output and output.resolve() == input.resolve():
        raise benchmark.InputError(f"--output would replace the input, {input}. Give another.")
    options = given(
        no_header=no_header, encoding=encoding, decimal=decimal, thousands=thousands,
        file_column=file_column,
    )  # fmt: skip
    rows = benchmark.classify(run_dir, input, plugin=plugin or (), progress=True, **options)
    _deliver(csv_text(rows, list(rows[0])), output)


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
        suite or "ci", baseline=baseline, update=update, progress=True, **options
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
        bool, flag("", "Carry over the records of the recipes that match.", "--update")
    ] = False,
) -> None:
    """In a clone: train briefly here and at a commit, and compare bit for bit."""
    from benchmark.parity import compare

    found = compare.parity(commit, benchmark.load_suite(**given(methods=methods)).methods, update)
    print(found.render(), end="")
    if update:
        print(f"Those that match are in {compare.CARRIED_FILE}; commit it.")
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
