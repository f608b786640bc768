"""The rows of a control. A record's split digest is that of its method's rows, before this."""

from dataclasses import replace

import numpy as np

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.splits import Split
from benchmark.storage.records import ALL_LABELS, NO_UNLABELLED


def for_control(control: str | None, split: Split, dataset: Dataset) -> Split:
    if control == ALL_LABELS:
        return with_all_labels(split, dataset)
    return without_unlabelled(split) if control == NO_UNLABELLED else split


def without_unlabelled(split: Split) -> Split:
    """The rows that have a label or are in a pair take the place of the unlabelled ones."""
    in_pairs = np.setdiff1d(split.pairs[:, :2], split.labelled)
    return replace(split, unlabelled=np.concatenate([split.labelled, in_pairs]))


def with_all_labels(split: Split, dataset: Dataset) -> Split:
    """Every training row that has a label shows it."""
    rows = np.intersect1d(split.examples, np.flatnonzero(has_label(dataset.y_train)))
    if split.name != "test":  # a graph has the scored rows among its nodes
        rows = np.setdiff1d(rows, split.scored)
    return replace(split, labelled=rows)
