"""Signs that a test score would flatter every method."""

import numpy as np

from benchmark.data.dataset import Dataset
from benchmark.data.intake import Categories
from benchmark.data.own.cells import listed
from benchmark.data.own.columns import Columns, Numeric
from benchmark.data.own.roles import words_of

MIN_IDS = 20
MIN_PAIRS = 20
AGREEMENT = 0.9
ID_WORDS = {"id", "ids", "idx", "index", "uid", "key", "serial", "rownames", "rowid"}


def repeated_rows(dataset: Dataset) -> list[str]:
    trained = {hash(row.tobytes()) for row in dataset.x_train}
    repeats = sum(hash(row.tobytes()) in trained for row in dataset.x_test)
    if not repeats:
        return []
    return [
        f"{repeats} of the {len(dataset.x_test)} test rows repeat the inputs of a training row. If "
        "they are copies of one example, the scores flatter: remove the duplicates."
    ]


def columns_like_the_pairs(dataset: Dataset) -> list[str]:
    """A column whose equal values are the must-links probably holds the classes."""
    if dataset.pairs is None or not dataset.intake or len(dataset.pairs) < MIN_PAIRS:
        return []
    first, second, together = dataset.pairs.T
    if together.all() or not together.any():
        return []
    names, start = [], 0
    for rule in dataset.intake.columns:
        end = start + (len(rule.values) if isinstance(rule, Categories) else 1)
        features, start = dataset.x_train[:, start:end], end
        equal = (features[first] == features[second]).all(1)
        if all((equal == together)[together == kind].mean() > AGREEMENT for kind in (0, 1)):
            names.append(repr(rule.name))
    if not names:
        return []
    return [
        f"the pairs follow {listed(names)}, which is a feature. If it holds the classes, the "
        "scores flatter: name it in --label-column or --drop-columns."
    ]


def id_columns(columns: Columns) -> list[str]:
    names = [
        repr(name)
        for name, column in columns.items()
        if isinstance(column, Numeric) and _like_an_id(name, column.values)
    ]
    if not names:
        return []
    return [
        f"like an id or the order of the rows, which may give away the class: {listed(names)}. "
        "If so, name it in --drop-columns."
    ]


def _like_an_id(name: str, values: np.ndarray) -> bool:
    given = values[~np.isnan(values)]
    distinct = np.unique(given)
    if len(distinct) <= MIN_IDS:
        return False
    whole, unique = (distinct % 1 == 0).all(), len(distinct) >= 0.98 * len(given)
    named = bool(ID_WORDS.intersection(words_of(name)[-1:] + words_of(name)[:1]))
    in_order = abs(np.sign(np.diff(given)).mean()) > 0.9

    # Drawn at random from so narrow a range, many measurements would coincide.
    dense = np.median(np.diff(distinct)) <= max(1, len(given) / 50)
    return bool((whole and named) or (unique and in_order) or (whole and unique and dense))
