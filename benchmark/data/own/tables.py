"""The cells of a CSV, TSV or Parquet file, under their column names."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from benchmark.data.intake import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, require_within
from benchmark.errors import InputError

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".pq")
DELIMITERS = ",;\t|"
HEADER_WITHIN = 50
CHUNK_CELLS = 200_000
FEWER_COLUMNS = "Keep fewer columns"


@dataclass(frozen=True)
class Table:
    """Rows count from 0 and leave out blank ones. A text file's rows also have their `lines`."""

    source: str
    cells: pd.DataFrame
    lines: list[int] | None = None
    delimiter: str = ""
    blank: int = 0
    unnamed: int = 0

    def place(self, row: int, column: str) -> str:
        line = f" (line {self.lines[row]})" if self.lines else ""
        return f"{self.source}, row {row}{line}, column {column!r}"

    def column(self, name: str, cure: str) -> str:
        """The column of that name or, failing that, of that name in another letter case."""
        names = list(self.cells.columns)
        matches = [name] if name in names else [n for n in names if _key(n) == _key(name)]
        if len(matches) != 1:
            count = "several columns" if matches else "no column"
            shown = ", ".join(map(repr, matches or names))
            raise InputError(f"{self.source} has {count} named {name!r}: {shown:.300}. {cure}.")
        return matches[0]


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def read_table(path: Path, wanted: Collection[str]) -> Table:
    """A text file's header is the line near its top that names the most `wanted` columns."""
    require_within(path, path.stat().st_size, MAX_BYTES, "bytes")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        return _read_text(path, {_key(name) for name in wanted})
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pa.ArrowException, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}. Save it again.") from None


def from_frame(source: str, frame: pd.DataFrame, **details: Any) -> Table:
    """Leaves out columns without a name, such as the row numbers that pandas and R save."""
    names = [str(name).strip() for name in frame.columns]
    named = [not re.fullmatch(r"(Unnamed: \d+)?", name) for name in names]
    kept = [name for name, keep in zip(names, named, strict=True) if keep]
    if repeated := [name for name, count in Counter(kept).items() if count > 1]:
        raise InputError(f"{source} has several columns named {repeated[0]!r}. Rename them.")
    if not len(frame):
        raise InputError(f"{source} has no rows under its header. Add some.")
    unnamed = int(frame.loc[:, [not keep for keep in named]].ne("").any().sum())
    cells = frame.loc[:, named].set_axis(kept, axis=1).reset_index(drop=True)
    return Table(source, cells, unnamed=unnamed, **details)


def _read_parquet(path: Path) -> Table:
    with parquet.ParquetFile(path) as file:
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        require_within(path, rows, MAX_ROWS, "rows")
        require_within(path, columns, MAX_COLUMNS, "columns", FEWER_COLUMNS)
        require_within(path, 4 * rows * columns, MAX_BYTES, "bytes of features")
        frame = file.read(use_pandas_metadata=True).to_pandas(integer_object_nulls=True)
    return from_frame(str(path), frame.reset_index(drop=not any(frame.index.names)))


def _read_text(path: Path, wanted: set[str]) -> Table:
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = list(islice(file, HEADER_WITHIN))
        if not any(line.strip() for line in top):
            raise InputError(f"{path} is empty. Give a table with a header and rows.")
        start, delimiter = _header(top, wanted)
        file.seek(0)
        records = _records(path, islice(file, start, None), delimiter, start)
        header = next(records)[1]
        while len(header) > 1 and not header[-1].strip():
            header.pop()
        require_within(path, len(header), MAX_COLUMNS, "columns", FEWER_COLUMNS)
        known = any(_key(name) in wanted for name in header)
        width, blank = len(header), 0
        lines: list[int] = []
        chunks: list[pa.Array] = []
        cells: list[str] = []
        for line, row in records:
            if not "".join(row).strip():
                blank += 1
                continue
            if len(row) < width or "".join(row[width:]).strip():
                if not known:  # the missing column is the likelier cause, and the caller names it
                    row = (row + [""] * width)[:width]
                else:
                    raise InputError(
                        f"{path}, line {line}, has {len(row)} cells, and the header has {width}. "
                        "Complete or remove it, and quote any cell that holds the separator."
                    )
            lines.append(line)
            cells += row[:width]
            if len(cells) >= CHUNK_CELLS:
                require_within(path, len(lines), MAX_ROWS, "rows")
                chunks.append(pa.array(cells, pa.large_string()))
                cells = []
    require_within(path, len(lines), MAX_ROWS, "rows")
    chunks.append(pa.array(cells, pa.large_string()))
    frame = pd.DataFrame({column: _column(chunks, column, width) for column in range(width)})
    frame = frame.set_axis(header, axis=1)
    return from_frame(str(path), frame, lines=lines, delimiter=delimiter, blank=blank)


def _column(chunks: list[pa.Array], column: int, width: int) -> pd.Series:
    parts = pa.chunked_array([chunk[column::width] for chunk in chunks], pa.large_string())
    return pd.Series(pd.arrays.ArrowStringArray(parts))


def _header(top: list[str], wanted: set[str]) -> tuple[int, str]:
    """Its index and separator. Among equals, the first with the most names is the header."""

    def merit(choice: tuple[int, str]) -> tuple[int, int]:
        names = next(csv.reader([top[choice[0]]], delimiter=choice[1], skipinitialspace=True))
        return len(wanted & set(map(_key, names))), sum(bool(name.strip()) for name in names)

    choices = [(index, d) for index, line in enumerate(top) if line.strip() for d in DELIMITERS]
    best = max(choices, key=merit)
    return best if merit(best)[0] else max(choices[: len(DELIMITERS)], key=merit)


def _records(
    path: Path, lines: Iterable[str], delimiter: str, before: int
) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it starts."""
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            yield before + line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {before + line}: {error}. Check its quotation marks."
        ) from None
