"""The image files of which Pillow would drop bands or bits: scientific TIFFs, and deep PNGs."""

from pathlib import Path

import numpy as np

from benchmark.data.intake import MAX_BYTES

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def read_beyond_pillow(path: Path) -> np.ndarray | None:
    """The image as (bands, height, width), or None if Pillow reads it whole."""
    with path.open("rb") as file:
        start = file.read(26)
    if start[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        return _tiff(path)
    if start.startswith(PNG_SIGNATURE) and start[24:] in (b"\x10\x02", b"\x10\x06"):
        return _deep_colour_png(path, start)  # its bit depth is 16, and its type RGB or RGBA
    return None


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it has more than {MAX_BYTES:,} bytes of pixels")


def _deep_colour_png(path: Path, start: bytes) -> np.ndarray:
    from imagecodecs import png_decode

    _require_small(8 * int.from_bytes(start[16:20]) * int.from_bytes(start[20:24]))
    return np.moveaxis(png_decode(path.read_bytes()), -1, 0)


def _tiff(path: Path) -> np.ndarray | None:
    """A TIFF's bands, which are its samples and its pages of one size."""
    from tifffile import PHOTOMETRIC, TiffFile

    with TiffFile(path) as file:
        if not file.series:
            raise ValueError("it holds no image")
        series = file.series[0]
        page = series.keyframe
        count = series.size // max(page.imagelength * page.imagewidth, 1)
        colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        picture = (colour and count == 3) or page.photometric == PHOTOMETRIC.SEPARATED
        if series.dtype.itemsize == 1 and (count == 1 or picture):
            return None
        if count == 1 and series.dtype in (np.uint16, np.float32):
            return None
        _require_small(series.nbytes)
        axes = [series.axes.index("Y"), series.axes.index("X")]
        planes = np.moveaxis(series.asarray(), axes, [-2, -1])
        orientation = page.tags.valueof("Orientation", 1)
    return _upright(planes.reshape(-1, *planes.shape[-2:]), orientation)


def _upright(planes: np.ndarray, orientation: int) -> np.ndarray:
    """The bands, turned by the TIFF tag that says where the stored rows and columns start."""
    if orientation in (5, 6, 7, 8):
        planes = planes.swapaxes(1, 2)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return planes[:, ::rows, ::columns]
