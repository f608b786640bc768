"""Training, tuning, checking and timing methods."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.gate import check as gate
from benchmark.storage.records import Point, Record, Spec
from benchmark.storage.store import Store
from benchmark.suite.commands import refusing_unused
from benchmark.suite.model import Suite, load_suite, parts_of, suite_path

TUNED_OUTPUT = "tuned.yaml"


@dataclass(frozen=True)
class Planned:
    """A run that a suite asks for. `cached` says that its finished record would be reused."""

    spec: Spec
    device: str
    cached: bool
    reference: bool = False
    """Whether that record is one of those that ship with the package."""


def plan(
    suite: str | Path | Suite | None = None, /, *, progress: bool = False, **options: Any
) -> list[Planned]:
    """Checks a request as `run` would, and lists its runs. Writes no results.

    With `progress`, it also says on stderr roughly how long the long runs would take.
    """
    suite = load_suite(suite, **options)
    from benchmark.planning.grid import build_grid
    from benchmark.planning.reference_lookup import (
        finished_here,
        reference_records,
        takes_reference,
    )
    from benchmark.planning.unused_flags import note_idle_flags
    from benchmark.train.cost import forecast
    from benchmark.train.reuse import is_current

    store, grid = Store(suite.out), build_grid(suite, progress)
    note_idle_flags(suite, grid)
    reference = takes_reference(suite, grid.jobs)
    shipped, planned = reference_records(suite, grid.jobs), []
    for index, job in enumerate(grid.jobs):
        record = None if suite.force else finished_here(store, job.spec, reference)
        own = record is not None and is_current(record, job.dataset)
        borrowed = not own and index in shipped
        planned.append(Planned(job.spec, job.device, own or borrowed, borrowed))
    if progress and suite.engine != "ray":
        to_train = [job for job, run in zip(grid.jobs, planned, strict=True) if not run.cached]
        for line in forecast(to_train):
            print(line, file=sys.stderr)
    return planned


def run(
    suite: str | Path | Suite | None = None,
    /,
    *,
    progress: bool = False,
    callback: Callable[[Spec, Point], None] | None = None,
    **options: Any,
) -> list[Record]:
    """Trains and scores a suite, and returns one record per run, failed ones included.

    The options are the flags of `bench run`. Records and the leaderboard are written to `out`.
    `callback(spec, point)` is called in this thread with each new point of a run's learning curve.
    """
    suite = load_suite(suite, **options)
    if suite.dry_run:
        plan(suite, progress=progress)
        return []
    from benchmark.engines.runner import run_suite

    return run_suite(suite, progress, callback=callback)[0]


@refusing_unused("tune")
def tune(
    suite: str | Path | Suite | None = None,
    /,
    *,
    trials: int = 12,
    output: str | Path = TUNED_OUTPUT,
    update: bool = False,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Gives each method `trials` trials on the dev split, and writes a suite with the best.

    The options are the flags of `bench tune`. The result has `passed` and `render()`. With
    `update`, the best go into the shipped recipes, and no suite is written.
    """
    if update:
        if str(output) != TUNED_OUTPUT:
            raise InputError("--update writes to configs/recipes. Leave out --output.")
        requests = [load_suite(part, **options) for part in parts_of(load_suite(suite))]
        from benchmark.tuning.tuner import update_recipes

        return update_recipes(requests, trials, progress)

    output = Path(output).expanduser()
    if isinstance(suite, str | Path) and suite_path(suite).resolve() == output.resolve():
        raise InputError(f"--output would replace the suite {suite}. Give another.")
    if output.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--output {output} is to be a suite. Give a name that ends in .yaml.")
    request = load_suite(suite, **options)
    from benchmark.tuning.tuner import tune as tune_suite

    return tune_suite(request, trials, output, progress)


check = refusing_unused("check")(gate.check)


@refusing_unused("speed")
def measure_speed(*, seconds: float = 2.0, **options: Any) -> list[dict[str, Any]]:
    """The steps per second, peak memory and share of the matrix rate of each method's stages.

    The options are the flags of `bench speed`. Each stage is timed for about `seconds`.
    """
    if not 0 < seconds <= 3600:
        raise InputError(f"--seconds is {seconds}; give more than 0 and at most 3600.")
    suite = load_suite(**options | {"no_supervised": True})
    from benchmark.speed.steps import measure_suite

    return measure_suite(suite, seconds)
