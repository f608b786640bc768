"""Text tables, whose cells are separated by commas, semicolons, tabs, bars or spaces.

The csv module parses them. pandas would fill up a row that was cut short, and would merge the rows
between two stray quotation marks, both without a word.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmark.data.intake import MAX_COLUMNS, MAX_ROWS, require_within
from benchmark.data.own import header as headers
from benchmark.data.own.header import HEADER_WITHIN, TOP_ROWS, is_blank, usual_width
from benchmark.data.own.tables import FEWER_COLUMNS, InputTable, from_frame
from benchmark.errors import InputError

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
NO_SEPARATOR = "\x1f"  # a control character, for a file of one column
MAX_CELL = 10**7  # characters
CHUNK_CELLS = 200_000
FRACTION = re.compile(r"[-+]?\d*[.,]\d+")
FLAGS = frozenset({"encoding", "no_header", "decimal", "thousands"})


class Line(NamedTuple):
    """A row, with the number of the line on which it starts."""

    number: int
    cells: list[str]


def read_delimited(
    path: Path,
    file: Iterator[str],
    wanted: Collection[str],
    has_header: bool,
    free_text: bool = False,
) -> InputTable:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    top = list(islice(file, TOP_ROWS))
    if not any(line.strip() for line in top):
        raise InputError(f"{path} is empty. Give a table with a header and rows.")
    if "\0" in top[0]:
        raise UnicodeError("it has zero bytes")

    # From the top of the file: the separator, and the line on which the table starts.
    splits = {
        separator: _split_top(top, separator, free_text)
        for separator in _possible(top, wanted, free_text)
    }
    separator = max(splits, key=lambda s: _merit(s, splits[s], wanted if has_header else ()))
    rows = [line.cells for line in splits[separator]]
    if not rows:
        raise InputError(f"{path} has no cells, or one that is too long. Check its top.")
    require_within(path, usual_width(rows), MAX_COLUMNS, "columns", FEWER_COLUMNS)
    start = (
        headers.find_header(path, rows, wanted) if has_header else headers.first_of_the_data(rows)
    )
    before = splits[separator][start].number - 1

    rest: Iterable[str] = chain(top[before:], file)
    quotes = True
    if free_text and separator in ("\t", NO_SEPARATOR):
        rest = list(rest)
        quotes = _quotes_enclose_cells(rest, separator)
    lines = _split(path, rest, separator, before, quotes)
    if has_header:
        quoted = top[before].lstrip().startswith('"')
        names = _names(next(lines).cells, rows[start + 1 :], separator, quoted)
    else:
        names = [str(position) for position in range(usual_width(rows))]
    require_within(path, len(names), MAX_COLUMNS, "columns", FEWER_COLUMNS)

    # If no wanted column is there, that is the likelier cause of a fault, and the caller names it.
    strict = not has_header or headers.names_found(names, wanted) > 0
    frame, numbers, skipped = _body(path, lines, names, has_header, strict)
    remarks = [f"lines above the table, which are left out: {start}."] if start else []
    if separator != "," and len(names) > 1:
        remarks.append(f"cells are separated by {SEPARATORS[separator]}.")
    if free_text and (spread := np.flatnonzero(np.diff(numbers) > 1)).size > skipped:
        remarks.append(
            f"some quoted cells span lines, from line {numbers[spread[0]]} on. If there are too "
            "few rows, a stray quotation mark has joined them."
        )
    return from_frame(
        str(path), frame, lines=numbers, separator=separator, header=has_header, flags=FLAGS,
        skipped=skipped, remarks=remarks,
    )  # fmt: skip


def _possible(top: list[str], wanted: Collection[str], free_text: bool) -> Iterable[str]:
    """Spaces never separate free text, and under a lone name nothing does."""
    if not free_text:
        return SEPARATORS
    first = next(line.strip() for line in top if line.strip())
    if headers.names_found([first.strip('"')], wanted):
        return [NO_SEPARATOR]
    return [separator for separator in SEPARATORS if separator != " "]


def _quotes_enclose_cells(lines: list[str], separator: str) -> bool:
    """Text between tabs is often written without quoting, so that its marks are just text."""
    counts = [line.count(separator) for line in lines if line.strip()]
    if len(set(counts)) > 1:
        return True
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        widths = [len(row) for row in reader if row]
    except csv.Error:
        return False
    escaped = any('""' in line for line in lines)  # as only a program that quotes writes a mark
    return escaped or not counts[0] or len(widths) >= len(counts)


def _split(
    path: Path | None, lines: Iterable[str], separator: str, before: int = 0, quotes: bool = True
) -> Iterator[Line]:
    """Strictly, if there is a `path` to name in the message."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=True, strict=bool(path),
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )  # fmt: skip
    number = before + 1
    try:
        for cells in reader:
            yield Line(number, cells)
            number = before + reader.line_num + 1
    except csv.Error as error:
        if path:
            raise InputError(
                f"{path}, line {number}: {error}. Check its quotation marks."
            ) from None


