"""What `bench select` found, for people and for programs."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.data.own.cells import listed
from benchmark.report.metrics import METRICS
from benchmark.report.table import Table, entries, markdown, terminal
from benchmark.selection.evidence import UnlabelledGain
from benchmark.selection.rules import ACCURACY, BALANCED_ACCURACY, DecisionRule
from benchmark.stats.estimate import Estimate
from benchmark.storage.records import UNBALANCED
from benchmark.util.names import look_up

FORMAT_VERSION = 1
SLIGHT = 0.005  # of 100 points, or of the RMSE: a gain that is not worth more labels to show


@dataclass(frozen=True)
class ClassReport:
    """What a classifier's selection says of each class."""

    names: list[str]
    rule: DecisionRule
    recall: list[float | None]
    precision: list[float | None]
    of_other_rule: dict[str, float]
    """The scores to expect under the other metric's decision rule."""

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
        }

    def table(self, of_no_model: dict[str, float]) -> Table:
        def text(value: float | None) -> str:
            return "" if value is None else f"{value:.0f}"

        commonest, rows = self.names[self.rule.commonest], []
        columns = self.names, self.rule.shares, self.recall, self.precision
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
        return Table("Each class, on held-out rows", header, rows, caption, wraps=True)

    def remarks(self, of_other_rule: str) -> list[str]:
        said, trained, shares = [], self.rule.trained_shares, self.rule.shares
        if self.unscored:
            said.append(
                f"That leaves out {listed(self.unscored, 5)}, which no fold could hold out, as "
                "with a class of one label. Check its spelling, or label more."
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


@dataclass(frozen=True)
class Selection:
    """The outcome of `bench select`. Scores are in per cent, or in the target's units."""

    dataset: str
    labels: int
    unlabelled: int
    held_out: int
    """How many of the labels the folds scored."""
    encoder: str | None
    leak_notes: tuple[str, ...]
    folds: int
    repeats: int
    metric: str
    scores: dict[str, float]
    """Each candidate's score in that metric."""
    labels_only: list[str]
    lost: list[str]
    members: list[str]
    comparison: UnlabelledGain | None
    expected: dict[str, Estimate]
    """The model's score on new rows, in each metric."""
    no_model: str
    of_no_model: dict[str, float]
    tested: dict[str, float]
    """The model's scores on the test set, if there is one."""
    classes: ClassReport | None
    budget: str
    out: Path

    @property
    def winner(self) -> str:
        return " + ".join(self.members)

    @property
    def beats_labels_alone(self) -> bool:
        return bool(self.comparison and self.comparison.beats_labels_alone)

    def summary(self) -> dict[str, Any]:
        found = self.comparison
        if self.classes:
            of_the_problem = self.classes.summary(self.of_no_model)
        else:
            of_the_problem = {"rmse_of_the_mean": self.of_no_model[self.metric]}
        return {
            "format_version": FORMAT_VERSION,
            "dataset": self.dataset,
            "winner": self.winner,
            "members": self.members,
            "beats_labels_alone": self.beats_labels_alone,
            "comparison": found
            and found._asdict() | {"gain": found.gain._asdict(), "untested": [*found.untested]},
            "metric": self.metric,
            "scores": self.scores,
            "lost": self.lost,
            **{name: getattr(self, name) for name in ("labels", "unlabelled", "folds", "repeats")},
            "held_out": self.held_out,
            "encoder": self.encoder,
            "leak_notes": [*self.leak_notes],
            "budget": self.budget,
            **{f"expected_{name}": score._asdict() for name, score in self.expected.items()},
            **{f"test_{name}": self.tested.get(name) for name in self.expected},
            **of_the_problem,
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
            *([self.classes.table(self.of_no_model)] if self.classes else []),
            Table(
                f"A model for {self.dataset}{warning}", ["question", "answer"], answers,
                f"{use}For new rows:", prose=True,
                commands=(shlex.join(["bench", "predict", str(self.out / "model"), "NEW"]),),
            ),
        ]  # fmt: skip
        is_page = look_up(format, ("table", "md"), "format") == "md"
        return markdown(tables[::-1]) if is_page else terminal(tables)

    def _number(self, value: float, sign: str = "", per_cent_digits: int = 1) -> str:
        """A score, or a difference of two."""
        digits = METRICS[self.metric].digits(self.expected[self.metric].mean)
        return f"{value:{sign}.{per_cent_digits if self.classes else digits}f}"

    def _scores(self, scores: Mapping[str, Estimate | float]) -> str:
        """Scores as words, with the selection's own metric first."""
        said = []
        for name in sorted(scores, key=lambda name: name != self.metric):
            score = scores[name]
            values = score if isinstance(score, Estimate) else [score]
            mean, *ends = (self._number(value, per_cent_digits=0) for value in values)
            interval = f" ({' to '.join(ends)})" * bool(ends)
            said.append(f"{METRICS[name].title} {mean}{'%' * bool(self.classes)}{interval}")
        return " and ".join(said)

    def _candidates(self) -> Table:
        metric = METRICS[self.metric]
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
            f"{self.unlabelled} unlabelled rows."
        ]
        if self.encoder:
            notes.append(f"Every method learns from the vectors of the encoder {self.encoder}.")
        if self.held_out < self.labels:
            notes.append(f"The folds score {self.held_out} of the labels.")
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
        if self.comparison is None:
            return "There are none." if not self.unlabelled else "No method that uses them ran."
        method, rival, gain, untested = self.comparison
        mean, low, high = (self._number(value, "+") for value in gain)
        unit = "points (" if self.classes else "(the fall in RMSE; "
        against = f"{mean} {unit}90% interval {low} to {high})"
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
        if gain.mean <= SLIGHT * (100 if self.classes else self.expected[self.metric].mean):
            return f"Not shown. {said}"
        needed = round(self.labels * ((gain.mean - gain.low) / gain.mean) ** 2 * 1.1)
        return f"Cannot tell. {said} Showing a gain of that size takes about {needed:,} labels."

    def _expectation(self) -> str:
        expected = self.expected[self.metric]
        said = [
            f"On new rows like these, {self._scores(self.expected)}.",
            f"Always answering {self.no_model} has {self._scores(self.of_no_model)}.",
        ]
        sign = METRICS[self.metric].sign
        if min(sign * expected.low, sign * expected.high) <= sign * self.of_no_model[self.metric]:
            said.append(f"The model's {METRICS[self.metric].title} is not shown to be better.")
        if self.classes:
            said += self.classes.remarks(self._scores(self.classes.of_other_rule))
        if self.tested:
            said.append(f"The test set, which chose nothing, gives {self._scores(self.tested)}.")
        return " ".join(said)
