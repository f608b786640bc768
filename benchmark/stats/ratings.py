"""A rating of methods from their pairwise wins, where not every method ran on every dataset.

A method's rating is the per cent of its contests that it wins, against every rival on every
dataset. Bradley and Terry's model predicts the contests that did not take place.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse.csgraph import connected_components

from benchmark.stats.estimate import TWO_SIDED, t_quantile

RIDGE = 0.05  # keeps the strength of a method that never loses finite
NEWTON_STEPS = 12
MIN_RESAMPLED = 3  # datasets, for an interval


class Rating(NamedTuple):
    wins: float
    low: float | None
    high: float | None
    mean_rank: float
    """Among itself and its rivals. With no contest missing, it is the plain mean rank."""
    datasets: int


def ratings(wins: np.ndarray) -> list[Rating | None]:
    """Each method's rating, or None if it met no rival.

    `wins[d, i, j]` is the share of their contests on dataset d that i won against j, or NaN.
    The variance is the jackknife's, which leaves out one dataset at a time.
    """
    met = ~np.isnan(wins)

    # A method's rivals are those that a chain of contests links it to.
    _, groups = connected_components(met.any(0))
    rivals = (groups[:, None] == groups) & ~np.eye(len(groups), dtype=bool)
    overall = _win_rates(wins, rivals)
    others = (np.delete(wins, dataset, 0) for dataset in range(len(wins)))
    left_out = np.array([_win_rates(rest, rivals) for rest in others if len(rest)])

    def rating(method: int) -> Rating | None:
        rate, count = min(float(overall[method]), 1), int(rivals[method].sum())
        datasets = int(met[:, method].any(1).sum())
        if not datasets:
            return None
        rank = 1 + count * (1 - rate)
        if datasets < MIN_RESAMPLED:
            return Rating(100 * rate, None, None, rank, datasets)

        # Wilson's interval, for as many independent contests as would have this variance.
        variance = float(left_out[:, method].var()) * (len(wins) - 1)
        contests = min(rate * (1 - rate) / max(variance, 1e-12), count * datasets) or datasets
        spread = t_quantile(TWO_SIDED, datasets - 1) ** 2 / contests
        half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
        low, high = (100 * (rate + spread / 2 + end) / (1 + spread) for end in (-half, half))
        return Rating(100 * rate, low, high, rank, datasets)

    return list(map(rating, range(len(groups))))


def _win_rates(wins: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    filled = np.where(np.isnan(wins), _chances(wins), wins).mean(0)
    return np.asarray((filled * rivals).sum(1) / np.maximum(rivals.sum(1), 1))


def _chances(wins: np.ndarray) -> np.ndarray:
    """Each method's chance against each other: a logistic function of their strengths' gap."""
    won, contests = np.nansum(wins, 0), (~np.isnan(wins)).sum(0)
    strength = np.zeros(len(won))
    for _ in range(NEWTON_STEPS):
        chances = special.expit(strength[:, None] - strength)
        gradient = (won - contests * chances).sum(1) - RIDGE * strength
        weights = contests * chances * (1 - chances)
        strength += np.linalg.solve(np.diag(weights.sum(1) + RIDGE) - weights, gradient)
    return np.asarray(special.expit(strength[:, None] - strength))
