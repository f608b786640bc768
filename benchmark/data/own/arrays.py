"""NumPy arrays: vectors, or images with their channels first or last."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmark.data.intake import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, Intake, require_within
from benchmark.data.own.images import SMALLER, pixels, working_size
from benchmark.data.own.tables import FEWER_COLUMNS, Table
from benchmark.errors import InputError

ARRAY_ENDINGS = (".npz", ".npy")
MAX_UNPACKED = 2 * MAX_BYTES
BRIGHT = 100


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """By lower-case name, where `x_train` is `x`. A `.npy` file holds `x` alone."""
    try:
        if path.suffix.lower() == ".npy":
            require_within(path, path.stat().st_size, MAX_UNPACKED, "bytes")
            return {"x": np.asarray(np.load(path))}
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require_within(path, size, MAX_UNPACKED, "bytes when unpacked")
        with np.load(path) as stored:
            names = {name: name.lower().removesuffix("_train") for name in stored.files}
            if len(set(names.values())) < len(names):
                raise InputError(f"{path} has two arrays for one purpose: {list(names)}. Keep one.")
            return {key: np.asarray(stored[name]) for name, key in names.items()}
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"cannot read {path}: {error}. Save arrays of numbers or text with numpy.savez."
        ) from None


def require_rows(source: str, x: np.ndarray) -> None:
    if x.dtype.kind not in "biuf" or not 2 <= x.ndim <= 4 or not x.size:
        raise InputError(
            f"{source} is {x.dtype} {x.shape}. Give numbers, as (rows, features) or as images."
        )
    require_within(source, len(x), MAX_ROWS, "rows")


def as_table(source: str, x: np.ndarray) -> Table:
    require_within(source, x.shape[1], MAX_COLUMNS, "columns", FEWER_COLUMNS)
    numbers = x.astype(np.uint8) if x.dtype.kind == "b" else x
    numbers = numbers.astype(numbers.dtype.newbyteorder("="), copy=False)
    return Table(source, pd.DataFrame(numbers, columns=[str(n) for n in range(x.shape[1])]))


def channels_first(source: str, x: np.ndarray) -> np.ndarray:
    if x.dtype.kind == "f" and not (finite := np.isfinite(x)).all():
        row, *pixel = map(int, np.unravel_index(finite.argmin(), x.shape))
        raise InputError(f"{source}, row {row}, pixel {pixel} is not finite. Give it a value.")
    if x.ndim == 3:
        return x[:, None]
    for counts in ((1,), (3,), (4,)):
        first, last = x.shape[1] in counts, x.shape[3] in counts
        if first != last:
            return x if first else x.transpose(0, 3, 1, 2)
        if first:
            break
    raise InputError(
        f"{source} is {x.shape}, so its channels are unclear. "
        "Give images with 1, 3 or 4 channels, on either the second or the last axis."
    )


def pixel_range(x: np.ndarray) -> tuple[float, float]:
    """0 to 1 or 0 to 255 where the values suggest it, and otherwise their own range."""
    low, high = float(x.min()), float(x.max())
    if low >= 0 and (high <= 1 or BRIGHT < high <= 255):
        return 0, 1 if high <= 1 else 255
    return low, high if high > low else low + 1


def working_shape(x: np.ndarray, side: int | None) -> tuple[int, int, int]:
    return min(x.shape[1], 3), *working_size([x.shape[2:]], side)


def as_pixels(source: str, x: np.ndarray, intake: Intake, shape: Sequence[int]) -> np.ndarray:
    """From images with channels first, in the range that `intake` gives."""
    require_within(source, len(x) * int(np.prod(shape)), MAX_BYTES, "bytes of pixels", SMALLER)
    result = np.empty((len(x), *shape), np.uint8)
    gain = 255 / (intake.white - intake.black)
    for row, values in enumerate(x):
        image = ((values - np.float64(intake.black)) * gain).round().clip(0, 255).astype(np.uint8)
        if image.shape != tuple(shape):
            planes = image[0] if len(image) == 1 else image.transpose(1, 2, 0)
            image = pixels(Image.fromarray(planes), shape)
        result[row] = image
    return result


def require_range(source: str, x: np.ndarray, intake: Intake) -> None:
    """Refuses images that are plainly in other units than those of training."""
    low, high, span = float(x.min()), float(x.max()), intake.white - intake.black
    faint = x.dtype.kind == "f" and 0 < high <= 1 and span > BRIGHT
    if faint or high > intake.white + span or low < intake.black - span / 2:
        raise InputError(
            f"{source} has pixels from {low:g} to {high:g}, and the training images are read as "
            f"{intake.black:g} to {intake.white:g}. Scale them alike."
        )
