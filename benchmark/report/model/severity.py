"""The columns that differ in one scenario's severity alone, which a plot joins."""

from collections import defaultdict
from typing import NamedTuple

from benchmark.report.metrics import METRICS, Metric
from benchmark.report.model.cells import Column
from benchmark.report.model.sheets import Sheet
from benchmark.storage.records import REALISTIC

AXES = {
    "imbalance": "imbalance: the commonest class over the rarest",
    "mismatch": "share of the unlabelled rows from unknown classes",
    "unlabelled_rows": "unlabelled rows",
}


class Severities(NamedTuple):
    scenario: str
    shared: Column
    """What the columns have in common."""
    columns: dict[float, Column]
    """The column of each severity, in order."""


def severities(sheet: Sheet) -> list[Severities]:
    runs = {column: run for (_, column), cell in sheet.cells.items() for run in cell.ok_runs}
    groups: dict[tuple[str, Column], dict[float, Column]] = defaultdict(dict)
    for column in filter(runs.__contains__, sheet.columns):
        scenario = runs[column].scenario
        for name in filter(scenario.__contains__, REALISTIC):
            others = [part for part in column.scenario.split(", ") if not part.startswith(name)]
            groups[name, column._replace(scenario=", ".join(others))][float(scenario[name])] = (
                column
            )
    return [
        Severities(name, shared, dict(sorted(columns.items())))
        for (name, shared), columns in groups.items()
        if len(columns) > 1
    ]


def plotted_metric(sheet: Sheet) -> Metric:
    """An error, so that harm points upwards in every scenario."""
    return METRICS["balanced_error"] if sheet.metric.name == "balanced_accuracy" else sheet.metric
