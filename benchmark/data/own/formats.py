"""A table from a file of any format that is read.

Of an Excel file's sheets that have the label column, the one named for training or else the largest
is read, and formulas give their saved values. An ARFF file must be dense and in ASCII.
"""

import bz2
import codecs
import csv
import gzip
import json
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from benchmark.data.given import File, MemoryFile
from benchmark.data.intake import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, require_within
from benchmark.data.own import embedded, exports, header
from benchmark.data.own.cells import MISSING
from benchmark.data.own.delimited import read_delimited
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.split_names import TRAIN, role_of
from benchmark.data.own.tables import (
    DEFAULTS_KEY,
    FEWER_COLUMNS,
    InputTable,
    from_frame,
    name_key,
    with_index,
)
from benchmark.data.own.totals import without_totals
from benchmark.errors import InputError

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNREAD = {
    "Unpack it first": (".7z", ".rar", ".tar", ".tgz", ".zip", ".zst"),
    "Save it as .xlsx or CSV": (".numbers", ".ods", ".xls", ".xlsb"),
    "Save it as CSV, Parquet or .npz": (
        ".db", ".dta", ".feather", ".h5", ".hdf5", ".mat", ".pickle", ".pkl", ".pt", ".rdata",
        ".rds", ".sav", ".sqlite",
    ),
}  # fmt: skip
LIBSVM_ROW = re.compile(r"\s*[-+]?[\d.]+(e[-+]?\d+)?(\s+(\d+|qid):[-+.\de]+)*\s*(#.*\s*)?", re.I)
MARKS = frozenset({"decimal", "thousands"})
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
DAMAGE = (
    ValueError, EOFError, RecursionError, OverflowError, csv.Error, pa.ArrowException,
    zipfile.BadZipFile, zlib.error, lzma.LZMAError,
)  # fmt: skip


def _unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def read_table(
    path: File, wanted: Collection[str], options: ReadOptions, fasttext: bool = False
) -> InputTable:
    """The `wanted` columns tell a header from a title, and one sheet from another.

    With `fasttext`, a text file without a header has a text on each line.
    """
    if isinstance(path, MemoryFile):
        require_within(path, len(path.content), MAX_BYTES, "bytes")
        return without_totals(_parquet(path, path.open()), options)
    return without_totals(read_cells(path, wanted, options, fasttext), options)


def read_cells(
    path: Path,
    wanted: Collection[str],
    options: ReadOptions,
    fasttext: bool = False,
    edit_line: Callable[[str], str] = str,
) -> InputTable:
    """A table with every row, totals too. The lines of a text table go through `edit_line`."""
    ending, keys = _unpacked_name(path).suffix.lower(), {name_key(name) for name in wanted}
    for cure, endings in UNREAD.items():
        if ending in endings:
            raise InputError(f"cannot use {path}, as {ending} files are not read. {cure}.")
    opener = OPENERS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rb") as file:
            file.seek(MAX_BYTES)
            require_within(path, MAX_BYTES + len(file.read(1)), MAX_BYTES, "bytes")
            file.seek(0)
            if ending in (".parquet", ".pq"):
                return _parquet(path, file)
            if ending in (".xlsx", ".xlsm"):
                return _workbook(path, file, keys, not options.no_header)
            if _is_libsvm(file):
                return _libsvm(path, file)
            codec = _codec(file, options)

        with opener(path, "rt", encoding=codec, newline="") as text:
            top = list(islice(text, header.HEADER_WITHIN))
            text.seek(0)
            if ending in (".json", ".jsonl", ".ndjson") or "".join(top[:1]).startswith('{"'):
                table = _json(path, text)
            elif ending == ".arff":
                table = _arff(path, text)
            elif keys and not options.no_header and exports.is_fasttext(top, keys, fasttext):
                table = exports.read_fasttext(path, text)
            else:
                lines, free_text = map(edit_line, text), bool(options.text_column)
                table = read_delimited(path, lines, keys, not options.no_header, free_text)
        return table if codec == options.codec else replace(table, flags=table.flags - {"encoding"})
    except InputError:
        raise
    except UnicodeEncodeError:
        raise InputError(
            f"{path} has half of an escaped character, such as \\ud83d from an emoji that was cut "
            "off. Remove it."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {options.encoding or 'UTF-8'} text. If it is a text table, name its "
            "encoding: --encoding cp1252 for Excel's CSV in Western Europe and the Americas. "
            "Or save it as UTF-8."
        ) from None
    except DAMAGE as error:
        raise InputError(f"cannot read {path}: {error}. Save it again.") from None


