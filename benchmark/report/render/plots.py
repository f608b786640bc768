"""The plots of a report. No panel has more than ten series."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmark.problems.tasks import PROBLEMS
from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.curves import curve_axis, mean_curve
from benchmark.report.model.order import best_first
from benchmark.report.model.severity import AXES, Severities, plotted_metric, severities
from benchmark.report.model.sheets import Sheet
from benchmark.report.render.figures import (
    Plot,
    Samples,
    label,
    logarithmic,
    new_figure,
    plain_ticks,
    tidy,
    widen_for,
    with_spread,
)
from benchmark.report.render.generators import generator_pictures
from benchmark.report.tables.commands import value_text
from benchmark.report.tables.sweeps import Sweep, baseline_of, sweeps
from benchmark.storage.records import BASELINE

BASELINES = {problem.baseline for problem in PROBLEMS.values()}
MAX_SERIES = 10
MAX_PANELS = 24
MAX_RANKED = 50

Series = Callable[[Axes, Row, dict[str, Any]], None]
"""A function that draws one row in a style."""


def pictures(sheets: list[Sheet]) -> list[Plot | Samples]:
    """The plots of each protocol and dataset. Most show the label budget with most methods."""
    found: list[Plot | Samples] = []
    for sheet in sheets:
        metric = sheet.metric.title
        apart = sheet.columns
        for joined in severities(sheet):
            name = f"{joined.shared.data}-{joined.shared.labels}-{joined.scenario}"
            title = f"{joined.shared.title}: {plotted_metric(sheet).title}, ± sd"
            found.append(_plot(name, title, sheet, _by_severity, joined))
            apart = [column for column in apart if column not in joined.columns.values()]
        for data, group in groupby(apart, key=lambda column: column.data):
            if not (columns := [column for column in group if _scored(sheet, column)]):
                continue
            main = max(columns, key=lambda column: len(_scored(sheet, column)))
            plots = [
                ("labels", f"{data}: {metric} against labels, ± sd", _by_labels, columns),
                ("ranking", f"{main.title}: each seed, and the mean", _ranking, main),
                ("curves", f"{main.title}: learning curves", _curves, main),
                ("compute", f"{main.title}: {metric} against compute", _by_compute, main),
            ]
            if not all(column.labels for column in columns):  # pairs are no label budget
                plots.pop(0)
            found += [_plot(f"{data}-{name}", title, sheet, *how) for name, title, *how in plots]
            found += generator_pictures(sheet, main)
        for sweep in sweeps(sheet):
            name = f"{sweep.row.method}-{sweep.setting}-sweep"
            found.append(_plot(name, f"{sweep.title}, ± sd", sheet, _by_setting, sweep))
    return found


def _plot(name: str, title: str, sheet: Sheet, *how: Any) -> Plot:
    draw, subject = how
    return Plot(name, title, sheet.title, partial(draw, sheet, subject))


def _spans_decades(sheet: Sheet) -> bool:
    """Whether the metric may span orders of magnitude, as an error in per cent does."""
    return sheet.metric.sign < 0 and sheet.metric.unit == "percent"


def _scored(sheet: Sheet, column: Column) -> dict[Row, Cell]:
    return {row: cell for row, cell in sheet.present(column).items() if cell.values}


def panels(rows: list[Row], by_family: bool = False) -> list[tuple[str, list[Row]]]:
    """One panel, or else one for each family and backbone, with the baseline on that backbone."""
    if len(rows) <= MAX_SERIES and not by_family:
        return [("", rows)]
    groups = defaultdict(list)
    for row in rows:
        if row.method != BASELINE or row.variant not in ("", "tuned"):
            groups[row.family, row.backbone].append(row)
    found = []
    for (family, backbone), members in groups.items():
        usual = [r for r in rows if (r.method, r.backbone) == (BASELINE, backbone)]
        baselines = [row for row in usual if row.variant in ("", "tuned")]
        if family == "baseline" and len(members) == 1 and len(groups) > 1:
            continue  # one variant of the baseline is not worth a panel; the ranking has it
        count = math.ceil(len(members) / (MAX_SERIES - len(baselines)))
        size = math.ceil(len(members) / count)
        parts = (members[start : start + size] for start in range(0, len(members), size))
        found += [(f"{family} on {backbone}", baselines + part) for part in parts]
    return found[:MAX_PANELS]


def _small_multiples(
    rows: list[Row], series: Series, x_label: str, y_label: str, by_family: bool = False
) -> Figure:
    found = panels(rows, by_family)
    across = 1 if len(found) == 1 else 2 if len(found) <= 4 else 3
    down = math.ceil(len(found) / across)
    figure = new_figure(4.6, 3.6) if len(found) == 1 else new_figure(2.8 * across, 0.8 + 2.1 * down)
    first, legends = None, []
    for place, (title, members) in enumerate(found, 1):
        axes = figure.add_subplot(down, across, place, sharex=first, sharey=first)
        first = first or axes
        for index, row in enumerate(members):
            series(axes, row, _style(row, index, with_backbone=not title))
        axes.set_title(label(title), loc="left", fontsize=9)
        beside = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=7.5)
        legends.append(beside)
        tidy(axes)
    widen_for(figure, legends, across)
    figure.supxlabel(x_label, fontsize=9)
    figure.supylabel(y_label, fontsize=9)
    return figure


def _style(row: Row, index: int, with_backbone: bool) -> dict[str, Any]:
    return {
        "color": f"C{index}",
        "marker": "osD^v"[index % 5],
        "markersize": 4,
        "linestyle": "--" if row.method in BASELINES else "-",
        # The space keeps matplotlib from hiding a name that starts with an underscore.
        "label": f" {label(row.title)}" + (f" ({label(row.backbone)})" if with_backbone else ""),
    }


def _by_labels(sheet: Sheet, columns: list[Column]) -> Figure:
    """The methods that ran with several label budgets, if any did."""

    def scores(row: Row) -> list[tuple[int, float | None, float]]:
        cells = [(column.labels, sheet.at(row, column)) for column in columns]
        return [(labels, cell.mean, cell.sd or 0) for labels, cell in cells if cell.values]

    def series(axes: Axes, row: Row, style: dict[str, Any]) -> None:
        x, y, sd = zip(*scores(row), strict=True)
        with_spread(axes, x, y, sd, style)

    rows = [row for row in sheet.rows if len(scores(row)) > 1] or list(filter(scores, sheet.rows))
    figure = _small_multiples(rows, series, "labels", sheet.metric.axis)
    budgets = sorted({labels for row in rows for labels, *_ in scores(row)})
    axes = figure.axes[0]
    axes.set_xscale("log")
    apart = 1.8 if len(figure.axes) > 1 else 1.2  # or their numbers would overlap
    ticks = [n for n, above in pairwise([*budgets, math.inf]) if above >= apart * n]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    if _spans_decades(sheet):
        axes.set_ylim(bottom=0)
    return figure


def _by_severity(sheet: Sheet, joined: Severities) -> Figure:
    """Above the baseline's dashed line, a method is worse than labels alone."""
    metric = plotted_metric(sheet)

    def scores(row: Row) -> list[tuple[float, float | None, float]]:
        cells = {x: sheet.at(row, c).in_metric(metric) for x, c in joined.columns.items()}
        return [(x, cell.mean, cell.sd or 0) for x, cell in cells.items() if cell.values]

    def series(axes: Axes, row: Row, style: dict[str, Any]) -> None:
        x, y, sd = zip(*scores(row), strict=True)
        with_spread(axes, x, y, sd, style)

    rows = list(filter(scores, sheet.rows))
    by_family = not all(row.is_baseline for row in rows)
    figure = _small_multiples(rows, series, AXES[joined.scenario], metric.axis, by_family)
    axes = figure.axes[0]
    if joined.scenario != "mismatch":
        axes.set_xscale("log")
    axes.set_xticks(list(joined.columns), [f"{x:,g}" for x in joined.columns])
    axes.minorticks_off()
    return figure


