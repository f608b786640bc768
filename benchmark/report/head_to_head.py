"""One method against its rivals: in each cell that they share, and across datasets."""

import json
import logging
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from benchmark.errors import InputError
from benchmark.report.metrics import Metric
from benchmark.report.model.cells import Cell, Gain, Row, Sheet, footnotes
from benchmark.report.model.comparisons import gain_text
from benchmark.report.model.grouping import make_sheets
from benchmark.report.model.intervals import LEVEL, MIN_SEEDS, Pair, Pool, gains
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.render.formats import present, save_pictures
from benchmark.report.tables.captions import tuning_sentences
from benchmark.report.tables.not_comparable import Place, mismatch
from benchmark.report.tables.results import methods_in
from benchmark.storage.records import Record
from benchmark.storage.reference import NOTE
from benchmark.util.names import look_up
from benchmark.util.text import csv_text

log = logging.getLogger("benchmark")


class Match(NamedTuple):
    ours: Place
    theirs: Place
    gain: Gain | None

    @property
    def means(self) -> list[float]:
        return _shared_means([self.ours.cell, self.theirs.cell]) or [
            place.cell.mean or 0 for place in (self.ours, self.theirs)
        ]

    @property
    def verdict(self) -> str:
        if self.gain is None or self.gain.low is None or self.gain.high is None:
            return "too few seeds"
        if self.ours.cell.failed_seeds or self.theirs.cell.failed_seeds:
            return "seeds were lost"
        return "better" if self.gain.low > 0 else "worse" if self.gain.high < 0 else "cannot tell"


def with_reference(
    names: Sequence[str], own: list[Record], reference: list[Record]
) -> tuple[list[str], list[Record], list[Record]]:
    """The methods' names, their own records, and the reference's for the seeds that those lack."""
    known = sorted({record.method for record in [*own, *reference]})
    hint = "Give the --results folder that has its runs."
    methods = list(dict.fromkeys(look_up(name, known, "method", hint) for name in names))
    if len(methods) < 2:
        raise InputError("give two or more methods: yours, and then its rivals.")

    def run(r: Record) -> tuple[object, ...]:
        protocol = r.split, r.budget, r.scale, r.device_kind, r.precision, bool(r.tuning)
        network = r.backbone, r.backbone_revision
        data = r.digests.data, r.task, tuple(sorted(r.scenario.items()))
        return r.method, *network, *data, r.labels, r.seed, r.overrides, *protocol

    own = [record for record in own if record.method in methods and not record.control]
    data = {record.digests.data for record in own if record.method == methods[0]}
    have = set(map(run, own))
    borrowed = [
        r
        for r in reference
        if r.method in methods and not r.control and not r.overrides and run(r) not in have
        if not data or (r.digests.data in data and r.method != methods[0])
    ]
    return methods, own, borrowed


