"""The baseline file: each cell's error under several initial seeds, and that of its control."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveInt, model_validator

from benchmark.errors import InputError
from benchmark.problems.tasks import Problem, problem_of
from benchmark.stats import tolerance as stats
from benchmark.storage.records import (
    CLASSIFICATION,
    TASKS,
    Record,
    Spec,
    kind_of,
    named_precision,
    parse,
)

FORMAT_VERSION = 3
FLOOR_STANDARD_ERRORS = 0.5  # a check scores the same rows, so their sampling is not its noise

Error = Annotated[NonNegativeFloat, Field(allow_inf_nan=False)]


class CellKey(NamedTuple):
    method: str
    backbone: str
    dataset: str
    labels: int

    @classmethod
    def of(cls, run: "Spec | Expectation") -> "CellKey":
        return cls(run.method, run.backbone, run.dataset, run.labels)

    @property
    def title(self) -> str:
        return f"{self.method} ({self.backbone}) {self.dataset}/{self.labels}"


class Expectation(BaseModel):
    """A cell of a baseline. The defaults are what a file of an earlier format means."""

    method: str
    backbone: str
    dataset: str
    labels: int
    errors: Annotated[list[Error], Field(min_length=2)]
    """The error for each initial seed, as a mean over the splits, in per cent or as an RMSE."""
    control_errors: list[Error] | None = None
    """The errors of `no_unlabelled`. They are empty without such a control, and None if not
    measured."""
    runs: Annotated[int, Field(ge=1, le=100)] = 1
    """The initial seeds that a check averages."""
    blind: bool = False
    """Whether the cell was accepted though a check might miss the loss of its gain."""
    floor_standard_errors: Error = 2
    """The least tolerance, in standard errors of the score, since repeats can tie."""
    scored_rows: PositiveInt
    data: str
    """The digest of the data. `splits` has that of each seed's rows, and `code` that of the
    code."""
    splits: dict[int, str]
    code: str
    settings: dict[str, Any]
    defaults: dict[str, Any] | None = None
    """The recipe's own values of the settings that the suite overrides."""
    scenario: dict[str, Any] = {}
    task: Annotated[str, Field(pattern=f"^({'|'.join(TASKS)})$")] = CLASSIFICATION

    @model_validator(mode="after")
    def _in_per_cent(self) -> Self:
        if self.problem.has_classes and max(self.errors) > 100:
            raise ValueError("an error is over 100 per cent")
        return self

    @classmethod
    def of(cls, records: list[Record]) -> "Expectation":
        """A cell from its runs and its control's, which all ended well."""
        own = [record for record in records if not record.control]
        first = own[0]
        cell = cls(
            **CellKey.of(first)._asdict(),
            errors=_by_initial_seed(own),
            control_errors=_by_initial_seed([record for record in records if record.control]),
            floor_standard_errors=FLOOR_STANDARD_ERRORS,
            scored_rows=first.n_scored,
            data=first.digests.data,
            splits={record.seed: record.digests.split for record in own},
            code=first.digests.code,
            settings=first.settings,
            scenario=first.scenario,
            task=first.task,
        )
        if cell.control_errors:
            runs = stats.runs_needed(cell.errors, cell.control_errors, cell.floor)
            cell.runs, cell.blind = runs or 1, not runs
        return cell

    @property
    def problem(self) -> Problem:
        return problem_of(self.task)

    @property
    def mean(self) -> float:
        return fmean(self.errors)

    @property
    def gain(self) -> float | None:
        return stats.gain(self.errors, self.control_errors) if self.control_errors else None

    @property
    def floor(self) -> float:
        floor = stats.error_rate_floor if self.problem.has_classes else stats.rmse_floor
        return floor(self.mean, self.scored_rows, self.floor_standard_errors)

    @property
    def tolerance(self) -> float:
        return stats.tolerance(self.errors, self.runs, self.floor)

    @property
    def smallest_drop(self) -> float:
        return stats.smallest_drop(self.errors, self.runs, self.floor)


class Baseline(BaseModel):
    format_version: int = FORMAT_VERSION
    device: str
    precision: str = "fp32"
    strict_fp32: bool = False
    versions: dict[str, str]
    cells: Annotated[list[Expectation], Field(min_length=1)]

    @model_validator(mode="after")
    def _migrated(self) -> Self:
        self.precision = named_precision(self.device, self.precision, self.strict_fp32)
        return self

    @property
    def by_key(self) -> dict[CellKey, Expectation]:
        return {CellKey.of(cell): cell for cell in self.cells}

    def dump(self) -> bytes:
        """The file, with one cell to a line, so that a diff shows which changed."""
        content = self.model_dump(mode="json")
        content["format_version"] = FORMAT_VERSION
        cells = ",\n".join(f"  {json.dumps(cell)}" for cell in content.pop("cells"))
        return f'{json.dumps(content)[:-1]}, "cells": [\n{cells}\n]}}\n'.encode()


def read_baseline(path: Path, update: str = "bench check --update") -> Baseline:
    """The baseline at `path`. Here and below, `update` is the command that would write it."""
    try:
        return parse(Baseline, path, FORMAT_VERSION)
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"cannot read the baseline {path}: {cause}. "
            f"Write one with `{update}`, or give --baseline."
        ) from None


def by_cell(records: Iterable[Record]) -> dict[CellKey, list[Record]]:
    cells = defaultdict(list)
    for record in records:
        cells[CellKey.of(record)].append(record)
    return dict(cells)


def mean_error(runs: Iterable[Record]) -> float:
    return float(f"{fmean(run.loss for run in runs if run.loss is not None):.8g}")


def _by_initial_seed(runs: list[Record]) -> list[float]:
    seeds = sorted({run.init_seed for run in runs})
    return [mean_error(run for run in runs if run.init_seed == seed) for seed in seeds]


def make_baseline(records: list[Record]) -> Baseline:
    """A baseline from runs that all ended well, over several initial seeds."""
    first = records[0]
    cells = [Expectation.of(runs) for runs in by_cell(records).values()]
    return Baseline(
        device=first.device,
        precision=first.precision,
        strict_fp32=first.strict_fp32,
        versions=first.versions,
        cells=cells,
    )


def require_same_arithmetic(baseline: Baseline, run: Spec, path: Path) -> None:
    """Refuses another kind of device or precision than that whose noise was measured."""
    cure = "or write a whole new baseline, with --update --baseline FILE."
    if (kind := kind_of(baseline.device)) != run.device_kind:
        raise InputError(
            f"{path} was made on {kind}, not {run.device_kind}. Give --device {kind}, {cure}"
        )
    if baseline.precision != run.precision:
        raise InputError(
            f"{path} was made in {baseline.precision}, not {run.precision}. "
            f"Give --precision {baseline.precision}, {cure}"
        )


def require_same_data(cell: Expectation, runs: list[Spec], path: Path, update: str) -> None:
    """Refuses other data or splits than the cell's. Other settings or code are what is judged."""
    cure = f"Restore the suite, or write a new baseline with `{update}`."
    if runs[0].digests.data != cell.data:
        raise InputError(f"{path} was made on other {cell.dataset} data. {cure}")
    if (runs[0].task, runs[0].scenario) != (cell.task, cell.scenario):
        raise InputError(f"{path} was made in another task or scenario of {cell.dataset}. {cure}")
    if {run.seed: run.digests.split for run in runs} != cell.splits:
        raise InputError(
            f"{path} was made on other splits of {cell.dataset} "
            f"(seeds {sorted(cell.splits)}). {cure}"
        )
