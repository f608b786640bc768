"""Where the gain comes from: each method beside its controls, which are never ranked."""

from collections.abc import Iterator
from typing import Any

from benchmark.report.model.cells import Cell, Column, Row, footnotes
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.tables.commands import more_seeds
from benchmark.report.tables.verdicts import (
    GAIN_HEADER,
    gain_entries,
    gain_fields,
    rule_note,
    verdict_fields,
)
from benchmark.storage.records import NO_UNLABELLED


def controls_of(cell: Cell) -> list[tuple[str, Cell]]:
    """A method's controls by name, from the one without unlabelled data."""
    return sorted(cell.controls.items(), key=lambda item: (item[0] != NO_UNLABELLED, item[0]))


def _controls(sheet: Sheet, column: Column) -> Iterator[tuple[Row, Cell, str, Cell]]:
    for row, cell in sheet.present(column).items():
        for name, control in controls_of(cell):
            yield row, cell, name, control


def control_entries(cell: Cell, control: Cell) -> list[Entry]:
    """The control's score, and the method's gain over it."""
    scored = cell.values and control.values
    gain = gain_entries(control.gain, cell.digits) if scored else entries("", "", "", "")
    score = control.counted_score if control.failed_seeds else control.score
    return [Entry(score, control.mean), *gain]


def controls_note(sheet: Sheet) -> str:
    return (
        f"Mean {sheet.metric.in_units} ± sample sd. A control switches one thing off and keeps the "
        "rest; bench describe METHOD gives its settings. Gain is the method's over its control, in "
        f"{sheet.metric.gain_unit} and paired by seed. So better means that the thing helps, and "
        f"equivalent that it is idle. {rule_note([sheet.metric])}"
    )


def controls_table(sheet: Sheet, column: Column) -> Table:
    found = list(_controls(sheet, column))
    cells = [c for _, cell, _, control in found for c in (cell, control)]
    notes = [controls_note(sheet), *footnotes(cells)]
    return Table(
        f"Where the gain comes from: {column.title}, {sheet.title}",
        ["control", "control's", *GAIN_HEADER],
        [[Entry(name), *control_entries(cell, control)] for _, cell, name, control in found],
        " ".join(notes),
        wraps=True,
        kind="controls",
        datasets=(column.data,),
        methods=[row for row, *_ in found],
        headings=[f"{row.title} ({row.backbone}): {cell.counted_score}" for row, cell, *_ in found],
        commands=more_seeds((cell, control, control.gain) for _, cell, _, control in found),
    )


def control_rows(sheet: Sheet) -> Iterator[dict[str, Any]]:
    """The controls of a sheet, as one flat mapping each."""
    for column in sheet.columns:
        for row, _, name, control in _controls(sheet, column):
            yield {
                "dataset": column.data,
                "labels": column.labels,
                **row._asdict(),
                **sheet.protocol._asdict(),
                "control": name,
                "status": control.status,
                **control.summary(sheet.metric, *sheet.further_metrics),
                "n": len(control.values),
                **gain_fields(control.gain),
                "metric": sheet.metric.name,
                **verdict_fields(control.gain),
            }
