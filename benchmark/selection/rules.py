"""How a model's outputs become answers, and which metrics score those.

Outputs have the shape (repeats, rows, classes), where a measured target has one column.

A label is doubtful if the held-out model answers another class, and finds one at least twice as
likely. A value is doubtful if its residual is far larger than the median one.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from benchmark.data.dataset import Dataset, has_label
from benchmark.stats.rows import (
    Clusterings,
    RowAccuracy,
    RowRMSE,
    Sample,
    means_differ,
    row_weights,
)
from benchmark.storage.records import RARE
from benchmark.train.abstention import class_scores
from benchmark.train.calibration import (
    Blend,
    estimate_shares,
    fit_sharpness,
    tempered,
    with_shares,
)

ACCURACY, BALANCED_ACCURACY = METRICS = ("accuracy", "balanced_accuracy")

SHARES_LEVEL = 0.01
SHARES_LEVEL_IF_PICKED_EVENLY = 0.5  # as such labels say nothing of the shares
FEWEST_LABELS = 5  # of each class; with fewer, the folds' models differ much from the refit
DOUBTED = 0.1  # the most of the labels that are called doubtful
FAR_OFF = 4.5  # times the median residual, which is three deviations of a normal one

HeldOut = dict[str, np.ndarray]
"""Each method's outputs for the held-out rows."""


