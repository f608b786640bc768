"""Plots and sample grids, as PNG images."""

import io
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter
from PIL import Image

from benchmark.records import BASELINE
from benchmark.report.cells import Cell, Column, Row, Sheet
from benchmark.text import one_line

GRIDS = {
    "samples": "samples, one class to a row where the model takes one",
    "analogies": "analogies: the top row's styles, drawn as each class",
}
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_LABEL = 40
LEGEND_ROWS = 20
MAX_RANKED = 50
HEIGHT, DPI = 4, 130


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    png: bytes
    is_plot: bool = True


def pictures(sheets: list[Sheet]) -> list[Picture]:
    """Per protocol and dataset. All but the first show the label budget with most methods."""
    found: list[Picture] = []
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        for sheet in sheets:
            for _, group in groupby(sheet.columns, key=lambda column: column.data):
                columns = [
                    c for c in group if any(cell.values for cell in sheet.present(c).values())
                ]
                if columns:
                    fullest = max(columns, key=lambda c: len(_scored(sheet, c)))
                    found.append(_by_labels(sheet, columns))
                    found += [plot(sheet, fullest) for plot in (_ranking, _curves, _by_compute)]
                    found += _grids(sheet, fullest)
    return found


def file_name(index: int, picture: Picture) -> str:
    return f"{index + 1:02}-{re.sub(r'[^A-Za-z0-9_]+', '-', picture.name)[:100]}.png"


def _scored(sheet: Sheet, column: Column) -> dict[Row, Cell]:
    return {row: cell for row, cell in sheet.present(column).items() if cell.values}


def _label(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= MAX_LABEL else f"{name[: MAX_LABEL - 1]}…"


def _style(sheet: Sheet, row: Row, **changes: Any) -> dict[str, Any]:
    index = sheet.rows.index(row)
    return {
        "color": f"C{index % 10}",
        "marker": "osD^vP"[index // 10 % 6],
        "markersize": 5,
        "linestyle": "--" if row.method == BASELINE else "-",
        # The space keeps matplotlib from hiding a name that starts with an underscore.
        "label": f" {_label(row.title)} ({row.backbone})",
        **changes,
    }


def _axes(x_label: str, y_label: str) -> Axes:
    figure = Figure((5.2, HEIGHT), DPI)
    axes = figure.add_axes((0.13, 0.13, 0.85, 0.75), xlabel=x_label, ylabel=f"{y_label} (%)")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plain_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())


def _logarithmic(axes: Axes, name: Literal["x", "y"]) -> None:
    """With room for zero."""
    getattr(axes, f"set_{name}scale")("symlog", linthresh=1, linscale=0.3)
    _plain_ticks(getattr(axes, f"{name}axis"))


def _finish(axes: Axes, name: str, title: str, sheet: Sheet, rows: Iterable[Row]) -> Picture:
    heading = f"{one_line(title)}\n{sheet.protocol.title}"
    axes.set_title(heading, loc="left", fontsize=10, y=1.0)
    if sheet.metric.sign < 0 and axes.get_yscale() == "linear":
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    plot = _image(axes.figure)
    legend = _legend(tuple(tuple(_style(sheet, row).items()) for row in rows))
    whole, buffer = Image.new("RGB", (plot.width + legend.width, plot.height)), io.BytesIO()
    whole.paste(plot)
    whole.paste(legend, (plot.width, 0))
    whole.save(buffer, "png")
    return Picture(name, title, buffer.getvalue())


@lru_cache(maxsize=8)
def _legend(styles: tuple[tuple[tuple[str, Any], ...], ...]) -> Image.Image:
    """Drawn once for all the plots that share it: a long legend costs more than its plot."""
    lines = [Line2D([], [], **dict(style)) for style in styles]
    columns = math.ceil(len(lines) / LEGEND_ROWS)
    longest = max(len(str(line.get_label())) for line in lines)
    figure = Figure((columns * (0.7 + 0.075 * longest), HEIGHT), DPI)
    figure.legend(handles=lines, loc="center left", frameon=False, ncols=columns)
    return _image(figure)


def _image(figure: Any) -> Image.Image:
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    return Image.frombytes("RGBA", size, pixels)


def _with_spread(axes: Axes, x: Any, y: Any, sd: Any, style: dict[str, Any]) -> None:
    """Error bars as one broken line, which costs a fraction of `errorbar`."""
    axes.plot(x, y, **style)
    bars = [v for mid, half in zip(y, sd, strict=True) for v in (mid - half, mid + half, math.nan)]
    axes.plot([at for at in x for _ in range(3)], bars, color=style["color"], linewidth=0.8)


def _by_labels(sheet: Sheet, columns: list[Column]) -> Picture:
    axes = _axes("labels", sheet.metric.title)
    for row in sheet.rows:
        cells = [(c.labels, cell) for c in columns if (cell := sheet.at(row, c)).values]
        if cells:
            x, y, sd = zip(*((n, cell.mean, cell.sd or 0) for n, cell in cells), strict=True)
            _with_spread(axes, x, y, sd, _style(sheet, row))
    budgets = [column.labels for column in columns]
    axes.set_xscale("log")
    axes.set_xticks(budgets, map(str, budgets))
    axes.minorticks_off()
    data = columns[0].data
    rows = [row for row in sheet.rows if any(sheet.at(row, c).values for c in columns)]
    title = f"{data}: {sheet.metric.title} against labels, ± sd"
    return _finish(axes, f"{data}-labels", title, sheet, rows)


def _ranking(sheet: Sheet, column: Column) -> Picture:
    """A panel per backbone, the best method on top, with every seed shown."""
    scored = _scored(sheet, column)
    families = list(dict.fromkeys(row.family for row in scored))
    panels: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(scored, key=lambda row: -sheet.metric.sign * (scored[row].mean or 0)):
        panels[row.backbone].append(row)
    depth = min(max(map(len, panels.values())), MAX_RANKED)
    figure = Figure((4.2 * len(panels) + 1.3, 1.7 + 0.17 * depth), DPI, layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharex=True, squeeze=False)[0]
    for axes, (backbone, rows) in zip(all_axes, sorted(panels.items()), strict=True):
        for place, row in enumerate(rows[:depth]):
            cell, color = scored[row], f"C{families.index(row.family) % 10}"
            values = list(cell.values.values())
            axes.plot(values, [place] * len(values), "o", color=color, markersize=4, alpha=0.5)
            axes.plot([cell.mean], [place], "|", color=color, markersize=10, markeredgewidth=2)
            if row.method == BASELINE:
                axes.axvline(cell.mean, color=color, linestyle="--", linewidth=0.8)
        names = [_label(row.title) for row in rows[:depth]]
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(depth - 0.4, -0.6), xlabel=f"{sheet.metric.title} (%)")
        cut = f", the best {depth} of {len(rows)}" if len(rows) > depth else ""
        axes.set_title(f"on {one_line(backbone)}{cut}", loc="left", fontsize=9)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        if sheet.metric.sign < 0:
            _logarithmic(axes, "x")
    keys = [Line2D([], [], color=f"C{i % 10}", marker="o", ls="") for i in range(len(families))]
    labels = [f" {_label(family)}" for family in families]
    figure.legend(keys, labels, loc="outside right center", frameon=False)
    title = f"{column.title}: each seed, and the mean"
    figure.suptitle(f"{one_line(title)}\n{sheet.protocol.title}", x=0.01, ha="left", fontsize=10)
    figure.savefig(buffer := io.BytesIO(), format="png")
    return Picture(f"{column.data}-ranking", title, buffer.getvalue())


