"""The reference records as cells, to be looked up by what was run."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import benchmark
from benchmark.report.leaderboard import Leaderboard
from benchmark.report.metrics import METRICS
from benchmark.report.model import order
from benchmark.report.model.cells import Cell, Row
from benchmark.report.model.comparisons import compared_sheets
from benchmark.report.tables.published import published
from benchmark.report.tables.verdicts import removed_text
from benchmark.storage.reading import load_declined
from benchmark.storage.records import NO_UNLABELLED, Record
from benchmark.util.shipped import REFERENCE

ROOT = Path(__file__).parents[2]

SURVEY_SEEDS = len(benchmark.load_suite("survey").seeds)
"""The seeds that every method has on MNIST. A table that ranks them all leaves out any others."""
GAIN = "Errors removed, against labels alone"
WEAK = ("strong",)
"""The settings that a run with only weak augmentation of its labelled images has changed."""


@dataclass(frozen=True)
class Result:
    """One method's seeds in one column."""

    row: Row
    cell: Cell

    @property
    def run(self) -> Record:
        return self.cell.ok_runs[0]

    @property
    def name(self) -> str:
        return f"`{self.row.method}`"

    @property
    def title(self) -> str:
        """Its name, and whether it is the variant with weak augmentation."""
        return self.name + ", `strong=0`" * ("strong" in self.run.overrides)

    @property
    def gain(self) -> str:
        return gain_text(self.cell)

    @property
    def without_unlabelled(self) -> Cell | None:
        return self.cell.controls.get(NO_UNLABELLED)

    def has_every_seed(self, control: Cell | None) -> bool:
        return control is not None and control.values.keys() == self.cell.values.keys()

    def control_score(self, name: str) -> str:
        return self.cell.controls[name].score if name in self.cell.controls else ""


@cache
def records() -> list[Record]:
    """The records as in a fresh clone, which has no weights for a table to point to."""
    in_no_folder = Path("absent")
    return [
        record.model_copy(update={"folder": in_no_folder / record.folder.relative_to(REFERENCE)})
        for record in benchmark.load_records(REFERENCE)
        if record.folder
    ]


@cache
def board() -> Leaderboard:
    return benchmark.leaderboard(records(), load_declined(REFERENCE))


def compared(runs: Iterable[Record]) -> list[Result]:
    """The scored cells of these runs. Classifiers have their plain error, as in the papers."""
    return [
        Result(row, cell)
        for sheet in compared_sheets(runs, (), METRICS["error"])
        for column in sheet.columns
        for row, cell in sheet.present(column).items()
        if cell.values
    ]


@cache
def everything() -> list[Result]:
    return compared(records())


@cache
def on_first(seeds: int) -> list[Result]:
    return compared(run for run in records() if run.seed < seeds)


def find(
    dataset: str,
    labels: int | None = None,
    backbone: str | None = None,
    *,
    task: str = "classification",
    changed: Iterable[str] | None = (),
    scale: float = 1,
    seeds: int | None = None,
    **scenario: Any,
) -> dict[str, Result]:
    """The `quick` runs, by method. They have overridden the `changed` settings alone, or any if
    that is None. A key of the scenario that is given as None may have any value.
    """

    def matches(run: Record) -> bool:
        return (
            (run.dataset, run.task, run.budget, run.scale) == (dataset, task, "quick", scale)
            and labels in (None, run.labels)
            and backbone in (None, run.backbone)
            and (changed is None or set(run.overrides) == set(changed))
            and run.scenario.keys() == scenario.keys()
            and all(value in (None, run.scenario[key]) for key, value in scenario.items())
        )

    results = on_first(seeds) if seeds else everything()
    found = [result for result in results if matches(result.run)]
    by_method = {result.row.method: result for result in found}
    if not found or len(by_method) < len(found):
        raise LookupError(f"no single column of {dataset}, {labels}, {backbone}, {scenario}")
    return by_method


def with_variants(
    dataset: str, labels: int, backbone: str | None, seeds: int | None = None
) -> list[Result]:
    """The runs of a column's recipes, and then those with only weak augmentation, if it has any."""
    found: list[Result] = []
    for changed in ((), WEAK):
        with suppress(LookupError):
            found += find(dataset, labels, backbone, changed=changed, seeds=seeds).values()
    return found


def one_each(results: Iterable[Result]) -> list[Result]:
    """Each method's first result, which among `with_variants` is its recipe's if that has run."""
    first: dict[str, Result] = {}
    for result in results:
        first.setdefault(result.row.method, result)
    return list(first.values())


def published_on_mnist(method: str, labels: int) -> str:
    """The first published figure that is listed."""
    cell = (method, "mnist", str(labels))
    figures = (f for f in published() if (f["method"], f["dataset"], f["labels"]) == cell)
    return f"{float(next(figures)['error_mean']):.2f}"


def mean(cells: Iterable[Cell], metric: str = "error") -> float:
    """The mean over all the cells' seeds."""
    values = [METRICS[metric].of(run) for cell in cells for run in cell.ok_runs]
    return fmean(value for value in values if value is not None)


def best_first(results: Iterable[Result]) -> list[Result]:
    return list(order.best_first({result: result.cell for result in results}))


def gain_text(cell: Cell) -> str:
    """The errors removed, and the verdict if there are seeds enough for a test."""
    if not (gain := cell.gain):
        return ""
    return removed_text(gain) + f", {gain.verdict}" * (gain.p is not None)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """A Markdown table. The columns after the `text_columns` are numbers."""
    rule = "|---" * text_columns + "|--:" * (len(header) - text_columns) + "|"
    first, *rest = (f"| {' | '.join(line)} |" for line in (header, *rows))
    return "\n".join([first, rule, *rest])