@dataclass(frozen=True)
class Comparison:
    methods: list[str]
    """The first is compared with each of the others."""
    own: list[Record]
    borrowed: list[Record]
    metric: Metric
    folder: Path
    registry: Callable[[], list[dict[str, Any]]]
    """Called only to word a command, since it takes importing torch."""

    def render(self, format: str = "table") -> str:
        format = look_up(format, ("table", "md", "csv", "json", "latex", "html"), "format")
        rows = [self._flat(match) for match in self.matches]
        if format == "csv":
            return csv_text(rows, list(rows[0])) if rows else ""
        if format == "json":
            content = {
                "metric": self.metric.name,
                "differences": rows,
                "not_comparable": self._mismatches,
                "ranks": [_flat_ranking(title, ranking) for title, ranking in self._rankings],
            }
            return json.dumps(content, indent=1) + "\n"
        tables = [self._differences(), *self._rank_tables(), self._not_comparable()]
        methods = list(methods_in(self._sheets).values())
        if format == "latex":  # advice is no part of a paper
            tables.pop()
            for found in self._mismatches:
                log.warning("not comparable on %(cell)s: %(why)s. Run: %(command)s", found)
        return present(format, [t for t in tables if t.rows], methods, lambda: self._pictures)

    def save_plots(self, folder: str | Path) -> list[Path]:
        """The critical-difference plots, as PNG, PDF and SVG files."""
        return save_pictures(self._pictures, Path(folder))

    @cached_property
    def _sheets(self) -> list[Sheet]:
        return make_sheets([*self.own, *self.borrowed], (), self.metric)

    @cached_property
    def _places(self) -> dict[str, list[Place]]:
        places: dict[str, list[Place]] = defaultdict(list)
        for sheet in self._sheets:
            for column in sheet.columns:
                for row, cell in sheet.present(column).items():
                    places[row.method] += [Place(sheet, column, row, cell)] if cell.values else []
        if not places[self.methods[0]]:
            raise InputError(f"{self.methods[0]} has no finished run here. Run it first.")
        return places

    @cached_property
    def matches(self) -> list[Match]:
        first, *rivals = self.methods
        found, pairs = [], []
        for ours in self._places[first]:
            alike = [p for rival in rivals for p in self._places[rival] if _alike(ours, p)]
            found += [(ours, theirs) for theirs in alike]
            pairs += [(Pair.of(ours.cell, theirs.cell), Pool()) for theirs in alike]
        return [Match(*places, gain) for places, gain in zip(found, gains(pairs), strict=True)]

    def _flat(self, match: Match) -> dict[str, Any]:
        ours, theirs, gain = match
        return {
            "dataset": ours.column.data,
            "labels": ours.column.labels,
            "backbone": ours.row.backbone,
            **ours.sheet.protocol._asdict(),
            "method": ours.row.title,
            "rival": theirs.row.title,
            "method_mean": match.means[0],
            "rival_mean": match.means[1],
            **{f"gain_{field}": getattr(gain, field, None) for field in Gain._fields},
            "verdict": match.verdict,
            "metric": ours.sheet.metric.name,
        }

    def _differences(self) -> Table:
        protocols = {match.ours.sheet.protocol for match in self.matches}
        rows = []
        for match in self.matches:
            ours, theirs, gain = match
            where = [ours.column.title, ours.row.backbone, ours.row.variant]
            where += [ours.sheet.protocol.title] if len(protocols) > 1 else []
            rows.append(
                [
                    *entries(theirs.row.title, ", ".join(filter(None, where))),
                    *(Entry(ours.cell.metric.text(mean), mean) for mean in match.means),
                    Entry(gain_text(gain, ours.cell.digits), gain.mean if gain else None),
                    Entry(match.verdict),
                ]
            )
        cells = [place.cell for match in self.matches for place in (match.ours, match.theirs)]
        runs = [run for cell in cells for run in cell.ok_runs]
        borrowed = {id(record) for record in self.borrowed}
        shipped = sorted({run.method for run in runs if id(run) in borrowed or NOTE in run.notes})
        metrics = dict.fromkeys(cell.metric for cell in cells)
        score = " or ".join(metric.in_units for metric in metrics)
        unit = " or ".join(dict.fromkeys(metric.gain_unit for metric in metrics))
        notes = [
            f"Mean {score}, over the shared seeds. Gain is that of "
            f"{self.methods[0]} over its rival, in {unit}, paired by seed. The intervals hold "
            f"together at {LEVEL:.0%}, and need {MIN_SEEDS} shared seeds; more seeds narrow them.",
            *tuning_sentences(runs),
            *([f"The reference records stand in for {', '.join(shipped)}."] if shipped else []),
            *footnotes(cells),
        ]
        title = f"{self.methods[0]} against its rivals"
        title += "".join(f": {protocol.title}" for protocol in protocols if len(protocols) == 1)
        header = ["rival", "data", self.methods[0], "the rival", "gain", "verdict"]
        whose = [match.theirs.row._replace(backbone="") for match in self.matches]
        return Table(
            title, header, rows, " ".join(notes), keys=2, wraps=True, kind="compare",
            methods=whose, naming=1,
        )  # fmt: skip

    @cached_property
    def _mismatches(self) -> list[dict[str, str]]:
        """For each of the first method's cells, the rivals that have no like run."""
        first, *rivals = self.methods
        shared = {
            (id(m.ours.cell), m.theirs.row.method)
            for m in self.matches
            if m.gain and m.gain.n >= min(MIN_SEEDS, len(m.ours.cell.values))
            if m.theirs.cell.ok_runs[0].tuning or not m.ours.cell.ok_runs[0].tuning
        }
        found = [
            {"cell": ours.column.title, "rival": rival}
            | mismatch(ours, rival, self._places[rival], self._backbones, self.folder)
            for ours in self._places[first]
            for rival in rivals
            if (id(ours.cell), rival) not in shared and self._applies(rival, ours)
        ]
        return [entry for index, entry in enumerate(found) if entry not in found[:index]]

    def _applies(self, method: str, place: Place) -> bool:
        """No command would give it a run of a task, or on a graph, that it does not take."""
        entry = next((entry for entry in self.registry() if entry["name"] == method), None)
        run = place.cell.ok_runs[0]
        inputs = {"graph"} if "graph" in run.scenario else {"images", "vectors"}
        return not entry or (run.task in entry["tasks"] and bool(inputs & set(entry["inputs"])))

    @cached_property
    def _backbones(self) -> dict[str, list[str]]:
        return {entry["name"]: entry["backbones"] for entry in self.registry()}

    def _not_comparable(self) -> Table:
        rows = [entries(m["cell"], m["rival"], m["why"]) for m in self._mismatches]
        return Table(
            f"Not comparable with {self.methods[0]}",
            ["cell", "rival", "why"],
            rows,
            "Only runs with the same data, labels, backbone and budget are compared. "
            "To add the runs that are missing:",
            prose=True,
            kind="mismatches",
            commands=tuple(dict.fromkeys(m["command"] for m in self._mismatches)),
        )

    @cached_property
    def _rankings(self) -> list[tuple[str, Any]]:
        return [found for sheet in self._sheets for found in self._rankings_in(sheet)]

    def _rankings_in(self, sheet: Sheet) -> Iterator[tuple[str, Any]]:
        """A dataset counts once, by its mean over the label budgets that all the methods have."""
        import numpy as np

        from benchmark.stats.ranks import Ranking

        for backbone in dict.fromkeys(
            r.backbone for r in sheet.rows if r.method == self.methods[0]
        ):
            rows = [_main_row(sheet, method, backbone) for method in self.methods]
            present = [row for row in rows if row]
            by_dataset = defaultdict(list)
            for column in sheet.columns:
                cells = [sheet.at(row, column) for row in present]
                if (shared := _shared_means(cells)) and not any(
                    cell.failed_seeds for cell in cells
                ):
                    by_dataset[column.dataset].append([-sheet.metric.sign * m for m in shared])
            if len(present) > 1 and len(by_dataset) > 1:
                means = [
                    list(map(statistics.fmean, zip(*v, strict=True))) for v in by_dataset.values()
                ]
                ranking = Ranking([row.title for row in present], list(by_dataset), np.array(means))
                yield f"{backbone}, {sheet.protocol.title}", ranking

    def _rank_tables(self) -> Iterator[Table]:
        for title, ranking in self._rankings:
            ordered = sorted(zip(ranking.mean_ranks.tolist(), ranking.names, strict=True))
            verdict = (
                f"Methods whose mean ranks differ by over {ranking.critical_difference:.2f} can be "
                "told apart (Nemenyi's test)."
                if ranking.differ
                else "The ranks cannot tell these methods apart; more datasets might."
            )
            yield Table(
                f"Mean rank across datasets: {title}",
                ["method", "mean rank"],
                [[Entry(name), Entry(f"{rank:.2f}", rank)] for rank, name in ordered],
                f"Over {', '.join(ranking.datasets)}; each counts once, by its mean over the "
                f"shared label budgets. Friedman's statistic is {ranking.chi_square:.2f}, with "
                f"p = {ranking.p:.3g} by permutation. {verdict}",
                kind="ranks",
            )

    @cached_property
    def _pictures(self) -> list[Any]:
        from benchmark.report.render.plots import critical_difference

        return [critical_difference(ranking, title) for title, ranking in self._rankings]


