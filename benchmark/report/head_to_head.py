"""A comparison of one method or family with its rivals, in each format."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.report.metrics import Metric
from benchmark.report.model.grouping import make_sheets
from benchmark.report.model.matches import Match, Side, Summary, matches_of, places_of, summaries
from benchmark.report.model.sheets import Place, Sheet, metric_name
from benchmark.report.model.table import Table
from benchmark.report.render.formats import present, save_pictures
from benchmark.report.render.notebook import Tabular
from benchmark.report.tables import rivals
from benchmark.report.tables.commands import mismatch
from benchmark.report.tables.results import methods_in
from benchmark.report.tables.standings import rating_fields
from benchmark.report.tables.verdicts import pooled_fields
from benchmark.stats.contrasts import MIN_SEEDS
from benchmark.storage.packs import REFERENCE_NOTE
from benchmark.storage.records import Record
from benchmark.util.names import look_up
from benchmark.util.text import csv_text

log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Comparison(Tabular):
    sides: list[Side]
    """The first is compared with each of the others."""
    records: list[Record]
    borrowed: list[Record]
    """The reference records, some of which are among the `records`."""
    metric: Metric | None
    folder: Path
    registry: Callable[[], list[dict[str, Any]]]
    """The registry's entries. They take importing torch, and serve only to word a command."""

    def rows(self) -> list[dict[str, Any]]:
        """One flat mapping for each rival, dataset and label budget."""
        return list(map(rivals.match_fields, self.matches))

    def render(self, format: str = "table") -> str:
        format = look_up(format, ("table", "md", "csv", "json", "latex", "html"), "format")
        rows = self.rows()
        if format == "csv":
            return csv_text(rows, list(rows[0])) if rows else ""
        if format == "json":
            return json.dumps(self._content(rows), indent=1) + "\n"

        for found in self._mismatches if format == "latex" else ():  # advice is no part of a paper
            log.warning("not comparable on %(cell)s: %(why)s. Run: %(command)s", found)
        tables, methods = self._tables(advice=format != "latex"), methods_in(self._sheets)
        return present(format, tables, list(methods.values()), lambda: self._pictures)

    def _tables(self, advice: bool = True) -> list[Table]:
        first = self.sides[0]
        tables = [rivals.matches_table(first, self.matches, self._shipped)]
        for summary in self._summaries:
            tables.append(rivals.pooled_table(first, summary, self.matches))
            tables.append(rivals.ratings_table(summary, self.matches))
        if advice:
            tables.append(rivals.mismatches_table(first, self._mismatches))
        return [table for table in tables if table.rows]

    def save_plots(self, folder: str | Path) -> list[Path]:
        """Writes the critical-difference plots as PNG, PDF and SVG files, and gives the PNGs."""
        return save_pictures(self._pictures, Path(folder))

    def _content(self, differences: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "metric": metric_name(self._sheets, self.metric),
            "differences": differences,
            "not_comparable": self._mismatches,
            "ranks": [
                {
                    "title": summary.task,
                    "datasets": ranking.datasets,
                    "mean_ranks": dict(
                        zip(ranking.names, ranking.mean_ranks.tolist(), strict=True)
                    ),
                    "friedman": ranking.chi_square,
                    "p": ranking.p,
                    "critical_difference": ranking.critical_difference,
                }
                for summary in self._summaries
                if (ranking := summary.ranking)
            ],
            "pooled": [
                {"task": summary.task, "rival": rival, **pooled_fields(gain)}
                for summary in self._summaries
                for rival, gain in summary.pooled.items()
            ],
            "ratings": [
                {"task": summary.task, "method": name, **rating_fields(rating)}
                for summary in self._summaries
                for name, rating in summary.ratings.items()
            ],
        }

    @cached_property
    def _sheets(self) -> list[Sheet]:
        return make_sheets(self.records, (), self.metric)

    @cached_property
    def _places(self) -> list[list[Place]]:
        """The scored cells of each side."""
        places = [list(places_of(side, self._sheets)) for side in self.sides]
        if not places[0]:
            raise InputError(f"{self.sides[0].name} has no finished run here. Run it first.")
        return places

    @cached_property
    def matches(self) -> list[Match]:
        ours, *theirs = self._places
        found = matches_of(ours, [place for places in theirs for place in places])
        if self.sides[0].is_family and not found:
            raise InputError(
                f"{self.sides[0].name} shares no data, labels and backbone with its rivals. "
                "Compare one of its methods, to get the commands that add like runs."
            )
        return found

    @cached_property
    def _summaries(self) -> list[Summary]:
        return list(summaries(self.sides, [place for side in self._places for place in side]))

    @property
    def _shipped(self) -> list[str]:
        """The methods for which the reference records stand in."""
        borrowed = set(map(id, self.borrowed))
        runs = (run for m in self.matches for p in (m.ours, m.theirs) for run in p.cell.all_runs)
        return sorted(
            {run.method for run in runs if id(run) in borrowed or REFERENCE_NOTE in run.notes}
        )

    @cached_property
    def _mismatches(self) -> list[dict[str, str]]:
        """For each of our method's cells, the named rivals that have no like run."""
        shared = {
            (m.ours.cell, m.theirs.row.method)
            for m in self.matches
            if m.gain and m.gain.n >= min(MIN_SEEDS, len(m.ours.cell.values))
            if m.theirs.cell.run.tuning or not m.ours.cell.run.tuning
        }
        found = [
            {"cell": ours.column.title, "rival": rival.name}
            | mismatch(ours, rival.name, places, self._backbones, self.folder)
            for ours in self._places[0] * (not self.sides[0].is_family)
            for rival, places in zip(self.sides[1:], self._places[1:], strict=True)
            if rival.named or not self.matches
            if (ours.cell, rival.name) not in shared and self._applies(rival.name, ours.cell.run)
        ]
        return [entry for index, entry in enumerate(found) if entry not in found[:index]]

    def _applies(self, method: str, run: Record) -> bool:
        """Whether the method takes a run's task and its kind of inputs."""
        entry = next((entry for entry in self.registry() if entry["name"] == method), None)
        inputs = {"graph"} if "graph" in run.scenario else {"images", "vectors"}
        return not entry or (run.task in entry["tasks"] and bool(inputs & set(entry["inputs"])))

    @cached_property
    def _backbones(self) -> dict[str, list[str]]:
        return {entry["name"]: entry["backbones"] for entry in self.registry()}

    @cached_property
    def _pictures(self) -> list[Any]:
        from benchmark.report.render.plots import critical_difference

        return [critical_difference(s.ranking, s.task) for s in self._summaries if s.ranking]
