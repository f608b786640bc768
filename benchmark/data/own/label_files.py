"""The files that `bench suggest` writes, and that `--label-file` reads once they have labels."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.own.cells import MISSING, as_text
from benchmark.data.own.formats import read_cells
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.parts import Part
from benchmark.data.own.split_names import TRAIN
from benchmark.data.own.tables import InputTable
from benchmark.errors import InputError

LABEL, CHECK = "label", "check"
READ_BACK = ("row", LABEL, CHECK)
COLUMNS = ("order", *READ_BACK, "picked")


@dataclass(frozen=True)
class LabelFile:
    """The rows that one file lists, counted over all the data's parts, and their labels."""

    rows: np.ndarray
    part: Part


def is_label_file(table: InputTable) -> bool:
    return all(map(table.matches, COLUMNS))


def check_of(part: Part, row: int) -> str:
    """A code for a row's number and content, which no spreadsheet takes for a number or a date."""
    if isinstance(part.cells, np.ndarray):
        values = part.cells[row]
        cells = [values.astype(np.float32).tobytes()] if values.ndim > 1 else values.tolist()
    else:
        cells = part.cells.iloc[row].tolist()
    content = ascii([int(row), *map(_canonical, cells)])
    return f"x{hashlib.sha256(content.encode()).hexdigest()[:8]}"


def _canonical(cell: Any) -> Any:
    """A cell as it is whichever program saved the table, as far as numbers and spaces go."""
    if not pd.api.types.is_scalar(cell):
        return [_canonical(item) for item in (cell.values() if isinstance(cell, dict) else cell)]
    if isinstance(cell, bytes):
        return hashlib.sha256(cell).hexdigest()
    if pd.isna(cell) or (text := " ".join(str(cell).split())) in MISSING:
        return ""
    try:
        return f"{float(text) + 0.0:.4g}"
    except ValueError:
        return unicodedata.normalize("NFC", text.casefold())


def read_label_files(parts: Sequence[Part], options: ReadOptions) -> Iterator[LabelFile]:
    as_saved = replace(options, no_header=False, text_column=())
    for path in map(Path.expanduser, options.label_file):
        table = read_cells(path, READ_BACK, as_saved)
        cure = "Give --label-file a file that bench suggest wrote, with its row, label and check"
        table = replace(table, cells=table.select(READ_BACK, cure))
        named = zip(*(as_text(table.cells[name]).to_pylist() for name in READ_BACK), strict=True)
        found = np.array([_find(parts, table, n, *cells) for n, cells in enumerate(named)])

        part = Part.of_table(table, TRAIN, LABEL, options)
        yield LabelFile(found[found >= 0], replace(part, labels=part.labels[found >= 0]))


def _find(
    parts: Sequence[Part], table: InputTable, line: int, row: str, label: str, check: str
) -> int:
    """The place among all the parts' rows of a file's line, or -1 if that is only a remark."""
    if not (label or check):
        return -1
    digits = re.fullmatch(r"(\d+|\d{1,3}([\s,.']\d{3})+)([.,]00?)?", row or "")
    number, start = int(re.sub(r"\D", "", digits[1])) if digits else -1, 0
    for part in parts:
        is_there = part.takes_labels and 0 <= number < len(part.labels)
        if is_there and check_of(part, number) == (check or "").lower():
            return start + number
        start += len(part.labels)
    raise InputError(
        f"{table.place(line, CHECK)} does not match row {row or '?'} of the data. Either the data "
        "or its --label-column has changed since bench suggest wrote this file, or the file's row "
        "or check has. Give them as they were; new rows may go at the end of a table, or to "
        "--unlabelled-data."
    )
