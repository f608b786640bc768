"""What each column of a table holds: numbers, dates or categories."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
from pyarrow import compute as pc

from benchmark.data.intake import Notation
from benchmark.data.own import dates, numbers
from benchmark.data.own.cells import (
    Text,
    as_names,
    as_text,
    distinct_sample,
    first_row,
    like_a_number,
)
from benchmark.data.own.listing import FILE_ENDINGS
from benchmark.data.own.numbers import FEW_VALUES, OTHER_MARK, Readings
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import InputTable
from benchmark.errors import InputError

LARGEST = 1e38
PLAIN = Notation()
WITH_A_UNIT = re.compile(r"\d+(\.\d+)? ?[^\W\d]+")
BAND = re.compile(r"^[<>≤≥]=?\s*\W?\d|\d\s*\+|\d\s*(-|\u2013|to)\s*\W?\d")
OTHERWISE = "or, in training, name the column in --categorical-columns or --drop-columns"


@dataclass(frozen=True)
class Numeric:
    values: np.ndarray
    """The numbers, with NaN where a cell is missing."""
    notation: Notation = PLAIN
    example: str = ""
    """How a cell was read, unless they are all plain numbers."""


ParsedColumns = dict[str, Numeric | pd.Categorical]


def parse(
    table: InputTable,
    names: Sequence[str],
    categorical: Collection[str],
    options: ReadOptions,
    trained: Mapping[str, Notation] | None = None,
) -> ParsedColumns:
    """The columns as numbers or categories. In training, any may prove to be categorical.

    For new rows all others are numeric and, where the file leaves a doubt, as in `trained`.
    """
    cells = table.cells
    texts = {
        name: as_text(cells[name])
        for name in names
        if name in categorical or cells[name].dtype.kind not in "iuf"
    }
    readings = {
        name: numbers.read_numbers(text, options)
        for name, text in texts.items()
        if name not in categorical
    }
    marks = numbers.marks_shown(readings.values(), table.separator)

    columns: ParsedColumns = {}
    for name in names:
        if name not in texts:
            columns[name] = Numeric(cells[name].to_numpy(np.float64, na_value=np.nan))
        elif name in categorical:
            columns[name] = as_names(texts[name], lower=True)
        else:
            known = None if trained is None else trained[name]
            columns[name] = _Column(table, name, texts[name], options, known).parse(
                readings.pop(name), marks
            )
        if isinstance(column := columns[name], Numeric):
            _require_finite(table, name, column.values)
            if trained is not None:
                _require_as_trained(table, name, column, trained[name])
    return columns


@dataclass(frozen=True)
class _Column:
    """A column of text. `trained` is its notation in training, if these are new rows."""

    table: InputTable
    name: str
    text: Text
    options: ReadOptions
    trained: Notation | None

    def parse(self, readings: Readings, marks: set[str]) -> Numeric | pd.Categorical:
        """The column's values. `marks` are the decimal marks that the file's columns show."""
        guessing = self.trained is None
        no_decimal_comma = not readings.values or marks == {"."}
        if guessing and no_decimal_comma and numbers.may_be_choices(readings, self.table.separator):
            return as_names(self.text, lower=True)
        if readings.values:
            return self.as_numbers(readings, marks)
        if found := dates.read_dates(self.text):
            return self.as_dates(found)
        if guessing and self.has_words():
            return as_names(self.text, lower=True)

        # Under the mark that fits for longest.
        allowed = numbers.allowed_marks(self.options)
        rows = {m: numbers.first_bad_row(readings.digits, m, self.options) or 0 for m in allowed}
        mark = max(rows, key=rows.__getitem__)
        self.refuse(
            rows[mark],
            f"in a column of numbers. Write them alike, as in 1234{mark}5, and leave missing "
            f"cells empty; {OTHERWISE}",
        )

    def refuse(self, row: int, why: str) -> NoReturn:
        cell = self.text[row].as_py()
        raise InputError(f"{self.table.place(row, self.name)} is {cell!r:.60}, {why}.")

    def has_words(self) -> bool:
        """Whether it has mostly words, or a few bands and sizes such as `< 5 kg` and `3+`."""
        cells = distinct_sample(self.text)
        banded = any(map(BAND.search, cells)) or all(map(WITH_A_UNIT.fullmatch, cells))
        if banded and len(cells) <= FEW_VALUES:
            return True
        numeric = (like_a_number(c) and not c.lower().endswith(FILE_ENDINGS) for c in cells)
        return 2 * sum(numeric) < len(cells)

    def as_numbers(self, readings: Readings, marks: set[str]) -> Numeric:
        # The column's own mark, or else the one on which the file and training agree.
        marks = marks | set(filter(None, [(self.trained or PLAIN).decimal]))
        mark = readings.decimal_mark or (next(iter(marks)) if len(marks) == 1 else None)
        if not mark and readings.ambiguous:
            mark = None if marks else numbers.usual_mark(readings, self.table.separator)
            if not mark:
                self.refuse_ambiguous(readings)
        values = readings.values[mark or "."]

        row = None
        if readings.unit:
            row = first_row(pc.match_substring(self.text, readings.unit))
        elif readings.digits is not self.text or mark == ",":  # not all plain
            row = readings.marked_row if readings.ambiguous else self.unusual_row(mark)
        example = "" if row is None else f"{self.text[row].as_py()!r} is {values[row]:.12g}"
        return Numeric(values, Notation(decimal=mark, unit=readings.unit), example)

    def unusual_row(self, mark: str | None) -> int | None:
        unusual = "[^-+0-9eE]" if mark == "," else "[^-+0-9eE.]"
        return first_row(pc.match_substring_regex(self.text, unusual))

    def refuse_ambiguous(self, readings: Readings) -> NoReturn:
        row = readings.marked_row or 0
        written = "," if "," in readings.digits[row].as_py() else "."
        fraction, whole = (readings.values[mark][row] for mark in (written, OTHER_MARK[written]))
        self.refuse(
            row,
            f"which may be {whole:g} or {fraction:g}. Add --thousands {written} for the first, "
            f"or --decimal {written} for the second",
        )

    def as_dates(self, found: dict[str, np.ndarray]) -> Numeric:
        given = self.text.is_valid().to_numpy(zero_copy_only=False)
        misfits = {format: np.flatnonzero(given & np.isnan(days)) for format, days in found.items()}
        fitting = [format for format, rows in misfits.items() if not len(rows)]
        cure = f"Write them all as in 2024-01-31; {OTHERWISE}"
        if not fitting:
            self.refuse(min(misfits.values(), key=len)[0], f"in a column of dates. {cure}")

        # Day first or month first: only a later day than the 12th, or training, can tell.
        if self.trained and self.trained.date_format in fitting:
            fitting = [self.trained.date_format]
        days = found[fitting[0]]
        if len(rows := np.flatnonzero(given & (days != found[fitting[-1]]))):
            self.refuse(rows[0], f"whose day, month and year may be in another order. {cure}")
        if "%y" in fitting[0] and len(rows := np.flatnonzero(days > dates.LAST_SHORT_DAY)):
            self.refuse(rows[0], f"whose century is in doubt. {cure}")
        row = int(given.argmax())
        date = np.datetime64(int(days[row] // 1), "D")
        example = f"{self.text[row].as_py()!r} is {date}, in days since 1970"
        return Numeric(days, Notation(date_format=fitting[0]), example)


def _require_finite(table: InputTable, name: str, values: np.ndarray) -> None:
    if len(rows := np.flatnonzero(np.abs(values) > LARGEST)):
        raise InputError(
            f"{table.place(rows[0], name)} is {values[rows[0]]}. "
            f"Give a finite number under {LARGEST:g}, or leave the cell empty."
        )


def _require_as_trained(table: InputTable, name: str, column: Numeric, trained: Notation) -> None:
    """A currency's sign may be left out. Without a per cent sign, 5 and 0.05 are both in doubt."""
    found, rows = column.notation, np.flatnonzero(np.nan_to_num(column.values))
    same_unit = found.unit == trained.unit or (
        "%" not in (found.unit, trained.unit) and not (found.unit and trained.unit)
    )
    if len(rows) and not (same_unit and bool(found.date_format) == bool(trained.date_format)):
        kind = f"numbers with {trained.unit}" if trained.unit else "plain numbers"
        raise InputError(
            f"{table.place(rows[0], name)} is {str(table.cells[name].iloc[rows[0]])!r:.60}, and "
            f"the run was trained on {'dates' if trained.date_format else kind} there. "
            "Write them alike."
        )
