"""One method or family against its rivals: in each cell that they share, and across datasets."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchmark.errors import InputError
from benchmark.report.model.across import main_cells, median_member, pooled_by_dataset, rated
from benchmark.report.model.cells import Cell, Row
from benchmark.report.model.pairs import contrast, gains, shared_seeds
from benchmark.report.model.sheets import Place, Sheet
from benchmark.stats.verdicts import Gain
from benchmark.storage.records import Record
from benchmark.storage.submitted import mark_of
from benchmark.util.names import look_up

if TYPE_CHECKING:
    from benchmark.stats.ranks import Ranking
    from benchmark.stats.ratings import Rating

log = logging.getLogger("benchmark")


class Side(NamedTuple):
    """A method, or a family that is compared as a whole."""

    name: str
    methods: list[str]
    named: bool = True
    """Whether the user named it, and not just its family."""

    @property
    def is_family(self) -> bool:
        return self.methods != [self.name]


class Match(NamedTuple):
    ours: Place
    theirs: Place
    gain: Gain | None

    @property
    def means(self) -> list[float]:
        """The two scores, on the seeds that they share if there are any."""
        cells = self.ours.cell, self.theirs.cell
        seeds = shared_seeds(*cells)
        return [fmean(cell.values[seed] for seed in seeds or cell.values) for cell in cells]


class Summary(NamedTuple):
    """The sides across all the datasets of a task."""

    task: str
    pooled: dict[str, Gain]
    """The first side's gain over each rival."""
    ratings: dict[str, "Rating"]
    ranking: "Ranking | None"
    """Demšar's ranks, if two or more datasets have every side."""
    cells: list[Cell]
    """The cells that count."""


def sides_named(names: Sequence[str], records: Sequence[Record]) -> list[Side]:
    """The sides, ours first. Against a method, a family stands for each of its members."""
    members: dict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        members[record.method][record.method] = None
        if not mark_of(record):  # a submission has no say in its family's verdict
            members[record.family][record.method] = None
    hint = "Give the --results folder that has its runs."
    given = dict.fromkeys(look_up(name, sorted(members), "method", hint) for name in names)
    sides = [Side(name, sorted(members[name])) for name in given]
    if sides and not sides[0].is_family:
        methods = dict.fromkeys(method for side in sides for method in side.methods)
        sides = [Side(method, [method], method in given) for method in methods]
    if len(sides) < 2:
        raise InputError("give two or more methods or families: yours, and then its rivals.")
    return sides


def borrowed_for(sides: Sequence[Side], own: list[Record], reference: list[Record]) -> list[Record]:
    """The reference records of the seeds that a user's own lack.

    If the user has run our side, they are only its rivals', on its data. A family counts as run
    only if a rival has been too.
    """

    def run(r: Record) -> tuple[object, ...]:
        protocol = r.split, r.budget, r.scale, r.device_kind, r.precision, bool(r.tuning)
        network = r.backbone, r.backbone_revision
        data = r.digests.data, r.task, tuple(sorted(r.scenario.items()))
        return r.method, *network, *data, r.labels, r.seed, r.overrides, *protocol

    ours = [record for record in own if record.method in sides[0].methods]
    stray = sides[0].is_family and len(ours) == len(own)
    data = set() if stray else {record.digests.data for record in ours}
    have = set(map(run, own))
    return [
        r
        for r in reference
        if not r.overrides and run(r) not in have
        if not data or (r.digests.data in data and r.method != sides[0].name)
    ]


def places_of(side: Side, sheets: Sequence[Sheet]) -> Iterator[Place]:
    """A side's scored cells. A family has one for each column and backbone."""
    for sheet in sheets:
        for column in sheet.columns:
            ran = {r: c for r, c in sheet.present(column).items() if r.method in side.methods}
            for backbone in dict.fromkeys(row.backbone for row in ran):
                cells = {r: c for r, c in ran.items() if r.backbone == backbone and c.runs}
                main = list(main_cells(cells).values())
                if side.is_family and main:
                    main = [median_member(main)]
                    cells = {Row(side.name, side.name, backbone, ""): main[0]}
                for row, cell in cells.items():
                    if cell.values and (cell in main or not side.is_family):
                        yield Place(sheet, column, row, cell, cell in main)


def matches_of(ours: Sequence[Place], rivals: Sequence[Place]) -> list[Match]:
    """Each of our cells against each like one of a rival. Each column is judged as a whole."""
    columns: dict[object, list[tuple[Place, Place]]] = defaultdict(list)
    for place in ours:
        alike = [(place, rival) for rival in rivals if rival.arena == place.arena]
        columns[id(place.sheet), place.column] += alike
    matches = []
    for pairs in columns.values():
        found = gains([contrast(a.cell, b.cell) for a, b in pairs])
        matches += [Match(a, b, gain) for (a, b), gain in zip(pairs, found, strict=True)]
    return matches


def summaries(sides: Sequence[Side], places: Sequence[Place]) -> Iterator[Summary]:
    """A summary for each task. Runs under `smoke` count only if there are no others."""
    for name in sorted({p.row.method for p in places} - {p.row.method for p in places if p.main}):
        log.warning("%s is not ranked: it ran with several --set or --sweep values alike.", name)
    serious = [place for place in places if place.sheet.protocol.budget != "smoke"]
    if not any(place.row.method == sides[0].name for place in serious):
        serious = list(places)

    for task in dict.fromkeys(
        p.sheet.protocol.task for p in serious if p.row.method == sides[0].name
    ):
        arenas: dict[tuple[str, object], dict[str, Cell]] = defaultdict(dict)
        for place in serious:
            if place.main and place.sheet.protocol.task == task:
                arenas[place.column.dataset, place.arena][place.row.method] = place.cell
        contests = [(dataset, cells) for (dataset, _), cells in arenas.items()]
        ratings = rated(contests)
        names = [side.name for side in sides if side.name in ratings]
        counted = [cell for _, cells in contests for cell in cells.values()]
        yield Summary(task, _pooled(sides, contests), ratings, _ranking(names, contests), counted)


def _pooled(sides: Sequence[Side], contests: list[tuple[str, dict[str, Cell]]]) -> dict[str, Gain]:
    first, *rivals = (side.name for side in sides)
    contrasts = [
        pooled_by_dataset(
            (dataset, contrast(cells[first], cells[rival]))
            for dataset, cells in contests
            if first in cells and rival in cells
        )
        for rival in rivals
    ]
    return {rival: gain for rival, gain in zip(rivals, gains(contrasts), strict=True) if gain}


def _ranking(names: list[str], contests: list[tuple[str, dict[str, Cell]]]) -> "Ranking | None":
    """A dataset counts once, by its mean over the cells that all the sides have."""
    errors = defaultdict(list)
    for dataset, found in contests:
        cells = [found[name] for name in names if name in found and not found[name].failed_seeds]
        if len(cells) == len(names) > 1 and (seeds := shared_seeds(*cells)):
            means = [fmean(cell.values[seed] for seed in seeds) for cell in cells]
            errors[dataset].append(list(map(cells[0].metric.as_error, means)))
    if len(errors) < 2:
        return None
    from benchmark.stats.ranks import Ranking  # slow to import

    return Ranking(names, list(errors), np.array([np.mean(rows, 0) for rows in errors.values()]))
