"""Which rows are labelled, unlabelled and scored.

Draws use numpy's RandomState, whose stream is frozen, so a split is the same in every release.
"""

from dataclasses import dataclass

import numpy as np

from benchmark.data.dataset import UNLABELLED, Dataset, digest_of
from benchmark.errors import InputError

DEV_SHARE = 0.1
TEST_SHARE = 0.2
HOLD_OUT_SEED = 20140620
FEW_PER_CLASS = 10
CROSS_VALIDATION = "cv"


@dataclass(frozen=True)
class Fold:
    index: int
    count: int


@dataclass(frozen=True)
class Split:
    """Indices into the training rows, except `scored` on the test split: into the test rows."""

    name: str
    labelled: np.ndarray
    unlabelled: np.ndarray
    scored: np.ndarray

    @property
    def digest(self) -> str:
        return digest_of(self.labelled, self.unlabelled, self.scored)


def hold_out(y: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The kept rows and a fixed, stratified `share` of each class, which keeps a row."""
    order = np.random.RandomState(HOLD_OUT_SEED).permutation(len(y))
    held = np.zeros(len(y), dtype=bool)
    for label in np.unique(y[y != UNLABELLED]):
        rows = order[y[order] == label]
        held[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def draw_labelled(y: np.ndarray, budget: int, seed: int) -> np.ndarray:
    """Deals rows out one class at a time, so a larger budget contains a smaller one."""
    random = np.random.RandomState(seed)
    order = random.permutation(len(y))
    turn = random.permutation(y.max() + 1)
    rank = np.empty(len(y), dtype=np.int64)
    for label in np.unique(y):
        rows = order[y[order] == label]
        rank[rows] = np.arange(len(rows))
    return np.sort(np.lexsort((turn[y], rank))[:budget])


def _divide(dataset: Dataset, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that train, those of them that have a label, and the rows that are scored."""
    if name == "dev":
        train, scored = hold_out(dataset.y_train, DEV_SHARE)
    else:
        train, scored = np.arange(len(dataset.y_train)), np.arange(len(dataset.y_test))
    if name == "dev" and not len(scored):
        raise InputError(f"{dataset.name} has too few labels for a dev split. Use --split test.")
    return train, train[dataset.y_train[train] != UNLABELLED], scored


def available_labels(dataset: Dataset, name: str) -> int:
    return len(_divide(dataset, name)[1])


def kind_of_draw(dataset: Dataset, split: Split) -> str:
    """For a caption: `all`, `balanced` or, where a class ran out of rows, `uneven`."""
    if len(split.labelled) == available_labels(dataset, split.name):
        return "all"
    counts = np.bincount(dataset.y_train[split.labelled], minlength=dataset.classes)
    return "balanced" if counts.max() - counts.min() <= 1 else "uneven"


def labelled_serve_as_unlabelled(dataset: Dataset, labels: int, others: int) -> bool:
    """On a user's data. A method takes its unlabelled rows for the whole, which a few are not."""
    return bool(dataset.intake) and others < min(labels, FEW_PER_CLASS * dataset.classes)


def deal_folds(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, stratified. The only row of a class has none, so that it always trains."""
    order = np.random.RandomState(seed).permutation(len(y))
    order = order[np.bincount(y)[y[order]] > 1]
    if len(order) < count:
        raise InputError(
            f"{count} folds need as many labels in classes that have two or more, and there are "
            f"{len(order)}. Give more labels, or fewer --folds."
        )
    folds = np.full(len(y), -1)
    folds[order[np.argsort(y[order], kind="stable")]] = np.arange(len(order)) % count
    return folds


def make_split(
    dataset: Dataset, labels: int, seed: int, name: str, fold: Fold | None = None
) -> Split:
    """With a `fold`, its share of the drawn labels is scored, and its rows do not train."""
    train, known, scored = _divide(dataset, name)
    if not dataset.classes <= labels <= len(known):
        kind = "labelled training" if dataset.intake else "training"
        limit = (
            f"has {dataset.classes} classes, and each needs a label"
            if labels < dataset.classes
            else f"has only {len(known)} {kind} rows on the {name} split"
        )
        raise InputError(
            f"cannot draw {labels} labels: {dataset.name} {limit}. "
            f"Give --labels from {dataset.classes} to {len(known)}."
        )
    labelled = known[draw_labelled(dataset.y_train[known], labels, seed)]
    rest = np.setdiff1d(train, labelled, assume_unique=True)
    if fold:
        held = deal_folds(dataset.y_train[labelled], fold.count, seed) == fold.index
        name, scored, labelled = CROSS_VALIDATION, labelled[held], labelled[~held]
    if labelled_serve_as_unlabelled(dataset, len(labelled), len(rest)):
        rest = np.concatenate([labelled, rest])
    return Split(name, labelled, rest, scored)
