"""The test-set sampling error of a classifier's error, in per cent.

It matters on a user's own data, where a few scored rows are a greater doubt than the seeds.
"""

import math

import numpy as np

from benchmark.stats.estimate import LEVEL, t_quantile


def paired_variance(our_hits: np.ndarray, their_hits: np.ndarray) -> float:
    """The variance of a difference of errors, from the share of seeds that get each row right.

    A pseudo-count of one row for each side keeps a few rows that agree from looking certain.
    """
    gaps = 100 * np.append(our_hits - their_hits, [1, -1])
    return float(gaps.var(ddof=1) / len(our_hits))


def _recalls(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The recall and the rows of each class that occurs."""
    sizes = confusion.sum(1)
    return confusion.diagonal()[sizes > 0] / sizes[sizes > 0], sizes[sizes > 0]


def balanced_variance(confusion: np.ndarray) -> float:
    """The variance of a balanced error. Each class has a pseudo-count of a hit and a miss."""
    recalls, sizes = _recalls(confusion)
    smoothed = (recalls * sizes + 1) / (sizes + 2)
    return float(100**2 * (smoothed * (1 - smoothed) / (sizes + 2)).sum() / len(sizes) ** 2)


def beats_the_commonest_class(confusion: np.ndarray, balanced: bool, comparisons: int = 1) -> bool:
    """Whether a classifier is shown to beat always answering the commonest class.

    The test is one-sided, with Bonferroni's correction. On the plain error it is McNemar's.
    """
    z = t_quantile(1 - (1 - LEVEL) / comparisons)
    recalls, sizes = _recalls(confusion)
    if balanced:
        return 100 * (recalls.mean() - 1 / len(sizes)) > z * math.sqrt(balanced_variance(confusion))
    right, commonest = recalls * sizes, sizes.argmax()
    won, lost = right.sum() - right[commonest], sizes[commonest] - right[commonest]
    return bool(won - lost > z * math.sqrt(won + lost))
