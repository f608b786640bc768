"""Each method's gain over the best baseline on its backbone, with its verdict."""

from collections.abc import Sequence

from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.order import best_first
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table
from benchmark.report.tables.commands import more_seeds
from benchmark.report.tables.verdicts import GAIN_HEADER, gain_entries, removes, rule_note
from benchmark.stats.verdicts import BETTER


def compared_in(sheet: Sheet, column: Column) -> list[tuple[Row, Cell]]:
    """The methods that have a baseline, by backbone and from the best on."""
    return [
        (row, cell)
        for cells in sheet.by_backbone(column).values()
        for row, cell in best_first(cells).items()
        if cell.rival
    ]


def gains_note(sheet: Sheet, cells: Sequence[Cell]) -> str:
    counts_rows = sheet.metric.weighs and any(c.run.hits and not c.run.folds for c in cells)
    return (
        f"Gain is in {sheet.metric.gain_unit} over the best {sheet.protocol.problem.baseline_kind} "
        f"baseline on the same backbone, paired by seed. {rule_note([sheet.metric])}"
    ) + " The intervals count the test set's sampling error too." * bool(counts_rows)


def gains_table(sheet: Sheet, columns: Sequence[Column], place: str) -> Table:
    """The gains in these columns, which `place` names in the title."""
    found = [(column, row, cell) for column in columns for row, cell in compared_in(sheet, column)]
    names = {cell: row.title for (row, _), cell in sheet.cells.items()}
    headings = [
        (f"{column.title}, on" if len(columns) > 1 else "On")
        + f" {row.backbone}, against {names[cell.rival]}"
        for column, row, cell in found
        if cell.rival
    ]
    winners = [(row, c) for _, row, c in found if c.gain and c.gain.verdict == BETTER]
    lead = removes(winners[0][0].title, winners[0][1].gain) if winners and len(columns) == 1 else ""
    return Table(
        ": ".join(filter(None, ["Gain over the baseline", place, sheet.title])),
        ["method", *GAIN_HEADER],
        [[Entry(row.title), *gain_entries(cell.gain, cell.digits)] for _, row, cell in found],
        f"{lead} {gains_note(sheet, [cell for *_, cell in found])}".strip(),
        wraps=True,
        kind="gains",
        datasets=tuple(dict.fromkeys(column.data for column in columns)),
        methods=[row for _, row, _ in found],
        naming=1,
        headings=headings,
        commands=more_seeds((cell, cell.rival, cell.gain) for *_, cell in found if cell.rival),
    )
