"""A whole report, in each format."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmark.report.leaderboard import flat
from benchmark.report.metrics import METRICS, Metric, metric_for
from benchmark.report.model.across import sheets_like_the_first
from benchmark.report.model.blocks import blocks
from benchmark.report.model.cells import Protocol
from benchmark.report.model.comparisons import compared_sheets
from benchmark.report.model.filters import names_in
from benchmark.report.model.sheets import Sheet, metric_name
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.page.views import REDRAWN, report_page
from benchmark.report.render.bibliography import bibtex
from benchmark.report.render.formats import present, save_pictures
from benchmark.report.render.latex import latex_bibliography
from benchmark.report.render.notebook import Tabular
from benchmark.report.tables.answer import answer
from benchmark.report.tables.controls import control_rows, controls_table
from benchmark.report.tables.families import families_table, family_gains, family_rows
from benchmark.report.tables.gains import gains_table
from benchmark.report.tables.generators import generators_table
from benchmark.report.tables.published import published, reproduction_tables, reproductions
from benchmark.report.tables.results import methods_in, results_table, taxonomy
from benchmark.report.tables.standings import compute_table, standings
from benchmark.report.tables.survey import survey_table
from benchmark.report.tables.sweeps import sweep_table, sweeps
from benchmark.storage.records import About, Declined, Record
from benchmark.storage.submitted import mark_of, version_line
from benchmark.util.names import look_up
from benchmark.util.text import csv_text, header_of

FORMATS = ("table", "md", "csv", "json", "latex", "html", "bib")
TABLES = (
    "survey", "answer", "results", "gains", "sweeps", "controls", "generators", "compute",
    "reproduction", "families", "taxonomy",
)  # fmt: skip
USUAL_TABLES = TABLES[1:]  # the survey repeats the results
RUN_COLUMNS = (
    "method", "family", "backbone", "dataset", "labels", "seed", "init_seed", "budget", "scale",
    "split", "status", "error", "calibration_error", "cpu_seconds", "wall_seconds", "device",
    "finished", "control",
)  # fmt: skip
log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Report(Tabular):
    records: list[Record]
    declined: list[Declined]
    metric: Metric | None = None
    """The metric that was asked for, if any."""
    registry: Sequence[dict[str, Any]] = ()
    """Registry entries that the taxonomy shows whether or not they have records."""
    kinds: Collection[str] = USUAL_TABLES
    version: str = ""
    """The shipped leaderboard's version, if it has any of those rows."""

    def rows(self) -> list[dict[str, Any]]:
        """One flat mapping for each method, dataset and label budget."""
        return [
            flat(s, row, column) for s in self._sheets for row in s.rows for column in s.columns
        ]

    def render(self, format: str = "table", runs: bool = False) -> str:
        """The survey's tables or, with `runs`, every record, superseded ones included."""
        format = look_up(format, FORMATS, "format")
        if format in ("csv", "json"):
            return self._data(format, runs)
        if format == "bib":
            return latex_bibliography(bibtex(self._methods, self._tables()))
        if runs:
            return present(format, [self._runs_table()], [])
        if format == "html":
            are_named = self.kinds != USUAL_TABLES
            tables = self._tables(without=() if are_named else REDRAWN)
            return report_page(self._sheets, self._methods, tables, are_named, self.version)
        text = present(format, self._tables(), self._methods)
        if format == "latex":  # whose first line says what it needs
            return text + f"% Leaderboard version {self.version}.\n" * bool(self.version)
        return version_line(self.version) + text

    def save_plots(self, folder: str | Path) -> list[Path]:
        """Writes each plot as PNG, PDF and SVG, and each sample grid as PNG; gives the PNGs."""
        return save_pictures(self._pictures, Path(folder))

    @cached_property
    def _sheets(self) -> list[Sheet]:
        return compared_sheets(self.records, self.declined, self.metric)

    @cached_property
    def _methods(self) -> list[dict[str, Any]]:
        found = methods_in(self._sheets)
        if self.registry:
            fields = ("name", "family", *About.model_fields)
            known = {entry["name"]: {f: entry[f] for f in fields} for entry in self.registry}
            found = known | {name: entry for name, entry in found.items() if name not in known}
        return list(found.values())

    @cached_property
    def _pictures(self) -> list[Any]:
        from benchmark.report.render.plots import pictures

        return pictures(self._sheets)

    @cached_property
    def _protocols(self) -> dict[Protocol, list[Sheet]]:
        """The sheets of each protocol, which differ in their metric."""
        return {p: list(sheets) for p, sheets in groupby(self._sheets, lambda s: s.protocol)}

    def _tables(self, without: Collection[str] = ()) -> list[Table]:
        kinds = set(self.kinds) - set(without)
        shown = [t for t in self._made(kinds) if t and t.rows and t.kind in kinds]
        if self.kinds not in (TABLES, USUAL_TABLES):
            for kind in set(self.kinds) - {table.kind for table in shown}:
                log.warning("--tables %s has no effect, as these records make no such table.", kind)
        return shown

    def _made(self, kinds: set[str]) -> Iterator[Table | None]:
        """The tables in order. The fullest of results follows any answer for its data."""
        main = sheets_like_the_first(self._sheets)
        if main and "survey" in kinds:
            yield self._survey(main)
        for sheets in self._protocols.values():
            for sheet in sheets:
                groups = blocks(sheet) if kinds & {"answer", "results", "gains"} else []
                for block in groups:
                    yield from (answer(sheet, column) for column in block.columns)
                    yield results_table(block)
                yield from (gains_table(sheet, block.columns, block.title) for block in groups)
                yield from (sweep_table(sheet, sweep) for sweep in sweeps(sheet))
                if "controls" in kinds:
                    yield from (controls_table(sheet, column) for column in sheet.columns)
                if "generators" in kinds:
                    yield from (generators_table(sheet, column) for column in sheet.columns)
            if "compute" in kinds:
                yield compute_table(sheets)
            yield from reproduction_tables(sheets)
        if main and "families" in kinds:
            yield families_table(self._sheets, list(family_gains(self._sheets)))
        yield taxonomy(self._methods)

    def _survey(self, sheets: list[Sheet]) -> Table:
        """The survey of these sheets. Data with published figures has their plain error."""
        runs = [
            run for sheet in sheets for cell in sheet.cells.values() for run in cell.runs.values()
        ]
        if len(sheets) < sum(sheet.has_runs for sheet in self._sheets):
            log.warning(
                "the survey has only the runs of one protocol: %s. Choose another with --task, "
                "--budget or --scale.",
                sheets[0].protocol.title,
            )
        if self.metric is None:
            datasets = {figure["dataset"] for figure in published()}
            sheets = [
                *compared_sheets([r for r in runs if r.dataset in datasets], (), METRICS["error"]),
                *compared_sheets([r for r in runs if r.dataset not in datasets], ()),
            ]
        return survey_table(sheets)

    def _runs_table(self) -> Table:
        rows, metrics = [], set()
        for run in self.records:
            metrics.add(metric := metric_for([run], self.metric or METRICS["error"]))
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
            others = [run for run in self.records if not run.problem.names_classes]
            scores = dict.fromkeys(name for run in others for name in run.scores)
            header = [*RUN_COLUMNS, "task", *scores, *["mark"] * any(map(mark_of, self.records))]
        else:
            rows = self.rows()
            header = header_of(rows)
        if format == "csv":
            return csv_text((row | row.get("scores", {}) for row in rows), header)
        if runs:
            return json.dumps(rows) + "\n"
        used = [figure for s in self._sheets for *_, figure in reproductions(s)]
        content = {
            "metric": metric_name(self._sheets, self.metric),
            "cells": rows,
            "standings": [
                protocol._asdict() | standing.fields()
                for protocol, sheets in self._protocols.items()
                for standing in standings(sheets)
            ],
            "controls": [row for sheet in self._sheets for row in control_rows(sheet)],
            "families": family_rows(list(family_gains(self._sheets))),
            "published": [figure for figure in published() if figure in used],
            "methods": self._methods,
            "leaderboard_version": self.version or None,
        }
        return json.dumps(content, indent=1) + "\n"


def table_kinds(given: Any) -> Collection[str]:
    kinds = [look_up(name, (*TABLES, "all"), "table") for name in names_in(given)]
    return TABLES if "all" in kinds else kinds or USUAL_TABLES
