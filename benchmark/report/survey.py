"""The tables of a survey: results, gains, cost, reproduction and taxonomy."""

import csv
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Any

from benchmark.records import BASELINE, About
from benchmark.report.cells import Cell, Row, Sheet, footnotes
from benchmark.report.compare import GAIN_NOTE, LEVEL, MIN_SEEDS, gain_text
from benchmark.report.table import Entry, Table, entries
from benchmark.text import duration

ROW_HEADER = ["family", "method", "backbone"]


def _row_entries(row: Row) -> list[Entry]:
    return entries(row.family, row.title, row.backbone)


def _result(cell: Cell) -> Entry:
    text = f"{cell.score} ({cell.count})" if cell.values else cell.score
    return Entry(text, cell.mean, cell.mark)


def results(sheet: Sheet) -> Table:
    metric, cells = sheet.metric, sheet.cells.values()
    notes = [
        f"Mean {metric.title} in per cent ± sample sd (number of seeds); "
        f"{'higher' if metric.sign > 0 else 'lower'} is better.",
        sheet.protocol.statement,
        "On each backbone the best is marked (bold or *), and so are those that a paired t-test "
        f"at the {1 - LEVEL:.0%} level, uncorrected, cannot tell from it (italic or ~).",
    ]
    if any(cell.mark and len(cell.values) < MIN_SEEDS for cell in cells):
        notes.append(f"Fewer than {MIN_SEEDS} seeds are too few to tell any two apart.")
    notes += footnotes(cells)
    return Table(
        f"Results: {sheet.protocol.title}",
        ROW_HEADER + [column.title for column in sheet.columns],
        [
            _row_entries(row) + [_result(sheet.at(row, c)) for c in sheet.columns]
            for row in sheet.rows
        ],
        " ".join(notes),
        keys=3,
        grouped=True,
    )


def _gain(cell: Cell) -> Entry:
    if cell.gain is None:
        return Entry("no baseline" if cell.values else cell.status)
    few = " (too few seeds)" if cell.gain.low is None else ""
    return Entry(gain_text(cell.gain) + few, cell.gain.mean)


def gains(sheet: Sheet) -> Table:
    rows = [row for row in sheet.rows if row.method != BASELINE]
    return Table(
        f"Gain over the baseline, {sheet.metric.title}: {sheet.protocol.title}",
        ROW_HEADER + [column.title for column in sheet.columns],
        [_row_entries(row) + [_gain(sheet.at(row, c)) for c in sheet.columns] for row in rows],
        f"{GAIN_NOTE} Positive is better.",
        keys=3,
        grouped=True,
    )


@dataclass(frozen=True)
class Standing:
    row: Row
    mean_rank: float | None
    ranked_columns: int
    seconds: float | None
    devices: list[str]


def standings(sheet: Sheet) -> Iterator[Standing]:
    for row in sheet.rows:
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
    )


def published() -> list[dict[str, str]]:
    with (resources.files("benchmark.configs") / "published.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def reproductions(sheet: Sheet) -> Iterator[tuple[Row, Cell, dict[str, str]]]:
    """Our test errors, each with every published figure for that method, dataset and budget."""
    if sheet.protocol.split != "test" or sheet.protocol.budget == "smoke":
        return
    figures = published()
    for column in (column for column in sheet.columns if not column.scenario):
        here = [
            f
            for f in figures
            if (f["dataset"], int(f["labels"])) == (column.dataset, column.labels)
        ]
        for row, cell in sheet.present(column).items():
            for figure in here:
                same_kind = row.method != BASELINE or (row.backbone == "mlp") == (
                    figure["backbone"] == "MLP"
                )
                if cell.values and figure["method"] == row.method and same_kind:
                    yield row, cell, figure


def reproduction(sheet: Sheet) -> Table:
    rows = []
    sources: dict[str, int] = {}
    for row, cell, figure in reproductions(sheet):
        sd = f" ± {figure['error_sd']}" if figure["error_sd"] else ""
        source = figure["source"] + (f"; {figure['caveat']}" if figure["caveat"] else "")
        number = sources.setdefault(source, len(sources) + 1)
        rows.append(
            [
                *entries(
                    f"{row.title} ({row.backbone})", f"{figure['dataset']}/{figure['labels']}"
                ),
                Entry(_result(cell).text, cell.mean),
                Entry(figure["error_mean"] + sd, float(figure["error_mean"])),
                Entry(f"{figure['backbone']} [{number}]"),
            ]
        )
    notes = [f"[{number}] {source}." for source, number in sources.items()]
    return Table(
        f"Reproduction: {sheet.protocol.title}",
        ["method", "data", "ours", "published", "their backbone"],
        rows,
        " ".join(["Test error in per cent. Published runs differ in length and protocol.", *notes]),
        prose=True,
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
    return Table("Taxonomy", header, rows, prose=True)


def bibtex(methods: list[dict[str, Any]]) -> str:
    return "\n\n".join(dict.fromkeys(method["bibtex"] for method in methods if method["bibtex"]))
