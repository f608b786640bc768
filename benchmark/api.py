"""The public functions. Each function imports torch only when it is called."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.report.document import Report, table_kinds
from benchmark.report.filters import filtered, names_in
from benchmark.report.head_to_head import Comparison, with_reference
from benchmark.report.metrics import metric_named
from benchmark.storage.records import Point, Record, Spec, load_declined, load_records
from benchmark.storage.reference import reference_folder
from benchmark.storage.store import Store
from benchmark.suite.model import Suite, load_suite, shipped_suites, suite_path
from benchmark.util.names import look_up

LOCAL = Path("results/local")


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
    """Checks a request as `run` would, and lists its runs. Writes no results."""
    suite = load_suite(suite, **options)
    from benchmark.planning.grid import build_grid
    from benchmark.planning.reference_lookup import (
        finished_here,
        reference_records,
        takes_reference,
    )
    from benchmark.planning.unused_flags import note_idle_flags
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


def tune(
    suite: str | Path | Suite | None = None,
    /,
    *,
    trials: int = 12,
    output: str | Path = "tuned.yaml",
    progress: bool = False,
    **options: Any,
) -> Any:
    """Gives each method `trials` trials on the dev split, and writes a suite with the best.

    The options are the flags of `bench run`. The result has `passed` and `render()`.
    """
    output = Path(output).expanduser()
    if isinstance(suite, str | Path) and suite_path(suite).resolve() == output.resolve():
        raise InputError(f"--output would replace the suite {suite}. Give another.")
    if output.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--output {output} is to be a suite. Give a name that ends in .yaml.")
    request = load_suite(suite, **options)
    from benchmark.tuning.tuner import tune as tune_suite

    return tune_suite(request, trials, output, progress)


def measure_speed(*, seconds: float = 2.0, **options: Any) -> list[dict[str, Any]]:
    """Per stage of each method, its steps per second, peak memory and share of the matrix rate.

    The options are those of `run`. Each stage is timed for about `seconds`.
    """
    if not 0 < seconds <= 3600:
        raise InputError(f"--seconds is {seconds}; give more than 0 and at most 3600.")
    suite = load_suite(**options | {"no_supervised": True, "ablate": False, "controls": ()})
    from benchmark.speed.steps import measure_suite

    return measure_suite(suite, seconds)


def select(
    data: str | Path, /, *, metric: str | None = None, progress: bool = False, **options: Any
) -> Any:
    """Cross-validates a shortlist on your data, and writes the best model to `out`.

    The options are those of `run`. The result has `winner`, `beats_labels_alone` and `render()`.
    `metric` is `accuracy` or `balanced_accuracy`, which is the default for unbalanced labels.
    """
    request = load_suite(datasets=[data], **options)
    from benchmark.selection import evidence, selector

    metric = look_up(metric, evidence.METRICS, "metric") if metric else None
    if not request.dry_run:
        return selector.select(request, progress, metric)
    return [
        Planned(job.spec, job.device, cached)
        for job, cached in selector.plan(request, progress, metric)
    ]


def load_model(folder: str | Path, *, plugin: Iterable[str | Path] = ()) -> Any:
    """From a finished run's folder or that of `select`, to predict with many times."""
    from benchmark.plugins.loading import load_plugins
    from benchmark.train.model import Model

    load_plugins(plugin)
    return Model.load(Path(folder))


def predict(
    run_dir: str | Path, x: Any, *, plugin: Iterable[str | Path] = (), **options: Any
) -> Any:
    """Class probabilities from a finished run or a selected model, as an array (rows, classes).

    From a regressor they are the values, one for each row.
    `x` is an array, a DataFrame, or the path of a table, an array, an image or a folder.
    The options are the flags of `bench predict` that say how a table is written.
    """
    model = load_model(run_dir, plugin=plugin)
    return (model.predict if model.task.is_regression else model.predict_proba)(x, **options)


def classify(
    run_dir: str | Path,
    x: Any,
    *,
    plugin: Iterable[str | Path] = (),
    progress: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """As `predict`, but each row's `row`, `predicted` name, `confidence` and, if any, `file`.

    The options also take `probabilities` and `id_column`.
    """
    return load_model(run_dir, plugin=plugin).classify(x, progress=progress, **options)


def check_method(method: str, plugin: Iterable[str | Path] = ()) -> dict[str, str | None]:
    """Runs the contract that every method must meet. Gives each clause's fault, or None."""
    from benchmark.contract.clauses import faults
    from benchmark.plugins.loading import load_plugins
    from methods.registry import registered

    load_plugins(plugin)
    return faults(look_up(method, registered(), "method"))


def list_methods(plugin: Iterable[str | Path] = ()) -> list[dict[str, Any]]:
    from benchmark.plugins.loading import load_plugins
    from benchmark.recipes.catalogue import entry
    from methods.registry import registered

    load_plugins(plugin)
    return [entry(method) for method in registered().values()]


def describe(method: str, plugin: Iterable[str | Path] = ()) -> dict[str, Any]:
    """A method's citation, objective, settings in each budget and departures from its paper."""
    from benchmark.plugins.loading import load_plugins
    from benchmark.recipes.catalogue import description

    load_plugins(plugin)
    return description(method)


def list_datasets() -> list[dict[str, Any]]:
    from benchmark.data.sources import SOURCES

    return [
        {
            "name": name,
            "task": source.task,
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


def report(
    *folders: str | Path,
    metric: str = "error",
    registry: bool = False,
    methods: Any = None,
    datasets: Any = None,
    labels: Any = None,
    backbone: Any = None,
    tables: Any = None,
) -> Report:
    """Merges the records under the folders; the default is `results/local`.

    With `registry` the taxonomy covers every registered method, which takes importing torch.
    Each filter is a list, or text with commas.
    """
    metric_named(metric, ())
    folders = folders or (LOCAL,)
    records = load_records(*folders)
    if not records:
        where = ", ".join(map(str, folders))
        raise InputError(f"no readable result.json under {where}. Run `bench run` first.")
    kept, declined = filtered(records, load_declined(*folders), methods, datasets, labels, backbone)
    chosen = metric_named(metric, kept)
    return Report(kept, declined, chosen, list_methods() if registry else (), table_kinds(tables))


def compare(
    *methods: str, results: str | Path | Iterable[str | Path] = (), metric: str = "error"
) -> Comparison:
    """The first method against each of the others, from `results` and the reference records."""
    folders = [Path(f) for f in ([results] if isinstance(results, str | Path) else results)]
    own = load_records(*folders or filter(Path.is_dir, [LOCAL]))
    found = with_reference(names_in(methods), own, load_records(reference_folder()))
    chosen = metric_named(metric, [*found[1], *found[2]])

    # A command that adds runs must not write among the reference records.
    others = [f for f in folders if f.resolve() != reference_folder().resolve()]
    return Comparison(*found, chosen, (others or [LOCAL])[0], cache(list_methods))