class ValueRule:
    """A regressor's output is its answer, and needs no calibration."""

    metric = "rmse"
    no_model = "the mean target"

    def metrics(self, y: np.ndarray, folds: int, clusters: Clusterings) -> dict[str, RowRMSE]:
        return {self.metric: RowRMSE(y, np.ones(len(y)), folds, clusters)}

    def ideal_outputs(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def calibrated(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return outputs

    def blend(self, members: HeldOut, y: np.ndarray) -> None:
        """None, which stands for the plain mean."""

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[..., 0]

    def answers_of_no_model(self, y: np.ndarray) -> np.ndarray:
        """For each row, the mean of the others."""
        return (y.mean() - (y - y.mean()) / (len(y) - 1))[None]

    def row_weights(self, y: np.ndarray) -> np.ndarray:
        return np.full(len(y), 1 / len(y))

    def stated(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def conformal_scores(self, stated: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.abs(stated[..., 0] - y)

    def by_doubt(self, stated: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int]:
        """The rows from the largest residual down, and how many of them are far off."""
        residuals = self.conformal_scores(stated, y)
        return _ranked(residuals, residuals > FAR_OFF * np.median(residuals))


@dataclass(frozen=True)
class DecisionRule:
    """A classifier answers the class that its metric rewards most."""

    metric: str
    trained_shares: np.ndarray
    """The classes' shares among the labels."""
    shares: np.ndarray
    """Their shares among new rows."""
    held_out: np.ndarray
    """Each class's number of held-out rows. One with a single label has none."""
    weighed: np.ndarray
    """Whether each class has the labels to be weighed like the others under the balanced rule."""
    has_chosen: bool = False
    """Whether some labels were chosen, so that only the held-out rows show the classes' shares."""
    no_model: ClassVar = "the commonest class"

    @classmethod
    def of(
        cls,
        labels: np.ndarray,
        held_out: np.ndarray,
        metric: str | None = None,
        has_chosen: bool = False,
    ) -> Self:
        """The rule for these labels. Its metric is by default balanced if a class is rare."""
        counts = np.bincount(labels)
        held = np.bincount(held_out, minlength=len(counts))
        weighed, shares = counts > 1 if has_chosen else held > 0, counts / len(labels)
        has_rare = counts[weighed].max() > RARE * counts[weighed].min()
        usual = BALANCED_ACCURACY if has_rare else ACCURACY
        return cls(metric or usual, shares, shares, held, weighed, has_chosen)

    @property
    def scored(self) -> np.ndarray:
        """Whether each class has a held-out row."""
        return self.held_out > 0

    @property
    def expected_shares(self) -> np.ndarray:
        """The classes' shares to expect of new rows. Chosen labels do not show them."""
        return self.held_out / self.held_out.sum() if self.has_chosen else self.shares

    @property
    def other(self) -> Self:
        """The rule of the other metric."""
        return replace(self, metric=BALANCED_ACCURACY if self.metric == ACCURACY else ACCURACY)

    @property
    def decision_shares(self) -> np.ndarray:
        """Every model answers as if the classes had these shares, and so does the one shipped."""
        if self.metric == ACCURACY:
            return self.shares
        return np.where(self.weighed, self.trained_shares[self.weighed].mean(), self.trained_shares)

    @property
    def commonest(self) -> int:
        return int((self.expected_shares * self.scored).argmax())

    def metrics(self, y: np.ndarray, folds: int, clusters: Clusterings) -> dict[str, RowAccuracy]:
        weights = {ACCURACY: self.row_shares(y), BALANCED_ACCURACY: np.ones(len(self.shares))}
        return {m: RowAccuracy(y, row_weights(y, w), folds, clusters) for m, w in weights.items()}

    def row_shares(self, y: np.ndarray) -> np.ndarray:
        """The shares with which the classes of these held-out rows stand for new rows."""
        if self.has_chosen:
            return np.bincount(y, minlength=len(self.shares)) / len(y)
        return self.shares

    def row_weights(self, y: np.ndarray) -> np.ndarray:
        return row_weights(y, self.row_shares(y))

    def stated(self, outputs: np.ndarray) -> np.ndarray:
        """The probabilities as the shipped model states them."""
        return with_shares(outputs, self.trained_shares, self.shares)

    def conformal_scores(self, stated: np.ndarray, y: np.ndarray) -> np.ndarray:
        return class_scores(stated, self.decision_shares / self.shares)[..., np.arange(len(y)), y]

    def by_doubt(self, stated: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int]:
        """The rows from the least likely label on, and how many of them are doubtful."""
        likelihoods = stated[np.arange(len(y)), y]
        answers = (stated * self.decision_shares / self.shares).argmax(1)
        return _ranked(-likelihoods, (answers != y) & (likelihoods < stated.max(1) / 2))

    def ideal_outputs(self, y: np.ndarray) -> np.ndarray:
        return np.eye(len(self.shares))[y]

    def calibrated(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        sharpness = fit_sharpness(outputs, y, self.trained_shares)
        return tempered(outputs, self.trained_shares, sharpness)

    def blend(self, members: HeldOut, y: np.ndarray) -> Blend:
        return Blend.fit(members, y, self.trained_shares)

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray((outputs * self.decision_shares / self.trained_shares).argmax(-1))

    def answers_of_no_model(self, y: np.ndarray) -> np.ndarray:
        return np.full((1, len(y)), self.commonest)

    def with_estimated_shares(
        self,
        y: np.ndarray,
        held_out: np.ndarray,
        unlabelled: np.ndarray,
        clusters: tuple[Clusterings, Clusterings] = ((), ()),
    ) -> Self:
        """The rule with the unlabelled rows' shares, if a model's outputs show that they differ.

        An estimate inherits the model's faults, and costs accuracy where the labels were right.
        `clusters` are those of the held-out rows and of the unlabelled ones.
        """
        if self.has_chosen or np.bincount(y)[y].min() < FEWEST_LABELS:
            return self
        picked_evenly = np.ptp(self.trained_shares) * len(y) < 1.5  # to within one label
        level = SHARES_LEVEL_IF_PICKED_EVENLY if picked_evenly else SHARES_LEVEL

        # With equal shares, each class has the same mean probability in both sets of rows.
        tested = np.flatnonzero(self.scored)
        tested = tested if len(tested) > 2 else tested[:1]  # of two classes, one says all
        few = Sample(held_out.mean(0)[:, tested], row_weights(y, self.trained_shares), clusters[0])
        equal = np.full(len(unlabelled), 1 / len(unlabelled))
        many = Sample(unlabelled[:, tested], equal, clusters[1])
        if not means_differ(few, many, level):
            return self
        return replace(self, shares=estimate_shares(unlabelled, self.trained_shares))


Rule = DecisionRule | ValueRule


def _ranked(doubts: np.ndarray, is_off: np.ndarray) -> tuple[np.ndarray, int]:
    """The rows that are off, and then the others, each by doubt; and how many to check."""
    return np.lexsort((-doubts, ~is_off)), min(int(is_off.sum()), math.ceil(DOUBTED * len(doubts)))


def rule_for(dataset: Dataset, held_out: np.ndarray, metric: str | None) -> Rule:
    """The rule of the dataset's problem, given the held-out rows and the user's metric, if any."""
    y = dataset.y_train
    if dataset.problem.has_classes:
        has_chosen = dataset.dependence.chosen is not None
        return DecisionRule.of(y[has_label(y)], y[held_out], metric, has_chosen)
    return ValueRule()
