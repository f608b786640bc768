"""Gains, marks and ranks within a column. Methods are only ever compared on one backbone."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations, takewhile

import numpy as np

from benchmark.report.metrics import Metric
from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.grouping import make_sheets
from benchmark.report.model.order import ranks
from benchmark.report.model.pairs import contrast, gains, shared_seeds
from benchmark.report.model.sheets import Sheet
from benchmark.stats.contrasts import MIN_SEEDS, Contrast
from benchmark.stats.verdicts import BETTER, FALSE_DISCOVERIES, WORSE, corrected, p_of_a_gap
from benchmark.storage.records import Declined, Record

SECOND_LOOK = 0.01  # the level for the marks, after the gains have shown no gap


def compared_sheets(
    records: Iterable[Record], declined: Iterable[Declined], metric: Metric | None = None
) -> list[Sheet]:
    """Sheets whose cells have their gain over the baseline, their mark and their rank."""
    sheets = make_sheets(records, declined, metric)
    for sheet in sheets:
        for column in sheet.columns:
            _add_gains(sheet, column)
            _add_control_gains(sheet.present(column).values())
            for cells in sheet.by_backbone(column).values():
                _add_marks([cell for cell in cells.values() if not cell.failed_seeds])
    return sheets


def best_baseline(cells: dict[Row, Cell]) -> Cell | None:
    """The one to beat, of the baselines on a backbone and their variants."""
    baselines = [cell for row, cell in cells.items() if row.is_baseline]
    return next(iter(ranks(baselines)), None)


def against_baseline(cell: Cell, cells: dict[Row, Cell]) -> Contrast | None:
    """The contrast with the best baseline among the cells of its backbone."""
    found = contrast(cell, baseline) if (baseline := best_baseline(cells)) else None
    return found and replace(found, chosen_among=sum(row.is_baseline for row in cells))


def _add_gains(sheet: Sheet, column: Column) -> None:
    methods = [
        (cell, cells)
        for cells in sheet.by_backbone(column).values()
        for row, cell in cells.items()
        if not row.is_baseline
    ]
    found = gains([against_baseline(*method) for method in methods])
    for (cell, cells), gain in zip(methods, found, strict=True):
        cell.rival, cell.gain = best_baseline(cells), gain


def _add_control_gains(cells: Iterable[Cell]) -> None:
    pairs = [(cell, control) for cell in cells for control in cell.controls.values()]
    for (cell, control), gain in zip(pairs, gains([contrast(*p) for p in pairs]), strict=True):
        control.rival, control.gain = cell, gain


def _add_marks(cells: list[Cell]) -> None:
    if len(cells) < 2:
        return
    places = ranks(cells)
    first, leaders = min(places.values()), _leaders(list(places))
    for cell, place in places.items():
        cell.rank = place
        cell.mark = "best" if place == first else "tied" if cell in leaders else None


def _leaders(best_first: list[Cell]) -> list[Cell]:
    """The best cells, as far down as none is shown to differ from another."""
    # A gain's verdict settles its pair, so that the marks agree with the gains.
    verdicts = {c: c.gain.verdict for c in best_first if c.gain and c.gain.p is not None}
    beaten = {cell.rival for cell, verdict in verdicts.items() if verdict == BETTER}
    beaten |= {cell for cell, verdict in verdicts.items() if verdict == WORSE}
    level = SECOND_LOOK if verdicts and not beaten else FALSE_DISCOVERIES
    beaten.update(_behind_another(best_first, level))
    leaders = list(takewhile(lambda cell: cell not in beaten, best_first))

    # Few seeds may tell no two apart, and still order many alike on each seed.
    while len(leaders) > 2 and leaders[-1] is not leaders[0].rival and _differ(leaders, level):
        leaders.pop()
    return leaders


def _behind_another(best_first: list[Cell], level: float) -> list[Cell]:
    """The cells that trail another. Their order is from the same scores, so every pair counts."""
    contrasts = {pair: contrast(*pair) for pair in combinations(best_first, 2)}
    tested = {pair: found for pair, found in contrasts.items() if found and found.testable}
    p_values = corrected(list(map(p_of_a_gap, tested.values())))
    return [
        behind
        for ((ahead, behind), found), p in zip(tested.items(), p_values, strict=True)
        if p < level and found.log_ratio.value > 0
        if ahead.rival is not behind and behind.rival is not ahead
    ]


def _differ(cells: list[Cell], level: float) -> bool:
    """Friedman's test on their seeds. It cannot allow for folds, nor for a small test set."""
    seeds = shared_seeds(*cells)
    if len(seeds) < MIN_SEEDS or cells[0].run.folds or cells[0].run.hits:
        return False
    from benchmark.stats.ranks import friedman_p  # slow to import

    return friedman_p(np.array([[cell.values[seed] for cell in cells] for seed in seeds])) < level
