"""How a model's outputs become answers, and which metrics score those.

Outputs have the shape (repeats, rows, classes), where a measured target has one column.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from benchmark.data.dataset import Dataset, has_label
from benchmark.problems.calibration import Blend, estimate_shares, fit_sharpness, tempered
from benchmark.stats.rows import (
    Clusterings,
    RowAccuracy,
    RowRMSE,
    Sample,
    means_differ,
    row_weights,
)
from benchmark.storage.records import RARE

ACCURACY, BALANCED_ACCURACY = METRICS = ("accuracy", "balanced_accuracy")

SHARES_LEVEL = 0.01
SHARES_LEVEL_IF_PICKED_EVENLY = 0.5  # as such labels say nothing of the shares
FEWEST_LABELS = 5  # of each class; with fewer, the folds' models differ much from the refit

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


@dataclass(frozen=True)
class DecisionRule:
    """A classifier answers the class that its metric rewards most."""

    metric: str
    trained_shares: np.ndarray
    """The classes' shares among the labels."""
    shares: np.ndarray
    """Their shares among new rows."""
    scored: np.ndarray
    """Whether each class has a held-out row. One with a single label has none."""
    no_model: ClassVar = "the commonest class"

    @classmethod
    def of(cls, labels: np.ndarray, held_out: np.ndarray, metric: str | None = None) -> Self:
        """The rule for these labels. Its metric is by default balanced if a class is rare."""
        counts = np.bincount(labels)
        scored = np.bincount(held_out, minlength=len(counts)) > 0
        usual = (
            BALANCED_ACCURACY if counts[scored].max() > RARE * counts[scored].min() else ACCURACY
        )
        return cls(metric or usual, counts / len(labels), counts / len(labels), scored)

    @property
    def other(self) -> Self:
        """The rule of the other metric."""
        return replace(self, metric=BALANCED_ACCURACY if self.metric == ACCURACY else ACCURACY)

    @property
    def decision_shares(self) -> np.ndarray:
        """Every model answers as if the classes had these shares, and so does the one shipped."""
        if self.metric == ACCURACY:
            return self.shares
        return np.where(self.scored, self.trained_shares[self.scored].mean(), self.trained_shares)

    @property
    def commonest(self) -> int:
        return int((self.shares * self.scored).argmax())

    def metrics(self, y: np.ndarray, folds: int, clusters: Clusterings) -> dict[str, RowAccuracy]:
        weights = {ACCURACY: self.shares, BALANCED_ACCURACY: np.ones(len(self.shares))}
        return {m: RowAccuracy(y, row_weights(y, w), folds, clusters) for m, w in weights.items()}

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
        if np.bincount(y)[y].min() < FEWEST_LABELS:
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


def rule_for(dataset: Dataset, held_out: np.ndarray, metric: str | None) -> Rule:
    """The rule of the dataset's problem, given the held-out rows and the user's metric, if any."""
    y = dataset.y_train
    if dataset.problem.has_classes:
        return DecisionRule.of(y[has_label(y)], y[held_out], metric)
    return ValueRule()
