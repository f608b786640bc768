"""The selectable metrics, each in per cent and each from a record alone."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmark.records import Record

UNBALANCED = 1.5  # the ratio of the commonest class to the rarest


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    sign: int
    """+1 where higher is better, and -1 where lower is."""
    of: Callable[[Record], float | None]


def balanced_accuracy(record: Record) -> float | None:
    """Mean recall over the classes that occur."""
    if record.confusion is None:
        return None
    recalls = [row[k] / sum(row) for k, row in enumerate(record.confusion) if any(row)]
    return 100 * sum(recalls) / len(recalls)


def is_unbalanced(record: Record) -> bool:
    """Whether the scored rows' classes are, among those that occur."""
    sizes = [sum(row) for row in record.confusion or [] if any(row)]
    return bool(sizes) and max(sizes) > UNBALANCED * min(sizes)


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
        Metric("balanced_accuracy", "balanced accuracy", 1, balanced_accuracy),
        Metric("macro_f1", "macro F1", 1, macro_f1),
        Metric(
            "calibration_error", "calibration error", -1, lambda record: record.calibration_error
        ),
    )
}
