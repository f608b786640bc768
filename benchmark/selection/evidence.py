"""What the out-of-fold probabilities say: which models to keep, and whether unlabelled rows help.

A row counts once, by its mean over the repeats, since more repeats bring no new labels. Its
variance is widened by the ratio of scored to training rows, as the folds' training sets overlap.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from benchmark.data.splits import deal_folds
from benchmark.problems.calibration import Blend, fit_sharpness, tempered, with_shares
from benchmark.records import UNBALANCED

LEVEL = 0.95
KEPT_WITHIN = 1.5  # standard errors of the best Brier score
COMMONEST = "the commonest class"
AVERAGE = "their average"

HeldOut = dict[str, np.ndarray]
"""For each method, its probabilities as (repeats, rows, classes)."""


class Estimate(NamedTuple):
    """In points or, for a regressor, in the target's units."""

    mean: float
    low: float
    high: float


class Verdict(NamedTuple):
    """Of the best semi-supervised method, against the rival that it is least surely ahead of."""

    method: str
    rival: str
    gain: Estimate

    @property
    def beats_labels_alone(self) -> bool:
        return self.gain.low > 0

    @classmethod
    def closest(cls, method: str, gains: dict[str, Estimate]) -> "Verdict":
        rival = min(gains, key=lambda name: gains[name].low)
        return cls(method, rival, gains[rival])


def not_clearly_worse(losses: dict[str, np.ndarray]) -> list[str]:
    """Than the best, by each row's loss."""
    best = min(losses.values(), key=np.mean)
    return [
        name
        for name, rows in losses.items()
        if (rows - best).mean() <= KEPT_WITHIN * (rows - best).std() / math.sqrt(len(rows))
    ]


@dataclass(frozen=True)
class Evidence:
    y: np.ndarray
    shares: np.ndarray
    """Of each class among the labels."""
    folds: int

    @cached_property
    def scored(self) -> np.ndarray:
        """Whether each class has a held-out row. One with a single label has none."""
        return np.bincount(self.y, minlength=len(self.shares)) > 0

    @cached_property
    def unbalanced(self) -> bool:
        shares = self.shares[self.scored]
        return bool(shares.max() > UNBALANCED * shares.min())

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of each row in the score. For balanced accuracy, each class has the same in all."""
        weights = 1 / np.bincount(self.y)[self.y] if self.unbalanced else np.ones(len(self.y))
        return weights / weights.sum()

    @property
    def _overlap(self) -> float:
        return 1 + 1 / (self.folds - 1)

    def calibrated(self, p: np.ndarray) -> np.ndarray:
        return tempered(p, self.shares, fit_sharpness(p, self.y, self.shares))

    def hits(self, p: np.ndarray) -> np.ndarray:
        """For each row, the share of the repeats that get it right.

        For balanced accuracy every model answers as if the scored classes were equally common.
        """
        weighted = p * self.scored / self.shares if self.unbalanced else p
        return (weighted.argmax(-1) == self.y).mean(0)

    def score(self, p: np.ndarray) -> float:
        return 100 * float(self._weights @ self.hits(p))

    def members(self, held_out: HeldOut) -> list[str]:
        """All but those whose Brier score is clearly worse than the best one's."""
        truth = np.eye(len(self.shares))[self.y]
        brier = {
            name: np.square(self.calibrated(p) - truth).sum(-1).mean(0)
            for name, p in held_out.items()
        }
        return not_clearly_worse(brier)

    def blend(self, held_out: HeldOut) -> Blend:
        kept = {name: held_out[name] for name in self.members(held_out)}
        return Blend.fit(kept, self.y, self.shares)

    def gain(self, ours: np.ndarray, theirs: np.ndarray) -> Estimate:
        """From two models' hits. Each end is one-sided at 95%."""
        weights, differences = self._weights, ours - theirs
        mean = float(weights @ differences)

        # One made-up row won by each side keeps a few rows that agree from looking like certainty.
        squares = np.square(weights * (differences - mean)).sum() + 2 * weights.max() ** 2
        z = NormalDist().inv_cdf(LEVEL)
        half = z * math.sqrt(self._overlap * squares)
        return Estimate(100 * mean, 100 * max(mean - half, -1), 100 * min(mean + half, 1))

    def verdict(self, semi_supervised: HeldOut, labels_alone: HeldOut) -> Verdict:
        """It must be ahead of each model of the labels alone, of their average, and of no model.

        Passing them all offsets its being the best of several; the tests simulate that.
        """
        rivals = {name: self.calibrated(p) for name, p in labels_alone.items()}
        rivals[AVERAGE] = np.mean(list(rivals.values()), 0)
        hits = {name: self.hits(p) for name, p in rivals.items()}
        hits[COMMONEST] = (self.y == self.shares.argmax()).astype(float)

        calibrated = {name: self.calibrated(p) for name, p in semi_supervised.items()}
        best = max(calibrated, key=lambda name: self.score(calibrated[name]))
        ours = self.hits(calibrated[best])
        return Verdict.closest(best, {name: self.gain(ours, h) for name, h in hits.items()})

    def expected(self, held_out: HeldOut, shares: np.ndarray) -> tuple[Estimate, Estimate]:
        """The accuracy and balanced accuracy of the blend, on rows whose classes have `shares`.

        Choosing and calibrating it are themselves cross-validated, or they would flatter it.
        """
        folds = deal_folds(self.y, min(self.folds, len(self.y)), 0)
        hits = np.zeros(len(self.y))
        for fold in np.unique(folds):
            held = folds == fold
            rest = Evidence(self.y[~held], self.shares, self.folds)
            blend = rest.blend({name: p[:, ~held] for name, p in held_out.items()})
            p = blend({name: p[:, held] for name, p in held_out.items()})
            hits[held] = (with_shares(p, self.shares, shares).argmax(-1) == self.y[held]).mean(0)
        return self._wilson(hits, shares), self._wilson(hits, np.ones_like(shares))

    def _wilson(self, hits: np.ndarray, class_weights: np.ndarray) -> Estimate:
        weights = class_weights[self.y] / np.bincount(self.y)[self.y]
        weights /= weights.sum()
        mean, z = float(weights @ hits), NormalDist().inv_cdf((1 + LEVEL) / 2)
        spread = z**2 * self._overlap * float(np.square(weights).sum())
        centre = (mean + spread / 2) / (1 + spread)
        half = math.sqrt(max(spread * mean * (1 - mean), 0) + spread**2 / 4) / (1 + spread)
        return Estimate(100 * mean, 100 * (centre - half), 100 * (centre + half))
