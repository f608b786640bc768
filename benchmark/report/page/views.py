"""The page's views, filled into its template."""

from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Table
from benchmark.report.page.boards import boards_of
from benchmark.report.page.content import content
from benchmark.report.page.opening import opening
from benchmark.report.page.samples import data_url
from benchmark.report.render.bibliography import bibtex
from benchmark.util.text import without_control_codes

REDRAWN = ("answer", "results", "gains", "controls", "families")
"""The kinds of table whose content is in the answer, the leaderboard and the methods' views."""


class Listing(NamedTuple):
    """A view of tables, with contents and filters."""

    name: str
    title: str
    tables: list[Table]
    bibliography: str = ""
    plots: Sequence[Any] = ()

    @property
    def filters(self) -> dict[str, list[str]]:
        """The filters that have a choice to offer."""
        rows = [row for table in self.tables for row in table.methods]
        choices = {
            "family": {row.family for row in rows},
            "backbone": {row.backbone for row in rows if row.backbone},
            "dataset": {name for table in self.tables for name in _datasets(table)},
        }
        return {name: sorted(values) for name, values in choices.items() if len(values) > 1}


def _datasets(table: Table) -> list[str]:
    """The names of a table's datasets, without their scenarios."""
    return [name.partition(" [")[0] for name in table.datasets]


def report_page(
    sheets: list[Sheet],
    methods: list[dict[str, Any]],
    tables: list[Table],
    are_named: bool,
    version: str,
) -> str:
    """A report's page. It opens with the answer, or with the tables if they `are_named`."""
    boards, references = boards_of(sheets), bibtex(methods, tables)
    parts = {"data": content(boards, methods) if boards else None, "version": version}
    if are_named:
        return _filled([Listing("tables", "Tables", tables, references)], methods, **parts)

    reproductions = [table for table in tables if table.kind == "reproduction"]
    others = [table for table in tables if table.kind != "reproduction"]
    listings = [Listing("reproductions", "Reproductions", reproductions)] * bool(reproductions)
    listings.append(Listing("tables", "More tables", others, references))
    return _filled(listings, methods, **parts, opening=boards and opening(sheets, boards))


def tables_page(
    tables: list[Table], methods: list[dict[str, Any]], bibliography: str, plots: Sequence[Any]
) -> str:
    """A page of nothing but these tables and plots."""
    return _filled([Listing("tables", "Tables", tables, bibliography, plots)], methods)


def _filled(listings: list[Listing], methods: list[dict[str, Any]], **parts: Any) -> str:
    import jinja2  # which only this format needs

    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=without_control_codes,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}

    def source(name: str) -> str:
        return (resources.files("benchmark.report.page") / name).read_text("utf-8")

    titles = {method["name"]: method["title"] for method in methods}
    template = environment.from_string(source("page.html"))
    helpers = {"source": source, "data_url": data_url, "datasets": _datasets}
    return template.render(listings=listings, titles=titles, **helpers, **parts)
