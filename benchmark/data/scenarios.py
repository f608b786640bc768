"""The draws of the realistic scenarios: long tails, unknown classes and fewer unlabelled rows.

They read the hidden labels, to build the setting. A method is handed the inputs alone.

Under an imbalance R, the k-th of K classes, counting from 0, gets labels in proportion to
R^(-k / (K - 1)). The classes keep their order, unless they are unbalanced already and so go from
the largest to the smallest. The unlabelled rows are as many as their law allows.

Under a mismatch, the labels, the test set and the number of unlabelled rows are the same at every
share. Oliver and others (2018) swap whole classes instead.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from benchmark.data.dataset import UNLABELLED, Dataset, has_label, rank_in_class
from benchmark.errors import InputError
from benchmark.storage.records import FEWEST_UNLABELLED, UNBALANCED

UNKNOWN_SHARE = 0.4  # of the classes, as in Oliver and others (2018)
RARE_SHARE = 1 / 3


def commonest_first(dataset: Dataset) -> np.ndarray:
    """The classes in the order of a long tail: by size, or by number if their sizes are alike."""
    y = dataset.y_train
    sizes = np.bincount(y[has_label(y)], minlength=dataset.classes)
    if sizes.max() <= UNBALANCED * sizes.min():
        return np.arange(dataset.classes)
    return np.argsort(-sizes, kind="stable")


def rare_classes(dataset: Dataset) -> tuple[int, ...]:
    count = max(1, round(RARE_SHARE * dataset.classes))
    return tuple(sorted(commonest_first(dataset)[-count:].tolist()))


def tail_weights(dataset: Dataset, ratio: float) -> np.ndarray:
    """The weight of each class: ratio^(-k / (K - 1)) for the k-th of the tail, from 0."""
    return float(ratio) ** -(commonest_first(dataset).argsort() / (dataset.classes - 1))


def long_tail(y: np.ndarray, weights: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Places in `y`, so ordered that every start of them follows the weights as well as it can.

    Each class first gets a row. The rest are dealt by Webster's rule, until a class has run out.
    """
    order, turn = random.permutation(len(y)), random.permutation(len(weights))
    rank = rank_in_class(y, order)
    due = np.where(rank == 0, 0, (rank + 0.5) / weights[y])
    sizes = np.bincount(y, minlength=len(weights))
    first_missing = ((sizes + 0.5) / weights).min()
    return np.lexsort((turn[y], due))[: (due < first_missing).sum()]


def draw_long_tailed(
    dataset: Dataset, known: np.ndarray, labels: int, ratio: float, seed: int
) -> np.ndarray:
    """The labelled rows of a long tail. At a ratio of 1 they are those of the standard draw."""
    weights = tail_weights(dataset, ratio)
    tail = long_tail(dataset.y_train[known], weights, np.random.RandomState(seed))
    if labels > len(tail):
        raise InputError(
            f"cannot draw {labels:,} labels with --imbalance {ratio:g}: a class of {dataset.name} "
            f"runs out at {len(tail):,}. Give fewer --labels, and leave rows to be unlabelled."
        )
    return np.sort(known[tail[:labels]])


def with_unknown_classes(dataset: Dataset) -> Dataset:
    """The last classes lose their labels and their test rows."""
    known = min(math.ceil((1 - UNKNOWN_SHARE) * dataset.classes), dataset.classes - 1)
    if known < 2:
        raise InputError(
            f"--mismatch needs two known classes and an unknown one, and {dataset.name} has "
            f"{dataset.classes} in all. Leave it out, or choose other --datasets."
        )
    is_unknown, scored = dataset.y_train >= known, dataset.y_test < known
    if len(scored) and not scored.any():
        raise InputError(f"the test rows of {dataset.name} have no known class. Give others.")
    intake = dataset.intake
    return replace(
        dataset,
        classes=known,
        y_train=np.where(is_unknown, UNLABELLED, dataset.y_train.astype(np.int64)),
        unknown_rows=np.flatnonzero(is_unknown),
        x_test=dataset.x_test[scored],
        y_test=dataset.y_test[scored],
        test_rows=dataset.test_rows[scored],
        intake=intake and intake.model_copy(update={"classes": intake.classes[:known]}),
    )


def draw_unlabelled(
    dataset: Dataset, rest: np.ndarray, scenario: Mapping[str, Any], seed: int
) -> np.ndarray:
    """The unlabelled rows, drawn from the `rest`. A larger number contains a smaller one."""
    random = np.random.RandomState([seed, 2])  # apart from the streams for labels and pairs
    hidden = (
        rest[:0] if dataset.unknown_rows is None else np.intersect1d(dataset.unknown_rows, rest)
    )
    if "imbalance" in scenario or "mismatch" in scenario:
        rest = rest[has_label(dataset.y_train[rest])]

    if "imbalance" in scenario:
        power = {"equal": 1, "flat": 0, "reversed": -1}[scenario.get("unlabelled_ratio", "equal")]
        weights = tail_weights(dataset, scenario["imbalance"] ** power)
        pool = rest[long_tail(dataset.y_train[rest], weights, random)]
    else:
        pool = random.permutation(rest)

    # Under mismatch there are as many rows at every share, so that only the share differs.
    unknown = random.permutation(hidden)
    most = min(len(pool), len(unknown)) if "mismatch" in scenario else len(pool)
    count = _checked_count(dataset, scenario, most)
    n_unknown = round(scenario.get("mismatch", 0) * count)
    return np.sort(np.concatenate([pool[: count - n_unknown], unknown[:n_unknown]]))


def _checked_count(dataset: Dataset, scenario: Mapping[str, Any], most: int) -> int:
    flags = " ".join(f"--{k} {scenario[k]:g}" for k in ("imbalance", "mismatch") if k in scenario)
    leaves = f"{dataset.name} has {most:,} rows to be unlabelled{f' with {flags}' * bool(flags)}"
    if most < FEWEST_UNLABELLED:
        raise InputError(
            f"{leaves}, and needs {FEWEST_UNLABELLED}. Give fewer --labels, or more data."
        )
    if (count := scenario.get("unlabelled_rows", most)) > most:
        raise InputError(f"{leaves}, not {count:,}. Give --unlabelled-rows up to {most}.")
    return count
