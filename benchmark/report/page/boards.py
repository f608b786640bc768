"""The page's leaderboards: one for each dataset, label budget, backbone and setting."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from benchmark.report.model.cells import Cell, Column, Row, footnotes
from benchmark.report.model.comparisons import best_baseline
from benchmark.report.model.order import best_first
from benchmark.report.model.sheets import Sheet
from benchmark.report.tables.answer import advice, outcome, own_verdicts
from benchmark.report.tables.captions import TIME, marks_note, statement
from benchmark.report.tables.gains import gains_note
from benchmark.report.tables.verdicts import removes, verdict_text
from benchmark.stats.verdicts import BETTER
from benchmark.util.text import duration


@dataclass(eq=False)
class Board:
    """The cells that are compared with each other."""

    sheet: Sheet
    column: Column
    backbone: str
    is_only_setting: bool = True
    """Whether its dataset, label budget and backbone are enough to name it."""

    @cached_property
    def cells(self) -> dict[Row, Cell]:
        """Its cells from the best on, and then those without a score."""
        present = self.sheet.present(self.column).items()
        return best_first({row: cell for row, cell in present if row.backbone == self.backbone})

    @cached_property
    def scored(self) -> dict[Row, Cell]:
        return {row: cell for row, cell in self.cells.items() if cell.values}

    @cached_property
    def baseline(self) -> Row | None:
        """The row that the others have to beat."""
        best = best_baseline(self.scored)
        return next((row for row, cell in self.scored.items() if cell is best), None)

    @cached_property
    def _own_verdicts(self) -> dict[Row, str]:
        found = own_verdicts(self.sheet, self.column)
        return {row: verdict for row, verdict in found.items() if row in self.cells}

    @cached_property
    def verdicts(self) -> dict[Row, str]:
        """The verdict on each method that has a baseline."""
        compared = {row: verdict_text(cell.gain) for row, cell in self.scored.items() if cell.rival}
        return self._own_verdicts or compared

    @property
    def choice(self) -> dict[str, str]:
        """The value of each selector."""
        scenario = self.column.data.removeprefix(self.column.dataset)[2:-1]
        return {
            "dataset": self.column.dataset,
            "labels": str(self.column.labels),
            "backbone": self.backbone,
            "setting": "; ".join(filter(None, [scenario, self.sheet.protocol.title])),
        }

    @property
    def address(self) -> str:
        choice = self.choice
        if self.is_only_setting:
            del choice["setting"]
        return f"#{urlencode(choice)}"

    @property
    def title(self) -> str:
        return f"{self.column.title}, on {self.backbone}"

    @property
    def outcome(self) -> str:
        """Who leads, and who beats the baseline."""
        if not self.scored:
            return f"No run has a score for {self.sheet.metric.title}."
        return f"{self._leader()} {self._against_baseline()}".strip()

    def _leader(self) -> str:
        cells, metric = self.scored, self.sheet.metric
        row = min(cells, key=lambda row: (bool(cells[row].failed_seeds), cells[row].one_class))
        mean = metric.text(cells[row].mean or 0) + "%" * (metric.unit == "percent")
        leads = "leads, with" if len(cells) > 1 else "has"
        return f"{row.title} {leads} a mean {metric.title} of {mean}."

    def _against_baseline(self) -> str:
        if self.baseline is None:
            return "No baseline has a score here, so there is no verdict."
        if self._own_verdicts:
            return outcome(self.scored, self._own_verdicts)
        if not (winners := [row for row in self.scored if self.verdicts.get(row) == BETTER]):
            return f"No method is shown to beat {self.baseline.title}." * bool(self.verdicts)
        best, count = winners[0], f"{len(winners)} of {len(self.verdicts)} methods are"
        who, name = (count, best.title) if winners[1:] else (f"{best.title} is", "It")
        return f"{who} shown to beat {self.baseline.title}. {removes(name, self.scored[best].gain)}"

    @property
    def notes(self) -> list[str]:
        """How its runs were made and compared, a paragraph each."""
        cells, metric = self.cells.values(), self.sheet.metric
        scores = [
            f"Mean {metric.in_units} ± sample sd (number of seeds); "
            f"{'higher' if metric.sign > 0 else 'lower'} is better.",
            marks_note(cells) * any(cell.mark for cell in cells),
            TIME,
            *footnotes(cells),
        ]
        compared = [self.scored[row] for row in self.verdicts]
        paragraphs = [
            " ".join(advice(self.scored, self._own_verdicts)) if self._own_verdicts else "",
            " ".join(filter(None, scores)),
            gains_note(self.sheet, compared) if compared else "",
            statement(self.sheet.protocol, cells),
        ]
        return list(filter(None, paragraphs))


def time_text(seconds: float) -> str:
    return duration(seconds) if seconds >= 1 else "<1 s"


def boards_of(sheets: Sequence[Sheet]) -> list[Board]:
    """The boards that have runs: those of the main protocol first, and the fullest first."""
    boards = []
    for sheet in sheets:
        places = {(c, row.backbone) for (row, c), x in sheet.cells.items() if x.runs or x.controls}
        found = [Board(sheet, *place) for place in places]
        boards += sorted(found, key=lambda b: (-len(b.scored), b.column.place, b.backbone))
    settings = Counter(board.address for board in boards)
    for board in boards:
        board.is_only_setting = settings[board.address] == 1
    return boards