def _split_top(top: list[str], separator: str, free_text: bool) -> list[Line]:
    quotes = not free_text or separator != "\t" or _quotes_enclose_cells(top, separator)
    return [line for line in _split(None, top, separator, 0, quotes) if not is_blank(line.cells)]


def _merit(separator: str, lines: list[Line], wanted: Collection[str]) -> tuple[int, bool, bool]:
    """The right separator brings out the wanted names, and gives the rows one width."""
    rows = [line.cells for line in lines]
    if not rows:
        return -1, False, False
    width, later = usual_width(rows), rows[len(rows) // 2 :]
    even = width > 1 and sum(len(row) == width for row in later) >= 0.9 * len(later)

    candidates = rows[:HEADER_WITHIN]
    if separator == " ":  # any title has spaces
        candidates = [row for row in candidates if even and abs(len(row) - width) <= 1]
    found = [(headers.names_found(row, wanted), len(row) == width) for row in candidates]
    named, fits = max(found, default=(0, False))
    return named, named > 0 and fits and even, even and not named


def _names(header: list[str], below: list[list[str]], separator: str, quoted: bool) -> list[str]:
    # numpy.savetxt writes its header as a comment.
    if separator == " " and header[0] == "#" and below and len(below[0]) < len(header):
        header = header[1:]

    # R's write.table gives every row a name of its own, and their column none.
    firsts = [row[0] for row in below]
    one_more = all(len(row) == len(header) + 1 for row in below[:-1] or below)
    numbered = separator in "\t " and firsts == [str(n + 1) for n in range(len(below))]
    named = quoted and len(set(firsts)) == len(firsts) and not any(map(FRACTION.fullmatch, firsts))
    if one_more and (numbered or named) and any(row[-1].strip() for row in below):
        return ["", *header]

    # A separator at the end of the header names no column, unless there are cells under it.
    while len(header) > 1 and not header[-1].strip():
        if any(not is_blank(row[len(header) - 1 :]) for row in below):
            break
        header.pop()
    return header


def _body(
    path: Path, lines: Iterable[Line], names: list[str], has_header: bool, strict: bool
) -> tuple[pd.DataFrame, list[int], int]:
    """The cells, each row's line, and how many rows are blank or repeat the header."""
    width, skipped = len(names), 0
    numbers: list[int] = []
    chunks: list[pa.Array] = []
    cells: list[str] = []
    for number, row in lines:
        if is_blank(row) or (has_header and width > 1 and row == names and not row[0].isdigit()):
            skipped += 1
            continue
        if len(row) != width:
            unnamed_end = is_blank(names[len(row) :]) and is_blank(row[width:])
            if strict and not unnamed_end:
                raise InputError(
                    f"{path}, line {number}, has {len(row)} cells, and the table has {width} "
                    "columns. Complete or remove it, and quote any cell that holds the separator."
                )
            row += [""] * width
        numbers.append(number)
        cells += row[:width]
        if len(cells) >= CHUNK_CELLS:
            require_within(path, len(numbers), MAX_ROWS, "rows")
            chunks.append(pa.array(cells, pa.large_string()))
            cells = []
    require_within(path, len(numbers), MAX_ROWS, "rows")

    whole = pa.concat_arrays([*chunks, pa.array(cells, pa.large_string())])
    chunks.clear()
    columns = (whole.take(np.arange(start, len(whole), width)) for start in range(width))
    frame = pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, columns))), copy=False)
    return frame.set_axis(names, axis=1), numbers, skipped
