"""The selectable metrics, each from a record alone."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from benchmark.errors import InputError
from benchmark.storage.records import (
    CLASSIFICATION,
    CLUSTERING,
    REGRESSION,
    UNBALANCED,
    Record,
    RunInfo,
)
from benchmark.util.names import look_up

PAIRS = "held-out pairs"
LONG_TAILED = "long-tailed classes"
CLASSES = (CLASSIFICATION, LONG_TAILED)
SIGNIFICANT = 4  # digits of a score in a target's own units


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    sign: int
    """+1 where higher is better, and -1 where lower is."""
    of: Callable[[Record], float | None]
    scorings: tuple[str, ...] = (CLASSIFICATION,)
    """The values of `scoring_of` that it applies to."""
    unit: Literal["percent", "fraction", "target"] = "percent"

    @property
    def header(self) -> str:
        return self.title + " %" * (self.unit == "percent")

    @property
    def axis(self) -> str:
        return self.title + " (%)" * (self.unit == "percent")

    @property
    def in_units(self) -> str:
        units = {"percent": " in per cent", "fraction": "", "target": " in the target's units"}
        return self.title + units[self.unit]

    @property
    def gain_unit(self) -> str:
        return "points" if self.unit == "percent" else self.title

    def digits(self, value: float | None) -> int:
        """The digits after the decimal point, for scores of this size."""
        if self.unit != "target" or not value:
            return 2 if self.unit == "percent" else 3
        return max(0, SIGNIFICANT - 1 - math.floor(math.log10(abs(value))))

    def text(self, value: float) -> str:
        return f"{value:.{self.digits(value)}f}"

    def resolution(self, value: float, rows: int) -> float:
        """About what one scored row is worth."""
        return {"percent": 100, "fraction": 1, "target": value or 1e-12}[self.unit] / rows


def scoring_of(run: RunInfo) -> str:
    """A run's task, unless it has only pairs to be scored on, or long-tailed classes."""
    if "imbalance" in run.scenario:
        return LONG_TAILED
    return PAIRS if run.scenario.get("score") == "pairs" else run.task


def _score(name: str) -> Callable[[Record], float | None]:
    return lambda record: record.scores.get(name)


def accuracy(record: Record) -> float | None:
    return None if record.error is None else 100 - record.error


def _mean_recall(record: Record, classes: Collection[int]) -> float | None:
    """The mean recall of those of the classes that occur."""
    rows = enumerate(record.confusion or [])
    recalls = [row[k] / sum(row) for k, row in rows if k in classes and any(row)]
    return 100 * sum(recalls) / len(recalls) if recalls else None


def balanced_accuracy(record: Record) -> float | None:
    return _mean_recall(record, range(len(record.confusion or [])))


def rare_recall(record: Record) -> float | None:
    return _mean_recall(record, record.rare_classes)


def is_unbalanced(record: Record) -> bool:
    """Whether the classes that occur among the scored rows are unbalanced."""
    sizes = [sum(row) for row in record.confusion or [] if any(row)]
    return record.problem.names_classes and bool(sizes) and max(sizes) > UNBALANCED * min(sizes)


def macro_f1(record: Record) -> float | None:
    """Mean F1 over the classes that occur or are predicted."""
    if (matrix := record.confusion) is None:
        return None
    totals = [
        sum(row) + sum(column)
        for row, column in zip(matrix, zip(*matrix, strict=True), strict=True)
    ]
    scores = [2 * matrix[k][k] / total for k, total in enumerate(totals) if total]
    return 100 * sum(scores) / len(scores)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("error", "error", -1, lambda record: record.error),
        Metric("balanced_accuracy", "balanced accuracy", 1, balanced_accuracy, CLASSES),
        Metric("rare_recall", "rare classes' recall", 1, rare_recall, (LONG_TAILED,)),
        Metric("macro_f1", "macro F1", 1, macro_f1, CLASSES),
        Metric(
            "calibration_error", "calibration error", -1, lambda r: r.calibration_error, CLASSES
        ),
        Metric("accuracy", "accuracy", 1, accuracy, (CLUSTERING, *CLASSES)),
        Metric("nmi", "NMI", 1, _score("nmi"), (CLUSTERING,), "fraction"),
        Metric("ari", "ARI", 1, _score("ari"), (CLUSTERING,), "fraction"),
        Metric("pair_accuracy", "pair accuracy", 1, _score("pair_accuracy"), (PAIRS,)),
        Metric("rmse", "RMSE", -1, _score("rmse"), (REGRESSION,), "target"),
        Metric("mae", "MAE", -1, _score("mae"), (REGRESSION,), "target"),
        Metric("r2", "R²", 1, _score("r2"), (REGRESSION,), "fraction"),
    )
}
"""The metrics by name. The first that applies to a run is its main one."""


def metrics_for(scoring: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if scoring in metric.scorings]


def metric_named(name: str, records: Collection[Record]) -> Metric:
    """`error` stands for each task's main metric. Any other must apply to some record."""
    metric = METRICS[look_up(name, METRICS, "metric")]
    scorings = sorted(set(map(scoring_of, records)))
    if metric.name != "error" and scorings and not set(scorings) & set(metric.scorings):
        names = dict.fromkeys(m.name for scoring in scorings for m in metrics_for(scoring))
        raise InputError(f"these records have no {metric.name}. Choose from: {', '.join(names)}.")
    return metric