def _codec(file: Any, options: ReadOptions) -> str:
    """--encoding is for a file that has no byte-order mark and is not UTF-8."""
    content = file.read(-1 if options.encoding else 4)
    for mark, codec in BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return codec
    # UTF-16 without its mark, and the ISO 2022 encodings, can pass for ASCII.
    if b"\0" in content or (content.isascii() and b"\x1b" in content):
        return options.codec
    try:
        content.decode()
    except UnicodeDecodeError:
        return options.codec
    return "utf-8-sig"


def _require_size(path: File, rows: int, columns: int) -> None:
    require_within(path, rows, MAX_ROWS, "rows")
    require_within(path, columns, MAX_COLUMNS, "columns", FEWER_COLUMNS)
    require_within(path, 4 * rows * columns, MAX_BYTES, "bytes of features")


def _parquet(path: File, file: Any) -> InputTable:
    with parquet.ParquetFile(file) as stored:
        _require_size(path, stored.metadata.num_rows, stored.metadata.num_columns)
        frame = stored.read(use_pandas_metadata=True).to_pandas(integer_object_nulls=True)
        defaults = json.loads((stored.schema_arrow.metadata or {}).get(DEFAULTS_KEY, "{}"))
    details = {key: defaults[key] for key in ("default_label", "default_text") if key in defaults}
    if not any(frame.index.names):
        details["unnamed"] = frame.index.to_frame(index=False)
    return from_memory(str(path), frame, flags=MARKS, **details)


def from_memory(source: str, frame: pd.DataFrame, **details: Any) -> InputTable:
    """A DataFrame with its named index. Images and recordings in its cells become files."""
    table = from_frame(source, with_index(frame), **details)
    objects = table.cells.columns[table.cells.dtypes == "object"]
    names = [n for n in objects if any(map(embedded.is_embedded, table.cells[n].dropna().head(1)))]
    files = {name: table.cells[name].map(embedded.unpacked) for name in names}
    return replace(table, cells=table.cells.assign(**files), embedded=tuple(names))


def _json(path: Path, text: TextIO) -> InputTable:
    """An object on each line, or one list of objects."""
    is_list = text.read(100).lstrip().startswith("[")
    text.seek(0)
    rows = json.load(text) if is_list else list(islice(_json_lines(text), MAX_ROWS + 1))
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("each row must be an object, with a key for each column")
    if (
        not is_list
        and len(rows) == 1
        and all(isinstance(cell, dict | list) for cell in rows[0].values())
    ):
        raise InputError(f"{path} is one object. Save a row for each example: orient='records'.")
    _require_size(path, len(rows), len({key for row in rows for key in row}))
    frame = pd.DataFrame(rows)
    return from_frame(str(path), frame, flags=MARKS | {"encoding"})


