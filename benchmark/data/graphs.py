"""What every graph dataset shares, whether it is built in or a user's."""

import numpy as np

MAX_EDGES = 2_000_000
SPARSE = 0.75  # the share of zeros from which features are taken for counts


def are_counts(x: np.ndarray) -> bool:
    """Whether they are sparse counts. Standardising would blow up rare ones, and fill the zeros."""
    zeros = (x == 0).mean(0)
    return bool(x.min() >= 0 and zeros.min() > 0 and zeros.mean() >= SPARSE)


def undirected(ends: np.ndarray) -> np.ndarray:
    """Each edge once, in order, whichever way it was given. No node is its own neighbour."""
    return np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]], 1), axis=0).astype(np.int64)


def renumbered(ends: np.ndarray, train_rows: np.ndarray, test_rows: np.ndarray) -> np.ndarray:
    """The ends as a dataset's nodes, which are its training rows and then its test rows."""
    return np.argsort(np.concatenate([train_rows, test_rows]))[ends]


def both_ways(edges: np.ndarray) -> np.ndarray:
    """The edges as a method takes them: (2, edges), with each in both directions."""
    return np.concatenate([edges, edges[:, ::-1]]).T.copy()
