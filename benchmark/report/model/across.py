"""Methods and families across datasets."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from benchmark.report.model.cells import Cell, Row
from benchmark.report.model.order import share_won
from benchmark.report.model.pairs import shared_seeds
from benchmark.report.model.sheets import Sheet
from benchmark.stats.contrasts import MIN_SEEDS, Contrast, pooled
from benchmark.storage.records import Record

if TYPE_CHECKING:
    from benchmark.stats.ratings import Rating

K = TypeVar("K", bound=Hashable)


def kind_of_data(run: Record) -> str:
    """What its inputs are, as far as a record tells. Data of one encoder is of one kind."""
    from benchmark.data.sources import SOURCES  # slow to import

    if "graph" in run.scenario:
        return "graphs"
    if encoder := run.scenario.get("encoder"):
        return f"embeddings by {str(encoder).rpartition('/')[2]}"
    source = None if run.is_own_data else SOURCES.get(run.dataset)
    if run.backbone != "mlp" or (source and source.augmentation != "none"):
        return "images"
    return "tables" if source else "own data"


def main_cells(cells: Mapping[Row, Cell]) -> dict[str, Cell]:
    """One cell for each method on a backbone: its tuned recipe, its recipe, or its only variant."""
    forms = defaultdict(list)
    for row, cell in cells.items():
        forms[row.method].append(cell)

    def merit(cell: Cell) -> tuple[bool, int]:
        return not cell.run.overrides, cell.run.tuning.trials if cell.run.tuning else 0

    best = {name: [c for c in f if merit(c) == max(map(merit, f))] for name, f in forms.items()}
    return {name: found[0] for name, found in best.items() if len(found) == 1}


def across_data(row: Row, present: Collection[Row]) -> Row:
    """A method that is tuned on some data, and not on other, has one row for them all."""
    untuned = row._replace(variant="")
    return untuned if row.variant == "tuned" and untuned not in present else row


def sheets_like_the_first(sheets: Sequence[Sheet], any_task: bool = False) -> list[Sheet]:
    """The sheets with runs that differ from the first only in what follows the data."""
    sheets = [sheet for sheet in sheets if sheet.has_runs]
    ignored = {"shortened": 1} | ({"task": ""} if any_task else {})
    protocols = [sheet.protocol._replace(**ignored) for sheet in sheets]  # type: ignore[arg-type]
    return [sheet for sheet, like in zip(sheets, protocols, strict=True) if like == protocols[0]]


def _on_common_seeds(members: Sequence[Cell]) -> tuple[list[Cell], list[int]]:
    """The members that ran a family's usual seeds, and those seeds."""
    enough = min(MIN_SEEDS, max(len(cell.runs) for cell in members))

    def having(seeds: Collection[int]) -> list[Cell]:
        return [cell for cell in members if all(seed in cell.runs for seed in seeds)]

    choices = [sorted(cell.runs) for cell in members if len(cell.runs) >= enough]
    seeds = max(choices, key=lambda seeds: (len(having(seeds)), len(seeds)))
    return having(seeds), seeds


def median_member(members: Sequence[Cell]) -> Cell:
    """A family as one cell, which has the median of its members' scores on each seed."""
    members, seeds = _on_common_seeds(members)
    cell = Cell(members[0].metric, members=members)
    cell.values = {}
    for seed in seeds:
        ranked = sorted(members, key=lambda member: member.merit_on([seed]))
        middle = ranked[(len(ranked) - 1) // 2], ranked[len(ranked) // 2]
        cell.runs[seed] = middle[0].runs[seed]
        if seed in middle[0].values:
            cell.values[seed] = fmean(member.values[seed] for member in middle)
    return cell


def held_out_best(members: Sequence[Cell]) -> Cell:
    """A family as one cell, which has on each seed the member that is best on the other seeds."""
    members, seeds = _on_common_seeds(members)
    cell = Cell(members[0].metric)
    for seed in seeds if len(seeds) > 1 or len(members) == 1 else ():
        others = [other for other in seeds if other != seed] or seeds
        cell.runs[seed] = max(members, key=lambda member: member.merit_on(others)).runs[seed]
    return cell


def pooled_by_dataset(contrasts: Iterable[tuple[str, Contrast | None]]) -> Contrast | None:
    """One contrast from those of several cells, each given with its dataset."""
    datasets = defaultdict(list)
    for dataset, found in contrasts:
        if found:
            datasets[dataset].append(found)
    return pooled(list(datasets.values())) if datasets else None


def rated(contests: Sequence[tuple[str, Mapping[K, Cell]]]) -> dict[K, "Rating"]:
    """Each contestant's rating, from groups of comparable cells, each given with its dataset."""
    from benchmark.stats.ratings import ratings  # slow to import

    names = {name: i for i, name in enumerate({n: None for _, cells in contests for n in cells})}
    datasets = {name: i for i, name in enumerate(dict.fromkeys(name for name, _ in contests))}
    won, met = np.zeros((2, len(datasets), len(names), len(names)))
    for dataset, cells in contests:
        for (first, a), (second, b) in combinations(cells.items(), 2):
            if shared_seeds(a, b) and not (a.failed_seeds or b.failed_seeds):
                share = share_won(a, b)
                pair = [names[first], names[second]]
                won[datasets[dataset], pair, pair[::-1]] += share, 1 - share
                met[datasets[dataset], pair, pair[::-1]] += 1
    if not met.any():
        return {}
    wins = np.divide(won, met, out=np.full_like(won, np.nan), where=met > 0)
    found = ratings(wins[met.any((1, 2))])
    return {name: rating for name, rating in zip(names, found, strict=True) if rating}
