"""Where a model holds back: conformal sets and intervals, and rows unlike the training data."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchmark.errors import InputError

MOST_SCORES = 1000  # that a model stores
MARGINS = (0.5, 10)  # the least and the most, in widths of a feature's range
FALSE_ALARMS = 0.01  # the share of ordinary rows that may be unfamiliar, where tails are long


def class_scores(p: np.ndarray, decision_weights: np.ndarray | list[float] | None) -> np.ndarray:
    """1 - p, with the classes weighed as the answers weigh them, so that a rare one is not lost."""
    weighted = p if decision_weights is None else p * decision_weights
    return np.asarray(1 - weighted / weighted.sum(-1, keepdims=True))


@dataclass(frozen=True)
class Conformal:
    """Conformal prediction from held-out rows. A score is the label's, or a residual's size."""

    scores: list[float]
    """The held-out rows' scores, in rising order."""
    coverages: list[float]
    """For each, the chance that a new row's score is no larger."""

    @classmethod
    def fit(cls, scores: np.ndarray, weights: np.ndarray) -> Self:
        """`scores` has the shape (repeats, rows), and the rows' weights add up to 1."""
        repeats, rows = scores.shape
        order = scores.argsort(None)

        # A new row is one among rows + 1, and may have the largest score.
        coverages = np.tile(weights / repeats, repeats)[order].cumsum() * rows / (rows + 1)
        kept = np.arange(len(order))[:: -math.ceil(len(order) / MOST_SCORES)][::-1]
        return cls(scores.ravel()[order][kept].tolist(), coverages[kept].tolist())

    def threshold(self, coverage: float) -> float:
        """The least score that has this coverage."""
        if not 0 < coverage < 1:
            raise InputError(f"--coverage is {coverage:g}. Give a share below 1, such as 0.9.")
        if (index := int(np.searchsorted(self.coverages, coverage - 1e-9))) == len(self.scores):
            most = math.floor(1000 * self.coverages[-1]) / 1000
            raise InputError(
                f"a coverage of {coverage:g} needs {math.ceil(coverage / (1 - coverage) - 1e-9)} "
                f"held-out labels. Give --coverage {most:g} or less, or label more rows and run "
                "bench select again."
            )
        return self.scores[index]


@dataclass(frozen=True)
class Limits:
    """The values beyond which a feature lies far outside the training data."""

    features: list[int]
    low: list[float]
    high: list[float]

    @classmethod
    def fit(cls, x: np.ndarray) -> Self:
        """Each feature's range with a margin. No model learns from a constant, which has none."""
        features = np.flatnonzero(np.ptp(x, axis=0))
        ends = np.partition(x[:, features], [0, 1, -2, -1], axis=0)[[0, 1, -2, -1]].astype(float)
        least, second, last_but_one, most = ends

        # Widen the margin until few training rows would lie beyond the limits of the others.
        gaps = np.append(second - least, most - last_but_one)
        widths = np.append(most - second, last_but_one - least)
        excesses = np.sort(gaps[widths > 0] / widths[widths > 0])[::-1]
        share = np.clip(excesses[int(FALSE_ALARMS * len(x)) :].max(initial=0), *MARGINS)
        margin = share * (most - least)
        return cls(features.tolist(), (least - margin).tolist(), (most + margin).tolist())

    def beyond(self, x: np.ndarray) -> np.ndarray:
        """A mask with a row for each of `x`, and a column for each of `features`."""
        values = x[:, self.features]
        return np.asarray((values < self.low) | (values > self.high))