def _curves(sheet: Sheet, column: Column) -> Figure:
    curves = {row: mean_curve(cell) for row, cell in _scored(sheet, column).items()}

    def series(axes: Axes, row: Row, style: dict[str, Any]) -> None:
        curve = curves[row]
        marker: dict[str, Any] = {"markersize": 2 if len(curve) > 1 else 4}
        axes.plot(list(curve), list(curve.values()), **style | marker)

    labels = "share of the run's steps", curve_axis(sheet.protocol)
    figure = _small_multiples(list(curves), series, *labels)
    if sheet.protocol.problem.has_classes:
        errors = [error for curve in curves.values() for error in curve.values()]
        logarithmic(figure.axes[0], "y", errors)
    return figure


def _by_compute(sheet: Sheet, column: Column) -> Figure:
    def series(axes: Axes, row: Row, style: dict[str, Any]) -> None:
        cell = sheet.at(row, column)
        seconds = max(cell.seconds or 0, 0.01)
        with_spread(axes, [seconds], [cell.mean or 0], [cell.sd or 0], style | {"linestyle": ""})

    labels = "seconds per run (core time, or wall time on a GPU)", sheet.metric.axis
    figure = _small_multiples(list(_scored(sheet, column)), series, *labels)
    axes = figure.axes[0]
    axes.set_xscale("log")
    plain_ticks(axes.xaxis)
    if axes.get_xlim()[1] > 30 * axes.get_xlim()[0]:
        axes.xaxis.get_major_locator().set_params(subs=(1,))  # type: ignore[call-arg]
    if _spans_decades(sheet):
        logarithmic(axes, "y", [cell.mean or 0 for cell in _scored(sheet, column).values()])
    return figure


