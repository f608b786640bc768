"""The leaderboard: for each dataset and label budget, the methods from best to worst."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from benchmark.report.answer import answer
from benchmark.report.metrics import METRICS, Metric, metrics_for
from benchmark.report.model.cells import Cell, Column, Gain, Row, Sheet, footnotes
from benchmark.report.model.comparisons import compared_sheets, gain_note, gain_text
from benchmark.report.model.table import Table, entries
from benchmark.report.render.text import markdown, terminal
from benchmark.report.tables.captions import statement
from benchmark.report.tables.controls import controls_table
from benchmark.report.tables.sweeps import sweep_table, sweeps
from benchmark.storage.records import Declined, Record
from benchmark.util.names import look_up
from benchmark.util.text import csv_text, duration, header_of


@dataclass(frozen=True)
class Leaderboard:
    sheets: list[Sheet]

    def rows(self) -> list[dict[str, Any]]:
        """One flat mapping per method, dataset and label budget."""
        return [
            flat(sheet, row, column)
            for sheet in self.sheets
            for column in sheet.columns
            for row, _ in _best_first(sheet, column)
        ]

    def render(self, format: str = "table") -> str:
        """As `table` (for a terminal), `md` or `csv`."""
        format = look_up(format, ("table", "md", "csv"), "format")
        if format == "csv":
            rows = self.rows()
            return csv_text(rows, header_of(rows)) if rows else ""
        places = [(sheet, column) for sheet in self.sheets for column in sheet.columns]
        tables = [make(*place) for place in places for make in (_table, answer, controls_table)]
        tables += [sweep_table(sheet, sweep) for sheet in self.sheets for sweep in sweeps(sheet)]
        tables = [table for table in tables if table.rows]
        return terminal(tables) if format == "table" else markdown(tables)

    def __str__(self) -> str:
        return self.render()


def leaderboard(records: Iterable[Record], declined: Iterable[Declined] = ()) -> Leaderboard:
    return Leaderboard(compared_sheets(records, declined, METRICS["error"]))


def flat(sheet: Sheet, row: Row, column: Column) -> dict[str, Any]:
    cell, metric = sheet.at(row, column), sheet.metric.name
    gain = cell.gain._asdict() if cell.gain else dict.fromkeys(Gain._fields)
    tuning = next((run.tuning for run in cell.runs.values()), None)
    values = {
        "dataset": column.data,
        "labels": column.labels,
        **{name: getattr(row, name) for name in ("method", "family", "backbone", "variant")},
        **{name: getattr(sheet.protocol, name) for name in ("split", "budget", "scale")},
        "status": cell.status,
        f"{metric}_mean": cell.mean,
        f"{metric}_sd": cell.sd,
        "n": len(cell.values),
        "failed": cell.failed_seeds["failed"],
        "diverged": cell.failed_seeds["diverged"],
        **{f"gain_{name}": value for name, value in gain.items()},
        "mark": cell.mark,
        "rank": cell.rank,
        "seconds": cell.seconds,
        "mixed_code": cell.mixed_code,
        "one_class": cell.one_class,
        "shortened": sheet.protocol.shortened,
        "steps": cell.steps,
        "device_kind": sheet.protocol.device_kind,
        "precision": sheet.protocol.precision,
        "tuning_trials": tuning.trials if tuning else 0,
        "dev_labels": tuning.dev_labels if tuning else 0,
        "task": sheet.protocol.task,
        **{f"{other.name}_mean": Cell(other, cell.runs).mean for other in _beside(sheet)},
    }
    return {k: _rounded(v, sheet.metric) if isinstance(v, float) else v for k, v in values.items()}


def _rounded(value: float, metric: Metric) -> float:
    """A target's units may be tiny."""
    return float(f"{value:.7g}") if metric.unit == "target" else round(value, 6)


def _beside(sheet: Sheet) -> list[Metric]:
    """The further scores of regression, clustering and long-tailed classes."""
    if sheet.protocol.realistic == "imbalance":
        return [METRICS["rare_recall"], METRICS["error"]]
    if sheet.protocol.problem.names_classes:
        return []
    return [metric for metric in metrics_for(sheet.metric.scorings[0]) if metric != sheet.metric]


def _mean_text(cell: Cell) -> str:
    return "" if cell.mean is None else cell.metric.text(cell.mean)


def _best_first(sheet: Sheet, column: Column) -> list[tuple[Row, Cell]]:
    cells = sheet.present(column).items()
    return sorted(
        cells, key=lambda item: (item[1].mean is None, -sheet.metric.sign * (item[1].mean or 0))
    )


def _table(sheet: Sheet, column: Column) -> Table:
    cells = _best_first(sheet, column)
    rows = [
        entries(
            row.title,
            row.backbone,
            cell.score,
            *(_mean_text(Cell(other, cell.runs)) for other in _beside(sheet)),
            cell.count,
            gain_text(cell.gain, cell.digits),
            "" if cell.steps is None else f"{cell.steps:,}",
            "" if cell.seconds is None else duration(cell.seconds),
        )
        for row, cell in cells
    ]
    notes = [statement(sheet.protocol, [cell for _, cell in cells]), gain_note(sheet)]
    notes += footnotes([cell for _, cell in cells])
    notes += [f"{row.title}: {cell.declined}." for row, cell in cells if cell.declined]
    return Table(
        f"{column.title}: {sheet.protocol.title}",
        [
            "method",
            "backbone",
            *(m.header for m in (sheet.metric, *_beside(sheet))),
            "seeds",
            "gain",
            "steps",
            "time",
        ],
        rows,
        " ".join(notes),
        keys=2,
        wraps=True,
    )
