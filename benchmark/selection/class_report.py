"""What a selection says of each class, and of the rows that the model is surest of."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from benchmark.data.own.cells import listed
from benchmark.report.table import Table, entries
from benchmark.selection.evidence import Evidence
from benchmark.selection.rules import ACCURACY, BALANCED_ACCURACY, DecisionRule
from benchmark.stats.rows import recall_and_precision
from benchmark.storage.records import UNBALANCED

ANSWERED = (1.0, 0.9, 0.75, 0.5)  # shares of the rows


class Surest(NamedTuple):
    """The rows with at least this confidence: their share and their accuracy, in per cent."""

    confidence: float
    answered: float
    accuracy: float


def surest(confidence: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> list[Surest]:
    """Accuracy against the share of rows answered. A threshold has three digits, as it is shown."""
    order = np.argsort(-confidence)
    reached = np.searchsorted(weights[order].cumsum(), np.array(ANSWERED[1:]) - 1e-9)
    thresholds = dict.fromkeys(
        [0.0, *(np.floor(1000 * confidence[order][reached]) / 1000).tolist()]
    )
    kept = {threshold: weights * (confidence >= threshold) for threshold in thresholds}
    return [
        Surest(t, float(100 * w.sum()), float(100 * hits @ w / w.sum())) for t, w in kept.items()
    ]


@dataclass(frozen=True)
class ClassReport:
    """What a classifier's selection says of each class."""

    names: list[str]
    rule: DecisionRule
    recall: list[float | None]
    precision: list[float | None]
    of_other_rule: dict[str, float]
    """The scores to expect under the other metric's decision rule."""
    surest: list[Surest]

    @classmethod
    def of(cls, names: list[str], evidence: Evidence, outputs: np.ndarray) -> Self | None:
        """The report on these held-out outputs, or None if the target is measured."""
        rule, y = evidence.rule, evidence.y
        if not isinstance(rule, DecisionRule):
            return None
        answers = rule.answers(outputs)
        recall, precision = recall_and_precision(answers, y, rule.row_shares(y))
        confidence = np.take_along_axis(rule.stated(outputs), answers[..., None], -1).ravel()
        weights = np.tile(rule.row_weights(y) / len(answers), len(answers))
        curve = surest(confidence, (answers == y).ravel(), weights)
        of_other_rule = evidence.means(rule.other.answers(outputs))
        return cls(names, rule, recall, precision, of_other_rule, curve)

    @property
    def unscored(self) -> list[str]:
        """The classes that no fold held out."""
        return [name for name, held in zip(self.names, self.rule.scored, strict=True) if not held]

    @property
    def shares_estimated(self) -> bool:
        return bool((self.rule.shares != self.rule.trained_shares).any())

    def summary(self, of_no_model: dict[str, float]) -> dict[str, Any]:
        def by_class(values: list[Any]) -> dict[str, Any]:
            return dict(zip(self.names, values, strict=True))

        return {
            "unscored_classes": self.unscored,
            "expected_recall": by_class(self.recall),
            "expected_precision": by_class(self.precision),
            "commonest_class": {"class": self.names[self.rule.commonest], **of_no_model},
            "other_rule": {"metric": self.rule.other.metric, **self.of_other_rule},
            "class_shares": by_class(self.rule.shares.tolist()),
            "shares_estimated": self.shares_estimated,
            "surest_rows": [point._asdict() for point in self.surest],
        }

    def tables(self, of_no_model: dict[str, float]) -> list[Table]:
        def text(value: float | None) -> str:
            return "" if value is None else f"{value:.0f}"

        commonest, rows = self.names[self.rule.commonest], []
        columns = self.names, self.rule.expected_shares, self.recall, self.precision
        for name, share, recall, precision in zip(*columns, strict=True):
            no_model = (100, of_no_model[ACCURACY]) if name == commonest else (0, None)
            rows.append(entries(name, *map(text, (100 * share, recall, precision, *no_model))))
        header = [
            "class", "share %", "recall %", "precision %", "recall % of no model",
            "precision % of no model",
        ]  # fmt: skip
        caption = (
            "Recall is the part of a class's rows that is found, and precision the part of its "
            f"answers that is right. With no model, the answer is always {commonest}, the "
            "commonest class."
        )
        curve = Table(
            "If only the surest rows are answered",
            ["confidence of at least", "rows answered %", "accuracy %"],
            [entries(f"{least:g}", *map(text, figures)) for least, *figures in self.surest],
            "bench predict --coverage 0.9 lists the classes that each row may have.",
        )
        return [curve, Table("Each class, on held-out rows", header, rows, caption, wraps=True)]

    def remarks(self, of_other_rule: str) -> list[str]:
        said, trained, shares = [], self.rule.trained_shares, self.rule.shares
        if (unscored := listed(self.unscored, 5) if self.unscored else "") and self.rule.has_chosen:
            said.append(f"The random sample has no row of {unscored}. Label another round.")
        elif unscored:
            said.append(
                f"That leaves out {unscored}, which no fold could hold out, as with a class of one "
                "label. Check its spelling, or label more."
            )
        if self.shares_estimated:
            moved = (shares - trained).argmax()
            said.append(
                f"{self.names[moved]} is {trained[moved]:.0%} of the labels but an estimated "
                f"{shares[moved]:.0%} of the unlabelled rows, and the probabilities go by those."
            )
        if self.rule.metric == BALANCED_ACCURACY:
            said.append(
                "The model answers as if the classes were equally common, so it finds more of a "
                "rare class's rows, and raises more false alarms. With --metric accuracy it would "
                f"answer the likeliest class, for {of_other_rule}."
            )
        elif shares.max() > UNBALANCED * shares[self.rule.scored].min():
            said.append(
                "The model answers the likeliest class. With --metric balanced_accuracy it would "
                f"answer the rarer classes more often, for {of_other_rule}."
            )
        return said