def _curves(sheet: Sheet, column: Column) -> Picture:
    axes = _axes("share of the run's steps", "error on up to 1,000 scored rows")
    for row, cell in _scored(sheet, column).items():
        errors = defaultdict(list)
        for run in cell.ok_runs:
            for point in run.curve:
                if point.error is not None:
                    errors[point.step / max(run.curve[-1].step, 1)].append(point.error)
        x = sorted(errors)
        axes.plot(x, [statistics.fmean(errors[s]) for s in x], **_style(sheet, row, markersize=2))
    _logarithmic(axes, "y")
    title = f"{column.title}: learning curves"
    return _finish(axes, f"{column.data}-curves", title, sheet, _scored(sheet, column))


def _by_compute(sheet: Sheet, column: Column) -> Picture:
    axes = _axes("seconds per run (core time, or wall time on a GPU)", sheet.metric.title)
    for row, cell in _scored(sheet, column).items():
        style = _style(sheet, row, linestyle="")
        _with_spread(axes, [max(cell.seconds or 0, 0.01)], [cell.mean or 0], [cell.sd or 0], style)
    axes.set_xscale("log")
    _plain_ticks(axes.xaxis)
    title = f"{column.title}: {sheet.metric.title} against compute"
    return _finish(axes, f"{column.data}-compute", title, sheet, _scored(sheet, column))


def _grids(sheet: Sheet, column: Column) -> Iterator[Picture]:
    """From each method's lowest seed, never its prettiest."""
    for row, cell in _scored(sheet, column).items():
        run = cell.ok_runs[0]
        for name, meaning in GRIDS.items():
            path = run.folder / f"{name}.png" if run.folder else None
            if path and path.is_file() and (png := path.read_bytes()).startswith(PNG_SIGNATURE):
                where = f"{column.title}, {run.budget}, seed {run.seed}"
                title = f"{row.title} ({row.backbone}), {where}: {meaning}"
                yield Picture(f"{column.data}-{row.method}-{name}", title, png, is_plot=False)
