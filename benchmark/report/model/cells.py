"""The rows, columns and cells of a table of results."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from benchmark.problems.tasks import Problem, problem_of
from benchmark.report.metrics import Metric
from benchmark.stats.verdicts import Gain
from benchmark.storage.equivalent_code import equivalent_code
from benchmark.storage.records import BASELINE, BASELINE_FAMILY, CLASSIFICATION, About, Record

FAMILY_TITLES = {
    "baseline": "Baselines",
    "vae": "VAEs",
    "gan": "GANs",
    "consistency": "Consistency",
    "graph": "Graphs",
    "pseudo": "Pseudo-labels",
    "hybrid": "Hybrids",
    "classical": "Classical",
}
"""The heading of each family, in the registry's order. Importing that would import torch."""
BACKBONE_ORDER = ("mlp", "cnn", "cnn6", "wrn")
UNLABELLED_ROWS = "unlabelled"
"""What stands for the split under --score unlabelled."""
SCENARIO_TITLES = {
    "imbalance": "class imbalance",
    "mismatch": "class mismatch",
    "unlabelled_rows": "fewer unlabelled rows",
    "labelling": "choice of labels",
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

    @property
    def place(self) -> tuple[Any, ...]:
        """Its order among columns: by data, and then by rising label budget."""
        parts = re.split(r"(?<==)(\d+(?:\.\d+)?)", self.scenario)  # values sort as numbers
        scenario = [float(part) if index % 2 else part for index, part in enumerate(parts)]
        return self.dataset, self.data_digest, scenario, self.draw, self.labels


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

    def place(self, about: About) -> tuple[Any, ...]:
        """Its order among rows: by backbone, by family, and then by year."""
        backbone = (*BACKBONE_ORDER, self.backbone).index(self.backbone), self.backbone
        family = (*FAMILY_TITLES, self.family).index(self.family), self.family
        return backbone, family, self.method != BASELINE, about.year or 0, self


@dataclass(eq=False)
class Cell:
    """The runs of one row in one column."""

    metric: Metric
    runs: dict[int, Record] = field(default_factory=dict)
    """The newest record of each seed."""
    declined: str | None = None
    rival: "Cell | None" = None
    """The best baseline or, for a control, its method."""
    gain: Gain | None = None
    """The gain over its rival or, for a control, the method's gain over it."""
    mark: Literal["best", "tied"] | None = None
    rank: float | None = None
    controls: dict[str, "Cell"] = field(default_factory=dict)
    members: Sequence["Cell"] = ()
    """The cells of a family, if this one stands for it."""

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
    def merit(self) -> float:
        return self.merit_on(self.values) if self.values else -math.inf

    def merit_on(self, seeds: Iterable[int]) -> float:
        """Its mean on these seeds, signed so that higher is better, and rounded so that equal
        means tie. A failed run is the worst.
        """
        sign, values = self.metric.sign, self.values
        mean = statistics.fmean([sign * values[s] if s in values else -math.inf for s in seeds])
        return float(f"{mean:.11g}")

    @cached_property
    def splits(self) -> dict[int, str]:
        """The digest of the split of each seed that has a score."""
        return {seed: self.runs[seed].digests.split for seed in sorted(self.values)}

    @cached_property
    def failed_seeds(self) -> set[int]:
        return {seed for seed, run in self.runs.items() if run.status != "ok"}

    @property
    def failures(self) -> Counter[str]:
        """How many seeds failed and how many diverged."""
        return Counter(self.runs[seed].status for seed in self.failed_seeds)

    @cached_property
    def run(self) -> Record:
        """One of its runs, for what they all share."""
        return (self.ok_runs or list(self.runs.values()))[0]

    @cached_property
    def hits(self) -> np.ndarray | None:
        """The share of its seeds that get each scored row right. Only a user's own data has it."""
        if not self.run.hits or len({len(run.hits or "") for run in self.ok_runs}) > 1:
            return None
        packed = [np.frombuffer(bytes.fromhex(run.hits or ""), np.uint8) for run in self.ok_runs]
        return np.asarray(np.unpackbits(packed, axis=1).mean(0)[: self.run.n_scored])

    @cached_property
    def confusion(self) -> np.ndarray:
        """The mean confusion matrix of a seed, whose folds add up to one."""
        seeds = {run.seed for run in self.ok_runs}
        return np.asarray(np.sum([run.confusion or [] for run in self.ok_runs], 0) / len(seeds))

    def in_metric(self, metric: Metric) -> "Cell":
        return Cell(metric, self.runs)

    def summary(self, *metrics: Metric) -> dict[str, float | None]:
        """Its mean and sd in each of the metrics, as columns of data."""
        cells = {metric.name: self.in_metric(metric) for metric in metrics}
        return {
            f"{n}_{part}": getattr(c, part) for n, c in cells.items() for part in ("mean", "sd")
        }

    @property
    def all_runs(self) -> list[Record]:
        """Its scored runs or, for a family, those of all its members."""
        return [run for cell in self.members or [self] for run in cell.ok_runs]

    @property
    def ok_runs(self) -> list[Record]:
        return [self.runs[seed] for seed in sorted(self.values)]

    @property
    def mixed_code(self) -> bool:
        """Whether its seeds ran on versions of the code that may give different results."""
        if self.members:
            return any(member.mixed_code for member in self.members)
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
        if self.runs and not self.failed_seeds:  # its records lack this metric
            return "not scored"
        return " and ".join(sorted(self.failures)) or (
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

    @property
    def count(self) -> str:
        lost = [f"{n} {status}" for status, n in sorted(self.failures.items())]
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
