"""What out-of-fold predictions say: which models to keep, and whether unlabelled rows help.

Candidates are compared by their Brier scores or squared errors, in standard errors of the gap.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from benchmark.data.dependence import Dependence
from benchmark.selection.rules import METRICS as METRICS
from benchmark.selection.rules import HeldOut, Rule
from benchmark.stats.estimate import LEVEL, Estimate
from benchmark.stats.rows import (
    Clusterings,
    RowAccuracy,
    RowRMSE,
    clusterings,
    design_effect,
)
from benchmark.train.calibration import Blend, reserve_for

AVERAGE = "the average of the models of the labels alone"

# Standard errors by which a model's loss may exceed the best one's.
KEPT_WITHIN = 2.0
RACED_WITHIN = 2.5

InnerFolds = list[tuple[np.ndarray, np.ndarray]]
"""For each fold, masks of the held-out rows: those that choose a blend, and those that score it."""


class UnlabelledGain(NamedTuple):
    """The best semi-supervised method's gain over the rival that it is least surely ahead of."""

    method: str
    rival: str
    gain: Estimate
    untested: tuple[str, ...] = ()
    """The rivals that failed, so that it is not known to be ahead of them."""

    @property
    def beats_labels_alone(self) -> bool:
        return self.gain.low > 0 and not self.untested


@dataclass(frozen=True)
class Evidence:
    """The held-out rows' labels, and the rule that answers for them."""

    y: np.ndarray
    rule: Rule
    folds: InnerFolds
    dependence: Dependence

    @cached_property
    def clusterings(self) -> Clusterings:
        return clusterings(self.dependence.groups, self.dependence.times)

    @cached_property
    def metrics(self) -> Mapping[str, RowAccuracy | RowRMSE]:
        return self.rule.metrics(self.y, len(self.folds), self.clusterings)

    def estimates(self, answers: np.ndarray) -> dict[str, Estimate]:
        return {name: metric.of(answers) for name, metric in self.metrics.items()}

    def means(self, answers: np.ndarray) -> dict[str, float]:
        return {name: score.mean for name, score in self.estimates(answers).items()}

    def scores(self, held_out: HeldOut) -> dict[str, float]:
        """Each model's score in the rule's metric, once it is calibrated."""
        metric, calibrated = self.metrics[self.rule.metric], self._calibrated(held_out)
        return {name: metric.of(self.rule.answers(p)).mean for name, p in calibrated.items()}

    def members(self, held_out: HeldOut) -> HeldOut:
        """The models whose squared error, for classes the Brier score, is not clearly worse."""
        kept = self._close_to_best(self._losses(held_out), KEPT_WITHIN)
        return {name: held_out[name] for name in kept}

    def contenders(self, held_out: HeldOut, labels_only: Collection[str]) -> set[str]:
        """The models that may still win, and the best of each kind, which `gain` compares."""
        losses = self._losses(held_out)
        worst_first = sorted(losses, key=lambda name: -losses[name].mean())
        best = {name in labels_only: name for name in worst_first}
        return {*best.values(), *self._close_to_best(losses, RACED_WITHIN)}

    def of_rows(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], dependence=self.dependence[rows])

    def gain(self, semi_supervised: HeldOut, labels_alone: HeldOut) -> UnlabelledGain:
        """The gain over the closest of: each model of the labels alone, their average, no model.

        Having to pass them all offsets being the best of several; the tests simulate that.
        """
        rule, metric = self.rule, self.metrics[self.rule.metric]
        scores = self.scores(semi_supervised)
        best = max(scores, key=lambda name: metric.sign * scores[name])
        ours = rule.answers(rule.calibrated(semi_supervised[best], self.y))

        calibrated = self._calibrated(labels_alone)
        rivals = {name: rule.answers(p) for name, p in calibrated.items()}
        rivals[AVERAGE] = rule.answers(_blended(None, calibrated))
        rivals[rule.no_model] = rule.answers_of_no_model(self.y)

        gains = {name: metric.gain(ours, theirs) for name, theirs in rivals.items()}
        closest = min(gains, key=lambda name: gains[name].low)
        return UnlabelledGain(best, closest, gains[closest])

    def nested_outputs(self, held_out: HeldOut) -> np.ndarray:
        """Each row's output from a blend that other rows chose, since its own would flatter it.

        A fold that no rows may choose for, such as the first in time, gets the mean of all models.
        """
        outputs = np.zeros_like(next(iter(held_out.values())))
        for choosing, scored in self.folds:
            inner = self.of_rows(choosing)
            members = inner.members(_of_rows(held_out, choosing))
            blend = self.rule.blend(members, inner.y)
            blend = blend and replace(blend, reserve=reserve_for(len(self.y)))  # as it is shipped
            outputs[:, scored] = _blended(blend, {n: held_out[n][:, scored] for n in members})
        return outputs

    def _close_to_best(self, losses: dict[str, np.ndarray], errors: float) -> list[str]:
        """The models whose mean loss is within so many standard `errors` of the best one's."""
        if (rows := len(self.y)) < 2 or not losses:
            return list(losses)

        def is_close(excess: np.ndarray) -> bool:
            effect = design_effect(excess, np.ones(rows), self.clusterings, LEVEL)
            return bool(excess.mean() <= errors * math.sqrt(effect * excess.var() / rows))

        best = min(losses.values(), key=np.mean)
        return [name for name, loss in losses.items() if is_close(loss - best)]

    def _losses(self, held_out: HeldOut) -> dict[str, np.ndarray]:
        ideal, calibrated = self.rule.ideal_outputs(self.y), self._calibrated(held_out)
        return {name: np.square(p - ideal).sum(-1).mean(0) for name, p in calibrated.items()}

    def _calibrated(self, held_out: HeldOut) -> HeldOut:
        return {name: self.rule.calibrated(p, self.y) for name, p in held_out.items()}


def _of_rows(held_out: HeldOut, rows: np.ndarray) -> HeldOut:
    return {name: p[:, rows] for name, p in held_out.items()}


def _blended(blend: Blend | None, members: HeldOut) -> np.ndarray:
    return blend(members) if blend else np.mean(list(members.values()), 0)
