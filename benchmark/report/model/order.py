"""Which cell is ahead of which.

Some draws of labels are harder than others, so two cells are ordered on the seeds that they share.
Cells with the same seeds are always in the order of their means.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import TypeVar

from benchmark.report.model.cells import Cell
from benchmark.report.model.pairs import shared_seeds

K = TypeVar("K")
Standings = dict[Cell, tuple[float, float]]
"""How many others each cell is ahead of, and then its merit among those ahead of as many."""


def _merits(*cells: Cell) -> list[float]:
    """Their merits on the seeds that they all share or, if there is none, on their own."""
    seeds = shared_seeds(*cells)
    return [cell.merit_on(seeds) if seeds else cell.merit for cell in cells]


def share_won(ours: Cell, theirs: Cell) -> float:
    """1 if ours is ahead, 0 if it is behind, and a half for a tie."""
    a, b = _merits(ours, theirs)
    return 0.5 if a == b else float(a > b)


def _standings(cells: Collection[Cell]) -> Standings:
    wins = dict.fromkeys(cells, 0.0)
    for ours, theirs in combinations(cells, 2):
        share = share_won(ours, theirs)
        wins[ours] += share
        wins[theirs] += 1 - share
    standing: Standings = {}
    for count in set(wins.values()):
        level = [cell for cell in cells if wins[cell] == count]
        standing |= {c: (count, merit) for c, merit in zip(level, _merits(*level), strict=True)}
    return standing


def _exchanged(standing: Standings) -> Standings:
    """Cells with the same seeds exchange their standings, to be in the order of their means.

    A rival with fewer seeds can otherwise give the worse of two such cells more wins.
    """
    by_seeds = defaultdict(list)
    for cell in standing:
        by_seeds[tuple(cell.splits.items())].append(cell)
    exchanged: Standings = {}
    for alike in by_seeds.values():
        places, merits = sorted(standing[c] for c in alike), sorted(c.merit for c in alike)
        exchanged |= {c: places[merits.index(c.merit)] for c in alike}
    return exchanged


def ranks(cells: Collection[Cell]) -> dict[Cell, float]:
    """Each cell's place, from the best on. Cells that tie share the mean of their places."""
    standing = _exchanged(_standings(cells))
    ordered = sorted(cells, key=standing.__getitem__, reverse=True)
    scores = [standing[cell] for cell in ordered]
    return {c: scores.index(standing[c]) + (scores.count(standing[c]) + 1) / 2 for c in ordered}


def best_first(cells: Mapping[K, Cell]) -> dict[K, Cell]:
    """The cells from the best on, and then those without a score."""
    places = ranks(cells.values())
    return dict(sorted(cells.items(), key=lambda item: places[item[1]]))
