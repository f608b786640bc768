"""The README's table and plot: which family wins on which kind of data."""

from typing import NamedTuple

from matplotlib.figure import Figure

from benchmark.report.render.figures import new_figure
from docs.generate.lookup import SURVEY_SEEDS, Result, best_first, find, mean, table
from docs.generate.tasks import on_graphs
from docs.generate.vectors import encoded, on_tables


class Winner(NamedTuple):
    """The best method on a kind of data, with its mean error and those that it stands beside."""

    data: str
    labels: str
    result: Result
    baseline: float
    error: float
    control: float | None
    """Its error without unlabelled data, if that was run on every seed."""


def _one_dataset(column: dict[str, Result]) -> list[list[Result]]:
    return [[result] for result in best_first(column.values())]


def _winner(data: str, labels: str, ranked: list[list[Result]], metric: str = "error") -> Winner:
    """`ranked` has each method's results, from the best method on."""
    best = next(results for results in ranked if not results[0].row.is_baseline)
    baseline = next(results for results in ranked if results[0].row.is_baseline)
    alone, error = (mean((r.cell for r in results), metric) for results in (baseline, best))
    controls = [c for r in best if (c := r.without_unlabelled) and r.has_every_seed(c)]
    control = mean(controls, metric) if len(controls) == len(best) else None
    return Winner(data, labels, best[0], alone, error, control)


def _winners() -> list[Winner]:
    def surveyed(labels: int, backbone: str) -> dict[str, Result]:
        return find("mnist", labels, backbone, seeds=SURVEY_SEEDS)

    return [
        _winner("MNIST, on an MLP", "100", _one_dataset(surveyed(100, "mlp"))),
        _winner("MNIST, on a CNN", "20", _one_dataset(surveyed(20, "cnn"))),
        _winner("Six tabular datasets", "100", on_tables(), "balanced_error"),
        _winner("Text, 77 classes", "154", _one_dataset(encoded("banking77"))),
        _winner("Text, 4 classes", "40", _one_dataset(encoded("ag-news-test"))),
        _winner("Satellite photos", "20", _one_dataset(encoded("eurosat-2k"))),
        _winner("Spoken digits", "20", _one_dataset(encoded("spoken-digits"))),
        _winner("Three citation graphs", "20 a class", on_graphs()),
    ]


def winners() -> str:
    def row(w: Winner) -> list[str]:
        method = f"{w.result.row.family} ({w.result.name})"
        control = "not run" if w.control is None else f"{w.control:.1f}"
        return [w.data, method, w.labels, f"{w.baseline:.1f}", f"{w.error:.1f}", control]

    header = [
        "Data", "Best family (method)", "Labels", "Best labels-only baseline", "The method",
        "The method without unlabelled data",
    ]  # fmt: skip
    return table(header, map(row, _winners()), 2)


def winners_figure() -> Figure:
    found = _winners()
    names = [f"{w.data}: {w.result.row.method}" for w in found]
    errors, baselines = [w.error for w in found], [w.baseline for w in found]
    controls = [float("nan") if w.control is None else w.control for w in found]

    figure = new_figure(6.5, 2.8)
    axes = figure.subplots()
    axes.hlines(names, errors, baselines, color="0.8", linewidth=2)
    axes.plot(errors, names, "o", color="C0", label="the method")
    axes.plot(controls, names, "o", color="C0", fillstyle="none", label="without unlabelled data")
    axes.plot(baselines, names, "|", color="black", markersize=10, label="best baseline")
    axes.set(xlabel="test error (%)", xlim=(0, None))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False)
    return figure


TABLES = (winners,)
