"""A user's table, arrays or image folder as a dataset."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from benchmark.data.dataset import UNLABELLED, Dataset
from benchmark.data.intake import Categories, Intake
from benchmark.data.own import arrays, columns
from benchmark.data.own.folders import read_folder
from benchmark.data.own.images import decode_once
from benchmark.data.own.labels import read_labels
from benchmark.data.own.tables import TABLE_ENDINGS, Table, read_table
from benchmark.data.splits import TEST_SHARE, hold_out
from benchmark.errors import InputError

DEFAULT_AUGMENTATION = "house-numbers"  # shifts alone, which keep the class of most images
MAX_LISTED = 20


class ReadOptions(Protocol):
    """The flags of a suite that say how to read a user's data."""

    @property
    def label_column(self) -> str: ...
    @property
    def drop_columns(self) -> tuple[str, ...]: ...
    @property
    def categorical_columns(self) -> tuple[str, ...]: ...
    @property
    def keep_minus_one(self) -> bool: ...
    @property
    def image_size(self) -> int | None: ...
    @property
    def augmentation(self) -> str | None: ...
    @property
    def out(self) -> Path: ...


@dataclass
class _Rows:
    """All that a source holds, with the rows of a given test set last."""

    source: str
    classes: list[str]
    y: np.ndarray
    tests: int = 0
    skipped: int = 0
    remarks: list[str] = field(default_factory=list)

    def divide(self) -> tuple[np.ndarray, np.ndarray]:
        """The training and the test rows. A row without a label always trains."""
        y, source = self.y, self.source
        if self.tests:
            test = np.flatnonzero((y != UNLABELLED) & (np.arange(len(y)) >= len(y) - self.tests))
        else:
            test = hold_out(y, TEST_SHARE)[1]
        train = np.setdiff1d(np.arange(len(y)), test, assume_unique=True)
        if not len(test):
            raise InputError(
                f"{source} has too few labelled rows to test on. "
                "Label three or more rows of each class, or give a labelled test set."
            )
        if len(lacking := np.setdiff1d(y[test], y[train])):
            raise InputError(
                f"{source} has the class {self.classes[lacking[0]]!r} in its test set alone. "
                "Check its spelling, or give it training rows."
            )
        return train, test


def load_own(
    path: Path, name: str, options: ReadOptions, progress: bool
) -> tuple[Dataset, list[str]]:
    """The dataset, and what was understood of it, in sentences."""
    ending = path.suffix.lower()
    try:
        path.stat()
        if not path.is_dir() and ending not in (*TABLE_ENDINGS, ".npz"):
            raise InputError(
                f"cannot use {path}. Give a CSV, TSV, Parquet or .npz file, or a folder of images; "
                "unpack an archive first, and save a workbook as 'CSV UTF-8'."
            )
        read = _folder if path.is_dir() else _arrays if ending == ".npz" else _table
        rows, x, intake = read(path, options, progress)
    except UnicodeDecodeError:
        raise InputError(f"{path} holds bytes that are not text. Drop or convert them.") from None
    except OSError as error:
        where = error.filename or path
        raise InputError(f"cannot read {where}: {error.strerror or error}. Check it.") from None
    (train, test), y = rows.divide(), rows.y
    test_rows = test - (len(y) - rows.tests if rows.tests else 0)
    augmentation = "none" if x.ndim == 2 else options.augmentation or DEFAULT_AUGMENTATION
    dataset = Dataset(
        name, x[train], y[train], x[test], y[test], train, test_rows, len(rows.classes),
        augmentation, intake,
    )  # fmt: skip
    return dataset, [f"{name}: {sentence}" for sentence in _account(dataset, rows)]


def _table(path: Path, options: ReadOptions, progress: bool) -> tuple[_Rows, np.ndarray, Intake]:
    table = read_table(path, [options.label_column])
    label = table.column(options.label_column, "Name the column of labels with --label-column")
    dropped = {table.column(name, "Check --drop-columns") for name in options.drop_columns}
    words = {table.column(n, "Check --categorical-columns") for n in options.categorical_columns}
    names = [name for name in table.cells.columns if name != label and name not in dropped]
    if not names:
        raise InputError(f"{path} has no columns to learn from beside {label!r}. Keep some.")
    rows = _Rows(str(path), *read_labels(str(path), table.cells[label], options.keep_minus_one))
    rows.skipped = table.blank
    if table.unnamed:
        rows.remarks.append(f"{table.unnamed} columns without a name are left out.")
    return rows, *_features(table, names, words, rows)


def _features(
    table: Table, names: list[str], words: set[str], rows: _Rows
) -> tuple[np.ndarray, Intake]:
    parsed = columns.parse(table, names, words)
    columns.check_for_ids(table.source, parsed, words)
    intake = Intake(classes=rows.classes, columns=columns.fit(parsed, rows.divide()[0]))
    return columns.encode(table.source, parsed, intake.columns), intake


