"""Published errors with the papers that report them, and the tables that set ours beside them."""

import csv
from collections.abc import Iterator

from benchmark.report.model.cells import Cell, Row, Sheet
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


def published() -> list[Figure]:
    """The rows of published.csv."""
    with (CONFIGS / "published.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def reproductions(sheet: Sheet) -> Iterator[tuple[Row, Cell, Figure]]:
    """Our errors, each with every published one for that method, dataset, budget and scoring."""
    if sheet.protocol.budget == "smoke" or sheet.metric.name != "error":
        return
    figures = [figure for figure in published() if figure["scored"] == sheet.protocol.split]
    for column in (column for column in sheet.columns if column.scenario in AS_PUBLISHED):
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


def reproduction_tables(sheet: Sheet) -> list[Table]:
    """Our errors beside the published ones, and then the sources of those."""
    found = list(reproductions(sheet))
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
        "Error in per cent. Published runs differ in length and protocol.",
        "The table of sources has the paper and setting for S1, S2 and so on.",
        *(f"({number}) {caveat}." for caveat, number in long_caveats.items()),
    ]
    errors = Table(
        f"Reproduction: {sheet.protocol.title}",
        ["method", "data", "ours", "published", "their backbone", "caveats"],
        rows,
        " ".join(notes),
        prose=True,
        kind="reproduction",
        methods=[row for row, *_ in found],
        naming=1,
    )
    return [errors, _sources_table(sheet, sources)]


def _sources_table(sheet: Sheet, sources: dict[tuple[str, ...], str]) -> Table:
    return Table(
        f"Sources of the published figures: {sheet.protocol.title}",
        ["no.", "source", "setting", "note"],
        [
            [Entry(number), Entry(source, citation=citation), *entries(setting, note)]
            for (citation, source, setting, note), number in sources.items()
        ],
        "A second-hand figure was read in the copy that its note names, and not in its paper.",
        prose=True,
        kind="reproduction",
    )
