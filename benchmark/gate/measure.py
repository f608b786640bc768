"""`bench check --update`: repeats are added until the loss of each cell's gain would be caught.

Catching it takes a gain of about three sd of the repeats. A cell with less is blind. A stopped or
refused update reuses its finished runs while the code is the same.
"""

import hashlib
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from benchmark.gate.baseline import Baseline, CellKey, Expectation, by_cell, make_baseline
from benchmark.gate.judge import failure
from benchmark.gate.result import CellResult, number
from benchmark.gate.runs import Plan, Train, repeated, training
from benchmark.plugins.loading import load_plugins
from benchmark.stats.tolerance import MOST_RUNS, gain_needed, repeats_wanted
from benchmark.storage.records import Record, Spec
from benchmark.suite.model import Suite
from benchmark.train.environment import versions

LONGER, FAR_LONGER = 3, 10  # times a blind cell's steps, with and without half the gain it needs


def measure(
    suite: Suite,
    plan: Plan,
    path: Path,
    repeats: int,
    may_be_blind: Collection[CellKey],
    progress: bool,
) -> tuple[list[CellResult], Baseline | None]:
    """Each cell's result, and their baseline unless one of them is refused."""
    folder = _unfinished_folder(suite, path)
    resuming = suite.model_copy(update={"out": folder, "force": False, "reference": False})
    with training(resuming, progress) as train:
        ran = _train_enough(plan, repeats, train)

    results = [_result(key, runs, key in may_be_blind) for key, runs in ran.items()]
    if not all(result.passed for result in results):
        return results, None

    # The next update retrains, since it may be for a change that no digest covers.
    folder.rename(folder.with_name(f"update-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"))
    cells = [
        result.cell.model_copy(update={"defaults": plan[result.key].defaults})
        for result in results
        if result.cell
    ]
    some_runs = [run for run in next(iter(ran.values())) if not run.control]
    return results, make_baseline(some_runs).model_copy(update={"cells": cells})


def _unfinished_folder(suite: Suite, path: Path) -> Path:
    """The folder of an update's runs, which only an update with the same code finds again.

    A run's own digest misses the libraries, and a plugin that patches a built-in method.
    """
    plugins = [source.content for source in load_plugins(suite.plugin).sources.values()]
    digest = hashlib.sha256(ascii([path.resolve(), plugins, versions()]).encode()).hexdigest()
    return suite.out.expanduser() / f"unfinished-update-{digest[:12]}"


def _train_enough(plan: Plan, repeats: int, train: Train) -> dict[CellKey, list[Record]]:
    """Each cell's runs and its control's, trained in rounds."""
    ran: dict[CellKey, list[Record]] = {key: [] for key in plan}
    due = dict.fromkeys(plan, range(repeats))
    while due:
        jobs = [
            job
            for key, further in due.items()
            for job in repeated(plan[key].jobs + plan[key].control_jobs, further)
        ]
        for key, runs in by_cell(train(jobs)).items():
            ran[key] += runs
        due = {key: further for key in due if (further := _further_repeats(ran[key]))}
    return ran


def _further_repeats(runs: list[Record]) -> range:
    if failure(runs) or not (cell := Expectation.of(runs)).control_errors:
        return range(0)
    return range(len(cell.errors), repeats_wanted(cell.errors, cell.control_errors, cell.floor))


def _result(key: CellKey, runs: list[Record], may_be_blind: bool) -> CellResult:
    own = [run for run in runs if not run.control]
    if failed := failure(own):
        return failed

    waiver = f"To gate its accuracy alone, add --accept-blind {key.method}."
    if failed := failure(runs):
        if not may_be_blind:
            return CellResult(key, failed.status, detail=f"its control, {failed.detail}. {waiver}")
        cell = Expectation.of(own).model_copy(update={"control_errors": None, "blind": True})
    else:
        cell = Expectation.of(runs)

    seconds = sum(run.wall_seconds for run in runs)
    if cell.blind and not may_be_blind:
        detail = f"{_shortfall_and_cure(cell, own[0])} {waiver}"
        return CellResult(key, "blind", cell, detail=detail, seconds=seconds)
    return CellResult(key, "ok", cell, seconds=seconds)


def _shortfall_and_cure(cell: Expectation, run: Spec) -> str:
    gain, needed = cell.gain or 0.0, gain_needed(cell.errors, cell.control_errors or [], cell.floor)
    shortfall = (
        f"over {len(cell.errors)} initial seeds it gains {number(gain, cell.problem)} on its "
        f"no_unlabelled control, and even {MOST_RUNS} runs a check would catch the loss of no less "
        f"than {number(needed, cell.problem)}."
    )
    otherwise = "more `seeds`, or data and `labels` on which it gains more."
    counts = [f"{run.method}.{k}" for k, n in run.settings.items() if k.endswith("steps") and n]
    if not counts:
        return f"{shortfall} Give its request {otherwise}"
    scale = run.scale * (LONGER if 2 * gain > needed else FAR_LONGER)
    return (
        f"{shortfall} Lengthen its {run.total_steps:,} steps: give its request `scale: {scale:g}`, "
        f"or raise {', '.join(counts)} under `set`. If it has converged, give it {otherwise}"
    )
