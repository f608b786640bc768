"""Making a model of a user's data, and predicting with it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmark.api.running import Planned
from benchmark.errors import InputError
from benchmark.suite.commands import refusing_unused
from benchmark.suite.model import load_suite
from benchmark.util.names import look_up


@refusing_unused("select")
def select(
    data: Any,
    /,
    *,
    metric: str | None = None,
    refit: bool = False,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Cross-validates a shortlist on your data, and writes the best model to `out`.

    `data` is a path, a DataFrame or a `Data`. `metric` is `accuracy` or `balanced_accuracy`, which
    is the default where a class is rare. The result has `predict(x)`, `predict_proba(x)`,
    `classify(x)`, `model`, `winner`, `beats_labels_alone`, `out` and `summary()`.
    """
    request = load_suite(**options | {"datasets": [data]})
    from benchmark.selection import evidence, selector

    metric = look_up(metric, evidence.METRICS, "metric") if metric else None
    if refit and request.dry_run:
        raise InputError("--refit has no folds for --dry-run to list. Give only one of them.")
    if not request.dry_run:
        return (selector.refit if refit else selector.select)(request, progress, metric)
    return [
        Planned(job.spec, job.device, cached)
        for job, cached in selector.plan(request, progress, metric)
    ]


def load_model(folder: str | Path, *, plugin: Iterable[str | Path] = ()) -> Any:
    """The model in a finished run's folder or that of `select`, to predict with many times."""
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
    """Each row's answer: its `row`, `predicted` name, `confidence` and, if any, `file`.

    The options are those of `predict`, and `probabilities`, `coverage` and `id_column`.
    """
    return load_model(run_dir, plugin=plugin).classify(x, progress=progress, **options)
