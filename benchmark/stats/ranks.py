"""Methods across datasets, after Demšar (2006): mean ranks, Friedman's test and Nemenyi's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from benchmark.stats.estimate import LEVEL

SHUFFLES = 9999


@dataclass(frozen=True)
class Ranking:
    names: list[str]
    datasets: list[str]
    losses: np.ndarray
    """A row for each dataset and a column for each method; lower is better."""

    @cached_property
    def ranks(self) -> np.ndarray:
        return stats.rankdata(self.losses.round(9), axis=1)

    @property
    def mean_ranks(self) -> np.ndarray:
        return self.ranks.mean(0)

    @cached_property
    def chi_square(self) -> float:
        """Friedman's statistic, allowing for ties."""
        centred = self.ranks - self.ranks.mean()
        spread = np.square(centred).sum()
        between = (self.losses.shape[1] - 1) * np.square(centred.sum(0)).sum()
        return float(between / spread) if spread else 0.0

    @cached_property
    def p(self) -> float:
        """By shuffling each dataset's ranks, since chi-square fits poorly on few datasets."""
        random, sums = np.random.default_rng(0), np.zeros((SHUFFLES, len(self.names)))
        for ranks in self.ranks:
            sums += random.permuted(np.tile(ranks, (SHUFFLES, 1)), axis=1)
        as_large = np.square(sums).sum(1) >= np.square(self.ranks.sum(0)).sum()
        return float(as_large.sum() + 1) / (SHUFFLES + 1)

    @property
    def differ(self) -> bool:
        return self.p < 1 - LEVEL

    @cached_property
    def critical_difference(self) -> float:
        n, k = self.losses.shape
        q = stats.studentized_range.ppf(LEVEL, k, np.inf) / math.sqrt(2)
        return float(q * math.sqrt(k * (k + 1) / (6 * n)))

    def cliques(self) -> list[tuple[float, float]]:
        """The spans of mean rank within which no two methods can be told apart."""
        ranks = sorted(self.mean_ranks)
        reach = self.critical_difference if self.differ else math.inf
        spans = [(low, max(r for r in ranks if r - low <= reach)) for low in ranks]
        longest = {high: low for low, high in reversed(spans) if high > low}
        return sorted((float(low), float(high)) for high, low in longest.items())


def friedman_p(scores: np.ndarray) -> float:
    """The p of Friedman's test by chi-square, from a row of scores for each seed."""
    ranking = Ranking([], [], scores / (np.abs(scores).max() or 1))
    return float(stats.chi2.sf(ranking.chi_square, scores.shape[1] - 1))
