"""What `bench select` found, for people and for programs."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.data.own.cells import listed
from benchmark.problems.calibration import Blend
from benchmark.report.metrics import METRICS
from benchmark.report.table import Table, entries, markdown, terminal
from benchmark.selection.evidence import Estimate, Expected, Verdict
from benchmark.storage.records import UNBALANCED
from benchmark.util.names import look_up

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Selection:
    """What a classifier's page and a regressor's share."""

    dataset: str
    labels: int
    unlabelled: int
    held_out: int
    """How many of the labels the folds scored."""
    leak_notes: tuple[str, ...]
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

    def _details(self) -> list[Table]:
        return []

    def summary(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "format_version": FORMAT_VERSION,
            "dataset": self.dataset,
            "winner": self.winner,
            "members": self.members,
            "beats_labels_alone": self.beats_labels_alone,
            "comparison": verdict
            and verdict._asdict()
            | {"gain": verdict.gain._asdict(), "untested": [*verdict.untested]},
            "metric": self.metric.replace(" ", "_"),
            "scores": self.scores,
            "lost": self.lost,
            **{name: getattr(self, name) for name in ("labels", "unlabelled", "folds", "repeats")},
            "held_out": self.held_out,
            "leak_notes": [*self.leak_notes],
            "budget": self.budget,
        }

    def render(self, format: str = "table") -> str:
        answers = [
            entries("What won?", self._winner()),
            entries("Did unlabelled rows help?", self._help()),
            entries("What to expect?", self._expectation()),
        ]
        if self.leak_notes:
            said = (note[:1].upper() + note[1:] for note in self.leak_notes)
            answers.append(entries("Could anything leak?", " ".join(said)))
        warning = " (smoke: a plumbing check, not a comparison)" * (self.budget == "smoke")
        use = "It has predicted the unlabelled rows in predictions.csv. " * bool(self.unlabelled)
        tables = [
            self._candidates(),
            *self._details(),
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
            f"{self.folds}-fold cross-validation over the {self.labels} labels, {times}, beside "
            f"{self.unlabelled} unlabelled rows.",
            *[f"The folds score {self.held_out} of the labels."] * (self.held_out < self.labels),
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
        method, rival, gain, untested = self.verdict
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
        if untested and gain.low > 0:
            return f"Cannot tell, as {listed([*untested], 5)} failed, and might be as good. {said}"
        if self._is_slight(gain.mean):
            return f"Not shown. {said}"
        needed = round(self.labels * ((gain.mean - gain.low) / gain.mean) ** 2 * 1.1)
        return f"Cannot tell. {said} Showing a gain of that size takes about {needed:,} labels."


@dataclass(frozen=True)
class ClassSelection(Selection):
    classes: list[str]
    balanced: bool
    """Whether each class counts equally, in the score and in the model's answers."""
    blend: Blend
    expected: Expected
    test_accuracy: float | None
    test_balanced_accuracy: float | None

    @property
    def metric(self) -> str:
        return "balanced accuracy" if self.balanced else "accuracy"

    @property
    def unscored(self) -> list[str]:
        """The classes that no fold held out."""
        return [c for c, r in zip(self.classes, self.expected.recall, strict=True) if r is None]

    @property
    def _commonest(self) -> dict[str, Any]:
        """What always answering the commonest class scores, over the same classes as the model."""
        shares = dict(zip(self.classes, self.blend.shares, strict=True))
        for name in self.unscored:
            del shares[name]
        name = max(shares, key=shares.__getitem__)
        accuracy = 100 * shares[name] / sum(shares.values())
        return {"class": name, "accuracy": accuracy, "balanced_accuracy": 100 / len(shares)}

    def _number(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}.1f}"

    def _is_slight(self, gain: float) -> bool:
        return gain <= 0.5

    def _notes(self) -> list[str]:
        return ["Each class counts equally: balanced accuracy."] if self.balanced else []

    def summary(self) -> dict[str, Any]:
        def by_class(values: list[Any]) -> dict[str, Any]:
            return dict(zip(self.classes, values, strict=True))

        return super().summary() | {
            "unscored_classes": self.unscored,
            "expected_accuracy": self.expected.accuracy._asdict(),
            "expected_balanced_accuracy": self.expected.balanced_accuracy._asdict(),
            "expected_recall": by_class(self.expected.recall),
            "expected_precision": by_class(self.expected.precision),
            "commonest_class": self._commonest,
            "test_accuracy": self.test_accuracy,
            "test_balanced_accuracy": self.test_balanced_accuracy,
            "class_shares": by_class(self.blend.shares),
            "shares_estimated": self.blend.shares != self.blend.trained_shares,
        }

    def _details(self) -> list[Table]:
        def text(value: float | None) -> str:
            return "" if value is None else f"{value:.0f}"

        commonest, rows = self._commonest, []
        columns = self.classes, self.blend.shares, self.expected.recall, self.expected.precision
        for name, share, recall, precision in zip(*columns, strict=True):
            no_model = (100, commonest["accuracy"]) if name == commonest["class"] else (0, None)
            rows.append(entries(name, *map(text, (100 * share, recall, precision, *no_model))))
        header = [
            "class", "share %", "recall %", "precision %", "recall % of no model",
            "precision % of no model",
        ]  # fmt: skip
        caption = (
            "Recall is the part of a class's rows that is found, and precision the part of its "
            f"answers that is right. With no model, the answer is always {commonest['class']}, the "
            "commonest class."
        )
        return [Table("Each class, on held-out rows", header, rows, caption, wraps=True)]

    def _expectation(self) -> str:
        def text(estimate: Estimate) -> str:
            return f"{estimate.mean:.0f}% ({estimate.low:.0f} to {estimate.high:.0f})"

        accuracy, balanced = text(self.expected.accuracy), text(self.expected.balanced_accuracy)
        commonest, trained, shares = self._commonest, self.blend.trained_shares, self.blend.shares
        if self.balanced:
            said = [
                f"A balanced accuracy of {balanced} on new rows like these, and an accuracy of "
                f"{accuracy}. Always answering the commonest class has "
                f"{commonest['balanced_accuracy']:.0f}% and {commonest['accuracy']:.0f}%.",
            ]
        else:
            said = [
                f"An accuracy of {accuracy} on new rows like these. Always answering the commonest "
                f"class has {commonest['accuracy']:.0f}%."
            ]
            said += [f"The mean over the classes is {balanced}."] * (
                max(shares) > UNBALANCED * min(shares)
            )
        if self.unscored:
            said.append(
                f"That leaves out {listed(self.unscored, 5)}, which no fold could hold out, as "
                "with a class of one label. Check its spelling, or label more."
            )
        if self.balanced:
            said.append(
                "The model answers as if the classes were equally common; with --metric accuracy "
                "it answers the likeliest."
            )
        if shares != trained:
            moved = max(range(len(shares)), key=lambda k: shares[k] - trained[k])
            said.append(
                f"{self.classes[moved]} is {trained[moved]:.0%} of the labels but an estimated "
                f"{shares[moved]:.0%} of the unlabelled rows, and the probabilities go by those."
            )
        if self.test_accuracy is not None:
            score = self.test_balanced_accuracy if self.balanced else self.test_accuracy
            said.append(f"On the test set, which chose nothing, its {self.metric} is {score:.1f}%.")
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
