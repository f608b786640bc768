"""Where nothing differs, at most 5% of tables say that something does."""

import numpy as np
import pytest
from made_records import record

from benchmark.report.metrics import METRICS
from benchmark.report.model import comparisons as compare
from benchmark.report.model.cells import Cell, Column, Protocol, Row, Sheet
from benchmark.stats.ranks import Ranking

TABLES = 400
RUNS = [record(seed=seed) for seed in range(5)]


def simulated(monkeypatch, sds, seeds=3, columns=1, worse=0.0, rows=None):
    """The cells of each table. The first method is the baseline, and all share a seed's luck."""
    random, metric = np.random.RandomState(0), METRICS["error"]
    names = ["supervised", *(f"m{n}" for n in range(1, len(sds)))]
    about = dict.fromkeys(names, RUNS[0].about)
    for _ in range(TABLES):
        sheet = Sheet(Protocol("test", "quick", 1, 1), metric, about=about)
        for labels in range(columns):
            errors = (
                20 + random.randn(seeds) + np.array(sds)[:, None] * random.randn(len(sds), seeds)
            )
            errors[0] += worse
            for name, values in zip(names, errors.round() if rows else errors, strict=True):
                cell = Cell(metric, dict(enumerate(RUNS[:seeds])))
                cell.values, cell.scored_rows = dict(enumerate(values.tolist())), rows or 10_000
                sheet.cells[
                    Row("baseline" if name == "supervised" else "vae", name, "mlp", ""),
                    Column("d", "", labels),
                ] = cell
        monkeypatch.setattr(compare, "make_sheets", lambda *given, sheet=sheet: [sheet])
        yield list(compare.compared_sheets([], [], metric)[0].cells.values())


@pytest.mark.parametrize(
    "options",
    [
        {"sds": [1] * 3},
        {"sds": [1] * 10},
        {"sds": [1] * 10, "seeds": 5},
        {"sds": [1] * 25},
        {"sds": [3] + [0.3] * 9},
        {"sds": np.geomspace(3, 0.2, 10)},
        {"sds": [0.7] * 5, "rows": 100},
    ],
    ids=["3", "10", "5 seeds", "25", "noisy baseline", "unequal spreads", "few rows"],
)
def test_equal_methods_are_seldom_told_apart(monkeypatch, options):
    tables = list(simulated(monkeypatch, **options))
    marked_worse = [any(cell.mark is None for cell in cells) for cells in tables]
    better = [any(cell.gain and cell.gain.low > 0 for cell in cells) for cells in tables]
    assert np.mean(marked_worse) <= 0.05 and np.mean(better) <= 0.05
    assert all(cell.gain.low < cell.gain.high for cells in tables for cell in cells[1:])


@pytest.mark.parametrize("methods", [2, 3])
def test_the_rates_hold_over_all_of_a_tables_columns(monkeypatch, methods):
    tables = list(simulated(monkeypatch, [1] * methods, columns=6))
    marked_worse = [any(cell.mark is None for cell in cells) for cells in tables]
    better = [any(cell.gain and cell.gain.low > 0 for cell in cells) for cells in tables]
    assert np.mean(better) <= 0.05
    assert np.mean(marked_worse) <= (0.07 if methods == 2 else 0.05)  # two are at 5% exactly


def test_a_real_gap_is_found(monkeypatch):
    tables = list(simulated(monkeypatch, [1] * 10, worse=8))
    assert np.mean([cells[0].mark is None for cells in tables]) > 0.9
    assert np.mean([cells[1].gain.low > 0 for cells in tables]) > 0.9


def test_equal_methods_seldom_differ_in_rank():
    random = np.random.RandomState(0)
    rankings = [Ranking(list("abc"), list("wxyz"), random.randn(4, 3)) for _ in range(200)]
    assert np.mean([ranking.differ for ranking in rankings]) <= 0.05
