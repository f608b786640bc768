"""A sheet: the cells that share a protocol and a metric, by row and column."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from benchmark.report.metrics import METRICS, Metric, metrics_for
from benchmark.report.model.cells import Cell, Column, Protocol, Row
from benchmark.storage.records import About


@dataclass
class Sheet:
    """All the cells of one protocol and metric."""

    protocol: Protocol
    metric: Metric
    cells: dict[tuple[Row, Column], Cell] = field(default_factory=dict)
    about: dict[str, About] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """Its protocol, and the metric if that may set it apart from another sheet of it."""
        return self.protocol.title + ", balanced error" * (self.metric.name == "balanced_error")

    @property
    def has_runs(self) -> bool:
        """Whether a method ran here, and it has more than refusals and controls."""
        return any(cell.runs for cell in self.cells.values())

    @property
    def further_metrics(self) -> list[Metric]:
        """The metrics that a leaderboard shows beside the main one."""
        if self.protocol.realistic == "imbalance":
            return [METRICS["rare_recall"], METRICS["error"]]
        if self.protocol.problem.names_classes:
            return [METRICS["error"]] * (self.metric.name == "balanced_error")
        return [metric for metric in metrics_for(self.metric.scorings[0]) if metric != self.metric]

    @cached_property
    def rows(self) -> list[Row]:
        return sorted({row for row, _ in self.cells}, key=lambda r: r.place(self.about[r.method]))

    @cached_property
    def columns(self) -> list[Column]:
        return sorted({column for _, column in self.cells}, key=lambda column: column.place)

    def at(self, row: Row, column: Column) -> Cell:
        return self.cells.get((row, column)) or Cell(self.metric)

    def present(self, column: Column) -> dict[Row, Cell]:
        return {row: self.cells[row, column] for row in self.rows if (row, column) in self.cells}

    def by_backbone(self, column: Column) -> dict[str, dict[Row, Cell]]:
        """The column's scored cells, in the groups within which they are compared."""
        found: dict[str, dict[Row, Cell]] = {}
        for row, cell in self.present(column).items():
            if cell.values:
                found.setdefault(row.backbone, {})[row] = cell
        return found


def metric_name(sheets: Collection[Sheet], asked: Metric | None) -> str:
    """The metric that all the sheets have, or else the one that was asked for."""
    names = {sheet.metric.name for sheet in sheets}
    return names.pop() if len(names) == 1 else asked.name if asked else "error"


class Place(NamedTuple):
    """A scored cell, and where it is."""

    sheet: Sheet
    column: Column
    row: Row
    cell: Cell
    main: bool
    """Whether it is the form of its method that counts across datasets."""

    @property
    def arena(self) -> tuple[int, Column, str]:
        """What two cells must share to be compared."""
        return id(self.sheet), self.column, self.row.backbone
