"""What every graph dataset shares, whether it is built in or a user's."""

import numpy as np

MAX_EDGES = 2_000_000
SPARSE = 0.75  # the share of zeros from which features are taken for counts


def are_counts(x: np.ndarray) -> bool:
    """As of the words in a paper. Standardising would blow up the rare ones, and fill the zeros."""
    zeros = (x == 0).mean(0)
    return bool(x.min() >= 0 and zeros.min() > 0 and zeros.mean() >= SPARSE)


def undirected(ends: np.ndarray) -> np.ndarray:
    """Each edge once, in order, whichever way it was given. No node is its own neighbour."""
    return np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]], 1), axis=0).astype(np.int64)


def renumbered(ends: np.ndarray, train_rows: np.ndarray, test_rows: np.ndarray) -> np.ndarray:
    """From rows of the source to a dataset's nodes: its training rows, and then its test rows."""
    return np.argsort(np.concatenate([train_rows, test_rows]))[ends]


def both_ways(edges: np.ndarray) -> np.ndarray:
    """As a method takes them: (2, edges), with each in both directions."""
    return np.concatenate([edges, edges[:, ::-1]]).T.copy()
