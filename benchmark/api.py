"""What the command line calls. Each function imports torch only when it is called."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.records import Record, Spec
from benchmark.run.store import Store
from benchmark.suite import Suite, load_suite, shipped_suites


@dataclass(frozen=True)
class Planned:
    """A run that a suite asks for. `cached` says that its finished record would be reused."""

    spec: Spec
    device: str
    cached: bool


def plan(suite: str | Path | Suite | None = None, /, **options: Any) -> list[Planned]:
    """Checks a request as `run` would, and lists its runs. Writes no results."""
    suite = load_suite(suite, **options)
    from benchmark.run.grid import build_grid

    store = Store(suite.out)
    return [
        Planned(job.spec, job.device, not suite.force and store.finished(job.spec) is not None)
        for job in build_grid(suite).jobs
    ]


def run(
    suite: str | Path | Suite | None = None, /, *, progress: bool = False, **options: Any
) -> list[Record]:
    """Trains and scores a suite, and returns one record per run, failed ones included.

    The options are the flags of `bench run`. Records and the leaderboard are written to `out`.
    """
    suite = load_suite(suite, **options)
    if suite.dry_run:
        plan(suite)
        return []
    from benchmark.run.runner import run_suite

    return run_suite(suite, progress)[0]


def measure_speed(*, seconds: float = 2.0, **options: Any) -> list[dict[str, Any]]:
    """Per stage of each method, its steps per second, peak memory and share of the matrix rate.

    The options are those of `run`. Each stage is timed for about `seconds`.
    """
    if not 0 < seconds <= 3600:
        raise InputError(f"--seconds is {seconds}; give more than 0 and at most 3600.")
    suite = load_suite(**options | {"no_supervised": True})
    from benchmark.speed.steps import measure_suite

    return measure_suite(suite, seconds)


def predict(run_dir: str | Path, x: Any, *, plugin: Iterable[str | Path] = ()) -> Any:
    """Class probabilities from a finished run's weights, as an array (rows, classes).

    `x` holds uint8 images (rows, channels, height, width), the size of the run's own.
    """
    import numpy as np

    from benchmark.run.loop import probabilities
    from benchmark.run.plugins import load_plugins
    from benchmark.run.weights import load_weights

    load_plugins(plugin)
    method, x = load_weights(Path(run_dir)), np.ascontiguousarray(x)
    task = method.task
    if x.shape[1:] != task.shape or not len(x) or (task.kind != "vector" and x.dtype != np.uint8):
        wanted = "numbers" if task.kind == "vector" else "uint8 pixels from 0 to 255"
        raise InputError(
            f"x is {x.dtype} {x.shape}; give {wanted}, each row of shape {task.shape}."
        )
    return probabilities(method, x)


def list_methods(plugin: Iterable[str | Path] = ()) -> list[dict[str, Any]]:
    from benchmark.catalogue import entry
    from benchmark.run.plugins import load_plugins
    from methods.registry import registered

    load_plugins(plugin)
    return [entry(method) for method in registered().values()]


def describe(method: str, plugin: Iterable[str | Path] = ()) -> dict[str, Any]:
    """A method's citation, objective, settings in each budget and departures from its paper."""
    from benchmark.catalogue import description
    from benchmark.run.plugins import load_plugins

    load_plugins(plugin)
    return description(method)


def list_datasets() -> list[dict[str, Any]]:
    from benchmark.data.sources import SOURCES

    return [
        {
            "name": name,
            "classes": source.classes,
            "download": bool(source.files),
            "augmentation": source.augmentation,
            "summary": source.summary,
        }
        for name, source in SOURCES.items()
    ]


def list_suites() -> list[dict[str, Any]]:
    return [
        {"name": name, "description": load_suite(path).description}
        for name, path in shipped_suites().items()
    ]
