"""Records sorted into cells. Only runs that differ in nothing but their seed share a cell."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from benchmark.records import About, Declined, Record, RunInfo
from benchmark.report.metrics import Metric

FAMILY_ORDER = ("baseline", "vae", "gan", "consistency", "graph", "pseudo", "hybrid", "classical")
MAX_VARIANT_SETTINGS = 3


class Protocol(NamedTuple):
    split: str
    budget: str
    scale: float
    shortened: float

    @property
    def title(self) -> str:
        scale = "" if self.scale == 1 else f" x{self.scale:g}"
        warning = " (a plumbing check, not a comparison)" if self.budget == "smoke" else ""
        short = "" if self.shortened == 1 else f", shortened to {self.shortened:g}"
        return f"{self.split} split, {self.budget} budget{scale}{short}{warning}"

    @property
    def statement(self) -> str:
        rows = "the test set" if self.split == "test" else "a held-out 10% of the training rows"
        return (
            f"The last step is scored, on {rows}. "
            "A seed fixes one class-balanced draw of labels, the same for every method."
        )


class Column(NamedTuple):
    """`copy` is the data's digest, where a report holds different data under one name."""

    dataset: str
    copy: str
    labels: int

    @property
    def data(self) -> str:
        return f"{self.dataset} [{self.copy}]" if self.copy else self.dataset

    @property
    def title(self) -> str:
        return f"{self.data}, {self.labels} labels"


class Row(NamedTuple):
    """`variant` names the settings that were overridden, or that set it apart from its twins."""

    family: str
    method: str
    backbone: str
    variant: str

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
    metric: Metric
    runs: dict[int, Record] = field(default_factory=dict)
    """The newest record of each seed."""
    declined: str | None = None
    gain: Gain | None = None
    mark: Literal["best", "tied"] | None = None
    rank: float | None = None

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
    def losses(self) -> Counter[str]:
        """How many seeds failed and how many diverged."""
        return Counter(run.status for run in self.runs.values() if run.status != "ok")

    @property
    def ok_runs(self) -> list[Record]:
        return [self.runs[seed] for seed in sorted(self.values)]

    @property
    def mixed_code(self) -> bool:
        return len({run.digests.code for run in self.ok_runs}) > 1

    @cached_property
    def one_class(self) -> bool:
        return any(run.one_class for run in self.ok_runs)

    @property
    def seconds(self) -> float | None:
        return statistics.fmean(map(compute_seconds, self.ok_runs)) if self.values else None

    @property
    def status(self) -> str:
        if self.values:
            return "partial" if self.losses else "ok"
        return " and ".join(sorted(self.losses)) or ("inapplicable" if self.declined else "missing")

    @property
    def score(self) -> str:
        if self.mean is None:
            return self.status
        spread = "" if self.sd is None else f" ± {self.sd:.2f}"
        return f"{self.mean:.2f}{spread}{'†' * self.mixed_code}{'‡' * self.one_class}"

    @property
    def count(self) -> str:
        lost = [f"{n} {status}" for status, n in sorted(self.losses.items())]
        return ", ".join([str(len(self.values)), *lost])


def footnotes(cells: Collection[Cell]) -> list[str]:
    """For the signs that their scores carry."""
    mixed = "† These seeds were trained by different versions of the code."
    flat = "‡ It predicts one class only, on at least one seed, so its error flatters it."
    return [mixed] * any(c.mixed_code for c in cells) + [flat] * any(c.one_class for c in cells)


def compute_seconds(run: Record) -> float:
    """Core seconds on a CPU; on a GPU the clock is what counts."""
    return run.cpu_seconds if run.device.startswith("cpu") else run.wall_seconds


@dataclass
class ResultTable:
    """All the cells of one protocol."""

    protocol: Protocol
    metric: Metric
    cells: dict[tuple[Row, Column], Cell] = field(default_factory=dict)
    about: dict[str, About] = field(default_factory=dict)

    @cached_property
    def rows(self) -> list[Row]:
        def place(row: Row) -> tuple[Any, ...]:
            family = (*FAMILY_ORDER, row.family).index(row.family)
            return family, row.family, self.about[row.method].year or 0, row

        return sorted({row for row, _ in self.cells}, key=place)

    @cached_property
    def columns(self) -> list[Column]:
        return sorted({column for _, column in self.cells})

    def at(self, row: Row, column: Column) -> Cell:
        return self.cells.get((row, column)) or Cell(self.metric)

    def present(self, column: Column) -> dict[Row, Cell]:
        return {row: self.cells[row, column] for row in self.rows if (row, column) in self.cells}


def make_sheets(
    records: Iterable[Record], declined: Iterable[Declined], metric: Metric
) -> list[ResultTable]:
    groups: dict[Protocol, tuple[list[Record], list[Declined]]] = defaultdict(lambda: ([], []))
    for record in sorted(records, key=lambda record: record.finished):
        groups[_protocol(record)][0].append(record)
    for refusal in declined:
        groups[_protocol(refusal)][1].append(refusal)
    order = sorted(groups, key=lambda p: (p.budget == "smoke", p.split != "test", p))
    return [_sheet(ResultTable(protocol, metric), *groups[protocol]) for protocol in order]


def _protocol(run: RunInfo) -> Protocol:
    return Protocol(run.split, run.budget, run.scale, run.shortened)


def _sheet(sheet: ResultTable, records: list[Record], declined: list[Declined]) -> ResultTable:
    keys = [json.dumps(record.settings, sort_keys=True) for record in records]
    copies: dict[str, set[str]] = defaultdict(set)
    twins: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record, key in zip(records, keys, strict=True):
        copies[record.dataset].add(record.digests.data)
        twins[record.method, record.backbone][key] = record
    variants = {pair: _variants(found) for pair, found in twins.items()}

    for record, key in zip(records, keys, strict=True):
        variant = variants[record.method, record.backbone][key]
        row = Row(record.family, record.method, record.backbone, variant)
        copy = record.digests.data if len(copies[record.dataset]) > 1 else ""
        place = row, Column(record.dataset, copy, record.labels)
        sheet.cells.setdefault(place, Cell(sheet.metric)).runs[record.seed] = record
        sheet.about[record.method] = record.about
    for refusal in declined:
        sheet.about.setdefault(refusal.method, refusal.about)
        digests = copies[refusal.dataset]
        for variant in variants.get((refusal.method, refusal.backbone), {"": ""}).values():
            row = Row(refusal.family, refusal.method, refusal.backbone, variant)
            for copy in digests if len(digests) > 1 else [""]:
                place = row, Column(refusal.dataset, copy, refusal.labels)
                sheet.cells.setdefault(place, Cell(sheet.metric, declined=refusal.reason))
    return sheet


def _variants(twins: dict[str, Record]) -> dict[str, str]:
    """A distinct label for each set of settings that one method ran with on one backbone."""
    runs = list(twins.values())
    names = sorted({name for run in runs for name in run.settings})
    differing = [
        n for n in names if any(r.settings.get(n) != runs[0].settings.get(n) for r in runs)
    ]
    defaults = sum(not run.overrides for run in runs)
    labels: dict[str, str] = {}
    for key, run in twins.items():
        shown = list(run.overrides) if defaults <= 1 else sorted({*run.overrides, *differing})
        parts = [f"{name}={run.settings.get(name)}" for name in shown[:MAX_VARIANT_SETTINGS]]
        label = ", ".join(parts + ["..."] * (len(shown) > MAX_VARIANT_SETTINGS))
        labels[key] = f"{label} #{len(labels) + 1}".strip() if label in labels.values() else label
    return labels
