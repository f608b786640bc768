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


def _merits(*cells: Cell) -> list[float]:
    """Their merits on the seeds that they all share or, if there is none, on their own."""
    seeds = shared_seeds(*cells)
    return [cell.merit_on(seeds) if seeds else cell.merit for cell in cells]


def share_won(ours: Cell, theirs: Cell) -> float:
    """1 if ours is ahead, 0 if it is behind, and a half for a tie."""
    a, b = _merits(ours, theirs)
    return 0.5 if a == b else float(a > b)


def _with_the_same_seeds(cells: Collection[Cell]) -> list[list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[tuple(cell.splits.items())].append(cell)
    return list(groups.values())


def ranks(cells: Collection[Cell]) -> dict[Cell, float]:
    """Each cell's place by how many of the others it is ahead of, from the best on.

    Cells that are ahead of equally many are ordered on the seeds that they all share. Those that
    still tie share the mean of their places. Cells with the same seeds then exchange places, so
    as to be in the order of their means.
    """
    wins = dict.fromkeys(cells, 0.0)
    for ours, theirs in combinations(cells, 2):
        share = share_won(ours, theirs)
        wins[ours] += share
        wins[theirs] += 1 - share
    standing: dict[Cell, tuple[float, float]] = {}
    for count in set(wins.values()):
        level = [cell for cell in cells if wins[cell] == count]
        standing |= {c: (count, merit) for c, merit in zip(level, _merits(*level), strict=True)}

    for alike in _with_the_same_seeds(cells):
        places, merits = sorted(standing[c] for c in alike), sorted(c.merit for c in alike)
        standing |= {c: places[merits.index(c.merit)] for c in alike}

    ordered = sorted(cells, key=standing.__getitem__, reverse=True)
    scores = [standing[cell] for cell in ordered]
    return {c: scores.index(standing[c]) + (scores.count(standing[c]) + 1) / 2 for c in ordered}


def best_first(cells: Mapping[K, Cell]) -> dict[K, Cell]:
    """The cells from the best on, and then those without a score."""
    places = ranks(cells.values())
    return dict(sorted(cells.items(), key=lambda item: places[item[1]]))
