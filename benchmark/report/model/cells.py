"""The rows, columns and cells of a table of results."""

import re
import statistics
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from benchmark.problems.tasks import Problem, problem_of
from benchmark.report.metrics import Metric
from benchmark.storage.equivalent_code import equivalent_code
from benchmark.storage.records import BASELINE, BASELINE_FAMILY, CLASSIFICATION, About, Record

FAMILY_ORDER = ("baseline", "vae", "gan", "consistency", "graph", "pseudo", "hybrid", "classical")
UNLABELLED_ROWS = "unlabelled"
"""What stands for the split under --score unlabelled."""
SCENARIO_TITLES = {
    "imbalance": "class imbalance",
    "mismatch": "class mismatch",
    "unlabelled_rows": "fewer unlabelled rows",
}


class Protocol(NamedTuple):
    """What all the runs of a table share."""

    split: str
    budget: str
    scale: float
    shortened: float
    device_kind: str = "cpu"
    precision: str = "fp32"
    task: str = CLASSIFICATION
    realistic: str = ""
    """The first of the realistic scenarios that its runs are in. JSON reports have this name."""

    @property
    def problem(self) -> Problem:
        return problem_of(self.task)

    @property
    def title(self) -> str:
        scale = "" if self.scale == 1 else f" x{self.scale:g}"
        warning = " (a plumbing check, not a comparison)" if self.budget == "smoke" else ""
        short = "" if self.shortened == 1 else f", shortened to {self.shortened:g}"
        device = "" if self.device_kind == "cpu" else ", on a GPU"
        precision = "" if self.precision == "fp32" else f", in {self.precision}"
        budget = f"{self.budget} budget{scale}{short}"
        task = "" if self.problem.names_classes else f"{self.task}, "
        rows = (
            "unlabelled rows (transductive)"
            if self.split == UNLABELLED_ROWS
            else f"{self.split} split"
        )
        scenario = f"{SCENARIO_TITLES[self.realistic]}, " if self.realistic else ""
        return f"{task}{scenario}{rows}, {budget}{device}{precision}{warning}"


class Column(NamedTuple):
    """A dataset and a label budget, in one scenario."""

    dataset: str
    data_digest: str
    """Empty, unless a report holds different data under one name."""
    labels: int
    scenario: str = ""
    draw: int = 1
    """Which of the different splits that one seed has made of the data, from the oldest."""

    @property
    def data(self) -> str:
        other_split = f"split {self.draw}" if self.draw > 1 else ""
        marks = "; ".join(filter(None, [self.data_digest, self.scenario, other_split]))
        return f"{self.dataset} [{marks}]" if marks else self.dataset

    @property
    def title(self) -> str:
        return f"{self.data}, {self.labels} labels" if self.labels else self.data


class Row(NamedTuple):
    """A method on a backbone. `variant` names the settings that set it apart from its recipe."""

    family: str
    method: str
    backbone: str
    variant: str

    @property
    def is_baseline(self) -> bool:
        return self.family == BASELINE_FAMILY

    @property
    def title(self) -> str:
        return f"{self.method} [{self.variant}]" if self.variant else self.method


class Gain(NamedTuple):
    """A paired difference, positive where better. Too few seeds leave it without an interval."""

    mean: float
    n: int
    low: float | None = None
    high: float | None = None
    p: float | None = None


