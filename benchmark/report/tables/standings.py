"""Each method's rating across datasets, and what its runs cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmark.report.model.across import across_data, rated
from benchmark.report.model.cells import Cell, Row
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.tables.captions import TIME
from benchmark.report.tables.results import ROW_HEADER
from benchmark.report.tables.verdicts import with_interval
from benchmark.stats.estimate import LEVEL
from benchmark.util.text import duration

if TYPE_CHECKING:
    from benchmark.stats.ratings import Rating

RATING = (
    "The rating is the per cent of its pairwise contests that a method wins, each dataset "
    "counting once. A Bradley-Terry model predicts those that were not run, also for the mean "
    f"rank. The {LEVEL:.0%} interval is from resampling the datasets, by the jackknife."
)


class Standing(NamedTuple):
    row: Row
    rating: "Rating | None"
    ranked_columns: int
    seconds: float | None
    devices: list[str]

    def fields(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("ranked_columns", "seconds", "devices")}
        return self.row._asdict() | rating_fields(self.rating) | own


def rating_fields(rating: "Rating | None") -> dict[str, Any]:
    names = {"mean_rank": "mean_rank", "rating": "wins", "rating_low": "low", "rating_high": "high"}
    return {name: getattr(rating, field, None) for name, field in names.items()}


def rating_entries(rating: "Rating | None") -> list[Entry]:
    """The mean rank with its number of datasets, and the rating with its interval."""
    if rating is None:
        return entries("", "")
    return [
        Entry(f"{rating.mean_rank:.2f} ({rating.datasets})", rating.mean_rank),
        Entry(with_interval(rating.wins, rating.low, rating.high, ""), rating.wins),
    ]


def standings(sheets: Sequence[Sheet]) -> Iterator[Standing]:
    """The standing of each row, in the sheets of one protocol."""
    contests = defaultdict(list)
    cells: dict[Row, list[Cell]] = defaultdict(list)
    for sheet in sheets:
        for column in sheet.columns:
            present = sheet.present(column)
            for backbone, rivals in sheet.by_backbone(column).items():
                merged = {across_data(row, present): cell for row, cell in rivals.items()}
                contests[backbone].append((column.dataset, merged))
            for row, cell in present.items():
                cells[across_data(row, present)].append(cell)
    ratings = {row: r for groups in contests.values() for row, r in rated(groups).items()}
    about = {name: about for sheet in sheets for name, about in sheet.about.items()}
    for row in sorted(cells, key=lambda row: row.place(about[row.method])):
        times = [cell.seconds for cell in cells[row] if cell.seconds is not None]
        devices = {run.device.partition(" ")[0] for cell in cells[row] for run in cell.ok_runs}
        ranked = sum(cell.rank is not None for cell in cells[row])
        yield Standing(
            row, ratings.get(row), ranked, fmean(times) if times else None, sorted(devices)
        )


def compute_table(sheets: Sequence[Sheet]) -> Table:
    found = list(standings(sheets))
    rows = [
        [
            *entries(s.row.family, s.row.title, s.row.backbone),
            *rating_entries(s.rating),
            Entry("" if s.seconds is None else duration(s.seconds), s.seconds),
        ]
        for s in found
    ]
    metrics = " or ".join(dict.fromkeys(sheet.metric.title for sheet in sheets))
    return Table(
        f"Rank and compute: {sheets[0].protocol.title}",
        [*ROW_HEADER, "mean rank", "rating", "time per run"],
        rows,
        f"Methods are ranked by {metrics}, among those on the same backbone whose every seed "
        f"finished; the number of datasets is in brackets. Where a method ran only tuned, those "
        f"runs stand for it. {RATING} {TIME}",
        keys=3,
        grouped=True,
        kind="compute",
        methods=[standing.row for standing in found],
        naming=3,
    )
