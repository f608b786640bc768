"""What a table's values give away: rows that are copies, and columns that hold the answer."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.dependence import equal_rows, merged
from benchmark.data.intake import Categories
from benchmark.data.own.cells import listed
from benchmark.data.own.columns import Numeric, ParsedColumns
from benchmark.data.own.split_names import words_of
from benchmark.errors import InputError

FEW_VALUES = 20
MIN_PAIRS = 20
AGREEMENT = 0.9
TWIN_AGREEMENT = 0.99  # within each class, so that a few slips hide no copy of the label
ODDS = 1000  # against any of the columns matching the labels by chance
BY_CHANCE = 5  # rows for each value of a lone column, from which they are no sign of copies
EXPLAINED = 0.8  # the share of the repeats that chance must account for
COMMON = 0.05  # the share of the rows from which an input is sure to come again
COINCIDENCES = 25  # among random values, from which their absence shows a numbering
LINEAR = 0.9995  # the correlation of a target with itself in another unit, rounded
DERIVED = {
    "log", "ln", "sqrt", "rank", "percentile", "quantile", "scaled", "normalised", "normalized",
    "transformed", "target", "label", "y",
}  # fmt: skip
HEAD = 200  # rows, which rule out most columns


def _values(column: Numeric | pd.Categorical) -> np.ndarray:
    """A column as numbers, with NaN where a cell is missing."""
    if isinstance(column, Numeric):
        return column.values
    return np.where(np.asarray(column.categories == "")[column.codes], np.nan, column.codes)


def _equal_cells(columns: Iterable[np.ndarray], size: int) -> np.ndarray:
    """The first row that has the same cells as each one."""
    equal, tied = np.arange(size), np.arange(size)
    codes = np.zeros(size, np.int64)

    # Column by column, among the rows that still have an equal.
    for values in columns:
        own, distinct = pd.factorize(values[tied], use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own)[0]
        repeats = np.bincount(codes)[codes] > 1
        tied, codes = tied[repeats], codes[repeats]
        if not len(tied):
            break
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    equal[tied] = tied[first][inverse]
    return equal


def equal_inputs(columns: ParsedColumns, texts: Sequence[str], size: int) -> np.ndarray:
    """A number for each row, which it shares with those of equal cells or of the same text."""
    of_texts = [equal_rows(texts)] if texts else []
    equal = _equal_cells(chain(of_texts, map(_values, columns.values())), size)

    # A text is one example, whoever labelled it. A few stock phrases are a category.
    if not of_texts or len(np.unique(of_texts[0])) <= FEW_VALUES:
        return equal
    both = merged(equal, np.where([bool(text) for text in texts], of_texts[0], np.arange(size)))
    return equal if both is None else both


def equal_by_chance(columns: ParsedColumns, equal: np.ndarray) -> np.ndarray:
    """A mask of the rows that repeat as new rows would, and so are no copies."""
    size, counts = len(equal), np.bincount(equal)[equal]
    repeated, repeats = counts > 1, size - len(np.unique(equal))
    if not repeats:
        return repeated

    # Shuffling each column on its own parts copies, and leaves the repeats that chance makes.
    varying = [values for values in map(_values, columns.values()) if len(pd.unique(values)) > 1]
    if len(varying) > 1:
        shuffled = map(np.random.RandomState(0).permutation, varying)
        expected = size - len(np.unique(_equal_cells(shuffled, size)))
        if expected >= EXPLAINED * repeats:
            return repeated
    elif counts.mean() >= BY_CHANCE:
        return repeated

    # An input that is far commoner than the others, such as all zeros, will come again too.
    usual = np.median(np.unique(equal, return_counts=True)[1])
    return counts >= max(COMMON * size, FEW_VALUES * usual)


def label_twins(columns: ParsedColumns, y: np.ndarray, label: str) -> list[str]:
    """The columns that are the `label` under another name. `y` is that of the first rows."""
    found = label_followers(columns, y)
    if y.dtype.kind != "f":
        return found

    # A cause may move a target without fail too. A copy is linear in it, or is named after it.
    derived = DERIVED | {*words_of(label)}
    return [
        name
        for name in found
        if derived.intersection(words_of(name))
        or abs(pd.Series(y).corr(pd.Series(_values(columns[name])))) >= LINEAR
    ]


def label_followers(columns: ParsedColumns, y: np.ndarray) -> list[str]:
    """The columns that have a value for each class, or that rise or fall with the target."""
    rows = np.flatnonzero(has_label(y))
    y, measured = y[rows], y.dtype.kind == "f"
    sizes = np.unique(y, return_counts=True)[1]
    orders = math.lgamma(len(y) + 1) - sum(math.lgamma(size + 1) for size in sizes)
    namings = 0 if measured else math.lgamma(len(sizes) + 1)
    if len(sizes) < 2 or orders - namings < math.log(ODDS * max(len(columns), 1)):
        return []
    return [
        name
        for name, column in columns.items()
        if (isinstance(column, Numeric) or not measured)
        and (_rescales if measured else _renames)(_values(column)[rows], y)
    ]


def _renames(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether each class has a value of its own."""
    classes = y.max() + 1
    if len(pd.unique(values[:HEAD])) > classes + HEAD // 20:
        return False
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if not 2 <= len(distinct) <= 2 * classes + 1:
        return False
    counts = np.bincount(y * len(distinct) + codes, minlength=classes * len(distinct))
    counts = counts.reshape(classes, -1)[np.unique(y)]

    # It may have gaps, or be empty for just one class.
    gaps = np.isnan(distinct)
    filled = counts[:, ~gaps]
    tables = [counts, filled] if 2 * filled.sum() > len(y) and filled.any(1).all() else [counts]
    return any(
        len(set(table.argmax(1))) == len(table)
        and (table.max(1) >= TWIN_AGREEMENT * table.sum(1)).all()
        for table in tables
    )


