"""The figures of a column's generators: their samples side by side, and quality against error."""

import io
import math
from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure
from PIL import Image

from benchmark.report.metrics import METRICS
from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.generators import GRIDS, grid_of
from benchmark.report.model.sheets import Sheet
from benchmark.report.render.figures import Plot, Samples, label, logarithmic, new_figure, tidy
from benchmark.report.tables.generators import DISTANCE, generators_in, paired_means
from benchmark.storage.records import Record

QUALITIES = (DISTANCE, METRICS["sample_precision"], METRICS["sample_recall"])
ACROSS = 6
MAX_SHEETS = 48


def generator_pictures(sheet: Sheet, column: Column) -> Iterator[Plot | Samples]:
    """The pictures are those of each method's lowest seed, never its prettiest."""
    runs = {row: cell.ok_runs[0] for row, cell in sheet.present(column).items() if cell.values}
    drawn = {row: (run, png) for row, run in runs.items() if (png := grid_of(run, "samples"))}
    if len(drawn) > 1:
        title = f"{column.title}: each generator's samples"
        yield Plot(f"{column.data}-generators", title, sheet.title, partial(_side_by_side, drawn))

    scored = {r: c for r, c in generators_in(sheet, column).items() if paired_means(c, DISTANCE)}
    if len(scored) > 1:
        title = f"{column.title}: sample quality against {next(iter(scored.values())).metric.title}"
        yield Plot(f"{column.data}-quality", title, sheet.title, partial(_by_quality, scored))

    for row, run in runs.items():
        for name, meaning in GRIDS.items():
            if png := grid_of(run, name):
                where = f"{column.title}, {run.budget}, seed {run.seed}"
                title = f"{row.title} ({row.backbone}), {where}: {meaning}"
                yield Samples(f"{column.data}-{row.method}-{name}", title, png)


def _side_by_side(drawn: dict[Row, tuple[Record, bytes]]) -> Figure:
    count = min(len(drawn), MAX_SHEETS)
    down = math.ceil(count / ACROSS)
    across = math.ceil(count / down)
    figure = new_figure(2.5 * across, 0.5 + 2.8 * down)
    for place, (row, (run, png)) in enumerate(list(drawn.items())[:count], 1):
        axes = figure.add_subplot(down, across, place)
        grid = Image.open(io.BytesIO(png)).convert("RGB")
        axes.imshow(grid.crop((0, 0, grid.width, min(grid.size))))  # of a tall one, the top rows
        scores = [f"seed {run.seed}"]
        scores += [] if run.error is None else [f"error {run.error:.1f}%"]
        scores += [f"distance {run.samples.frechet_distance:.1f}"] if run.samples else []
        axes.set_title(f"{label(row.title)} ({label(row.backbone)})\n{', '.join(scores)}", size=8)
        axes.axis("off")
    return figure


def _by_quality(cells: dict[Row, Cell]) -> Figure:
    """A row of panels for each backbone, and a panel for each score. A colour is a family."""
    families = list(dict.fromkeys(row.family for row in cells))
    backbones = list(dict.fromkeys(row.backbone for row in cells))
    figure = new_figure(13, 0.6 + 4 * len(backbones))
    panels = figure.subplots(len(backbones), len(QUALITIES), sharey="row", squeeze=False)
    for row, cell in cells.items():
        color = f"C{families.index(row.family) % 10}"
        for axes, metric in zip(panels[backbones.index(row.backbone)], QUALITIES, strict=True):
            point = paired_means(cell, metric)
            assert point
            axes.plot(*point, "o", color=color, label=f" {label(row.family)}")
            axes.annotate(label(row.title), point, (4, 3), textcoords="offset points", size=7)

    for backbone, of_backbone in zip(backbones, panels, strict=True):
        for axes, metric in zip(of_backbone, QUALITIES, strict=True):
            axes.set_xlabel(f"{metric.axis}; {'higher' if metric.sign > 0 else 'lower'} is better")
            axes.margins(x=0.15, y=0.1)
            tidy(axes)
        first = of_backbone[0]
        first.set_ylabel(f"{next(iter(cells.values())).metric.axis} on {label(backbone)}")
        logarithmic(first, "x", first.dataLim.intervalx.tolist())
        logarithmic(first, "y", first.dataLim.intervaly.tolist())
    keys = {line.get_label(): line for axes in panels[:, 0] for line in axes.lines}
    figure.legend(keys.values(), keys, loc="outside right center", frameon=False)
    return figure
