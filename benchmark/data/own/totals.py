"""The rows of totals or averages at either end of a spreadsheet, and its subtotals."""

import re
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from pyarrow import compute as pc

from benchmark.data.own.cells import as_text, as_written, like_a_number, listed
from benchmark.data.own.numbers import read_numbers
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import InputTable

TOTAL = re.compile(
    r"(grand |sub)?(totals?|totale|totaal|sum|summe|suma|gesamt|合計|合计)\b.*", re.I
)
MEAN = re.compile(r"(average|mean|avg|mittelwert|moyenne)\W*", re.I)
SUBTOTAL = (  # as in `Subtotal`, `North Total` and `Total for March`
    r"^(.{0,60}[ (])?(sub-?|sous-|zwischen|teil)?"
    r"(totals?|totale|totaal|sum|summe|suma|gesamt|ergebnis|合計|合计|小計|小计)([ :).].{0,60})?$"
)
LAST_ROWS = 3
MIN_TERMS = 5
ROUNDING = 2e-3  # a sheet sums its exact values, and saves rounded ones


def without_totals(table: InputTable, options: ReadOptions) -> InputTable:
    size = len(table.cells)
    if size <= MIN_TERMS + LAST_ROWS:
        return table
    numbers = _NumberColumns(table.cells, options)
    subtotals = numbers.subtotals()
    rest = np.delete(np.arange(size), subtotals)
    if len(subtotals):
        numbers = _NumberColumns(table.cells.iloc[rest], options)
    ends = [rest[row] for row in (0, *range(len(rest))[-LAST_ROWS:]) if numbers.sum_up(row)]
    if not (found := sorted([*subtotals, *ends])):
        return table
    kept = np.setdiff1d(np.arange(size), found)
    places = [f"line {table.lines[row]}" if table.lines else f"row {row}" for row in found]
    return replace(
        table,
        cells=table.cells.iloc[kept].reset_index(drop=True),
        unnamed=table.unnamed.reindex(kept).reset_index(drop=True),
        lines=table.lines and [table.lines[row] for row in kept],
        skipped=table.skipped + len(found),
        remarks=[*table.remarks, f"left out, as totals or averages: {listed(places)}."],
    )


class _NumberColumns:
    """Reads a column only when it is needed, as the first one rules out most rows."""

    def __init__(self, cells: pd.DataFrame, options: ReadOptions) -> None:
        self.cells, self.options = cells, options
        self.columns: dict[str, list[np.ndarray]] = {}

    def subtotals(self) -> np.ndarray:
        """The rows that a word or a blank marks, and that sum up the rows between such marks."""
        texts = [
            as_written(self.cells[name]).fill_null("")
            for position, (name, first) in enumerate(self.cells.iloc[0].items())
            if self.cells[name].dtype.kind == "O" and _may_have_words(first, position)
        ]
        worded = [pc.match_substring_regex(text, SUBTOTAL, ignore_case=True) for text in texts]
        markings = [(np.any([*map(np.asarray, worded)], 0), True)]
        markings += [(np.asarray(pc.equal(text, "")), False) for text in texts]
        for marks, says_total in markings:
            marked = np.flatnonzero(marks)
            is_rare = 0 < 3 * len(marked) <= len(self.cells) + LAST_ROWS
            if is_rare and len(found := self._summing(marked, says_total)):
                return found
        return np.array([], int)

    def _summing(self, marked: np.ndarray, says_total: bool) -> np.ndarray:
        """The `marked` rows that are subtotals. Without the word, each number must be a sum."""
        cells = self.cells.iloc[marked[0]]
        names = [name for name, cell in cells.items() if like_a_number(str(cell).strip())]
        columns = []
        for name in names:
            found = [_block_sums(values, marked) for values in self._values(name)]
            if found and not any(map(len, found)) and not says_total:
                return marked[:0]
            columns += [rows for rows in found if len(rows)][:1]

        # One sum among many columns may be chance, and so may one without the word.
        is_sure = sum(map(len, columns)) > 1 or (says_total and len(names) <= 2)
        is_sure &= max(map(len, columns), default=0) > 1 or 2 * len(columns) >= len(names)
        return np.unique(np.concatenate(columns)) if columns and is_sure else marked[:0]

    def sum_up(self, row: int) -> bool:
        """Whether all its numbers are the others' sums. If it says Total, one is enough."""
        written = {name: str(cell).strip() for name, cell in self.cells.iloc[row].items()}
        says_total, says_mean = (self._says(word, written) for word in (TOTAL, MEAN))
        matches = 0
        for name in (name for name, cell in written.items() if like_a_number(cell)):
            fits = [
                np.isclose(value, _summaries(others, says_total, says_mean), ROUNDING, 0).any()
                for value, others in self._readings(name, row)
                if np.count_nonzero(others) >= MIN_TERMS or value != others.sum()
            ]
            if fits and not any(fits) and not says_total:
                return False
            matches += any(fits)
        return matches >= (1 if says_total else 2)

    def _says(self, word: re.Pattern[str], written: dict[str, str]) -> bool:
        """A category of that name would be in other rows too."""
        return any(
            word.fullmatch(cell) and (self.cells[name].astype(str).str.strip() == cell).sum() == 1
            for name, cell in written.items()
        )

    def _readings(self, name: str, row: int) -> list[tuple[float, np.ndarray]]:
        """The row's number and those of the data, under each decimal mark that fits."""
        parts = [(x[row], x[:row] if row else x[1:]) for x in self._values(name)]
        return [(value, others[np.isfinite(others)]) for value, others in parts]

    def _values(self, name: str) -> list[np.ndarray]:
        if name not in self.columns:
            readings = read_numbers(as_text(self.cells[name]), self.options)
            self.columns[name] = list(readings.values.values())
        return self.columns[name]


def _may_have_words(first: object, position: int) -> bool:
    """Whether a column starts with words or is the first, where a word may stand among numbers."""
    if position == 0:
        return isinstance(first, str | Real)
    return isinstance(first, str) and bool(first.strip()) and not like_a_number(first.strip())


def _block_sums(values: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The `marked` rows that have the sum of the block above or below them, if most of them do."""
    terms = np.where(np.isfinite(values), values, 0)
    terms[marked] = 0
    block = np.searchsorted(marked, np.arange(len(values)))
    sums, counts = (np.bincount(block, x, len(marked) + 1) for x in (terms, terms != 0))
    for side, step in ((slice(-1), -1), (slice(1, None), 1)):
        fits = np.isclose(values[marked], sums[side], ROUNDING, 0) & (counts[side] > 0)
        enough = counts[side][fits].sum() >= max(MIN_TERMS, 1.5 * fits.sum())
        if enough and 2 * fits.sum() > np.count_nonzero(counts[side]):
            # The total of several blocks stands next to a subtotal.
            return marked[fits | np.isin(marked + step, marked[fits])]
    return marked[:0]


def _summaries(values: np.ndarray, says_total: bool, says_mean: bool) -> list[float]:
    """Subtotals double a column's sum, and so does a total above the row of averages."""
    total = values.sum()
    if says_mean and len(values) > 1:
        return [values.mean(), values[:-1].mean()]
    return [total, total / 2] if says_total else [total]
