"""The baseline file: each cell's error under several initial seeds, and its tolerance."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveInt, model_validator

from benchmark.errors import InputError
from benchmark.problems.tasks import problem_of
from benchmark.stats.tolerance import error_rate_floor, rmse_floor, tolerance
from benchmark.storage.records import CLASSIFICATION, Record, Spec, kind_of, parse

FORMAT_VERSION = 2
FLOOR_STANDARD_ERRORS = 2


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
    """`errors` has one value per initial seed, each a mean over the splits.

    They are in per cent or, in regression, RMSEs.
    """

    method: str
    backbone: str
    dataset: str
    labels: int
    errors: Annotated[list[NonNegativeFloat], Field(min_length=2)]
    scored_rows: PositiveInt
    data: str
    splits: dict[int, str]
    code: str
    settings: dict[str, Any]
    scenario: dict[str, Any] = {}
    task: str = CLASSIFICATION

    @model_validator(mode="after")
    def _in_per_cent(self) -> Self:
        if problem_of(self.task).has_classes and max(self.errors) > 100:
            raise ValueError("an error is over 100 per cent")
        return self

    @property
    def mean(self) -> float:
        return statistics.fmean(self.errors)

    @property
    def tolerance(self) -> float:
        floor = error_rate_floor if problem_of(self.task).has_classes else rmse_floor
        return tolerance(self.errors, floor(self.mean, self.scored_rows, FLOOR_STANDARD_ERRORS))


class Baseline(BaseModel):
    format_version: int = FORMAT_VERSION
    device: str
    precision: str = "fp32"
    versions: dict[str, str]
    cells: Annotated[list[Expectation], Field(min_length=1)]

    def dump(self) -> bytes:
        """One cell to a line, so that a diff shows which changed."""
        content = self.model_dump(mode="json")
        cells = ",\n".join(f"  {json.dumps(cell)}" for cell in content.pop("cells"))
        return f'{json.dumps(content)[:-1]}, "cells": [\n{cells}\n]}}\n'.encode()


def read_baseline(path: Path) -> Baseline:
    try:
        return parse(Baseline, path, FORMAT_VERSION)
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"cannot read the baseline {path}: {cause}. "
            "Write one with `bench check --update`, or give --baseline."
        ) from None


def by_cell(records: Iterable[Record]) -> dict[CellKey, list[Record]]:
    cells = defaultdict(list)
    for record in records:
        cells[CellKey.of(record)].append(record)
    return dict(cells)


def mean_error(runs: Iterable[Record]) -> float:
    return float(f"{statistics.fmean(run.loss for run in runs if run.loss is not None):.8g}")


def make_baseline(records: list[Record]) -> Baseline:
    """From runs that all ended well, over several initial seeds."""
    cells = []
    for key, runs in by_cell(records).items():
        init_seeds = sorted({run.init_seed for run in runs})
        cells.append(
            Expectation(
                **key._asdict(),
                errors=[mean_error(r for r in runs if r.init_seed == seed) for seed in init_seeds],
                scored_rows=runs[0].n_scored,
                data=runs[0].digests.data,
                splits={run.seed: run.digests.split for run in runs},
                code=runs[0].digests.code,
                settings=runs[0].settings,
                scenario=runs[0].scenario,
                task=runs[0].task,
            )
        )
    first = records[0]
    return Baseline(
        device=first.device,
        precision=first.precision,
        versions=first.versions,
        cells=cells,
    )


def require_same_arithmetic(baseline: Baseline, run: Spec, path: Path) -> None:
    """Its noise was measured on one kind of device, in one precision."""
    cure = "or write another baseline with `bench check --update --baseline FILE`."
    if (kind := kind_of(baseline.device)) != run.device_kind:
        raise InputError(
            f"{path} was made on {kind}, not {run.device_kind}. Give --device {kind}, {cure}"
        )
    if baseline.precision != run.precision:
        raise InputError(
            f"{path} was made in {baseline.precision}, not {run.precision}. "
            f"Give --precision {baseline.precision}, {cure}"
        )


def require_same_data(baseline: Baseline, specs: Iterable[Spec], path: Path) -> None:
    """Other settings or code are what the gate judges; other data or splits make it meaningless."""
    cells: dict[CellKey, list[Spec]] = defaultdict(list)
    for spec in specs:
        cells[CellKey.of(spec)].append(spec)
    shared = [cell for cell in baseline.cells if CellKey.of(cell) in cells]
    cure = "Restore the suite, or write a new baseline with `bench check --update`."
    if not {(c.dataset, c.labels) for c in baseline.cells} & {key[2:] for key in cells}:
        raise InputError(f"{path} was made on other datasets or label budgets. {cure}")
    for cell in shared:
        runs = cells[CellKey.of(cell)]
        if runs[0].digests.data != cell.data:
            raise InputError(f"{path} was made on other {cell.dataset} data. {cure}")
        if (runs[0].task, runs[0].scenario) != (cell.task, cell.scenario):
            raise InputError(
                f"{path} was made in another task or scenario of {cell.dataset}. {cure}"
            )
        if {run.seed: run.digests.split for run in runs} != cell.splits:
            raise InputError(
                f"{path} was made on other splits of {cell.dataset} "
                f"(seeds {sorted(cell.splits)}). {cure}"
            )
