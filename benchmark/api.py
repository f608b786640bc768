"""The public functions. Each function imports torch only when it is called."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.names import look_up
from benchmark.records import Record, Spec, load_declined, load_records
from benchmark.report.document import Report
from benchmark.report.metrics import METRICS
from benchmark.store import Store
from benchmark.suite import Suite, load_suite, shipped_suites

PREDICT_OPTIONS = ("no_header", "encoding", "decimal", "thousands", "file_column")


@dataclass(frozen=True)
class Planned:
    """A run that a suite asks for. `cached` says that its finished record would be reused."""

    spec: Spec
    device: str
    cached: bool


def plan(
    suite: str | Path | Suite | None = None, /, *, progress: bool = False, **options: Any
) -> list[Planned]:
    """Checks a request as `run` would, and lists its runs. Writes no results."""
    suite = load_suite(suite, **options)
    from benchmark.plan.grid import build_grid
    from benchmark.plan.idle import note_idle_flags

    store, grid = Store(suite.out), build_grid(suite, progress)
    note_idle_flags(suite, grid)
    return [
        Planned(job.spec, job.device, not suite.force and store.finished(job.spec) is not None)
        for job in grid.jobs
    ]


def run(
    suite: str | Path | Suite | None = None, /, *, progress: bool = False, **options: Any
) -> list[Record]:
    """Trains and scores a suite, and returns one record per run, failed ones included.

    The options are the flags of `bench run`. Records and the leaderboard are written to `out`.
    """
    suite = load_suite(suite, **options)
    if suite.dry_run:
        plan(suite, progress=progress)
        return []
    from benchmark.engines.runner import run_suite

    return run_suite(suite, progress)[0]


def measure_speed(*, seconds: float = 2.0, **options: Any) -> list[dict[str, Any]]:
    """Per stage of each method, its steps per second, peak memory and share of the matrix rate.

    The options are those of `run`. Each stage is timed for about `seconds`.
    """
    if not 0 < seconds <= 3600:
        raise InputError(f"--seconds is {seconds}; give more than 0 and at most 3600.")
    suite = load_suite(**options | {"no_supervised": True, "ablate": False, "controls": ()})
    from benchmark.speed.steps import measure_suite

    return measure_suite(suite, seconds)


def predict(
    run_dir: str | Path, x: Any, *, plugin: Iterable[str | Path] = (), **options: Any
) -> Any:
    """Class probabilities from a finished run's weights, as an array (rows, classes).

    `x` is an array, a DataFrame, or the path of a table, an array, an image or a folder.
    The options are the flags of `bench predict` that say how a table is written.
    """
    return _apply(run_dir, x, plugin, options, False)[0]


def classify(
    run_dir: str | Path,
    x: Any,
    *,
    plugin: Iterable[str | Path] = (),
    progress: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """As `predict`, but each row's `row`, `predicted` name, `confidence` and, if any, `file`."""
    predicted, classes, files = _apply(run_dir, x, plugin, options, progress)
    best = zip(predicted.argmax(1).tolist(), predicted.max(1).tolist(), strict=True)
    return [
        {"row": row, "predicted": classes[index], "confidence": round(confidence, 6)}
        | ({"file": files[row]} if files else {})
        for row, (index, confidence) in enumerate(best)
    ]


def _apply(
    run_dir: str | Path,
    x: Any,
    plugin: Iterable[str | Path],
    options: dict[str, Any],
    progress: bool,
) -> tuple[Any, list[str], list[str]]:
    from benchmark.data.own.new_rows import new_rows
    from benchmark.data.own.options import ReadOptions
    from benchmark.plan.plugins import load_plugins
    from benchmark.train.loop import probabilities
    from benchmark.train.weights import load_weights

    named = {look_up(key, PREDICT_OPTIONS, "option"): value for key, value in options.items()}
    read_options = ReadOptions.of(load_suite(**named))
    load_plugins(plugin)
    method, intake = load_weights(Path(run_dir))
    stored, files = new_rows(x, intake, method.task.shape, read_options, progress)
    return probabilities(method, stored), intake.classes, files


def check_method(method: str, plugin: Iterable[str | Path] = ()) -> dict[str, str | None]:
    """Runs the contract that every method must meet. Gives each clause's fault, or None."""
    from benchmark.contract.clauses import faults
    from benchmark.plan.plugins import load_plugins
    from methods.registry import registered

    load_plugins(plugin)
    return faults(look_up(method, registered(), "method"))


def list_methods(plugin: Iterable[str | Path] = ()) -> list[dict[str, Any]]:
    from benchmark.plan.catalogue import entry
    from benchmark.plan.plugins import load_plugins
    from methods.registry import registered

    load_plugins(plugin)
    return [entry(method) for method in registered().values()]


def describe(method: str, plugin: Iterable[str | Path] = ()) -> dict[str, Any]:
    """A method's citation, objective, settings in each budget and departures from its paper."""
    from benchmark.plan.catalogue import description
    from benchmark.plan.plugins import load_plugins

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


def report(*folders: str | Path, metric: str = "error", registry: bool = False) -> Report:
    """Merges the records under the folders; the default is `results/local`.

    With `registry` the taxonomy covers every registered method, which takes importing torch.
    """
    chosen = METRICS[look_up(metric, METRICS, "metric")]
    folders = folders or ("results/local",)
    records = load_records(*folders)
    if not records:
        where = ", ".join(map(str, folders))
        raise InputError(f"no readable result.json under {where}. Run `bench run` first.")
    return Report(records, load_declined(*folders), chosen, list_methods() if registry else ())
