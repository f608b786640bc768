"""The content of a run's `curve.csv` and pictures."""

import io
from collections.abc import Iterable
from typing import Any

import torch
from PIL import Image

from benchmark.storage.records import Point
from benchmark.util.text import csv_text


def _csv(header: list[str], rows: Iterable[Iterable[Any]]) -> bytes:
    return csv_text((dict(zip(header, row, strict=True)) for row in rows), header).encode()


def curve_csv(curve: list[Point]) -> bytes:
    terms = list(dict.fromkeys(name for point in curve for name in point.losses))
    logged = list(dict.fromkeys(name for point in curve for name in point.diagnostics))
    header = ["step", "stage", "error", *terms, *(f"diagnostics.{name}" for name in logged)]
    rows = (
        [p.step, p.stage, p.error, *map(p.losses.get, terms), *map(p.diagnostics.get, logged)]
        for p in curve
    )
    return _csv(header, rows)


def png(grid: torch.Tensor) -> bytes:
    """A sheet from (rows, columns, channels, height, width), with a line around each image."""
    shown = grid[:, :, : 3 if grid.shape[2] >= 3 else 1]  # of other bands, the first
    framed = torch.nn.functional.pad(shown.clamp(0, 1), (1, 1, 1, 1), value=0.3)
    sheet = framed.permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1).squeeze(2)
    buffer = io.BytesIO()
    Image.fromarray((255 * sheet).round().byte().cpu().numpy()).save(buffer, "png")
    return buffer.getvalue()
