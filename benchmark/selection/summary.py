"""What `bench select` found, for people and for programs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from benchmark.data.own.cells import listed
from benchmark.report.metrics import METRICS
from benchmark.report.table import Table, entries
from benchmark.selection.class_report import ClassReport
from benchmark.selection.evidence import UnlabelledGain
from benchmark.selection.result import Selected
from benchmark.stats.estimate import Estimate

FORMAT_VERSION = 1
SLIGHT = 0.005  # of 100 points, or of the RMSE: a gain that is not worth more labels to show


@dataclass(frozen=True)
class Selection(Selected):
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
    stopped: list[str]
    """The candidates that fell behind on the first folds, and were scored on those alone."""
    lost: list[str]
    comparison: UnlabelledGain | None
    expected: dict[str, Estimate]
    """The model's score on new rows, in each metric."""
    no_model: str
    of_no_model: dict[str, float]
    tested: dict[str, float]
    """The model's scores on the test set, if there is one."""
    classes: ClassReport | None
    doubtful: list[dict[str, Any]]
    """The `row` and any other names of each doubtful label, from the most doubtful on."""
    budget: str

    def summary(self) -> dict[str, Any]:
        """The content of `selection.json`.

        - `winner`, `members`: The methods that the model averages, joined by ` + ` and as a list.
        - `beats_labels_alone`, `comparison`: Whether the unlabelled rows are shown to help. The
          comparison has the best semi-supervised `method`, its closest `rival`, the `gain` with its
          90% interval, and any rivals that failed and so are `untested`.
        - `metric`, `scores`: The metric that ranked the candidates, and each one's score in it.
        - `stopped_early`, `lost`: The candidates that the race dropped, and those that failed.
        - `expected_accuracy`, `expected_balanced_accuracy`, `expected_rmse`: The model's scores on
          new rows, each with `mean`, `low` and `high`.
        - `test_accuracy`, `test_balanced_accuracy`, `test_rmse`: Its scores on any test set.
        - `expected_recall`, `expected_precision`: Its scores on each class, in per cent.
        - `commonest_class`, `rmse_of_the_mean`: The scores of always giving the same answer.
        - `other_rule`: The scores to expect under the other `--metric`.
        - `class_shares`, `shares_estimated`: The classes' shares that the probabilities follow, and
          whether those are from the unlabelled rows.
        - `surest_rows`: The accuracy against the share of rows that are answered.
        - `doubtful`, `unscored_classes`: The labels to check, and the classes that no fold held
          out.
        - `dataset`, `encoder`, `labels`, `unlabelled`, `held_out`, `folds`, `repeats`, `budget`,
          `leak_notes`: What ran. A `--refit` adds `refitted_labels`.
        """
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
            "beats_labels_alone": bool(found and found.beats_labels_alone),
            "comparison": found
            and found._asdict() | {"gain": found.gain._asdict(), "untested": [*found.untested]},
            "metric": self.metric,
            "scores": self.scores,
            "stopped_early": self.stopped,
            "lost": self.lost,
            "doubtful": self.doubtful,
            **{name: getattr(self, name) for name in ("labels", "unlabelled", "folds", "repeats")},
            "held_out": self.held_out,
            "encoder": self.encoder,
            "leak_notes": [*self.leak_notes],
            "budget": self.budget,
            **{f"expected_{name}": score._asdict() for name, score in self.expected.items()},
            **{f"test_{name}": self.tested.get(name) for name in self.expected},
            **of_the_problem,
        }

    def _tables(self) -> list[Table]:
        answers = [
            entries("What won?", self._winner()),
            entries("Did unlabelled rows help?", self._help()),
            entries("What to expect?", self._expectation()),
            entries("Are any labels doubtful?", self._doubts()),
        ]
        if self.leak_notes:
            said = (note[:1].upper() + note[1:] for note in self.leak_notes)
            answers.append(entries("Could anything leak?", " ".join(said)))
        warning = " (smoke: a plumbing check, not a comparison)" * (self.budget == "smoke")
        use = "It has predicted the unlabelled rows in predictions.csv. " * bool(self.unlabelled)
        page = Table(
            f"A model for {self.dataset}{warning}", ["question", "answer"], answers,
            f"{use}For new rows:", prose=True, commands=(self.command,),
        )  # fmt: skip
        of_classes = self.classes.tables(self.of_no_model) if self.classes else []
        return [page, *of_classes, self._candidates()]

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

        def place(candidate: tuple[str, float]) -> tuple[bool, float]:
            return candidate[0] in self.stopped, -metric.sign * candidate[1]

        rows = [
            entries(
                name,
                "labels alone" if name in self.labels_only else "all rows",
                self._number(score),
                "yes" if name in self.members else "stopped early" * (name in self.stopped),
            )
            for name, score in sorted(self.scores.items(), key=place)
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
        if self.stopped:
            notes.append("A method that stopped early was scored on the first folds alone.")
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

    def _doubts(self) -> str:
        if not self.doubtful:
            return f"None of the {self.held_out} that were held out."
        names = [
            " / ".join(f"{key} {value}" for key, value in row.items()) for row in self.doubtful
        ]
        return (
            f"Of the {self.held_out} held out, the others contradict {len(names)}: "
            f"{listed(names, 3)}. They come first in held_out.csv. Rows count from 0."
        )

    def _help(self) -> str:
        if self.comparison is None:
            return "There are none." if not self.unlabelled else "No method that uses them ran."
        method, rival, gain, untested = self.comparison
        low, high = (self._number(value, "+") for value in gain[1:])
        size, unit = self._number(abs(gain.mean)), "points" if self.classes else "in RMSE"
        side = "ahead of" if gain.mean > 0 else "behind"
        lead = f"{size} {unit} {side} {rival}" if float(size) else f"level with {rival}"
        lead += f" (90% interval of its lead: {low} to {high})"
        if self.beats_labels_alone:
            return (
                f"Yes. {method} beats every model of the labels alone. At the least it is {lead}."
            )
        said = f"The best method that uses them, {method}, is {lead}."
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