@dataclass
class Cell:
    """The runs of one row in one column."""

    metric: Metric
    runs: dict[int, Record] = field(default_factory=dict)
    """The newest record of each seed."""
    declined: str | None = None
    gain: Gain | None = None
    mark: Literal["best", "tied"] | None = None
    rank: float | None = None
    controls: dict[str, "Cell"] = field(default_factory=dict)
    """By name. The `gain` of each is the method's over it."""

    @cached_property
    def values(self) -> dict[int, float]:
        found = {seed: self.metric.of(run) for seed, run in self.runs.items() if run.status == "ok"}
        return {seed: value for seed, value in found.items() if value is not None}

    @cached_property
    def mean(self) -> float | None:
        return statistics.fmean(self.values.values()) if self.values else None

    @cached_property
    def sd(self) -> float | None:
        return statistics.stdev(self.values.values()) if len(self.values) > 1 else None

    @cached_property
    def failed_seeds(self) -> Counter[str]:
        """How many seeds failed and how many diverged."""
        return Counter(run.status for run in self.runs.values() if run.status != "ok")

    @property
    def ok_runs(self) -> list[Record]:
        return [self.runs[seed] for seed in sorted(self.values)]

    @property
    def mixed_code(self) -> bool:
        """Whether its seeds ran on versions of the code that may give different results."""
        codes = {run.digests.code for run in self.ok_runs}
        return len(codes) > 1 and not any(codes <= equivalent_code(run) for run in self.ok_runs)

    @cached_property
    def one_class(self) -> bool:
        return any(run.one_class for run in self.ok_runs)

    @property
    def seconds(self) -> float | None:
        return statistics.fmean(map(compute_seconds, self.ok_runs)) if self.values else None

    @property
    def steps(self) -> int | None:
        """Updates in all stages of a run, pretraining included."""
        return self.ok_runs[0].total_steps if self.values else None

    @property
    def status(self) -> str:
        if self.values:
            return "partial" if self.failed_seeds else "ok"
        return " and ".join(sorted(self.failed_seeds)) or (
            "inapplicable" if self.declined else "missing"
        )

    @property
    def digits(self) -> int:
        return self.metric.digits(self.mean)

    @property
    def score(self) -> str:
        if self.mean is None:
            return self.status
        spread = "" if self.sd is None else f" ± {self.sd:.{self.digits}f}"
        signs = ("†" if self.mixed_code else "") + ("‡" if self.one_class else "")
        return f"{self.mean:.{self.digits}f}{spread}{signs}"

    @property
    def counted_score(self) -> str:
        return f"{self.score} ({self.count})" if self.values else self.score

    @cached_property
    def scored_rows(self) -> int:
        return self.ok_runs[0].n_scored if self.values else 0

    @property
    def count(self) -> str:
        lost = [f"{n} {status}" for status, n in sorted(self.failed_seeds.items())]
        return ", ".join([str(len(self.values)), *lost])


def footnotes(cells: Collection[Cell]) -> list[str]:
    """The notes that explain the signs on these cells' scores."""
    notes = []
    if any(cell.mixed_code for cell in cells):
        notes.append("† These seeds were trained by different versions of the code.")
    if any(cell.one_class for cell in cells):
        notes.append(
            "‡ It predicts one class only, on at least one seed, so its error flatters it."
        )
    return notes


def compute_seconds(run: Record) -> float:
    """Core seconds on a CPU; on a GPU the clock is what counts."""
    return run.cpu_seconds if run.device_kind == "cpu" else run.wall_seconds


@dataclass
class Sheet:
    """All the cells of one protocol."""

    protocol: Protocol
    metric: Metric
    cells: dict[tuple[Row, Column], Cell] = field(default_factory=dict)
    about: dict[str, About] = field(default_factory=dict)

    @cached_property
    def rows(self) -> list[Row]:
        def place(row: Row) -> tuple[Any, ...]:
            family = (*FAMILY_ORDER, row.family).index(row.family)
            return family, row.family, row.method != BASELINE, self.about[row.method].year or 0, row

        return sorted({row for row, _ in self.cells}, key=place)

    @cached_property
    def columns(self) -> list[Column]:
        def place(c: Column) -> tuple[Any, ...]:
            parts = re.split(r"(?<==)(\d+(?:\.\d+)?)", c.scenario)  # values sort as numbers
            scenario = [float(part) if index % 2 else part for index, part in enumerate(parts)]
            return c.dataset, c.data_digest, scenario, c.draw, c.labels

        return sorted({column for _, column in self.cells}, key=place)

    def at(self, row: Row, column: Column) -> Cell:
        return self.cells.get((row, column)) or Cell(self.metric)

    def present(self, column: Column) -> dict[Row, Cell]:
        return {row: self.cells[row, column] for row in self.rows if (row, column) in self.cells}