def _by_setting(sheet: Sheet, sweep: Sweep) -> Figure:
    """Numbers lie on their own scale, and other values evenly."""
    values = list(sweep.cells)
    numeric = all(type(value) in (int, float) for value in values)
    places = dict(zip(values, values if numeric else range(len(values)), strict=True))
    figure = new_figure(5.6, 3.3)
    axes = figure.add_subplot(xlabel=label(sweep.setting), ylabel=sheet.metric.axis)
    for index, column in enumerate(sweep.columns[:MAX_SERIES]):
        cells = {v: c[column] for v, c in sweep.cells.items() if column in c and c[column].values}
        style = {"color": f"C{index}", "marker": "o", "label": f" {label(column.title)}"}
        means, sds = [c.mean for c in cells.values()], [c.sd or 0 for c in cells.values()]
        with_spread(axes, [places[value] for value in cells], means, sds, style)
        if baseline := baseline_of(sheet, sweep, column):
            name = "_" if index else f" {sheet.protocol.problem.baseline_supervision}"
            axes.axhline(baseline.mean or 0, color=f"C{index}", ls="--", lw=0.8, label=name)
    if numeric and values[0] > 0 and values[-1] >= 4 * values[0]:
        axes.set_xscale("log")
    axes.set_xticks(list(places.values()), [label(value_text(value)) for value in values])
    axes.minorticks_off()
    axes.legend(frameon=False)
    tidy(axes)
    return figure


def _ranking(sheet: Sheet, column: Column) -> Figure:
    """A panel per backbone, the best method on top, with every seed shown."""
    scored = _scored(sheet, column)
    families = list(dict.fromkeys(row.family for row in scored))
    backbones: dict[str, list[Row]] = defaultdict(list)
    for row in best_first(scored):
        backbones[row.backbone].append(row)
    depth = min(max(map(len, backbones.values())), MAX_RANKED)
    figure = new_figure(3.1 * len(backbones) + 1.3, 1.7 + 0.17 * depth)
    all_axes = figure.subplots(1, len(backbones), sharex=True, squeeze=False)[0]
    for axes, (backbone, rows) in zip(all_axes, sorted(backbones.items()), strict=True):
        for place, row in enumerate(rows[:depth]):
            cell, color = scored[row], f"C{families.index(row.family) % 10}"
            values = list(cell.values.values())
            axes.scatter(values, [place] * len(values), s=16, color=color, alpha=0.5)
            axes.scatter([cell.mean], [place], s=100, color=color, marker="|", linewidths=2)
            if row.method in BASELINES:
                axes.axvline(cell.mean, color=color, linestyle="--", linewidth=0.8)
        names = [label(row.title) for row in rows[:depth]]
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(depth - 0.4, -0.6), xlabel=sheet.metric.axis)
        cut = f", the best {depth} of {len(rows)}" if len(rows) > depth else ""
        axes.set_title(f"on {label(backbone)}{cut}", loc="left", fontsize=9)
        tidy(axes)
    if _spans_decades(sheet):
        logarithmic(all_axes[0], "x", [v for cell in scored.values() for v in cell.values.values()])
    widen_for(figure, (name for axes in all_axes for name in axes.get_yticklabels()), len(all_axes))
    keys = [Line2D([], [], color=f"C{i % 10}", marker="o", ls="") for i in range(len(families))]
    labels = [f" {label(family)}" for family in families]
    figure.legend(keys, labels, loc="outside right center", frameon=False)
    return figure


def critical_difference(ranking: Any, subtitle: str) -> Plot:
    """Demšar's diagram: a bar joins the methods that cannot be told apart."""

    def draw() -> Figure:
        ordered = sorted(zip(ranking.mean_ranks.tolist(), ranking.names, strict=True))
        cliques, k = ranking.cliques(), len(ordered)
        top = 0.6 * len(cliques) + 1
        depth = top + math.ceil(k / 2) - 0.4
        figure = new_figure(6.4, 1.3 + 0.22 * depth)
        axes = figure.add_subplot(xlim=(0.9, k + 0.1), ylim=(depth, 0), yticks=[])
        for place, (rank, name) in enumerate(ordered):
            on_left = place < k / 2
            x, y = (0.9, top + place) if on_left else (k + 0.1, top + k - 1 - place)
            axes.plot([rank, rank, x], [0, y, y], color="0.3", linewidth=0.8)
            side = "right" if on_left else "left"
            axes.text(x, y, f" {label(name)} ({rank:.2f}) ", ha=side, va="center")
        for place, (low, high) in enumerate(cliques, 1):
            axes.hlines(0.6 * place, low - 0.03, high + 0.03, color="C0", linewidth=3)
        axes.xaxis.tick_top()
        axes.xaxis.set_label_position("top")
        axes.set_xticks(range(1, k + 1, k // 15 + 1))
        axes.set_xlabel(f"mean rank (critical difference {ranking.critical_difference:.2f})")
        axes.spines[["left", "right", "bottom"]].set_visible(False)
        return figure

    title = f"Mean ranks over {len(ranking.datasets)} datasets"
    return Plot("critical-difference", title, subtitle, draw)
