"""What `bench select` found, for people and for programs."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.data.own.cells import listed
from benchmark.names import look_up
from benchmark.problems.calibration import Blend
from benchmark.records import UNBALANCED
from benchmark.report.metrics import METRICS
from benchmark.report.table import Table, entries, markdown, terminal
from benchmark.selection.evidence import Estimate, Verdict

FORMAT_VERSION = 1
SHIFT = 0.05  # in a class's share, from which the page mentions it


@dataclass(frozen=True)
class Selection:
    """What a classifier's page and a regressor's share."""

    dataset: str
    labels: int
    unlabelled: int
    folds: int
    repeats: int
    scores: dict[str, float]
    labels_only: list[str]
    lost: list[str]
    members: list[str]
    verdict: Verdict | None
    budget: str
    out: Path

    @property
    def winner(self) -> str:
        return " + ".join(self.members)

    @property
    def beats_labels_alone(self) -> bool:
        return bool(self.verdict and self.verdict.beats_labels_alone)

    @property
    def metric(self) -> str:
        raise NotImplementedError

    def _number(self, value: float, sign: str = "") -> str:
        """A score, or a difference of two."""
        raise NotImplementedError

    def _is_slight(self, gain: float) -> bool:
        raise NotImplementedError

    def _expectation(self) -> str:
        raise NotImplementedError

    def _notes(self) -> list[str]:
        return []

    def summary(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "format_version": FORMAT_VERSION,
            "dataset": self.dataset,
            "winner": self.winner,
            "members": self.members,
            "beats_labels_alone": self.beats_labels_alone,
            "comparison": verdict and verdict._asdict() | {"gain": verdict.gain._asdict()},
            "metric": self.metric.replace(" ", "_"),
            "scores": self.scores,
            "lost": self.lost,
            **{name: getattr(self, name) for name in ("labels", "unlabelled", "folds", "repeats")},
            "budget": self.budget,
        }

    def render(self, format: str = "table") -> str:
        answers = [
            entries("What won?", self._winner()),
            entries("Did unlabelled rows help?", self._help()),
            entries("What to expect?", self._expectation()),
        ]
        warning = " (smoke: a plumbing check, not a comparison)" * (self.budget == "smoke")
        use = "It has predicted the unlabelled rows in predictions.csv. " * bool(self.unlabelled)
        tables = [
            self._candidates(),
            Table(
                f"A model for {self.dataset}{warning}", ["question", "answer"], answers,
                f"{use}For new rows:", prose=True,
                commands=(shlex.join(["bench", "predict", str(self.out / "model"), "NEW"]),),
            ),
        ]  # fmt: skip
        is_page = look_up(format, ("table", "md"), "format") == "md"
        return markdown(tables[::-1]) if is_page else terminal(tables)

    def _candidates(self) -> Table:
        metric = METRICS[self.metric.replace(" ", "_")]
        rows = [
            entries(
                name,
                "labels alone" if name in self.labels_only else "all rows",
                self._number(score),
                "yes" if name in self.members else "",
            )
            for name, score in sorted(self.scores.items(), key=lambda item: -metric.sign * item[1])
        ]
        times = "once" if self.repeats == 1 else f"{self.repeats} times"
        notes = [
            f"{self.folds}-fold cross-validation over the {self.labels} labels, "
            f"{times}, with all {self.unlabelled} unlabelled rows in every fold.",
            *self._notes(),
        ]
        if self.lost:
            notes.append(f"Left out, as a fold failed or diverged: {', '.join(self.lost)}.")
        header = ["method", "learns from", metric.header, "in the model"]
        return Table("Candidates", header, rows, " ".join(notes), keys=2, wraps=True)

    def _winner(self) -> str:
        *others, last = self.members
        if not others:
            return f"{last}. The others' predictions were clearly worse on the held-out rows."
        return (
            f"The average of {', '.join(others)} and {last}. These labels cannot tell them apart, "
            "so picking one would be a gamble."
        )

    def _help(self) -> str:
        if self.verdict is None:
            return "There are none." if not self.unlabelled else "No method that uses them ran."
        method, rival, gain = self.verdict
        mean, low, high = (self._number(value, "+") for value in gain)
        unit = "in RMSE" if self.metric == "rmse" else "points"
        against = f"{mean} {unit} (90% interval {low} to {high})"
        if self.beats_labels_alone:
            return (
                f"Yes. {method} beats every model of the labels alone. Against the closest, "
                f"{rival}, its gain is {against}."
            )
        said = f"The best method that uses them, {method}, gains {against} against {rival}."
        if gain.high < 0:
            return f"No. {said}"
        if self._is_slight(gain.mean):
            return f"Not shown. {said}"
        needed = round(self.labels * ((gain.mean - gain.low) / gain.mean) ** 2 * 1.1)
        return f"Cannot tell. {said} Showing a gain of that size takes about {needed:,} labels."


@dataclass(frozen=True)
class ClassSelection(Selection):
    classes: list[str]
    unbalanced: bool
    unscored: list[str]
    """The classes that have a single label."""
    blend: Blend
    accuracy: Estimate
    balanced_accuracy: Estimate
    test_accuracy: float | None

    @property
    def metric(self) -> str:
        return "balanced accuracy" if self.unbalanced else "accuracy"

    def _number(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}.1f}"

    def _is_slight(self, gain: float) -> bool:
        return gain <= 0.5

    def _notes(self) -> list[str]:
        notes = ["Each fold has its share of every class."]
        if self.unbalanced:
            notes.append("The classes are unbalanced, so each counts equally: balanced accuracy.")
        return notes

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "unscored_classes": self.unscored,
            "expected_accuracy": self.accuracy._asdict(),
            "expected_balanced_accuracy": self.balanced_accuracy._asdict(),
            "test_accuracy": self.test_accuracy,
            "class_shares": dict(zip(self.classes, self.blend.shares, strict=True)),
        }

    def _expectation(self) -> str:
        def text(estimate: Estimate) -> str:
            return f"{estimate.mean:.0f}% ({estimate.low:.0f} to {estimate.high:.0f})"

        trained, shares = self.blend.trained_shares, self.blend.shares
        said = [f"An accuracy of {text(self.accuracy)} on new rows like these."]
        if self.unbalanced or max(shares) > UNBALANCED * min(shares):
            said.append(f"The mean over the classes is {text(self.balanced_accuracy)}.")
        if self.unscored:
            said.append(
                f"That leaves out {listed(self.unscored, 5)}: a class with one label cannot be "
                "scored. Check its spelling, or label more."
            )
        moved = max(range(len(shares)), key=lambda k: shares[k] - trained[k])
        if shares[moved] - trained[moved] >= SHIFT:
            said.append(
                f"{self.classes[moved]} is {trained[moved]:.0%} of the labels but about "
                f"{shares[moved]:.0%} of the unlabelled rows, and the model goes by those."
            )
        if self.test_accuracy is not None:
            said.append(f"On the test set, which chose nothing, it has {self.test_accuracy:.1f}%.")
        return " ".join(said)


@dataclass(frozen=True)
class ValueSelection(Selection):
    rmse: Estimate
    rmse_of_the_mean: float
    test_rmse: float | None

    @property
    def metric(self) -> str:
        return "rmse"

    def _number(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}.{METRICS['rmse'].digits(self.rmse.mean)}f}"

    def _is_slight(self, gain: float) -> bool:
        return gain <= 0.005 * self.rmse.mean

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "expected_rmse": self.rmse._asdict(),
            "rmse_of_the_mean": self.rmse_of_the_mean,
            "test_rmse": self.test_rmse,
        }

    def _expectation(self) -> str:
        mean, low, high = map(self._number, self.rmse)
        said = [
            f"An RMSE of {mean} ({low} to {high}) on new rows like these, in the target's units.",
            f"Always answering the mean has {self._number(self.rmse_of_the_mean)}.",
        ]
        if self.rmse.high >= self.rmse_of_the_mean:
            said.append("The model is not shown to do better than that.")
        if self.test_rmse is not None:
            said.append(
                f"On the test set, which chose nothing, it has {self._number(self.test_rmse)}."
            )
        return " ".join(said)
