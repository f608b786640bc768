"""The page's answer: which family wins on which kind of data, by how much, and at what cost."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from benchmark.report.model.cells import Cell
from benchmark.report.model.comparisons import best_baseline
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table
from benchmark.report.page.boards import Board, time_text
from benchmark.report.tables.captions import TIME
from benchmark.report.tables.families import FamilyGain, families_table, family_gains
from benchmark.report.tables.verdicts import removed_text
from benchmark.stats.verdicts import BETTER, Gain

FEW_BOARDS = 4  # up to which the answer has a sentence for each
COST = (
    f"{TIME} A family has that of its median run. The family that is named removes most errors of "
    "those that are shown to beat the baseline. To test it against another family, use bench "
    "compare FAMILY FAMILY."
)


class Contest(NamedTuple):
    """The families on one kind of data. The fields after `table` describe the leading one."""

    kind: tuple[str, str]
    """The task and the kind of data."""
    title: str
    columns: list[str]
    boards: list[Board]
    table: Table
    family: str
    gain: Gain
    removed: str
    time: str
    baseline_time: str

    @property
    def is_won(self) -> bool:
        return self.gain.verdict == BETTER


class Opening(NamedTuple):
    boards: list[Board]
    """The boards whose outcomes it states."""
    contests: list[Contest]
    protocol: str = ""
    note: str = ""


def opening(sheets: Sequence[Sheet], boards: list[Board]) -> Opening:
    found = list(family_gains(sheets))
    if not found:
        return Opening(boards[:FEW_BOARDS], [])

    # The table of families has the words and figures. Each of its sections becomes a contest.
    table = families_table(sheets, found)
    sections: dict[int, list[tuple[FamilyGain, list[Entry], str]]] = {}
    for gain, row, heading in zip(found, table.rows, table.headings, strict=True):
        sections.setdefault(id(gain.arenas), []).append((gain, row, heading))
    board_of = {cell: board for board in boards for cell in board.cells.values()}
    contests = [_contest(section, table.header, board_of) for section in sections.values()]

    # The kind of data with the fullest leaderboard comes first, and keeps its contests together.
    contests.sort(key=lambda contest: -max(len(board.scored) for board in contest.boards))
    kinds = [contest.kind for contest in contests]
    contests.sort(key=lambda contest: kinds.index(contest.kind))
    protocol = table.title.partition(": ")[2]
    stated = boards if len(boards) <= FEW_BOARDS else []
    return Opening(stated, contests, protocol, f"{table.caption} {COST}")


def _contest(
    section: list[tuple[FamilyGain, list[Entry], str]],
    header: list[str],
    board_of: dict[Cell, Board],
) -> Contest:
    gain, row, heading = min(section, key=lambda line: line[0].median.verdict != BETTER)
    baselines = [cell for arena in gain.arenas if (cell := best_baseline(arena.cells))]
    rows = [[*entries, _family_time(family)] for family, entries, _ in section]
    return Contest(
        kind=(gain.kind.task, gain.kind.data),
        title=heading.removesuffix(f": {', '.join(gain.columns)}"),
        columns=gain.columns,
        boards=[board_of[cell] for cell in baselines],
        table=Table("", [*header, "time"], rows),
        family=row[0].text,
        gain=gain.median,
        removed=removed_text(gain.median),
        time=_family_time(gain).text,
        baseline_time=_time(baselines).text,
    )


def _family_time(gain: FamilyGain) -> Entry:
    members = (cell for arena in gain.arenas for cell in arena.members[gain.family])
    return _time(cell for cell in members if cell.run.method in gain.methods)


def _time(cells: Iterable[Cell]) -> Entry:
    seconds = median(cell.seconds for cell in cells if cell.seconds is not None)
    return Entry(time_text(seconds), seconds)
