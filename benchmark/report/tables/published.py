"""Published errors with the papers that report them, and the tables that set ours beside them."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from benchmark.report.metrics import METRICS
from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table, entries
from benchmark.storage.records import BASELINE, PUBLIC_GRAPH
from benchmark.util.shipped import CONFIGS

AS_PUBLISHED = ("", "score=unlabelled", PUBLIC_GRAPH)
"""The scenarios that published figures stand beside."""
SOURCE_FIELDS = ("citation", "source", "setting", "note")
"""Figures that agree in these share a row of the table of sources."""
LONGEST_CAVEAT = 100
"""Characters that fit a cell. A longer caveat goes below the table."""

Figure = dict[str, str]


@cache
def published() -> list[Figure]:
    """The rows of published.csv."""
    with (CONFIGS / "published.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def figures_for(sheet: Sheet, column: Column) -> list[Figure]:
    """The published errors with a column's dataset, label budget and scoring."""
    if sheet.protocol.budget == "smoke" or column.scenario not in AS_PUBLISHED:
        return []
    here = column.dataset, str(column.labels), sheet.protocol.split
    return [f for f in published() if (f["dataset"], f["labels"], f["scored"]) == here]


def is_of_backbone(figure: Figure, row: Row) -> bool:
    """Whether both networks are dense, or neither is."""
    return (row.backbone == "mlp") == figure["backbone"].startswith("MLP")


def reproductions(sheet: Sheet) -> Iterator[tuple[Row, Cell, Figure]]:
    """Our plain errors, each with every published one for that method."""
    for column in sheet.columns if sheet.metric.name in ("error", "balanced_error") else ():
        for row, cell in sheet.present(column).items():
            for figure in figures_for(sheet, column) if cell.values else ():
                alike = row.method != BASELINE or is_of_backbone(figure, row)
                if figure["method"] == row.method and alike:
                    yield row, cell.in_metric(METRICS["error"]), figure


def reproduction_tables(sheets: Sequence[Sheet]) -> list[Table]:
    """One protocol's errors beside the published ones, and then the sources of those."""
    found = [reproduction for sheet in sheets for reproduction in reproductions(sheet)]
    title = sheets[0].protocol.title
    sources: dict[tuple[str, ...], str] = {}
    long_caveats: dict[str, str] = {}
    rows = []
    for row, cell, figure in found:
        source = tuple(figure[field] for field in SOURCE_FIELDS)
        number = sources.setdefault(source, f"S{len(sources) + 1}")
        if len(caveat := figure["caveat"]) > LONGEST_CAVEAT:
            caveat = "see " + long_caveats.setdefault(caveat, f"C{len(long_caveats) + 1}")
        sd = f" ± {figure['error_sd']}" if figure["error_sd"] else ""
        rows.append(
            [
                Entry(f"{row.title} ({row.backbone})"),
                Entry(f"{figure['dataset']}/{figure['labels']}"),
                Entry(cell.counted_score, cell.mean),
                Entry(figure["error_mean"] + sd, float(figure["error_mean"])),
                Entry(f"{figure['backbone']} ({number})", citation=figure["citation"]),
                Entry(caveat),
            ]
        )
    notes = [
        "Plain error in per cent. Published runs differ in length and protocol.",
        "The table of sources has the paper and setting for S1, S2 and so on.",
        *(f"({number}) {caveat}." for caveat, number in long_caveats.items()),
    ]
    errors = Table(
        f"Reproduction: {title}",
        ["method", "data", "ours", "published", "their backbone", "caveats"],
        rows,
        " ".join(notes),
        prose=True,
        kind="reproduction",
        datasets=tuple(dict.fromkeys(figure["dataset"] for *_, figure in found)),
        methods=[row for row, *_ in found],
        naming=1,
    )
    return [errors, replace(_sources_table(title, sources), datasets=errors.datasets)]


def _sources_table(title: str, sources: dict[tuple[str, ...], str]) -> Table:
    return Table(
        f"Sources of the published figures: {title}",
        ["no.", "source", "setting", "note"],
        [
            [Entry(number), Entry(source, citation=citation), *entries(setting, note)]
            for (citation, source, setting, note), number in sources.items()
        ],
        "A second-hand figure was read in the copy that its note names, and not in its paper.",
        prose=True,
        kind="reproduction",
    )
