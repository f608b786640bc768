"""Numbers as people write them: with either decimal mark, thousands, a currency or per cent."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from benchmark.data.own.cells import Text, distinct_sample, first_row
from benchmark.data.own.options import DECIMAL_MARKS, ReadOptions

OTHER_MARK = {".": ",", ",": "."}
SPACES = " \u00a0\u202f\u2009"
GROUPERS = f"{SPACES}'\u2019"
UNIT = re.compile(
    r"%|[A-Z]{0,2}[$€£¥￥₹₩₽₺₪₫฿¢]|(?<![^\W\d])(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|"
    r"PLN|CZK|BRL|kr|zł|Kč)(?![^\W\d])"
)
ONE_GROUP = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
CHOICES = re.compile(r"\d{1,2}(, ?\d{1,2})*")
IN_BRACKETS = r"^\(([^-+].*)\)$"
FEW_VALUES = 20


@dataclass(frozen=True)
class Readings:
    """What a column's text stands for, under each decimal mark that fits every cell."""

    digits: Text
    """The text without its unit."""
    unit: str
    values: dict[str, np.ndarray]

    @cached_property
    def marked_row(self) -> int | None:
        """The first row with a point or a comma."""
        return first_row(pc.or_(*(pc.match_substring(self.digits, m) for m in DECIMAL_MARKS)))

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark, if only one fits."""
        return next(iter(self.values)) if len(self.values) == 1 else None

    @property
    def ambiguous(self) -> bool:
        """Whether both marks fit and give different numbers, as for `1.250`."""
        return len(self.values) == 2 and self.marked_row is not None


def read_numbers(text: Text, options: ReadOptions) -> Readings:
    """A column's numbers, under whichever marks the flags allow."""
    marks, first = allowed_marks(options), text[0].as_py()
    if first and first.isalpha() and first.lower() not in ("inf", "infinity", "nan"):
        return Readings(text, "", {})
    for mark in marks:  # the usual case, quickly
        if (values := _plain(text, mark)) is not None:
            row = first_row(pc.match_substring(text, mark))
            if row is None:
                return Readings(text, "", dict.fromkeys(marks, values))
            if not ONE_GROUP.fullmatch(text[row].as_py()):
                return Readings(text, "", {mark: values})

    unit, digits = _without_unit(text)
    fitting = [mark for mark in marks if first_bad_row(digits, mark, options) is None]
    scale = 100 if unit == "%" else 1
    return Readings(digits, unit, {mark: _values(digits, mark) / scale for mark in fitting})


def allowed_marks(options: ReadOptions) -> tuple[str, ...]:
    given = options.decimal or OTHER_MARK.get(options.thousands or "")
    return (given,) if given else DECIMAL_MARKS


def _plain(text: Text, mark: str) -> np.ndarray | None:
    if first_row(pc.match_substring(text, OTHER_MARK[mark])) is not None:
        return None
    try:
        return _floats(text if mark == "." else pc.replace_substring(text, ",", "."))
    except pa.ArrowInvalid:
        return None


def _floats(text: Text) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _without_unit(text: Text) -> tuple[str, Text]:
    """The column's one currency or per cent sign. Accountants write (5) for -5."""
    digits = pc.replace_substring(text, "\u2212", "-")
    unit = next((found[0] for cell in distinct_sample(text) if (found := UNIT.search(cell))), "")
    if not unit:
        return unit, pc.replace_substring_regex(digits, IN_BRACKETS, r"-\1")
    sign, gap = re.escape(unit), f"[{SPACES}]*"
    if unit == "%":  # beside 5%, a bare 5 or 0.05 is in doubt, so it must not fit
        digits = pc.replace_substring_regex(digits, r"^([^%]*[1-9][^%]*)$", r"\1?")
    digits = pc.replace_substring_regex(digits, rf"^([-+(]?){sign}{gap}|{gap}{sign}(\)?)$", r"\1\2")
    return unit, pc.replace_substring_regex(digits, IN_BRACKETS, r"-\1")


def first_bad_row(digits: Text, mark: str, options: ReadOptions) -> int | None:
    """The first row that is no number with this decimal mark."""
    groupers = [f"[{GROUPERS}]"]
    if options.thousands in (None, OTHER_MARK[mark]):
        groupers.append(f"[{OTHER_MARK[mark]}]")
    wholes = ["[0-9]+", *(f"[1-9][0-9]{{0,2}}(?:{g}[0-9]{{3}})+" for g in groupers)]
    if mark == ".":
        wholes.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # as in India
    mantissa = f"(?:(?:{'|'.join(wholes)})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    number = f"(?i)^[-+]?(?:{mantissa}(?:e[-+]?[0-9]+)?|inf|infinity|nan)$"
    return first_row(pc.invert(pc.match_substring_regex(digits, number)))


def _values(digits: Text, mark: str) -> np.ndarray:
    bare = pc.replace_substring_regex(digits, f"^[+]|[{GROUPERS}{OTHER_MARK[mark]}]", "")
    return _floats(pc.replace_substring(bare, mark, "."))


def may_be_choices(column: Readings, separator: str) -> bool:
    """Whether `1,2` may be the answers 1 and 2 to one question."""
    if "." in column.values:
        return False
    cells = distinct_sample(column.digits)
    if not all(map(CHOICES.fullmatch, cells)):
        return False
    choices = [[int(choice) for choice in cell.split(",")] for cell in cells]
    if any(len(chosen) > 2 or " " in cell for chosen, cell in zip(choices, cells, strict=True)):
        return True
    ascending = all(chosen == sorted(set(chosen)) for chosen in choices)
    return len(cells) <= FEW_VALUES and (ascending or separator == ",")


def marks_shown(columns: Iterable[Readings], separator: str) -> set[str]:
    """The decimal marks that whole columns of a file leave no doubt of."""
    shown: set[str] = set()
    for column in columns:
        mark = column.decimal_mark
        if mark and mark not in shown and not may_be_choices(column, separator):
            shown.add(mark)
    return shown


def usual_mark(column: Readings, separator: str) -> str | None:
    """The point, for an ambiguous column with nothing else to go by, where custom is clear."""

    def has(pattern: str) -> bool:
        return first_row(pc.match_substring_regex(column.digits, pattern)) is not None

    in_dollars = column.unit in ("$", "£")
    if has(","):
        return "." if in_dollars else None

    # A program that writes 1.250 for a fraction writes 850.000, and seldom round numbers alone.
    odd = has(r"\.[0-9]{2}0$") and (has(r"^[-+]?[1-9][0-9]*$") or not has(r"\.[0-9]{2}[1-9]$"))
    plain = in_dollars or column.unit in ("", "%")
    return "." if separator in ("", ",", " ") and plain and not odd else None
