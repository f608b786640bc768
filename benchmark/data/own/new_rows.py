"""New rows, from a file, a folder or memory, in the form that a finished run takes."""

import logging
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.encoders.encode import encode
from benchmark.data.intake import Intake, Layout
from benchmark.data.own import arrays, embedded, exports, features, ranges, vectors
from benchmark.data.own.folders import list_files, require_images
from benchmark.data.own.formats import from_memory, read_table
from benchmark.data.own.images import decode
from benchmark.data.own.in_memory import raw_inputs, require_kind
from benchmark.data.own.labels import label_names
from benchmark.data.own.listing import FILE_ENDINGS, listed_files
from benchmark.data.own.load import reading
from benchmark.data.own.objects import as_array, examples, is_array
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import InputTable, from_frame
from benchmark.data.own.targets import TARGET
from benchmark.errors import InputError

AS_TRAINED = ReadOptions()
log = logging.getLogger("benchmark")


@dataclass
class NewRows:
    """New inputs as a method takes them, and what was learnt of their source."""

    x: np.ndarray = field(init=False)
    table: InputTable | None = None
    files: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    """The options that apply to the source."""

    def names(self, id_column: str | None) -> dict[str, list[Any]]:
        """The columns that name the rows: their `file` if they are files, and any `id_column`."""
        names: dict[str, list[Any]] = {"file": self.files} if self.files else {}
        if id_column is not None:
            table, column = self.table_with(id_column)
            taken = column in ("row", "predicted", "confidence") or not table.header
            ids = table.cells[column].astype(object)
            names["id" if taken else column] = ids.where(ids.notna(), "").tolist()
        return names

    def table_with(self, id_column: str) -> tuple[InputTable, str]:
        """The table, and its own spelling of that column."""
        if self.table is None:
            raise InputError("--id-column needs a table, and this input is none. Leave it out.")
        return self.table, self.table.column(str(id_column), "Check --id-column")


def new_rows(
    given: Any,
    intake: Intake,
    shape: tuple[int, ...],
    options: ReadOptions = AS_TRAINED,
    progress: bool = False,
) -> NewRows:
    new = NewRows()
    if isinstance(given, str | Path):
        with reading(path := Path(given).expanduser()):
            new.x = _from_path(path, intake, shape, options, new, progress)
    else:
        new.x = _from_memory(given, intake, shape, options, new, progress)
    for flag in options.idle(new.used):
        log.warning("%s has no effect on this input.", flag)
    return new


def _from_memory(
    given: Any,
    intake: Intake,
    shape: tuple[int, ...],
    options: ReadOptions,
    new: NewRows,
    progress: bool,
) -> np.ndarray:
    """The inputs of whatever `Data` takes as `x`, or of one record or image."""
    is_record = isinstance(given, dict) and any(map(pd.api.types.is_scalar, given.values()))
    x, _ = examples("x", [given] if is_record or embedded.is_embedded(given) else given)
    if not np.ndim(x) or not len(x):
        raise InputError("x has no rows. Give some.")
    if isinstance(x, np.ndarray):
        return _from_array("x", x, intake, shape, options.device)

    if isinstance(x, pd.DataFrame) and (names := _column_names(intake)):
        if isinstance(given, np.ndarray | list) and x.shape[1] == len(names):
            x = x.set_axis(names, axis=1) if isinstance(x.columns, pd.RangeIndex) else x
        new.table, new.used = from_memory("the table", x), {"decimal", "thousands"}
        return _from_table(new.table, intake, options, progress)
    if isinstance(x, pd.DataFrame):
        if not (column := _column_of_inputs(x, intake, options)):
            return _from_array("x", np.asarray(x), intake, shape, options.device)
        new.table, new.used, x = from_frame("the table", x), {"file_column"}, x[column]

    # What is left has an input in each cell: an array, a text, a file or an image.
    if is_array(x.iloc[0]):
        return _from_array("x", as_array("x", list(x)), intake, shape, options.device)
    if intake.columns or not (intake.encoder or len(shape) == 3):
        raise InputError("x is one column. Give a table, a list of records, or rows of numbers.")
    kind = intake.encoder.kind if intake.encoder else "images"
    inputs = raw_inputs(x.map(embedded.unpacked) if embedded.is_embedded(x.iloc[0]) else x, kind)
    if intake.encoder:
        return encode(intake.encoder, inputs, options.device, progress, intake.deep_ranges)
    return decode("x", inputs, shape, intake.deep_ranges, progress)


def _column_of_inputs(x: pd.DataFrame, intake: Intake, options: ReadOptions) -> Any:
    """The column that lists files, or that has images or arrays in its cells, if there is one."""
    listing = options.file_column or (intake.layout and intake.layout.file_column)
    holding = [name for name, cell in x.iloc[0].items() if embedded.is_embedded(cell)]
    holding += [name for name, cell in x.iloc[0].items() if is_array(cell)]
    return listing if listing in x else next(iter(holding), None)


