"""From a table's columns to features: standardised numbers and one-hot categories."""

import logging
import unicodedata
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from benchmark.data.intake import MAX_BYTES, MAX_COLUMNS, Categories, Numbers, require_within
from benchmark.data.own.columns import Numeric, ParsedColumns, parse
from benchmark.data.own.in_memory import raw_inputs
from benchmark.data.own.listing import FILE_ENDINGS
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import InputTable
from benchmark.errors import InputError

MAX_CATEGORIES = 100
MIN_IDS = 20
MAX_DEVIATIONS = 1e4
BLOCK_CELLS = 10**6  # standardised in one call
log = logging.getLogger("benchmark")

Rules = list[Numbers | Categories]


def require_no_free_text(source: str, columns: ParsedColumns, categorical: Collection[str]) -> None:
    texts, cure = [], ""
    for name, column in columns.items():
        if isinstance(column, pd.Categorical) and name not in categorical:
            distinct = column.categories[column.categories != ""]
            if len(distinct) > MIN_IDS and len(distinct) > (column != "").sum() / 2:
                texts.append(name)
                if distinct[0].endswith(FILE_ENDINGS):
                    cure = f"To learn from the files that {name!r} lists, give --file-column. "
                elif not cure:
                    cure = "To learn from text, give --text-column. "
    if texts:
        raise InputError(
            f"{source}: most values differ in {', '.join(map(repr, texts))}, as in ids or free "
            f"text. {cure}To learn from the rest, name each such column in --drop-columns."
        )


def fit(columns: ParsedColumns, rows: np.ndarray) -> Rules:
    """Each column's rule, fitted on the training `rows` alone."""
    rules: dict[str, Numbers | Categories] = {}
    numeric = {name: column for name, column in columns.items() if isinstance(column, Numeric)}
    names, size = list(numeric), max(1, BLOCK_CELLS // len(rows))
    for start in range(0, len(names), size):
        block = names[start : start + size]
        x = np.stack([numeric[name].values[rows] for name in block])
        fills = [_fill_with_median(values) for values in x]
        scaler = StandardScaler().fit(x.T)
        for name, fill, mean, scale in zip(block, fills, scaler.mean_, scaler.scale_, strict=True):
            notation = numeric[name].notation
            rules[name] = Numbers(name=name, fill=fill, mean=mean, scale=scale, notation=notation)

    for name, column in columns.items():
        if isinstance(column, pd.Categorical):
            counts = np.bincount(column.codes[rows])
            commonest = np.argsort(counts, kind="stable")[-MAX_CATEGORIES:]
            values = column.categories[commonest[counts[commonest] > 0]]
            rules[name] = Categories(name=name, values=sorted(values))
    return [rules[name] for name in columns]


def _fill_with_median(values: np.ndarray) -> float:
    missing = np.isnan(values)
    values[missing] = median = 0.0 if missing.all() else float(np.median(values[~missing]))
    return median


def texts(table: InputTable, names: list[str]) -> list[str]:
    """Each row's cells in those columns, as one text. A missing cell adds nothing."""
    cells = table.select(names, "The run was trained with it; add it")
    columns = [raw_inputs(cells[name], "text") for name in names]
    return [" ".join(filter(None, row)) for row in zip(*columns, strict=True)]


def encode(table: InputTable, columns: ParsedColumns, rules: Rules) -> np.ndarray:
    source, rows = table.source, len(table.cells)
    widths = [len(rule.values) if isinstance(rule, Categories) else 1 for rule in rules]
    cure = "Give fewer rows, or drop columns that have many categories"
    require_within(source, sum(widths), MAX_COLUMNS, "features", cure)
    require_within(source, 4 * rows * sum(widths), MAX_BYTES, "bytes of features", cure)

    x = np.zeros((rows, sum(widths)), np.float32)
    for rule, start in zip(rules, np.cumsum([0, *widths]), strict=False):
        column = columns[rule.name]
        if isinstance(rule, Numbers):
            filled = np.where(np.isnan(column.values), rule.fill, column.values)
            x[:, start] = (filled - rule.mean) / rule.scale
            if (rule.mean, rule.scale) != (0, 1):  # a built-in table's are in their own units
                x[:, start].clip(-MAX_DEVIATIONS, MAX_DEVIATIONS, out=x[:, start])
        else:
            assert isinstance(column, pd.Categorical)
            places = _places(rule)
            codes = np.array([places.get(name, -1) for name in column.categories])[column.codes]
            x[np.flatnonzero(codes >= 0), start + codes[codes >= 0]] = 1
    return x


def _places(rule: Categories) -> dict[str, int]:
    """Each category's feature. A stored model may have its accented letters taken apart."""
    return {unicodedata.normalize("NFC", value): place for place, value in enumerate(rule.values)}


def apply(table: InputTable, rules: Rules, options: ReadOptions) -> np.ndarray:
    """The features of new rows. Columns are found by name, and others are ignored."""
    names = [rule.name for rule in rules]
    table = replace(table, cells=table.select(names, "The run was trained with it; add it"))
    known = {rule.name: list(_places(rule)) for rule in rules if isinstance(rule, Categories)}
    trained = {rule.name: rule.notation for rule in rules if isinstance(rule, Numbers)}
    columns = parse(table, names, known, options, trained)
    for name, column in columns.items():
        if isinstance(column, Numeric):
            continue
        if unseen := sorted(set(column.categories) - set(known[name])):
            log.warning("column %r has categories that the run lacks, such as %r.", name, unseen[0])
    return encode(table, columns, rules)
