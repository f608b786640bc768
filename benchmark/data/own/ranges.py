"""Which values of an array, or of a file with more than 8 bits, become black and white."""

import numpy as np

from benchmark.data.intake import Range
from benchmark.errors import InputError

BRIGHT = 100
SAMPLE_VALUES = 10**6
OUTLIERS = 0.001  # the share at each end that may be hot pixels or marks for missing data
FAINT = 16  # values that span less than a sixteenth of their range would lose their detail
SIXTEEN_BITS = (0.0, 65535.0)


def _are_bytes(x: np.ndarray) -> bool:
    return x.dtype.kind in "biu" and x.min() >= 0 and x.max() <= 255


def extent(x: np.ndarray) -> Range:
    """The least and greatest value, without a few that lie so far out that the rest would fade."""
    low, high = float(x.min()), float(x.max())
    is_signal = x.ndim > 2 and 1 in x.shape[-2:]  # whose rare peaks are what matters
    if _are_bytes(x) or is_signal:
        return low, high
    sample = x[:: x.size // SAMPLE_VALUES + 1].astype(np.float64)
    inner_low, inner_high = map(float, np.quantile(sample, [OUTLIERS, 1 - OUTLIERS]))
    fades = 0 < FAINT * (inner_high - inner_low) < high - low
    return (inner_low, inner_high) if fades else (low, high)


def own_range(x: np.ndarray) -> Range:
    low, high = extent(x)
    return low, high if high > low else low + 1


def array_range(x: np.ndarray) -> Range:
    """0 to 1 or 0 to 255 where the values suggest it, and otherwise their own range."""
    low, high = extent(x)
    white = 1 if high <= 1 else 255
    suggested = low >= 0 and (high <= 1 or BRIGHT < high <= 255)
    if suggested and (_are_bytes(x) or FAINT * (high - low) >= white):
        return 0, white
    return own_range(x)


def band_ranges(x: np.ndarray, shared: Range) -> list[Range]:
    """A range for each band, on the second axis, if one would fade in the `shared` range."""
    if x.shape[1] == 1 or _are_bytes(x):
        return []
    bands = [x[:, band] for band in range(x.shape[1])]
    spans = [high - low for low, high in map(extent, bands)]
    fades = any(0 < FAINT * span < shared[1] - shared[0] for span in spans)
    return list(map(own_range, bands)) if fades else []


def to_bytes(bands: np.ndarray, ranges: list[Range]) -> np.ndarray:
    """One image, with its bands first. One range serves for all."""
    black, white = np.array(ranges, np.float64).T[:, :, None, None]
    return ((bands - black) * (255 / (white - black))).round().clip(0, 255).astype(np.uint8)


def require_range(source: str, x: np.ndarray, ranges: list[Range]) -> None:
    """Refuses images that are plainly in other units than those of training."""
    for band, (black, white) in enumerate(ranges):
        (low, high), span = extent(x[:, band] if len(ranges) > 1 else x), white - black
        faint = x.dtype.kind == "f" and 0 < high <= 1 and span > BRIGHT and low >= 0
        if faint or high > white + span or low < black - span / 2:
            raise InputError(
                f"{source} has pixels from {low:g} to {high:g}, and the training images are read "
                f"as {black:g} to {white:g}. Scale them alike."
            )


def range_text(ranges: list[Range]) -> str:
    spans = ", ".join(f"{black:g} to {white:g}" for black, white in ranges[:20])
    each = "" if len(ranges) == 1 else "a range for each band, "
    return f"{each}{spans}, with any beyond clipped"