def _arrays(path: Path, options: ReadOptions, progress: bool) -> tuple[_Rows, np.ndarray, Intake]:
    found, source = arrays.read_arrays(path), str(path)
    pairs = [("x", "y")]
    if "x_test" in found or "y_test" in found:
        pairs.append(("x_test", "y_test"))
    for xs, ys in pairs:
        if xs not in found or ys not in found:
            raise InputError(f"{path} needs the arrays {xs} and {ys}, and has {list(found)}.")
        x, y = found[xs], found[ys]
        arrays.require_rows(f"{xs} of {path}", x)
        if y.shape not in ((len(x),), (len(x), 1)) or x.shape[1:] != found["x"].shape[1:]:
            shapes = ", ".join(f"{key} is {found[key].shape}" for pair in pairs for key in pair)
            raise InputError(
                f"in {path}, {shapes}. Give rows of one shape, and one label for each."
            )
    labels = pd.Series(np.concatenate([found[ys].ravel().astype(str) for _, ys in pairs]))
    rows = _Rows(source, *read_labels(source, labels, options.keep_minus_one))
    rows.tests = len(found.get("x_test", ()))
    if unused := [key for key in found if not any(key in pair for pair in pairs)]:
        rows.remarks.append(f"the arrays {_listed(unused)} are not used.")
    parts = {f"{xs} of {path}": found[xs] for xs, _ in pairs}
    if found["x"].ndim == 2:
        names = [str(column) for column in range(found["x"].shape[1])]
        for part, x in parts.items():  # each on its own, so that a fault is placed in its array
            columns.parse(arrays.as_table(part, x), names, ())
        table = arrays.as_table(source, np.concatenate(list(parts.values())))
        return rows, *_features(table, names, set(), rows)
    x = np.concatenate([arrays.channels_first(part, x) for part, x in parts.items()])
    black, white = arrays.pixel_range(x[rows.divide()[0]])
    intake = Intake(classes=rows.classes, black=black, white=white)
    if rows.tests:
        arrays.require_range(f"x_test of {path}", found["x_test"], intake)
    rows.remarks.append(f"pixels are read as {black:g} to {white:g}.")
    shape = arrays.working_shape(x, options.image_size)
    return rows, arrays.as_pixels(source, x, intake, shape), intake


def _folder(path: Path, options: ReadOptions, progress: bool) -> tuple[_Rows, np.ndarray, Intake]:
    if options.out.expanduser().resolve().is_relative_to(path.resolve()):
        raise InputError(f"--out {options.out} lies within the data, {path}. Give another --out.")
    folder = read_folder(path)
    labels = read_labels(str(path), pd.Series(folder.labels), options.keep_minus_one)
    rows = _Rows(str(path), *labels, folder.tests, len(folder.skipped))
    if folder.skipped:
        names = [str(file.relative_to(path)) for file in folder.skipped]
        rows.remarks.append(f"skipped, as no images or outside the layout: {_listed(names, 3)}.")
    rows.divide()  # refuses before the slow part
    x = decode_once(path, folder.files, options.image_size, progress)
    return rows, x, Intake(classes=rows.classes)


def _account(dataset: Dataset, rows: _Rows) -> list[str]:
    assert dataset.intake
    y, tested = dataset.y_train, np.bincount(dataset.y_test, minlength=dataset.classes)
    counts = np.bincount(y[y != UNLABELLED], minlength=dataset.classes)
    classes = [
        f"{name} ({n} + {t})" for name, n, t in zip(rows.classes, counts, tested, strict=True)
    ]
    words = [rule.name for rule in dataset.intake.columns if isinstance(rule, Categories)]
    if dataset.intake.columns:
        inputs = f"{len(dataset.intake.columns) - len(words)} numeric columns"
        if words:
            inputs += f" and {len(words)} categorical: {_listed(words)}"
    else:
        channels, height, width = dataset.x_train.shape[1:]
        inputs = f"{'grey' if channels == 1 else 'colour'} images, read at {width}x{height}"
    untested = [name for name, count in zip(rows.classes, tested, strict=True) if not count]
    return [
        f"{len(rows.y) + rows.skipped} rows: {counts.sum()} labelled, {len(y) - counts.sum()} "
        f"unlabelled, {tested.sum()} test, {rows.skipped} skipped.",
        f"{dataset.classes} classes (labelled + test): {_listed(classes)}.",
        f"{inputs}.",
        *([f"no test row has the class {_listed(untested)}."] if untested else []),
        *rows.remarks,
    ]


def _listed(names: list[str], most: int = MAX_LISTED) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
