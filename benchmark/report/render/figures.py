"""Figures as files, and the parts that the plots share."""

import io
import math
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from benchmark.util.text import one_line

MAX_LABEL = 40
WIDE_RANGE = 5  # the ratio of the largest value to the smallest
DPI = 130
STYLE: Any = {"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    subtitle: str
    draw: Callable[[], Figure]

    @cached_property
    def figure(self) -> Figure:
        with matplotlib.rc_context(STYLE):
            return self.draw()

    def render(self, format: str, titled: bool = False) -> bytes:
        """A paper has its own caption, so only a PNG file is `titled`."""
        buffer, text = io.BytesIO(), f"{one_line(self.title)}\n{self.subtitle}"
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            heading = self.figure.suptitle(text if titled else "", x=0.01, ha="left", fontsize=10)
            heading.set_in_layout(titled)
            self.figure.savefig(buffer, format=format)
        return buffer.getvalue()

    @property
    def png(self) -> bytes:
        return self.render("png")

    def files(self) -> dict[str, bytes]:
        return {format: self.render(format, format == "png") for format in ("png", "pdf", "svg")}


@dataclass(frozen=True)
class Samples:
    name: str
    title: str
    png: bytes

    def files(self) -> dict[str, bytes]:
        return {"png": self.png}


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), DPI, layout="constrained")


def label(name: str) -> str:
    """A long name loses its middle, since variants and paths differ at their ends."""
    name, half = one_line(name), MAX_LABEL // 2
    return name if len(name) <= MAX_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def widen_for(figure: Figure, words: Iterable[Artist], times: int) -> None:
    """Adds the width of the longest of these legends or labels, so that the panels keep theirs."""
    longest = max((artist.get_window_extent().width for artist in words), default=0)
    figure.set_figwidth(figure.get_figwidth() + times * longest / figure.dpi)


def tidy(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def plain_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())


def logarithmic(axes: Axes, name: Literal["x", "y"], values: Collection[float]) -> None:
    """Gives a wide range of values a logarithmic scale. That has no zero, so a zero prevents it."""
    if values and max(values) > WIDE_RANGE * min(values) > 0:
        getattr(axes, f"set_{name}scale")("log")
        plain_ticks(getattr(axes, f"{name}axis"))


def with_spread(
    axes: Axes, x: Sequence[Any], y: Sequence[Any], sd: Sequence[Any], style: dict[str, Any]
) -> None:
    """Error bars as one broken line, which costs a fraction of `errorbar`."""
    axes.plot(x, y, **style)
    bars = [v for mid, half in zip(y, sd, strict=True) for v in (mid - half, mid + half, math.nan)]
    axes.plot([at for at in x for _ in range(3)], bars, color=style["color"], linewidth=0.8)
