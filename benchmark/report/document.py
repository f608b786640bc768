"""A whole report, in each format."""

import base64
import json
import logging
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

from benchmark.report import survey
from benchmark.report.answer import answer
from benchmark.report.bibliography import bibtex
from benchmark.report.blocks import blocks
from benchmark.report.cells import Sheet
from benchmark.report.compare import compared_sheets
from benchmark.report.controls import control_rows, controls_table
from benchmark.report.filters import names_in
from benchmark.report.latex import latex, latex_bibliography
from benchmark.report.leaderboard import flat
from benchmark.report.metrics import METRICS, Metric, metrics_for, scoring_of
from benchmark.report.published import published, reproduction_tables, reproductions
from benchmark.report.sweeps import sweep_table, sweeps
from benchmark.report.table import Entry, Table, entries, markdown, terminal
from benchmark.storage.records import CLASSIFICATION, About, Declined, Record
from benchmark.util.files import write_atomically
from benchmark.util.names import look_up
from benchmark.util.text import csv_text, header_of, one_line, without_control_codes

FORMATS = ("table", "md", "csv", "json", "latex", "html", "bib")
TABLES = ("answer", "results", "gains", "sweeps", "controls", "compute", "reproduction", "taxonomy")
RUN_COLUMNS = (
    "method", "family", "backbone", "dataset", "labels", "seed", "init_seed", "budget", "scale",
    "split", "status", "error", "calibration_error", "cpu_seconds", "wall_seconds", "device",
    "finished", "control",
)  # fmt: skip
log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Report:
    records: list[Record]
    declined: list[Declined]
    metric: Metric
    registry: Sequence[dict[str, Any]] = ()
    """Registry entries that the taxonomy shows whether or not they have records."""
    kinds: Collection[str] = TABLES

    def render(self, format: str = "table", runs: bool = False) -> str:
        """The survey's tables or, with `runs`, every record, superseded ones included."""
        format = look_up(format, FORMATS, "format")
        if format in ("csv", "json"):
            return self._data(format, runs)
        if format == "bib":
            return latex_bibliography(bibtex(self._methods, self._tables()))
        if runs:
            return present(format, [self._runs_table()], [], list)
        return present(format, self._tables(), self._methods, lambda: self._pictures)

    def save_plots(self, folder: str | Path) -> list[Path]:
        """Writes each plot as PNG, PDF and SVG, and each sample grid as PNG; gives the PNGs."""
        return save_pictures(self._pictures, Path(folder))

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
        """The fullest table of results comes first, after any answer for its data."""
        tables = []
        for sheet in self._sheets:
            groups = blocks(sheet)
            for block in groups:
                tables += [*(answer(sheet, c) for c in block.columns), survey.results(block)]
            tables += map(survey.gains, groups)
            tables += [sweep_table(sheet, sweep) for sweep in sweeps(sheet)]
            tables += [controls_table(sheet, column) for column in sheet.columns]
            tables += [survey.costs(sheet)]
            tables += reproduction_tables(sheet)
        tables.append(survey.taxonomy(self._methods))

        shown = [table for table in tables if table.rows and table.kind in self.kinds]
        if self.kinds is not TABLES:
            for kind in set(self.kinds) - {table.kind for table in shown}:
                log.warning("--tables %s has no effect, as these records make no such table.", kind)
        return shown

    def _runs_table(self) -> Table:
        rows, metrics = [], set()
        for run in self.records:
            possible = metrics_for(scoring_of(run))
            metrics.add(metric := self.metric if self.metric in possible else possible[0])
            value = metric.of(run) if run.status == "ok" else None
            names = entries(
                run.title, run.backbone, run.dataset, run.labels, run.seed, run.split, run.budget
            )
            rows.append([*names, Entry(run.status if value is None else metric.text(value), value)])
        header = [
            "method",
            "backbone",
            "dataset",
            "labels",
            "seed",
            "split",
            "budget",
            " or ".join(metric.title for metric in METRICS.values() if metric in metrics),
        ]
        return Table("Runs, oldest first", header, rows, keys=3, wraps=True)

    def _data(self, format: str, runs: bool) -> str:
        if runs:
            rows = [run.model_dump(mode="json") for run in self.records]
            others = [run for run in self.records if run.task != CLASSIFICATION]
            scores = dict.fromkeys(name for run in others for name in run.scores)
            header = [*RUN_COLUMNS, "task", *scores]
        else:
            rows = [
                flat(s, row, column) for s in self._sheets for row in s.rows for column in s.columns
            ]
            header = header_of(rows)
        if format == "csv":
            return csv_text((row | row.get("scores", {}) for row in rows), header)
        if runs:
            return json.dumps(rows) + "\n"
        standings = [
            s.protocol._asdict()
            | standing.row._asdict()
            | {k: v for k, v in asdict(standing).items() if k != "row"}
            for s in self._sheets
            for standing in survey.standings(s)
        ]
        used = [figure for s in self._sheets for *_, figure in reproductions(s)]
        content = {
            "metric": self.metric.name,
            "cells": rows,
            "standings": standings,
            "controls": [row for sheet in self._sheets for row in control_rows(sheet)],
            "published": [figure for figure in published() if figure in used],
            "methods": self._methods,
        }
        return json.dumps(content, indent=1) + "\n"


def table_kinds(given: Any) -> Collection[str]:
    kinds = [look_up(name, (*TABLES, "all"), "table") for name in names_in(given)]
    return TABLES if not kinds or "all" in kinds else kinds


def present(
    format: str,
    tables: list[Table],
    methods: list[dict[str, Any]],
    pictures: Callable[[], list[Any]],
) -> str:
    """In a format that people read. `methods` are the registry's entries."""
    references = bibtex(methods, tables)
    if format == "latex":
        return latex(tables, references, methods)
    if format == "html":
        return _page(tables, references, pictures())
    if format == "table":
        return terminal(tables)
    code = "".join(f"    {one_line(line)}".rstrip() + "\n" for line in references.splitlines())
    return markdown(tables) + (f"\n## BibTeX\n\n{code}" if code else "")


def save_pictures(pictures: list[Any], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, picture in enumerate(pictures, 1):
        stem = f"{number:02}-{re.sub(r'[^A-Za-z0-9_]+', '-', picture.name)[:100]}"
        for ending, content in picture.files().items():
            write_atomically(folder / f"{stem}.{ending}", content)
        paths.append(folder / f"{stem}.png")
    return paths


def _page(tables: list[Table], bibliography: str, pictures: list[Any]) -> str:
    import jinja2

    source = (resources.files("benchmark.report") / "page.html").read_text("utf-8")
    template = jinja2.Template(
        source,
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=without_control_codes,
    )
    rows = [row for table in tables for row in table.methods]
    choices = {
        "family": [row.family for row in rows],
        "backbone": [row.backbone for row in rows if row.backbone],
        "dataset": [name for table in tables for name in table.datasets],
    }
    return template.render(
        tables=tables,
        filters={name: list(dict.fromkeys(values)) for name, values in choices.items()},
        bibliography=bibliography,
        pictures=pictures,
        base64=base64.b64encode,
    )
