"""The leaderboard: for each dataset and label budget, the methods from best to worst."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from benchmark.report.metrics import Metric
from benchmark.report.model.cells import Cell, Column, Row, footnotes
from benchmark.report.model.comparisons import compared_sheets
from benchmark.report.model.order import best_first
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Table, entries
from benchmark.report.render.notebook import Tabular
from benchmark.report.render.text import markdown, terminal
from benchmark.report.tables.answer import answer
from benchmark.report.tables.captions import TIME, order_sentences, statement
from benchmark.report.tables.controls import controls_table
from benchmark.report.tables.gains import gains_table
from benchmark.report.tables.sweeps import sweep_table, sweeps
from benchmark.report.tables.verdicts import gain_fields, verdict_fields
from benchmark.storage.records import Declined, Record
from benchmark.storage.submitted import version_line, version_shown
from benchmark.util.names import look_up
from benchmark.util.text import csv_text, duration, header_of


@dataclass(frozen=True)
class Leaderboard(Tabular):
    sheets: list[Sheet]
    version: str = ""
    """The shipped leaderboard's version, if it has any of those rows."""

    def rows(self) -> list[dict[str, Any]]:
        """One flat mapping per method, dataset and label budget."""
        return [
            flat(sheet, row, column)
            for sheet in self.sheets
            for column in sheet.columns
            for row in best_first(sheet.present(column))
        ]

    def render(self, format: str = "table") -> str:
        """As `table` (for a terminal), `md` or `csv`."""
        format = look_up(format, ("table", "md", "csv"), "format")
        if format == "csv":
            rows = self.rows()
            return csv_text(rows, header_of(rows)) if rows else ""
        as_text = terminal if format == "table" else markdown
        return version_line(self.version) + as_text(self._tables())

    def _tables(self) -> list[Table]:
        places = [(sheet, column) for sheet in self.sheets for column in sheet.columns]
        tables = [make(*place) for place in places for make in (_scores, _gains, controls_table)]
        tables += [sweep_table(sheet, sweep) for sheet in self.sheets for sweep in sweeps(sheet)]
        return [table for table in tables if table.rows]

    def __str__(self) -> str:
        return self.render()


def leaderboard(records: Iterable[Record], declined: Iterable[Declined] = ()) -> Leaderboard:
    """The table that `bench run` prints, of any records."""
    records = list(records)
    return Leaderboard(compared_sheets(records, declined), version_shown(records))


def flat(sheet: Sheet, row: Row, column: Column) -> dict[str, Any]:
    """A cell as one line of data."""
    cell = sheet.at(row, column)
    tuning = next((run.tuning for run in cell.runs.values()), None)
    values = {
        "dataset": column.data,
        "labels": column.labels,
        **{name: getattr(row, name) for name in ("method", "family", "backbone", "variant")},
        **{name: getattr(sheet.protocol, name) for name in ("split", "budget", "scale")},
        "status": cell.status,
        **cell.summary(sheet.metric),
        "n": len(cell.values),
        "failed": cell.failures["failed"],
        "diverged": cell.failures["diverged"],
        **gain_fields(cell.gain),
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
        "metric": sheet.metric.name,
        **verdict_fields(cell.gain, cell.rival is not None),
        **cell.summary(*sheet.further_metrics),
    }
    return {k: _rounded(v, sheet.metric) if isinstance(v, float) else v for k, v in values.items()}


def _rounded(value: float, metric: Metric) -> float:
    """A value to six decimals. A target's units may be tiny, and so may a p."""
    return float(f"{value:.7g}") if metric.unit == "target" or 0 < value < 1e-6 else round(value, 6)


def _mean_text(cell: Cell) -> str:
    flattered = "‡" * (cell.one_class and cell.metric.weighs == "rows")
    return "" if cell.mean is None else cell.metric.text(cell.mean) + flattered


def _gains(sheet: Sheet, column: Column) -> Table:
    return answer(sheet, column) or gains_table(sheet, [column], column.title)


def _scores(sheet: Sheet, column: Column) -> Table:
    cells = best_first(sheet.present(column))
    rows = [
        entries(
            row.title,
            row.backbone,
            cell.score,
            *(_mean_text(cell.in_metric(other)) for other in sheet.further_metrics),
            cell.count,
            "" if cell.steps is None else f"{cell.steps:,}",
            "" if cell.seconds is None else duration(cell.seconds),
        )
        for row, cell in cells.items()
    ]
    notes = [
        f"Mean {sheet.metric.in_units} ± sample sd.",
        *order_sentences(cells.values()),
        statement(sheet.protocol, cells.values()),
        *footnotes(cells.values()),
        *(f"{row.title}: {cell.declined}." for row, cell in cells.items() if cell.declined),
    ]
    if any(run.device_kind != "cpu" for cell in cells.values() for run in cell.ok_runs):
        notes.append(TIME)
    scores = [metric.header for metric in (sheet.metric, *sheet.further_metrics)]
    header = ["method", "backbone", *scores, "seeds", "steps", "time"]
    return Table(f"{column.title}: {sheet.title}", header, rows, " ".join(notes), 2, wraps=True)
