"""Columns that have a list of numbers in each cell. Item 3 of `embedding` is `embedding[3]`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from benchmark.errors import InputError

ITEM = re.compile(r"(.+)\[(\d+)\]")
WRITTEN = re.compile(r"\[[-+.,\deE\s]+\]")
FEW_VALUES = 20


def _numbers(cell: Any) -> np.ndarray | None:
    """The numbers of a list, or of one as pandas writes it into a CSV file."""
    if isinstance(cell, str) and WRITTEN.fullmatch(cell.strip()):
        cell = cell.strip()[1:-1].replace(",", " ").split()
    elif not isinstance(cell, list | np.ndarray) or any(isinstance(x, str) for x in cell[:1]):
        return None
    try:
        return np.asarray(cell, float).ravel()
    except (TypeError, ValueError):
        return None


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, list | np.ndarray):
        return not len(cell)
    return bool(pd.isna(cell)) or str(cell).strip() in ("", "[]")


def are_vectors(cells: pd.Series) -> bool:
    """A few lists that are text, such as `[0, 5]`, or that differ in length, are categories."""
    if cells.dtype.kind != "O":
        return False
    first = next((cell for cell in cells if not _is_empty(cell)), None)
    if _numbers(first) is None:
        return False
    found = [_numbers(cell) for cell in cells if not _is_empty(cell)]
    lists = [numbers for numbers in found if numbers is not None]
    many = len({numbers.tobytes() for numbers in lists}) > max(FEW_VALUES, len(found) / 2)
    alike = len(lists) == len(found) and len({*map(len, lists)}) == 1
    return many or (alike and not isinstance(first, str))


def items(cells: pd.Series, name: str, place: Callable[[int], str], size: int = 0) -> pd.DataFrame:
    """A column for each item. The lists have that `size`, or else the commonest."""
    lists = {row: _numbers(cell) for row, cell in enumerate(cells) if not _is_empty(cell)}
    size = size or Counter(len(x) for x in lists.values() if x is not None).most_common(1)[0][0]
    values = np.full((len(cells), size), np.nan)
    for row, numbers in lists.items():
        if numbers is None or len(numbers) != size:
            raise InputError(
                f"{place(row)} is no list of {size} numbers. Give each row that many or, in "
                "training, name the column in --drop-columns."
            )
        values[row] = numbers
    return pd.DataFrame(values, cells.index, [f"{name}[{item}]" for item in range(size)])


def sizes(names: Iterable[str]) -> dict[str, int]:
    """The sizes of the vectors whose items have these names."""
    return Counter(found[1] for name in names if (found := ITEM.fullmatch(name)))
