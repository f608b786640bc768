"""Paired t intervals that hold together, however many comparisons a table makes.

Three seeds estimate a variance poorly, and the best of many such estimates would flatter. So a
difference takes at least the mean variance of those around it, and some of their degrees of
freedom. tests/benchmark/report/test_calibration.py holds the rate of false claims.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from benchmark.report.model.cells import Cell, Gain
from benchmark.stats.estimate import LEVEL as LEVEL
from benchmark.stats.estimate import fold_overlap

MIN_SEEDS = 3
MOST_BORROWED = 4  # times its own degrees of freedom; more is unsafe where variances differ
POOLED_CELLS = 60
USUAL_ROWS = 1000


class Pool(NamedTuple):
    """The mean variance of some differences, and how many of them are independent."""

    variance: float = 0.0
    independent: int = 1

    @classmethod
    def of(cls, pairs: Sequence["Pair"], count: int) -> "Pool":
        variances = [pair.variance for pair in pairs if len(pair.differences) >= MIN_SEEDS]
        return cls(statistics.fmean(variances), count) if variances else cls()

    @classmethod
    def among(cls, cells: Sequence[Cell]) -> "Pool":
        seeded = [cell for cell in cells if len(cell.values) >= MIN_SEEDS]
        sample = seeded[:: len(seeded) // POOLED_CELLS + 1]
        return cls.of([Pair.of(a, b) for a, b in combinations(sample, 2)], len(seeded) - 1)


@dataclass(frozen=True)
class Pair:
    differences: list[float]
    """The first cell's advantage, on each split that the two share."""
    resolution: float
    """What one scored row is worth."""
    overlap: float = 0.0
    """Under cross-validation, scored over training rows (Nadeau and Bengio, 2003)."""

    @classmethod
    def of(cls, a: Cell, b: Cell) -> "Pair":
        differences = [
            a.metric.sign * (value - b.values[seed])
            for seed, value in a.values.items()
            if seed in b.values and a.runs[seed].digests.split == b.runs[seed].digests.split
        ]
        folds = next((run.folds for run in a.runs.values()), 0)
        resolution = a.metric.resolution(a.mean or 0, a.scored_rows or USUAL_ROWS)
        return cls(differences, resolution, fold_overlap(folds))

    @property
    def variance(self) -> float:
        """Differences that happen to agree are still uncertain by a row."""
        mean, n = statistics.fmean(self.differences), len(self.differences)
        return max(sum((d - mean) ** 2 for d in self.differences) / (n - 1), self.resolution**2)


def gains(pairs: Sequence[tuple[Pair, Pool]], comparisons: int | None = None) -> list[Gain | None]:
    """With Bonferroni's correction, in intervals and p, for these or for so many `comparisons`."""
    found = [
        Gain(statistics.fmean(d), len(d)) if (d := pair.differences) else None for pair, _ in pairs
    ]
    tested = [(i, gain) for i, gain in enumerate(found) if gain and gain.n >= MIN_SEEDS]
    if not tested:
        return found
    from scipy import special  # slow to import, and not needed for a single seed

    comparisons = comparisons or len(tested)
    for index, (mean, n, *_) in tested:
        pair, pool = pairs[index]
        error = math.sqrt(max(pair.variance, pool.variance) * (1 / n + pair.overlap))
        freedom = (n - 1) * min(math.sqrt(pool.independent), MOST_BORROWED)
        half = -error * float(special.stdtrit(freedom, (1 - LEVEL) / 2 / comparisons))
        p = 2 * comparisons * float(special.stdtr(freedom, -abs(mean) / error))
        found[index] = Gain(mean, n, mean - half, mean + half, min(p, 1.0))
    return found
