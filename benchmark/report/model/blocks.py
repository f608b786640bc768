"""A sheet's columns in groups whose tables are mostly full."""

from typing import NamedTuple

from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.sheets import Sheet

MAX_COLUMNS = 6
FEW_GAPS = 4
MOST_GAPS = 0.15  # as a share of a table's cells


class Block(NamedTuple):
    sheet: Sheet
    columns: list[Column]
    rows: list[Row]

    @property
    def cells(self) -> list[Cell]:
        return [cell for column in self.columns for cell in self.sheet.present(column).values()]

    @property
    def datasets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.data for column in self.columns))

    @property
    def title(self) -> str:
        """Its datasets and label budgets, unless it is the whole sheet."""
        if len(self.columns) == len(self.sheet.columns):
            return ""
        budgets = {d: [str(c.labels) for c in self.columns if c.data == d] for d in self.datasets}
        return "; ".join(
            data if n == ["0"] else f"{data}, {', '.join(n)} labels" for data, n in budgets.items()
        )


def blocks(sheet: Sheet) -> list[Block]:
    """The sheet's blocks. The first has the column with most methods."""
    rows = {column: set(sheet.present(column)) for column in sheet.columns}

    def is_full(columns: list[Column]) -> bool:
        cells = len(columns) * len(set().union(*map(rows.__getitem__, columns)))
        gaps = cells - sum(len(rows[column]) for column in columns)
        few = gaps <= max(FEW_GAPS, MOST_GAPS * cells) and 2 * gaps < cells
        return few and len(columns) <= MAX_COLUMNS

    groups: list[list[Column]] = []
    for column in sorted(sheet.columns, key=lambda column: -len(rows[column])):
        if group := next((group for group in groups if is_full([*group, column])), None):
            group.append(column)
        else:
            groups.append([column])
    return [
        Block(
            sheet,
            [column for column in sheet.columns if column in group],
            [row for row in sheet.rows if any(row in rows[c] for c in group)],
        )
        for group in groups
    ]
