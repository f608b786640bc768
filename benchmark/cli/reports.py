"""The commands that make tables from records."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import benchmark
from benchmark.cli.flags import (
    Force,
    Many,
    Output,
    Plots,
    ReportFormat,
    flag,
)
from benchmark.cli.output import deliver_report, format_of
from benchmark.report.document import TABLES
from benchmark.report.metrics import METRICS

MetricName = Annotated[
    str | None,
    flag(
        "NAME",
        f"One of {', '.join(METRICS)}. Default: each task's main one, which is balanced_error "
        "where a class is rare.",
    ),
]
OnlyDatasets = Annotated[Many, flag("NAMES", "Only these datasets.")]
OnlyLabels = Annotated[Many, flag("N,N", "Only these label budgets.")]
OnlyBackbones = Annotated[Many, flag("NAMES", "Only these backbones.")]
OnlyBudgets = Annotated[Many, flag("NAMES", "Only these budgets, such as quick.")]
OnlyScales = Annotated[Many, flag("X,X", "Only runs with these values of --scale.")]
OnlyTasks = Annotated[Many, flag("NAMES", "Only these tasks.")]
log = logging.getLogger("benchmark")


def report(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(help="Folders of results, or submissions. Default: results/local."),
    ] = None,
    format: ReportFormat = None,
    output: Output = None,
    metric: MetricName = None,
    plots: Plots = None,
    methods: Annotated[
        Many, flag("NAMES", "Only these methods or families, and baselines.")
    ] = None,
    datasets: OnlyDatasets = None,
    labels: OnlyLabels = None,
    backbone: OnlyBackbones = None,
    budget: OnlyBudgets = None,
    scale: OnlyScales = None,
    task: OnlyTasks = None,
    tables: Annotated[Many, flag("NAMES", f"Only these: {', '.join(TABLES)}.")] = None,
    runs: Annotated[bool, flag("", "List the records themselves.", "--runs")] = False,
    registry: Annotated[
        bool, flag("", "Put every method in the taxonomy, run or not.", "--registry")
    ] = False,
    force: Force = False,
) -> None:
    """Write the tables of a survey from run records."""
    made = benchmark.report(
        *folders or (), metric=metric, registry=registry, methods=methods, datasets=datasets,
        labels=labels, backbone=backbone, budget=budget, scale=scale, task=task, tables=tables,
    )  # fmt: skip
    format = format_of(format, output)
    content = made.render(format, runs)
    if registry and (runs or format == "csv"):
        log.warning("--registry has no effect here, as this output has no taxonomy.")
    if metric and runs and format in ("csv", "json") and not plots:
        log.warning("--metric has no effect here, as the records are written as they are.")
    if tables and (runs or format in ("csv", "json")):
        log.warning("--tables has no effect on this output.")
    deliver_report("report", made, content, output, plots, force)


def compare(
    methods: Annotated[
        list[str], typer.Argument(help="Your method or family, and then its rivals.")
    ],
    results: Annotated[
        list[Path] | None,
        flag("PATH", "A folder or a submission; may be repeated. Default: results/local."),
    ] = None,
    format: ReportFormat = None,
    output: Output = None,
    metric: MetricName = None,
    plots: Plots = None,
    datasets: OnlyDatasets = None,
    labels: OnlyLabels = None,
    backbone: OnlyBackbones = None,
    budget: OnlyBudgets = None,
    scale: OnlyScales = None,
    task: OnlyTasks = None,
    force: Force = False,
) -> None:
    """Compare a method or family with others, cell by cell and across datasets."""
    made = benchmark.compare(
        *methods, results=results or (), metric=metric, datasets=datasets, labels=labels,
        backbone=backbone, budget=budget, scale=scale, task=task,
    )  # fmt: skip
    content = made.render(format_of(format, output))
    deliver_report("compare", made, content, output, plots, force)
