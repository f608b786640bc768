"""Which held-out pairs test anything.

A pair that follows from the training pairs is not scored. If most do, all the pairs of some rows
are held out instead.
"""

import numpy as np

from benchmark.data.dependence import components


def not_implied(held: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The `held` pairs that no chain of the `kept` ones settles."""
    # Must-links join rows into components, and a cannot-link parts two whole components.
    size, together = int(np.concatenate([held, kept]).max()) + 1, kept[:, 2] == 1
    component = components(kept[together, :2], size).astype(np.int64)
    ends, parted = np.sort(component[held[:, :2]]), np.sort(component[kept[~together, :2]])
    return held[(ends[:, 0] != ends[:, 1]) & ~np.isin(ends @ [size, 1], parted @ [size, 1])]
