"""A whole report, in each format."""

import json
import logging
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmark.report.answer import answer
from benchmark.report.leaderboard import flat
from benchmark.report.metrics import METRICS, Metric, metrics_for, scoring_of
from benchmark.report.model.blocks import blocks
from benchmark.report.model.cells import Sheet
from benchmark.report.model.comparisons import compared_sheets
from benchmark.report.model.filters import names_in
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.render.bibliography import bibtex
from benchmark.report.render.formats import present, save_pictures
from benchmark.report.render.latex import latex_bibliography
from benchmark.report.tables import results
from benchmark.report.tables.controls import control_rows, controls_table
from benchmark.report.tables.published import published, reproduction_tables, reproductions
from benchmark.report.tables.sweeps import sweep_table, sweeps
from benchmark.storage.records import About, Declined, Record
from benchmark.util.names import look_up
from benchmark.util.text import csv_text, header_of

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
        found = results.methods_in(self._sheets)
        if self.registry:
            fields = ("name", "family", *About.model_fields)
            known = {entry["name"]: {f: entry[f] for f in fields} for entry in self.registry}
            found = known | {name: entry for name, entry in found.items() if name not in known}
        return list(found.values())

    @cached_property
    def _pictures(self) -> list[Any]:
        from benchmark.report.render.plots import pictures

        return pictures(self._sheets)

    def _tables(self) -> list[Table]:
        """The fullest table of results comes first, after any answer for its data."""
        tables = []
        for sheet in self._sheets:
            groups = blocks(sheet)
            for block in groups:
                tables += [*(answer(sheet, c) for c in block.columns), results.results(block)]
            tables += map(results.gains, groups)
            tables += [sweep_table(sheet, sweep) for sweep in sweeps(sheet)]
            tables += [controls_table(sheet, column) for column in sheet.columns]
            tables += [results.costs(sheet)]
            tables += reproduction_tables(sheet)
        tables.append(results.taxonomy(self._methods))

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
            others = [run for run in self.records if not run.problem.names_classes]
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
            for standing in results.standings(s)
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
