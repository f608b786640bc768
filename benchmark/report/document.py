"""A whole report, in each format."""

import base64
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

from benchmark.names import look_up
from benchmark.records import About, Declined, Record
from benchmark.report import survey
from benchmark.report.answer import answer
from benchmark.report.cells import Sheet
from benchmark.report.compare import compared_sheets
from benchmark.report.controls import control_rows, controls_table
from benchmark.report.latex import latex
from benchmark.report.leaderboard import flat
from benchmark.report.metrics import Metric
from benchmark.report.table import Entry, Table, entries, markdown, terminal
from benchmark.text import csv_text, one_line

FORMATS = ("table", "md", "csv", "json", "latex", "html")
RUN_COLUMNS = (
    "method", "family", "backbone", "dataset", "labels", "seed", "init_seed", "budget", "scale",
    "split", "status", "error", "calibration_error", "cpu_seconds", "wall_seconds", "device",
    "finished", "control",
)  # fmt: skip


@dataclass(frozen=True)
class Report:
    records: list[Record]
    declined: list[Declined]
    metric: Metric
    registry: Sequence[dict[str, Any]] = ()
    """Registry entries that the taxonomy shows whether or not they have records."""

    def render(self, format: str = "table", runs: bool = False) -> str:
        """The survey's tables or, with `runs`, every record, superseded ones included."""
        format = look_up(format, FORMATS, "format")
        if format in ("csv", "json"):
            return self._data(format, runs)
        tables = [self._runs_table()] if runs else self._tables()
        references = "" if runs else survey.bibtex(self._methods)
        if format == "latex":
            return latex(tables, references)
        if format == "html":
            return _page(tables, references, [] if runs else self._pictures)
        if format == "table":
            return terminal(tables)
        code = "".join(f"    {one_line(line)}".rstrip() + "\n" for line in references.splitlines())
        return markdown(tables) + (f"\n## BibTeX\n\n{code}" if code else "")

    def save_plots(self, folder: str | Path) -> list[Path]:
        """Writes each plot and sample grid as a PNG file."""
        from benchmark.report.plots import file_name

        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        paths = [folder / file_name(index, picture) for index, picture in enumerate(self._pictures)]
        for path, picture in zip(paths, self._pictures, strict=True):
            path.write_bytes(picture.png)
        return paths

    @cached_property
    def _sheets(self) -> list[Sheet]:
        return compared_sheets(self.records, self.declined, self.metric)

    @cached_property
    def _methods(self) -> list[dict[str, Any]]:
        found = survey.methods_in(self._sheets)
        if self.registry:
            fields = ("name", "family", *About.model_fields)
            known = {entry["name"]: {f: entry[f] for f in fields} for entry in self.registry}
            found = known | {name: entry for name, entry in found.items() if name not in known}
        return list(found.values())

    @cached_property
    def _pictures(self) -> list[Any]:
        from benchmark.report.plots import pictures

        return pictures(self._sheets)

    def _tables(self) -> list[Table]:
        makers = [survey.results, survey.gains, survey.costs]
        if self.metric.name == "error":
            makers.append(survey.reproduction)
        tables = [answer(sheet, column) for sheet in self._sheets for column in sheet.columns]
        for sheet in self._sheets:
            tables += [make(sheet) for make in makers]
            tables += [controls_table(sheet, column) for column in sheet.columns]
        return [table for table in [*tables, survey.taxonomy(self._methods)] if table.rows]

    def _runs_table(self) -> Table:
        rows = []
        for run in self.records:
            value = self.metric.of(run) if run.status == "ok" else None
            names = entries(
                run.title, run.backbone, run.dataset, run.labels, run.seed, run.split, run.budget
            )
            rows.append([*names, Entry(run.status if value is None else f"{value:.2f}", value)])
        header = [
            "method",
            "backbone",
            "dataset",
            "labels",
            "seed",
            "split",
            "budget",
            self.metric.title,
        ]
        return Table("Runs, oldest first", header, rows, keys=3, wraps=True)

    def _data(self, format: str, runs: bool) -> str:
        if runs:
            rows, header = [run.model_dump(mode="json") for run in self.records], list(RUN_COLUMNS)
        else:
            rows = [
                flat(s, row, column) for s in self._sheets for row in s.rows for column in s.columns
            ]
            header = list(rows[0])
        if format == "csv":
            return csv_text(rows, header)
        if runs:
            return json.dumps(rows) + "\n"
        standings = [
            s.protocol._asdict()
            | standing.row._asdict()
            | {k: v for k, v in asdict(standing).items() if k != "row"}
            for s in self._sheets
            for standing in survey.standings(s)
        ]
        used = [figure for s in self._sheets for *_, figure in survey.reproductions(s)]
        content = {
            "metric": self.metric.name,
            "cells": rows,
            "standings": standings,
            "controls": [row for sheet in self._sheets for row in control_rows(sheet)],
            "published": [figure for figure in survey.published() if figure in used],
            "methods": self._methods,
        }
        return json.dumps(content, indent=1) + "\n"


def _page(tables: Iterable[Table], bibliography: str, pictures: list[Any]) -> str:
    import jinja2

    source = (resources.files("benchmark.report") / "page.html").read_text("utf-8")
    template = jinja2.Template(
        source, autoescape=True, trim_blocks=True, keep_trailing_newline=True
    )
    return template.render(
        tables=tables, bibliography=bibliography, pictures=pictures, base64=base64.b64encode
    )
