"""Which family helps on which kind of data."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from benchmark.problems.tasks import problem_of
from benchmark.report.model.across import (
    held_out_best,
    kind_of_data,
    main_cells,
    median_member,
    pooled_by_dataset,
    sheets_like_the_first,
)
from benchmark.report.model.cells import FAMILY_TITLES, Cell, Column, Row
from benchmark.report.model.comparisons import against_baseline, best_baseline
from benchmark.report.model.pairs import gains
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.tables.answer import lacking_skill
from benchmark.report.tables.verdicts import (
    POOLING,
    pooled_entries,
    pooled_fields,
    rule_note,
    with_interval,
)
from benchmark.stats.contrasts import Contrast
from benchmark.stats.verdicts import Gain
from benchmark.storage.submitted import mark_of


class DataKind(NamedTuple):
    task: str
    data: str
    backbone: str


class Arena(NamedTuple):
    """The cells of one column and backbone, and those of each family's members."""

    column: Column
    cells: dict[Row, Cell]
    members: dict[str, list[Cell]]


class FamilyGain(NamedTuple):
    kind: DataKind
    columns: list[str]
    family: str
    methods: list[str]
    median: Gain
    best_removed: float | None
    """What the member that other seeds choose removes of the baseline's errors."""
    arenas: list[Arena]


def _members(cells: dict[Row, Cell], backbone: str) -> dict[str, list[Cell]]:
    """Each family's methods, but for submitted ones. One that always failed counts as the worst."""
    forms: dict[str, dict[Row, Cell]] = defaultdict(dict)
    for row, cell in cells.items():
        is_member = cell.runs and not row.is_baseline and not mark_of(cell.run)
        if is_member and row.backbone == backbone:
            forms[row.family][row] = cell
    return {name: main for name in forms if (main := list(main_cells(forms[name]).values()))}


def _sections(sheets: Sequence[Sheet]) -> Iterator[tuple[DataKind, list[Arena]]]:
    """For each kind of data, the columns in which the same families ran, so that they compare."""
    kinds: dict[DataKind, dict[tuple[str, ...], list[Arena]]] = defaultdict(dict)
    for sheet in sheets:
        for column in sheet.columns:
            for backbone, cells in sheet.by_backbone(column).items():
                members = _members(sheet.present(column), backbone)
                if members and (baseline := best_baseline(cells)):
                    kind = DataKind(sheet.protocol.task, kind_of_data(baseline.run), backbone)
                    kinds[kind].setdefault(tuple(members), []).append(Arena(column, cells, members))

    # A family's columns without a rival are left out, if it has some with one.
    for kind, groups in sorted(kinds.items()):
        rivalled = {name for families in groups if len(families) > 1 for name in families}
        for families in sorted(groups, key=len, reverse=True):
            if len(families) > 1 or families[0] not in rivalled:
                yield kind, groups[families]


def _gains(arenas: list[Arena], as_one: Callable[[list[Cell]], Cell]) -> list[Gain | None]:
    """The gain of each family, whose members `as_one` makes into one cell."""

    def across_datasets(family: str) -> Contrast | None:
        ours = [as_one(arena.members[family]) for arena in arenas]
        found = pooled_by_dataset(
            (arena.column.dataset, against_baseline(cell, arena.cells))
            for arena, cell in zip(arenas, ours, strict=True)
        )

        # On a user's own data, a lead counts only with a model that has learnt something.
        own = [cell for cell in ours if cell.values and cell.run.hits]
        idle = any(lacking_skill(cell, len(arenas[0].members)) for cell in own)
        if found and idle and found.log_ratio.value > 0:
            return replace(found, conflicting=True)
        return found

    return gains(list(map(across_datasets, arenas[0].members)))


def family_gains(sheets: Sequence[Sheet]) -> Iterator[FamilyGain]:
    """For each kind of data, its families from the one that removes most errors."""
    for kind, arenas in _sections(sheets_like_the_first(sheets, any_task=True)):
        columns = sorted(f"{a.column.dataset}/{a.column.labels}".removesuffix("/0") for a in arenas)
        medians, bests, found = _gains(arenas, median_member), _gains(arenas, held_out_best), []
        for family, median, best in zip(arenas[0].members, medians, bests, strict=True):
            members = [cell for a in arenas for cell in median_member(a.members[family]).members]
            methods = sorted({cell.run.method for cell in members})
            if median:
                removed = best.removed if best else None
                found.append(FamilyGain(kind, columns, family, methods, median, removed, arenas))
        yield from sorted(found, key=lambda gain: -(gain.median.removed or 0))


def families_table(sheets: Sequence[Sheet], found: Sequence[FamilyGain]) -> Table:
    sheets = sheets_like_the_first(sheets, any_task=True)

    def heading(gain: FamilyGain) -> str:
        task, data, backbone = gain.kind
        text = f"{task} of " * (task != sheets[0].protocol.task) + f"{data}, on {backbone}"
        return f"{text[:1].upper()}{text[1:]}: {', '.join(gain.columns)}"

    def row(gain: FamilyGain) -> list[Entry]:
        best = gain.best_removed
        return [
            *entries(FAMILY_TITLES.get(gain.family, gain.family), len(gain.methods)),
            *pooled_entries(gain.median),
            Entry("" if best is None else with_interval(best, None, None), best),
        ]

    notes = [
        "What a family removes of the errors of the best baseline on the same backbone, in "
        "datasets/labels where the same families ran. The interval and the verdict are those of "
        "its median member on each seed. Its best member is chosen on the other seeds, and never "
        "on the one that scores it.",
        rule_note((sheet.metric for sheet in sheets), across="section"),
        POOLING,
    ]
    baselines = {problem_of(g.kind.task).baseline for g in found if g.median.seeds_needed}
    advice = [f"# For the seeds that would tell: bench compare FAMILY {name}" for name in baselines]
    return Table(
        f"Families across datasets: {sheets[0].protocol._replace(shortened=1).title}",
        ["family", "methods", "errors removed", "datasets won", "verdict", "best member"],
        list(map(row, found)),
        " ".join(notes),
        wraps=True,
        compact=True,
        kind="families",
        methods=[Row(gain.family, gain.family, gain.kind.backbone, "") for gain in found],
        headings=list(map(heading, found)),
        commands=tuple(sorted(advice)),
    )


def family_rows(found: Sequence[FamilyGain]) -> list[dict[str, Any]]:
    return [
        gain.kind._asdict()
        | {"family": gain.family, "columns": gain.columns, "methods": gain.methods}
        | pooled_fields(gain.median)
        | {"best_removed": gain.best_removed}
        for gain in found
    ]
