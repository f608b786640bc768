"""The tables of results, and the taxonomy of their methods."""

from typing import Any

from benchmark.report.model.blocks import Block
from benchmark.report.model.cells import Row, footnotes
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.tables.captions import marks_note, statement
from benchmark.storage.records import About

ROW_HEADER = ["family", "method", "backbone"]


def results_table(block: Block) -> Table:
    sheet, cells = block.sheet, block.cells

    def line(row: Row) -> list[Entry]:
        found = (sheet.at(row, column) for column in block.columns)
        scores = (Entry(cell.counted_score, cell.mean, cell.mark) for cell in found)
        return [*entries(row.family, row.title, row.backbone), *scores]

    notes = [
        f"Mean {sheet.metric.in_units} ± sample sd (number of seeds); "
        f"{'higher' if sheet.metric.sign > 0 else 'lower'} is better.",
        statement(sheet.protocol, cells),
        marks_note(cells),
        *footnotes(cells),
    ]
    return Table(
        ": ".join(filter(None, ["Results", block.title, sheet.title])),
        ROW_HEADER + [column.title for column in block.columns],
        list(map(line, block.rows)),
        " ".join(notes),
        keys=3,
        grouped=True,
        kind="results",
        datasets=block.datasets,
        methods=block.rows,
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
