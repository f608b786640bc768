"""Plots and sample grids, as PNG images."""

import io
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from benchmark.records import BASELINE
from benchmark.report.cells import Cell, Column, Row, Sheet
from benchmark.report.table import one_line

GRIDS = {
    "samples": "samples, one class to a row where the model takes one",
    "analogies": "analogies: the top row's styles, drawn as each class",
}
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_LABEL = 40
LEGEND_ROWS = 18


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    png: bytes
    is_plot: bool = True


def pictures(sheets: list[Sheet]) -> list[Picture]:
    """Per protocol and dataset. Curves, compute and samples are for its smallest label budget."""
    found: list[Picture] = []
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        for sheet in sheets:
            for _, group in groupby(sheet.columns, key=lambda column: column.data):
                columns = [
                    c for c in group if any(cell.values for cell in sheet.present(c).values())
                ]
                if columns:
                    found += [_by_labels(sheet, columns), _curves(sheet, columns[0])]
                    found += [_by_compute(sheet, columns[0]), *_grids(sheet, columns[0])]
    return found


def file_name(index: int, picture: Picture) -> str:
    return f"{index + 1:02}-{re.sub(r'[^A-Za-z0-9_]+', '-', picture.name)[:100]}.png"


def _scored(sheet: Sheet, column: Column) -> dict[Row, Cell]:
    return {row: cell for row, cell in sheet.present(column).items() if cell.values}


def _style(sheet: Sheet, row: Row, **changes: Any) -> dict[str, Any]:
    index = sheet.rows.index(row)
    return {
        "color": f"C{index % 10}",
        "marker": "osD^vP"[index // 10 % 6],
        "markersize": 5,
        "linestyle": "--" if row.method == BASELINE else "-",
        # The space keeps matplotlib from hiding a name that starts with an underscore.
        "label": f" {one_line(row.title)[:MAX_LABEL]} ({row.backbone})",
        **changes,
    }


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(5.6, 3.8)).add_subplot(xlabel=x_label, ylabel=f"{y_label} (%)")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plain_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())


def _finish(axes: Axes, name: str, title: str, sheet: Sheet) -> Picture:
    axes.set_title(f"{one_line(title)}\n{sheet.protocol.title}", loc="left", fontsize=10)
    if sheet.metric.sign < 0 and axes.get_yscale() == "linear":
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    handles, labels = axes.get_legend_handles_labels()
    columns = 1 + len(labels) // LEGEND_ROWS
    axes.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=columns
    )
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(buffer, format="png", dpi=130, bbox_inches="tight")
    return Picture(name, title, buffer.getvalue())


def _by_labels(sheet: Sheet, columns: list[Column]) -> Picture:
    axes = _axes("labels", sheet.metric.title)
    for row in sheet.rows:
        cells = [(c.labels, cell) for c in columns if (cell := sheet.at(row, c)).values]
        if cells:
            x, y, sd = zip(*((n, cell.mean, cell.sd or 0) for n, cell in cells), strict=True)
            axes.errorbar(x, y, sd, elinewidth=0.8, **_style(sheet, row))
    budgets = [column.labels for column in columns]
    axes.set_xscale("log")
    axes.set_xticks(budgets, map(str, budgets))
    axes.minorticks_off()
    data = columns[0].data
    return _finish(
        axes, f"{data}-labels", f"{data}: {sheet.metric.title} against labels, ± sd", sheet
    )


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
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)  # logarithmic, with room for zero
    _plain_ticks(axes.yaxis)
    return _finish(axes, f"{column.data}-curves", f"{column.title}: learning curves", sheet)


def _by_compute(sheet: Sheet, column: Column) -> Picture:
    axes = _axes("seconds per run (core time, or wall time on a GPU)", sheet.metric.title)
    for row, cell in _scored(sheet, column).items():
        style = _style(sheet, row, linestyle="")
        axes.errorbar([max(cell.seconds or 0, 0.01)], [cell.mean or 0], cell.sd or 0, **style)
    axes.set_xscale("log")
    _plain_ticks(axes.xaxis)
    title = f"{column.title}: {sheet.metric.title} against compute"
    return _finish(axes, f"{column.data}-compute", title, sheet)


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
