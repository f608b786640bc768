"""What out-of-fold predictions say: which models to keep, and whether unlabelled rows help."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchmark.data.dependence import Dependence
from benchmark.problems.calibration import Blend
from benchmark.selection.rules import METRICS as METRICS
from benchmark.selection.rules import HeldOut, Rule
from benchmark.stats.estimate import Estimate
from benchmark.stats.rows import (
    Clusterings,
    RowAccuracy,
    RowRMSE,
    clusterings,
    not_clearly_worse,
)

AVERAGE = "the average of the models of the labels alone"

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
        ideal, calibrated = self.rule.ideal_outputs(self.y), self._calibrated(held_out)
        losses = {name: np.square(p - ideal).sum(-1).mean(0) for name, p in calibrated.items()}
        return {name: held_out[name] for name in not_clearly_worse(losses, self.clusterings)}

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
            inner = replace(self, y=self.y[choosing], dependence=self.dependence[choosing])
            members = inner.members(_of_rows(held_out, choosing))
            blend = self.rule.blend(members, inner.y)
            outputs[:, scored] = _blended(blend, {n: held_out[n][:, scored] for n in members})
        return outputs

    def _calibrated(self, held_out: HeldOut) -> HeldOut:
        return {name: self.rule.calibrated(p, self.y) for name, p in held_out.items()}


def _of_rows(held_out: HeldOut, rows: np.ndarray) -> HeldOut:
    return {name: p[:, rows] for name, p in held_out.items()}


def _blended(blend: Blend | None, members: HeldOut) -> np.ndarray:
    return blend(members) if blend else np.mean(list(members.values()), 0)
