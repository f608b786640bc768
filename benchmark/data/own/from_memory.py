"""An estimator's training inputs, from a DataFrame, an array, or a list of texts or files."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.dataset import has_label
from benchmark.data.encoders.encode import encode_dataset
from benchmark.data.intake import Intake, Layout
from benchmark.data.own import arrays, columns, features, screening
from benchmark.data.own.from_tables import encode_texts, text_columns, with_vectors
from benchmark.data.own.identifiers import NONE, Identifiers, find_identifiers, named
from benchmark.data.own.images import deep_ranges
from benchmark.data.own.in_memory import kind_of, raw_inputs
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.rows import Rows
from benchmark.data.own.summary import column_remarks
from benchmark.data.own.tables import InputTable, from_frame
from benchmark.errors import InputError

CURE = (
    "In place of a flag, drop the column, give it a numeric or category dtype, or name it in "
    "text_column."
)


def fit_inputs(x: Any, rows: Rows, intake: Intake, options: ReadOptions) -> np.ndarray:
    """The inputs as a method takes them. It fills in the `intake`, and the remarks of `rows`."""
    if isinstance(x, pd.DataFrame):
        intake.layout = Layout(columns=[str(name).strip() for name in x.columns], label="")
        try:
            return _from_frame(from_frame("X", x), rows, intake, options)
        except InputError as error:
            needs_a_flag = "--drop-columns" in str(error) or "--decimal" in str(error)
            raise InputError(f"{error} {CURE}" if needs_a_flag else str(error)) from None
    if x.ndim == 2:  # as in scikit-learn, every column of an array is a feature
        table = arrays.as_table("X", x)
        intake.layout = Layout(columns=list(table.cells.columns), label="")
        parsed = columns.parse(table, intake.layout.columns, (), options)
        return _features(table, parsed, rows, intake)
    return (_from_raw if x.ndim == 1 else _from_pixels)(x, rows, intake, options)


def _from_raw(x: np.ndarray, rows: Rows, intake: Intake, options: ReadOptions) -> np.ndarray:
    if options.fine_tunes:
        raise InputError(
            "a pretrained backbone needs X as an array of images. For files or texts, give "
            "an encoder in its place, or use benchmark.run."
        )
    inputs = raw_inputs(x, kind := kind_of(x))
    intake.bands = deep_ranges(inputs) if kind == "images" else []
    found = encode_dataset(inputs, kind, options, deep=intake.bands, training=inputs)
    return rows.take_vectors(found, intake)


def _from_pixels(x: np.ndarray, rows: Rows, intake: Intake, options: ReadOptions) -> np.ndarray:
    intake.signals = arrays.are_signals(x)
    images = arrays.channels_first("X", x, intake.signals)
    arrays.fit_range(images, intake)
    if options.encoder and not intake.signals:
        pixels = arrays.as_pixels("X", images, intake, images.shape[1:])
        return rows.take_vectors(encode_dataset(pixels, "images", options), intake)
    shape = arrays.working_shape(images, None, options.fine_tunes)
    return arrays.as_pixels("X", images, intake, shape)


def _from_frame(table: InputTable, rows: Rows, intake: Intake, options: ReadOptions) -> np.ndarray:
    if not (names := list(table.cells.columns)):
        raise InputError("X has no named columns. Give some.")
    texts = text_columns(table, names, options)
    words = {name for name in names if table.cells[name].dtype == "category"}

    # Subjects and ids are no features. Dates are, since no split is drawn here.
    labels = pd.Series(np.where(has_label(rows.y), rows.y, np.nan))
    found = find_identifiers(table, "", texts, replace(options, time_column=NONE), labels)
    found = Identifiers(ids=(*filter(None, [found.group]), *found.ids))
    table, offered, items = with_vectors(table, names, {*texts, *words})
    rows.kept_columns = items | named(table, options.keep_columns, "keep_columns")
    names = screening.without_identifiers(offered, found, rows.kept_columns)
    screening.note_identifiers(rows, set(offered) - set(names), found)

    parsed = columns.parse(table, [name for name in names if name not in texts], words, options)
    parsed = screening.without_answers(parsed, bool(texts), rows)
    features.require_no_free_text("X", parsed, words)
    x = _features(table, parsed, rows, intake)
    if not texts:
        return x
    of_texts = encode_texts(table, texts, np.arange(len(x)), options, progress=False)
    return np.hstack([x, rows.take_vectors(of_texts, intake)])


def _features(
    table: InputTable, parsed: columns.ParsedColumns, rows: Rows, intake: Intake
) -> np.ndarray:
    rows.remarks += table.remarks + column_remarks(parsed)
    intake.columns = features.fit(parsed, np.arange(len(rows.y)))
    return features.encode(table, parsed, intake.columns)