def _json_lines(text: TextIO) -> Iterator[Any]:
    for number, line in enumerate(text, 1):
        try:
            yield from [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not a whole JSON object ({error.msg})") from None


def _arff(path: Path, text: TextIO) -> InputTable:
    from scipy.io import arff

    try:
        data, meta = arff.loadarff(text)
    except UnicodeDecodeError:
        raise
    except (arff.ArffError, NotImplementedError, IndexError, StopIteration, ValueError) as error:
        raise InputError(
            f"cannot read {path}: {error or 'it has no data'}. An ARFF file must be dense, with "
            "numeric, date and ASCII nominal attributes. Save any other as CSV."
        ) from None
    _require_size(path, len(data), len(meta.names()))
    frame = pd.DataFrame(data)
    nominal = frozenset(name for name in meta.names() if meta[name][0] == "nominal")
    for name in nominal:
        frame[name] = frame[name].str.decode("ascii")
    frame = frame.rename(columns=lambda name: name.strip("'\""))
    label = "label" if "label" in map(name_key, frame.columns) else frame.columns[-1]  # as in Weka
    return from_frame(
        str(path), frame, default_label=label, flags=frozenset({"encoding"}),
        nominal=frozenset(name.strip("'\"") for name in nominal),
    )  # fmt: skip


def _is_libsvm(file: Any) -> bool:
    """Whether its content is LIBSVM's, whose published files have no ending."""
    top = [line.decode("latin-1") for line in islice(file, 20) if not line.startswith(b"#")]
    file.seek(0)
    rows = [line for line in top if line.strip()]
    return any(":" in row for row in rows) and all(map(LIBSVM_ROW.fullmatch, rows))


def _libsvm(path: Path, file: Any) -> InputTable:
    """A column is named by its index as written, whether the file counts from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    x, y = load_svmlight_file(file, zero_based=True)
    _require_size(path, x.shape[0], x.shape[1] - 1)
    frame = pd.DataFrame(x.toarray()).iloc[:, 0 if 0 in x.indices else 1 :]
    remarks = ["read as LIBSVM, in which a feature that a row lacks is 0."]
    return from_frame(str(path), frame.assign(label=y), sparse=True, remarks=remarks)


def _workbook(path: Path, file: Any, wanted: Collection[str], has_header: bool) -> InputTable:
    """The sheet that names the wanted columns; of several, that for training or the largest."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    require_within(path, unpacked, MAX_BYTES, "bytes when unpacked")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = pd.read_excel(
                file, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except (KeyError, SyntaxError, TypeError) as error:
        raise ValueError(f"it is not a workbook ({error})") from None

    filled = {name: sheet[sheet.ne("").any(axis=1)] for name, sheet in book.items()}
    sheets = {name: sheet for name, sheet in filled.items() if len(sheet)}
    if not sheets:
        raise InputError(f"{path} is empty. Give a table with a header and rows.")
    tops = {name: _top(sheet) for name, sheet in sheets.items()}

    def merit(name: str) -> tuple[int, bool, int]:
        named = max(header.names_found(row, wanted) for row in tops[name])
        return named, role_of(name) == TRAIN, sheets[name].size

    name = max(sheets, key=merit)
    sheet, top = sheets.pop(name), tops[name]
    _require_size(path, *sheet.shape)
    remarks = [
        f"its sheet {other!r}, of {len(s)} rows, is not read." for other, s in sheets.items()
    ]

    if has_header:
        start = header.find_header(path, top, wanted)
        sheet = sheet.iloc[start + 1 :].set_axis(top[start], axis=1)
        remarks += [f"rows above the table, which are left out: {start}."] if start else []
    if errors := int(sheet.isna().to_numpy().sum()):
        remarks.append(f"cells with an error such as #DIV/0!, which count as missing: {errors}.")
    lines = (sheet.index + 1).tolist()
    typed = sheet.mask(sheet.isin(MISSING)).infer_objects()
    return from_frame(
        str(path), typed, lines=lines, header=has_header, flags=MARKS | {"no_header"},
        skipped=lines[-1] - lines[0] + 1 - len(lines) if lines else 0, remarks=remarks,
    )  # fmt: skip


def _top(sheet: pd.DataFrame) -> list[list[str]]:
    rows = sheet.head(header.TOP_ROWS).to_numpy()
    return [["" if pd.isna(cell) else str(cell) for cell in row] for row in rows]