def _shared_means(cells: list[Cell]) -> list[float]:
    """Over the splits that all of them have; empty if there is none."""
    splits = [{(seed, cell.runs[seed].digests.split) for seed in cell.values} for cell in cells]
    shared = sorted(set.intersection(*splits)) if splits else []
    return [statistics.fmean(c.values[seed] for seed, _ in shared) for c in cells if shared]


def _alike(ours: Place, theirs: Place) -> bool:
    same_table = ours.sheet is theirs.sheet and ours.column == theirs.column
    return same_table and ours.row.backbone == theirs.row.backbone


def _main_row(sheet: Sheet, method: str, backbone: str) -> Row | None:
    """The form that ran on most datasets; among equals the tuned one, or else the recipe."""

    def merit(row: Row) -> tuple[int, bool, bool]:
        datasets = {column.dataset for column in sheet.columns if sheet.at(row, column).values}
        return len(datasets), row.variant == "tuned", not row.variant

    rows = [row for row in sheet.rows if (row.method, row.backbone) == (method, backbone)]
    best = [row for row in rows if merit(row) == max(map(merit, rows))]
    if len(best) > 1:
        log.warning("%s is not ranked: it ran with several --set or --sweep values alike.", method)
    return best[0] if len(best) == 1 else None


def _flat_ranking(title: str, ranking: Any) -> dict[str, Any]:
    return {
        "title": title,
        "datasets": ranking.datasets,
        "mean_ranks": dict(zip(ranking.names, ranking.mean_ranks.tolist(), strict=True)),
        "friedman": ranking.chi_square,
        "p": ranking.p,
        "critical_difference": ranking.critical_difference,
    }
