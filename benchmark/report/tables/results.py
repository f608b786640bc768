"""The tables of a survey: results, gains, cost and taxonomy."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from benchmark.report.model.blocks import Block, by_backbone
from benchmark.report.model.cells import Cell, Row, Sheet, footnotes
from benchmark.report.model.comparisons import gain_note, gain_text
from benchmark.report.model.intervals import LEVEL, MIN_SEEDS
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.tables.captions import statement
from benchmark.storage.records import About
from benchmark.util.text import duration

ROW_HEADER = ["family", "method", "backbone"]


def _row_entries(row: Row) -> list[Entry]:
    return entries(row.family, row.title, row.backbone)


def _result(cell: Cell) -> Entry:
    return Entry(cell.counted_score, cell.mean, cell.mark)


def _block_table(
    block: Block, name: str, rows: list[Row], entry: Callable[[Cell], Entry], **details: Any
) -> Table:
    sheet = block.sheet
    return Table(
        ": ".join(filter(None, [name, block.title, sheet.protocol.title])),
        ROW_HEADER + [column.title for column in block.columns],
        [_row_entries(row) + [entry(sheet.at(row, c)) for c in block.columns] for row in rows],
        keys=3,
        grouped=True,
        datasets=block.datasets,
        methods=rows,
        naming=3,
        **details,
    )


def results(block: Block) -> Table:
    metric, cells = block.sheet.metric, block.cells
    notes = [
        f"Mean {metric.in_units} ± sample sd (number of seeds); "
        f"{'higher' if metric.sign > 0 else 'lower'} is better.",
        statement(block.sheet.protocol, cells),
        "On each backbone the best is marked (bold or *), and so are those that cannot be told "
        f"from it (italic or ~) by paired t-tests at {1 - LEVEL:.0%}, corrected for picking the "
        "best and for the number of comparisons.",
    ]
    if any(cell.mark and len(cell.values) < MIN_SEEDS for cell in cells):
        notes.append(f"Fewer than {MIN_SEEDS} seeds are too few to tell any two apart.")
    caption = " ".join(notes + footnotes(cells))
    return _block_table(block, "Results", block.rows, _result, caption=caption, kind="results")


def _gain(cell: Cell) -> Entry:
    if cell.gain is None:
        return Entry("no baseline" if cell.values else cell.status)
    few = " (too few seeds)" if cell.gain.low is None else ""
    return Entry(gain_text(cell.gain, cell.digits) + few, cell.gain.mean)


def gains(block: Block) -> Table:
    rows = [row for row in block.rows if not row.is_baseline]
    if not any(cell.gain for cell in block.cells):
        rows = []
    name = f"Gain over the baseline, {block.sheet.metric.title}"
    caption = f"{gain_note(block.sheet)} Positive is better."
    return _block_table(block, name, rows, _gain, caption=caption, kind="gains")


@dataclass(frozen=True)
class Standing:
    row: Row
    mean_rank: float | None
    ranked_columns: int
    seconds: float | None
    devices: list[str]


def standings(sheet: Sheet) -> Iterator[Standing]:
    for row in by_backbone(sheet.rows):
        cells = [sheet.at(row, column) for column in sheet.columns]
        ranks = [cell.rank for cell in cells if cell.rank is not None]
        times = [cell.seconds for cell in cells if cell.seconds is not None]
        devices = sorted({run.device.partition(" ")[0] for cell in cells for run in cell.ok_runs})
        rank, seconds = (statistics.fmean(found) if found else None for found in (ranks, times))
        yield Standing(row, rank, len(ranks), seconds, devices)


def costs(sheet: Sheet) -> Table:
    rows = [
        [
            *_row_entries(s.row),
            Entry(
                "" if s.mean_rank is None else f"{s.mean_rank:.2f} ({s.ranked_columns})",
                s.mean_rank,
            ),
            Entry("" if s.seconds is None else duration(s.seconds), s.seconds),
            Entry("+".join(s.devices)),
        ]
        for s in standings(sheet)
    ]
    return Table(
        f"Rank and compute: {sheet.protocol.title}",
        [*ROW_HEADER, "mean rank", "time per run", "device"],
        rows,
        "Rank is among the methods on the same backbone whose every seed finished, averaged over "
        "the columns (in brackets) where it had a rival. Time is core time on a CPU, and "
        "wall-clock time on a GPU.",
        keys=3,
        grouped=True,
        kind="compute",
        methods=by_backbone(sheet.rows),
        naming=3,
    )


def methods_in(sheets: list[Sheet]) -> dict[str, dict[str, Any]]:
    """Each method's registry entry, as its records carry it."""
    found: dict[str, tuple[str, About]] = {}
    for sheet in sheets:
        for row in sheet.rows:
            found.setdefault(row.method, (row.family, sheet.about[row.method]))
    return {
        name: {"name": name, "family": family, **about.model_dump(mode="json")}
        for name, (family, about) in found.items()
    }


def taxonomy(methods: list[dict[str, Any]]) -> Table:
    rows = [
        entries(
            m["name"],
            m["year"] or "",
            m["family"],
            ", ".join(m["components"]),
            m["assumption"],
            m["idea"],
        )
        for m in methods
    ]
    header = ["method", "year", "family", "components", "assumption", "idea"]
    whose = [Row(m["family"], m["name"], "", "") for m in methods]
    return Table("Taxonomy", header, rows, prose=True, kind="taxonomy", methods=whose, naming=1)
