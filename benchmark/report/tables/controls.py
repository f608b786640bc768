"""Where the gain comes from: each method beside its controls, which are never ranked."""

from collections.abc import Iterator
from typing import Any

from benchmark.report.model.cells import Cell, Column, Gain, Row, Sheet, footnotes
from benchmark.report.model.comparisons import gain_text
from benchmark.report.model.intervals import LEVEL, MIN_SEEDS
from benchmark.report.model.table import Entry, Table, entries
from benchmark.storage.records import NO_UNLABELLED


def _controls(sheet: Sheet, column: Column) -> Iterator[tuple[Row, Cell, str, Cell]]:
    for row, cell in sheet.present(column).items():
        for name in sorted(cell.controls, key=lambda name: (name != NO_UNLABELLED, name)):
            yield row, cell, name, cell.controls[name]


def _score(cell: Cell) -> Entry:
    return Entry(cell.counted_score, cell.mean)


def controls_table(sheet: Sheet, column: Column) -> Table:
    found = list(_controls(sheet, column))
    rows = []
    for row, cell, name, control in found:
        gain = control.gain
        names = entries(f"{row.title} ({row.backbone})", name)
        difference = Entry(gain_text(gain, cell.digits), gain.mean if gain else None)
        rows.append([*names, _score(cell), _score(control), difference])
    notes = [
        f"Mean {sheet.metric.in_units} ± sample sd (number of seeds). A control switches "
        "one thing off and keeps the rest; bench describe METHOD gives its settings. Gain is the "
        f"method's over its control, in {sheet.metric.gain_unit}, so positive means that the "
        f"thing helps. It is paired by seed. The intervals hold together at {LEVEL:.0%}; under "
        f"{MIN_SEEDS} shared seeds get none.",
        *footnotes([c for _, cell, _, control in found for c in (cell, control)]),
    ]
    return Table(
        f"Where the gain comes from: {column.title}, {sheet.protocol.title}",
        ["method", "control", "method's", "control's", "gain"],
        rows,
        " ".join(notes),
        keys=2,
        wraps=True,
        kind="controls",
        datasets=(column.data,),
        methods=[row for row, *_ in found],
        naming=1,
    )


def control_rows(sheet: Sheet) -> Iterator[dict[str, Any]]:
    """The same, as one flat mapping per control."""
    for column in sheet.columns:
        for row, _, name, control in _controls(sheet, column):
            gain = control.gain
            yield {
                "dataset": column.data,
                "labels": column.labels,
                **row._asdict(),
                **sheet.protocol._asdict(),
                "control": name,
                "status": control.status,
                f"{sheet.metric.name}_mean": control.mean,
                f"{sheet.metric.name}_sd": control.sd,
                "n": len(control.values),
                **{f"gain_{field}": getattr(gain, field, None) for field in Gain._fields},
            }
