"""Runs of one method that differ in one setting alone, as `--sweep` makes them."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from benchmark.report.model.cells import Cell, Column, Row, footnotes
from benchmark.report.model.comparisons import best_baseline
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.tables.captions import statement
from benchmark.report.tables.commands import value_text


class Sweep(NamedTuple):
    row: Row
    """The method, whose variant names what else was set."""
    setting: str
    cells: dict[Any, dict[Column, Cell]]
    """The cells of each value of the setting, in order."""

    @property
    def columns(self) -> list[Column]:
        return sorted({column for cells in self.cells.values() for column in cells})

    @property
    def title(self) -> str:
        return f"{self.row.title} ({self.row.backbone}) against {self.setting}"


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def sweeps(sheet: Sheet) -> list[Sweep]:
    runs = {place: next(iter(c.runs.values())) for place, c in sheet.cells.items() if c.runs}
    varied: dict[tuple[str, str], set[str]] = defaultdict(set)
    for (row, _), run in runs.items():
        varied[row.method, row.backbone] |= set(run.overrides)

    # Within a column, the cells that agree in all but one setting.
    groups: dict[tuple[Row, str, Column, str], dict[Any, Cell]] = defaultdict(dict)
    labels: dict[tuple[Row, str, Column, str], str] = {}
    for (row, column), run in runs.items():
        for name in sorted(varied[row.method, row.backbone] & run.settings.keys()):
            rest = run.settings | {name: None, "tuned": bool(run.tuning)}
            key = row._replace(variant=""), name, column, json.dumps(rest, sort_keys=True)
            groups[key][_hashable(run.settings[name])] = sheet.cells[row, column]
            others = [n for n in run.overrides if n != name and n in run.settings]
            parts = [f"{n}={value_text(_hashable(run.settings[n]))}" for n in others]
            label = ", ".join(["tuned"] * bool(run.tuning) + parts)
            labels[key] = max(label, labels.get(key, ""), key=len)

    found: dict[tuple[Row, str], dict[Any, dict[Column, Cell]]] = defaultdict(dict)
    for key, cells in groups.items():
        row, name, column, _ = key
        for value, cell in cells.items() if len(cells) > 1 else ():
            found[row._replace(variant=labels[key]), name].setdefault(value, {})[column] = cell
    return [Sweep(*key, dict(sorted(found[key].items(), key=_order))) for key in sorted(found)]


def _order(item: tuple[Any, Any]) -> tuple[str, Any]:
    value = item[0]
    return ("", value) if isinstance(value, int | float) else (type(value).__name__, value or ())


def baseline_of(sheet: Sheet, sweep: Sweep, column: Column) -> Cell | None:
    """The strongest baseline on the sweep's backbone."""
    best = best_baseline(sheet.by_backbone(column).get(sweep.row.backbone, {}))
    return None if sweep.row.is_baseline else best


def sweep_table(sheet: Sheet, sweep: Sweep) -> Table:
    def score(cell: Cell | None) -> Entry:
        return Entry(cell.counted_score, cell.mean) if cell else Entry("missing")

    columns = sweep.columns
    rows = [
        [*entries(value_text(value)), *(score(cells.get(column)) for column in columns)]
        for value, cells in sweep.cells.items()
    ]
    if any(baselines := [baseline_of(sheet, sweep, column) for column in columns]):
        rows.append([*entries(sheet.protocol.problem.baseline_supervision), *map(score, baselines)])
    cells = [cell for found in sweep.cells.values() for cell in found.values()]
    notes = [
        f"Mean {sheet.metric.in_units} ± sample sd (number of seeds).",
        statement(sheet.protocol, cells),
        *(
            ["Test scores are no basis for choosing a value."]
            if sheet.protocol.split == "test"
            else []
        ),
        *footnotes(cells),
    ]
    return Table(
        f"{sweep.title}: {sheet.title}",
        [sweep.setting, *(column.title for column in columns)],
        rows,
        " ".join(notes),
        kind="sweeps",
        datasets=tuple(dict.fromkeys(column.data for column in columns)),
    )
