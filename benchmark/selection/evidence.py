"""What the out-of-fold probabilities say: which models to keep, and whether unlabelled rows help.

A row counts once, by its mean over the repeats, since more repeats bring no new labels. Its
variance is widened by the ratio of scored to training rows, as the folds' training sets overlap,
and by the design effect of rows that share a subject or a stretch of time.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from benchmark.problems.calibration import Blend, fit_sharpness, tempered
from benchmark.selection.clusters import Clusterings, design_effect
from benchmark.storage.records import UNBALANCED

LEVEL = 0.95
KEPT_WITHIN = 1.5  # standard errors of the best Brier score
COMMONEST = "the commonest class"
AVERAGE = "their average"
BALANCED_ACCURACY = "balanced_accuracy"
METRICS = ("accuracy", BALANCED_ACCURACY)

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
    untested: tuple[str, ...] = ()
    """The rivals that failed, so that it is not known to be ahead of them."""

    @property
    def beats_labels_alone(self) -> bool:
        return self.gain.low > 0 and not self.untested

    @classmethod
    def closest(cls, method: str, gains: dict[str, Estimate]) -> "Verdict":
        rival = min(gains, key=lambda name: gains[name].low)
        return cls(method, rival, gains[rival])


class Expected(NamedTuple):
    """Of the finished model on new rows, in per cent."""

    accuracy: Estimate
    balanced_accuracy: Estimate
    recall: list[float | None]
    """Of each class. None for one that was never held out."""
    precision: list[float | None]
    """None also for a class that was never the answer."""


def not_clearly_worse(losses: dict[str, np.ndarray]) -> list[str]:
    """Than the best, by each row's loss."""
    best = min(losses.values(), key=np.mean)
    return [
        name
        for name, rows in losses.items()
        if (rows - best).mean() <= KEPT_WITHIN * (rows - best).std() / math.sqrt(len(rows))
    ]


def inner_folds(classes: np.ndarray, count: int) -> np.ndarray:
    """A stratified fold for each held-out row, however few of a class were held out."""
    order = np.random.RandomState(0).permutation(len(classes))
    return np.argsort(order[np.argsort(classes[order], kind="stable")]) % count


@dataclass(frozen=True)
class Evidence:
    y: np.ndarray
    shares: np.ndarray
    """Of each class among the labels."""
    folds: int
    estimated_shares: np.ndarray | None = None
    """Of each class among the unlabelled rows, where those differ from the labels'."""
    metric: str | None = None
    """The user's choice, if any."""
    clusterings: Clusterings = ()

    @property
    def actual_shares(self) -> np.ndarray:
        return self.shares if self.estimated_shares is None else self.estimated_shares

    @cached_property
    def scored(self) -> np.ndarray:
        """Whether each class has a held-out row. One with a single label has none."""
        return np.bincount(self.y, minlength=len(self.shares)) > 0

    @cached_property
    def balanced(self) -> bool:
        """Whether the score is the balanced accuracy, as it is for unbalanced labels."""
        if self.metric:
            return self.metric == BALANCED_ACCURACY
        shares = self.shares[self.scored]
        return bool(shares.max() > UNBALANCED * shares.min())

    @cached_property
    def decision_shares(self) -> np.ndarray:
        """Every model answers as if the classes had these shares, and so does the one shipped."""
        if not self.balanced:
            return self.actual_shares
        return np.where(self.scored, self.shares[self.scored].mean(), self.shares)

    def row_weights(self, class_weights: np.ndarray) -> np.ndarray:
        weights = class_weights[self.y] / np.bincount(self.y)[self.y]
        return weights / weights.sum()

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of each row in the score."""
        return self.row_weights(self.decision_shares)

    @property
    def _overlap(self) -> float:
        return 1 + 1 / (self.folds - 1)

    def calibrated(self, p: np.ndarray) -> np.ndarray:
        return tempered(p, self.shares, fit_sharpness(p, self.y, self.shares))

    def answers(self, p: np.ndarray) -> np.ndarray:
        return np.asarray((p * self.decision_shares / self.shares).argmax(-1))

    def hits(self, p: np.ndarray) -> np.ndarray:
        """For each row, the share of the repeats that get it right."""
        return (self.answers(p) == self.y).mean(0)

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
        effect = design_effect(differences, weights, self.clusterings, LEVEL)
        half = z * math.sqrt(self._overlap * effect * squares)
        return Estimate(100 * mean, 100 * max(mean - half, -1), 100 * min(mean + half, 1))

    def verdict(self, semi_supervised: HeldOut, labels_alone: HeldOut) -> Verdict:
        """It must be ahead of each model of the labels alone, of their average, and of no model.

        Passing them all offsets its being the best of several; the tests simulate that.
        """
        rivals = {name: self.calibrated(p) for name, p in labels_alone.items()}
        rivals[AVERAGE] = np.mean(list(rivals.values()), 0)
        hits = {name: self.hits(p) for name, p in rivals.items()}
        hits[COMMONEST] = (self.y == self.actual_shares.argmax()).astype(float)

        calibrated = {name: self.calibrated(p) for name, p in semi_supervised.items()}
        best = max(calibrated, key=lambda name: self.score(calibrated[name]))
        ours = self.hits(calibrated[best])
        return Verdict.closest(best, {name: self.gain(ours, h) for name, h in hits.items()})

    def expected(self, held_out: HeldOut) -> Expected:
        """Choosing and calibrating the blend are cross-validated too, or they would flatter it."""
        folds = inner_folds(self.y, self.folds)
        answers = np.zeros(next(iter(held_out.values())).shape[:2], int)
        for fold in np.unique(folds):
            held = folds == fold
            blend = replace(self, y=self.y[~held]).blend(_of_rows(held_out, ~held))
            answers[:, held] = self.answers(blend(_of_rows(held_out, held)))

        # Each row has the weight of its class among new rows.
        hits, weights = (answers == self.y).mean(0), self.row_weights(self.actual_shares)
        classes = len(self.shares)
        right, present = (np.bincount(self.y, w, classes) for w in (weights * hits, weights))
        answered = np.mean([np.bincount(repeat, weights, classes) for repeat in answers], 0)
        return Expected(
            self._wilson(hits, weights),
            self._wilson(hits, self.row_weights(np.ones(classes))),
            _per_cent(right, present),
            _per_cent(right, answered * self.scored),
        )

    def _wilson(self, hits: np.ndarray, weights: np.ndarray) -> Estimate:
        mean, z = float(weights @ hits), NormalDist().inv_cdf((1 + LEVEL) / 2)
        effect = design_effect(hits, weights, self.clusterings, (1 + LEVEL) / 2)
        spread = z**2 * self._overlap * effect * float(np.square(weights).sum())
        centre = (mean + spread / 2) / (1 + spread)
        half = math.sqrt(max(spread * mean * (1 - mean), 0) + spread**2 / 4) / (1 + spread)
        return Estimate(100 * mean, 100 * (centre - half), 100 * (centre + half))


def _of_rows(held_out: HeldOut, rows: np.ndarray) -> HeldOut:
    return {name: p[:, rows] for name, p in held_out.items()}


def _per_cent(parts: np.ndarray, wholes: np.ndarray) -> list[float | None]:
    return [float(100 * a / b) if b else None for a, b in zip(parts, wholes, strict=True)]