def _from_path(
    path: Path,
    intake: Intake,
    shape: tuple[int, ...],
    options: ReadOptions,
    new: NewRows,
    progress: bool,
) -> np.ndarray:
    ending = "" if path.is_dir() else path.suffix.lower()
    if ending in arrays.ARRAY_ENDINGS:
        found = arrays.read_arrays(path)
        if "x" not in found and len(found) != 1:
            raise InputError(f"{path} has the arrays {list(found)}. Name the one to predict x.")
        x = found["x"] if "x" in found else found.popitem()[1]
        return _from_array(str(path), x, intake, shape, options.device)

    is_table = not path.is_dir() and ending not in FILE_ENDINGS
    if columns := _column_names(intake):
        if not is_table:
            raise InputError(f"this run takes a table or an array, which {path} is not.")
        table = _table(path, columns, intake, options)
        new.table, new.used = table, set(table.flags)
        return _from_table(table, intake, options, progress)

    column = options.file_column or (intake.layout and intake.layout.file_column)
    if is_table and column:
        table = _table(path, [column], intake, options)
        new.table = table
        new.used = {*table.flags, "file_column"} - {"decimal", "thousands"}
        column = table.column(column, "Name the column of files with --file-column")
        files, names = listed_files(table, column), table.cells[column].tolist()
    elif is_table:
        raise InputError(
            f"this run takes a file, a folder or an array, which {path} is not. "
            "For a table that lists files, give --file-column."
        )
    elif path.is_dir():
        files, others = list_files(path)
        require_images(path, files)
        if others:
            log.warning("skipped %d files of another kind, such as %s.", len(others), others[0])
        names = [file.relative_to(path).as_posix() for file in files]
    else:
        files, names = [path], [path.name]
    new.files = names
    require_kind(files, intake.encoder.kind if intake.encoder else "images")
    if intake.encoder:
        return encode(intake.encoder, files, options.device, progress, intake.deep_ranges)
    return decode(path, files, shape, intake.deep_ranges, progress)


def _text_columns(intake: Intake) -> list[str]:
    """A run that was trained on no table looks for a column named `text`."""
    encoder = intake.encoder
    return (encoder.text_columns or ["text"]) if encoder and encoder.kind == "text" else []


def _column_names(intake: Intake) -> list[str]:
    return [*(rule.name for rule in intake.columns), *_text_columns(intake)]


def _from_table(
    table: InputTable, intake: Intake, options: ReadOptions, progress: bool
) -> np.ndarray:
    x = features.apply(table, intake.columns, options)
    if not intake.encoder:
        return x
    texts = features.texts(table, _text_columns(intake))
    return np.hstack([x, encode(intake.encoder, texts, options.device, progress)])


def _table(path: Path, names: list[str], intake: Intake, options: ReadOptions) -> InputTable:
    """The table, with a header if the training table had one, and in UTF-8 or its encoding."""
    layout = intake.layout or Layout(columns=names, label="")
    fasttext = exports.was_fasttext(layout)
    options = replace(
        options,
        no_header=options.no_header or not (layout.header or fasttext),
        text_column=tuple(_text_columns(intake)),
        encoding=options.encoding or layout.encoding,
    )
    table = read_table(path, [*names, *vectors.sizes(names)], options, fasttext)
    table = table.named_as(layout, names)
    has_classes = intake.classes != [TARGET]
    if options.text_column and not table.header and layout.label in table.cells and has_classes:
        _require_labels(table, layout.label, intake.classes)
    if table.skipped:
        table.remarks.append(
            f"rows without data, which are left out and not counted: {table.skipped}."
        )
    for remark in table.remarks:
        log.warning("%s: %s", path, remark)
    return table


def _require_labels(table: InputTable, column: str, classes: list[str]) -> None:
    """Texts that each have a comma look like texts beside their labels."""
    given = [name for name in label_names(table.cells[column]) if name not in ("", "-1")]
    known = {unicodedata.normalize("NFC", name) for name in classes}  # as labels are read
    if 2 * len(strangers := [name for name in given if name not in known]) > len(given):
        raise InputError(
            f"{table.source} has {strangers[0]!r:.60} where the training table has its labels. "
            "If that is part of a text, put each text in quotation marks."
        )


def _from_array(
    source: str, x: np.ndarray, intake: Intake, shape: tuple[int, ...], device: str
) -> np.ndarray:
    if intake.encoder and intake.encoder.kind != "images":
        wanted = "a table" if intake.encoder.kind == "text" else "files"
        raise InputError(f"this run takes {intake.encoder.kind}, so give {wanted} for {source}.")
    arrays.require_rows(source, x)
    if intake.encoder and x.ndim > 2:
        x = arrays.channels_first(source, x, signals=False)
        ranges.require_range(source, x, intake.ranges)
        return encode(intake.encoder, arrays.as_pixels(source, x, intake, x.shape[1:]), device)
    if intake.encoder:
        raise InputError(f"{source} is {x.shape}. Give an array of images.")
    if not intake.columns:
        return _from_pixels(source, x, intake, shape)
    names = [rule.name for rule in intake.columns]
    whole = intake.layout.columns if intake.layout and not intake.layout.label else names
    if x.shape[1:] not in ((len(names),), (len(whole),)):
        raise InputError(f"{source} is {x.shape}. This run takes rows of {len(whole)} columns.")
    cells = arrays.as_table(source, x).cells
    cells.columns = names if x.shape[1] == len(names) else whole
    return features.apply(from_frame(source, cells), intake.columns, AS_TRAINED)


def _from_pixels(source: str, x: np.ndarray, intake: Intake, shape: tuple[int, ...]) -> np.ndarray:
    channels, _, width = shape
    if intake.signals and (x.ndim != 3 or sorted(x.shape[1:]) != [channels, width]):
        raise InputError(f"{source} is {x.shape}. Give signals, as {(len(x), channels, width)}.")
    one_image = not intake.signals and x.ndim == 3 and (channels > 1 or x.shape[2] <= 4 < width)
    if x.ndim == 2 or one_image:
        raise InputError(
            f"{source} is {x.shape}. Give an array of images, such as {(len(x), *shape)}."
        )

    x = arrays.channels_first(source, x, intake.signals, channels)
    pictures = channels in (1, 3) and x.shape[1] in (1, 3, 4) and len(intake.ranges) == 1
    if x.shape[1] != channels and not pictures:
        raise InputError(f"{source} has {x.shape[1]} bands. This run takes images of {channels}.")
    ranges.require_range(source, x, intake.ranges)
    return arrays.as_pixels(source, x, intake, shape)
