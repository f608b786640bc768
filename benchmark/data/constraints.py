"""Must-link and cannot-link pairs: drawn from labels, and checked against each other.

A set of pairs has a row for each: two rows of the data, and 1 if they belong together.
"""

from itertools import pairwise

import numpy as np

NO_PAIRS = np.zeros((0, 3), np.int64)
MAX_PAIRS = 200_000
MAX_SEED_PAIRS = 20_000


def _linked(ends: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.column_stack([ends, y[ends[:, 0]] == y[ends[:, 1]]]).astype(np.int64)


def draw_pairs(rows: np.ndarray, y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Distinct pairs of `rows`, each as likely as any other. A larger count contains a smaller."""
    random = np.random.RandomState([seed, 1])  # apart from the stream that draws labels
    drawn: dict[tuple[int, int], None] = {}
    while len(drawn) < count:
        ends = np.sort(random.randint(len(rows), size=(1000, 2), dtype=np.int64)).tolist()
        drawn |= {(a, b): None for a, b in ends if a != b}
    return _linked(rows[np.array(list(drawn)[:count])], y)


def seed_pairs(y: np.ndarray) -> np.ndarray:
    """What labelled rows say of each other: all their pairs, or a fixed sample of many."""
    if len(y) * (len(y) - 1) // 2 > MAX_SEED_PAIRS:
        return draw_pairs(np.arange(len(y)), y, MAX_SEED_PAIRS, 0)
    return _linked(np.column_stack(np.triu_indices(len(y), 1)), y)


def contradiction(pairs: np.ndarray) -> tuple[int, list[int]] | None:
    """The first cannot-link whose rows are joined by must-links, and a shortest chain of those."""
    from scipy.sparse import csgraph, csr_array

    first, second, together = pairs[:, 0], pairs[:, 1], pairs[:, 2] == 1
    size = int(pairs.max()) + 1
    links = csr_array((np.ones(together.sum()), (first[together], second[together])), (size, size))
    group = csgraph.connected_components(links, directed=False)[1]
    if not len(broken := np.flatnonzero(~together & (group[first] == group[second]))):
        return None

    # Walk back from one of its rows to the other.
    start, end = pairs[broken[0], :2].tolist()
    previous = csgraph.breadth_first_order(links, start, directed=False)[1]
    path = [end]
    while path[-1] != start:
        path.append(int(previous[path[-1]]))
    places = {frozenset(pairs[n, :2].tolist()): int(n) for n in np.flatnonzero(together)}
    return int(broken[0]), [places[frozenset(step)] for step in pairwise(path[::-1])]