def _rescales(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether it rises or falls with the target without fail."""
    given = ~np.isnan(values)
    values, y = values[given], y[given]

    def follows(x: np.ndarray, y: np.ndarray) -> bool:
        return bool((np.diff(x[np.lexsort((x, y))]) >= 0).all())

    signs = (sign for sign in (1, -1) if follows(sign * values[:HEAD], y[:HEAD]))
    if 2 * len(y) <= len(given) or not any(follows(sign * values, y) for sign in signs):
        return False
    distinct, targets = len(np.unique(values)), len(np.unique(y))
    return distinct > 1 and targets / 2 < distinct <= (targets if targets <= FEW_VALUES else len(y))


def is_sorted_by_class(y: np.ndarray) -> bool:
    """Whether no class comes back after another."""
    labels = y[has_label(y)]
    return y.dtype.kind != "f" and 0 < int((np.diff(labels) != 0).sum()) < len(np.unique(labels))


def row_numbers(columns: ParsedColumns, y: np.ndarray) -> list[str]:
    """The columns that count the rows, or follow them where they are sorted by class."""
    by_class = is_sorted_by_class(y)
    return [
        name
        for name, column in columns.items()
        if isinstance(column, Numeric)
        and column.notation.date_format is None
        and _numbers_rows(column.values[: len(y)], by_class)
    ]


def _numbers_rows(values: np.ndarray, sorted_by_class: bool) -> bool:
    head = values[:HEAD][~np.isnan(values[:HEAD])]
    if len(np.unique(head)) < max(len(head), FEW_VALUES + 1):
        return False
    given = values[~np.isnan(values)]
    if (given % 1).any():
        return False
    if abs(np.sign(np.diff(given)).mean()) > AGREEMENT and sorted_by_class:
        return True
    if not (gaps := np.diff(np.sort(given))).all():
        return False

    # It leaves out hardly a number, or so narrow a range would make many measurements coincide.
    is_whole_range = (gaps == 1).mean() > AGREEMENT
    return bool(is_whole_range or len(given) / (2 * np.median(gaps)) >= COINCIDENCES)


def require_no_column_like_the_pairs(dataset: Dataset, kept: Collection[str]) -> None:
    """A column whose equal values are the must-links holds the classes."""
    if dataset.pairs is None or not dataset.intake or len(dataset.pairs) < MIN_PAIRS:
        return
    first, second, together = dataset.pairs.T
    if together.all() or not together.any():
        return
    names, start = [], 0
    for rule in dataset.intake.columns:
        end = start + (len(rule.values) if isinstance(rule, Categories) else 1)
        features, start = dataset.x_train[:, start:end], end
        equal = (features[first] == features[second]).all(1)
        follows = all((equal == together)[together == kind].mean() > AGREEMENT for kind in (0, 1))
        if follows and rule.name not in kept:
            names.append(repr(rule.name))
    if names:
        raise InputError(
            f"the pairs of {dataset.name} follow {listed(names)}, which would give the clusters "
            "away. If it holds the classes, name it in --label-column or --drop-columns; to learn "
            "from it, in --keep-columns."
        )
