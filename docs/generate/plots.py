"""The plots that the pages show."""

import io
import re
from pathlib import Path

import numpy as np
from PIL import Image

from benchmark.report.render.figures import Plot
from benchmark.report.render.plots import critical_difference, pictures
from benchmark.stats.ranks import Ranking
from benchmark.util.shipped import REFERENCE
from docs.generate.front import winners_figure
from docs.generate.lookup import board, mean
from docs.generate.vectors import UCI_TABLES, on_tables

FROM_THE_REPORT = {
    "ranking": "mnist-ranking",
    "imbalance": "pendigits.*-imbalance",
    "mismatch": "pendigits.*-mismatch",
    "unlabelled-rows": "pendigits.*-unlabelled_rows",
}
"""For each file, a pattern for the name of the report's first such plot."""


def _ranks_on_tables() -> Plot:
    methods = on_tables()
    errors = [[mean([r.cell], "balanced_error") for r in results] for results in methods]
    names = [results[0].row.method for results in methods]
    ranking = Ranking(names, list(UCI_TABLES), np.array(errors).T)
    return critical_difference(
        ranking, f"balanced error, 100 labels; Friedman's p = {ranking.p:.3f}"
    )


def _small_png(plot: Plot) -> bytes:
    """A palette takes a third of the bytes."""
    file = io.BytesIO()
    drawn = Image.open(io.BytesIO(plot.render("png", titled=bool(plot.title))))
    drawn.convert("RGB").quantize().save(file, "png", optimize=True)
    return file.getvalue()


def plots() -> dict[Path, bytes]:
    drawn = [picture for picture in pictures(board().sheets) if isinstance(picture, Plot)]
    chosen = {
        name: next(plot for plot in drawn if re.fullmatch(pattern, plot.name))
        for name, pattern in FROM_THE_REPORT.items()
    }
    chosen["critical-difference"] = _ranks_on_tables()
    chosen["winners"] = Plot("winners", "", "", winners_figure)
    return {REFERENCE / f"{name}.png": _small_png(plot) for name, plot in chosen.items()}
