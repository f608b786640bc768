"""A measured target, as users write it. It is read like any column of numbers."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from benchmark.data.dataset import has_label
from benchmark.data.own import columns
from benchmark.data.own.cells import like_a_number
from benchmark.data.own.labels import label_names
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import Table
from benchmark.errors import InputError

TARGET = "value"
"""The name of a regressor's one output."""
STAND_INS = (-1, -9, -99, -999, -9999)
COMMON = 0.05  # the share of the rows from which such a value is remarked on


def read_values(
    table: Table,
    column: str,
    options: ReadOptions,
    beside: Sequence[str] = (),
    categorical: Collection[str] = (),
) -> columns.Numeric:
    """NaN where a row has none. The columns `beside` it may show the file's decimal mark."""
    cells = table.cells[column]
    names = label_names(cells)
    if cells.dtype.kind not in "iuf":
        cells = cells.astype(object).where(names != "", "")
    table = replace(table, cells=table.cells.assign(**{column: cells}))

    found = columns.parse(table, [*beside, column], categorical, options)[column]
    if isinstance(found, columns.Numeric) and not found.notation.date_format:
        return found
    given = np.flatnonzero(names != "").tolist()
    row = next((row for row in given if not like_a_number(names[row])), given[0])
    raise InputError(
        f"{table.place(row, column)} is {names[row]!r:.60}, and regression predicts a number. "
        "Check --label-column or, for classes, leave out --task."
    )


def require_values(source: str, y: np.ndarray) -> None:
    if len(distinct := np.unique(y[has_label(y)])) < 2:
        seen = f"only the value {distinct[0]:g}" if len(distinct) else "no labelled rows"
        raise InputError(f"{source} has {seen}. Label rows that differ in their target.")


def value_remarks(y: np.ndarray) -> list[str]:
    """A number that may stand for no label: common, and the only one that is negative."""
    values = y[has_label(y)]
    negative = np.unique(values[values < 0])
    if len(negative) == 1 and negative[0] in STAND_INS and (values < 0).mean() >= COMMON:
        return [
            f"{(values < 0).sum()} rows have the target {negative[0]:g}, which is a value in "
            "regression. If it means unlabelled, leave those cells empty."
        ]
    return []
