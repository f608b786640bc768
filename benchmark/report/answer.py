"""The gain of some runs over others, from their records."""

from benchmark.report.metrics import METRICS
from benchmark.report.model.cells import Cell
from benchmark.report.model.pairs import contrast, gains
from benchmark.stats.verdicts import Gain
from benchmark.storage.records import Record


def gain_over_rows(pairs: list[tuple[Record, Record]]) -> Gain | None:
    ours, theirs = (
        Cell(METRICS["error"], dict(enumerate(runs))) for runs in zip(*pairs, strict=True)
    )
    return gains([contrast(ours, theirs)])[0]
