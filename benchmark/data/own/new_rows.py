"""New rows, from a file, a folder or memory, in the form that a finished run takes."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.intake import Intake
from benchmark.data.own import arrays, columns
from benchmark.data.own.folders import list_files
from benchmark.data.own.images import IMAGE_ENDINGS, decode
from benchmark.data.own.tables import TABLE_ENDINGS, from_frame, read_table
from benchmark.errors import InputError

log = logging.getLogger("benchmark")


def new_rows(
    given: Any, intake: Intake, shape: tuple[int, ...], progress: bool = False
) -> tuple[np.ndarray, list[str]]:
    """The inputs and, for image files, their names."""
    if isinstance(given, pd.DataFrame) and intake.columns:
        return columns.apply(from_frame("the table", given), intake.columns), []
    if not isinstance(given, str | Path):
        return _from_array("x", np.asarray(given), intake, shape), []
    path = Path(given).expanduser()
    try:
        path.stat()
        return _from_path(path, intake, shape, progress)
    except OSError as error:
        where = error.filename or path
        raise InputError(f"cannot read {where}: {error.strerror or error}. Check it.") from None


def _from_path(
    path: Path, intake: Intake, shape: tuple[int, ...], progress: bool
) -> tuple[np.ndarray, list[str]]:
    ending = "" if path.is_dir() else path.suffix.lower()
    if ending in arrays.ARRAY_ENDINGS:
        found = arrays.read_arrays(path)
        if "x" not in found and len(found) != 1:
            raise InputError(f"{path} has the arrays {list(found)}. Name the one to predict x.")
        x = found["x"] if "x" in found else found.popitem()[1]
        return _from_array(str(path), x, intake, shape), []
    if intake.columns:
        if ending not in TABLE_ENDINGS:
            raise InputError(f"this run takes a table or an array, which {path} is not.")
        table = read_table(path, [rule.name for rule in intake.columns])
        return columns.apply(table, intake.columns), []
    if ending in IMAGE_ENDINGS:
        return decode(path, [path], shape, progress), [path.name]
    if not path.is_dir():
        raise InputError(f"this run takes an image, a folder or an array, which {path} is not.")
    files, others = list_files(path)
    if others:
        log.warning("skipped %d files that are no images, such as %s.", len(others), others[0])
    return decode(path, files, shape, progress), [f.relative_to(path).as_posix() for f in files]


def _from_array(source: str, x: np.ndarray, intake: Intake, shape: tuple[int, ...]) -> np.ndarray:
    arrays.require_rows(source, x)
    if not intake.columns:
        one_image = x.ndim == 3 and (shape[0] > 1 or x.shape[2] <= 4 < shape[2])
        if x.ndim == 2 or one_image:
            raise InputError(
                f"{source} is {x.shape}. Give an array of images, such as {(len(x), *shape)}."
            )
        arrays.require_range(source, x, intake)
        return arrays.as_pixels(source, arrays.channels_first(source, x), intake, shape)
    names = [rule.name for rule in intake.columns]
    if x.shape[1:] != (len(names),):
        raise InputError(f"{source} is {x.shape}. This run takes rows of {len(names)} columns.")
    frame = arrays.as_table(source, x).cells.set_axis(names, axis=1)
    return columns.apply(from_frame(source, frame), intake.columns)
