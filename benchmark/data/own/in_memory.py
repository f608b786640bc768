"""Raw inputs in memory, for an encoder: texts, or the paths of images or recordings."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.encoders.sound import SOUND_ENDINGS
from benchmark.data.intake import Kind
from benchmark.data.own.images import IMAGE_ENDINGS
from benchmark.errors import InputError


def is_raw(given: Any) -> bool:
    """Whether it is a flat sequence of texts or paths."""
    flat = isinstance(given, list | tuple) or getattr(given, "ndim", 0) == 1
    return flat and any(isinstance(item, str | PathLike) for item in given)


def kind_of(given: Any) -> Kind:
    """Files if every one has the ending of an image, or every one that of a recording."""
    names = [str(item).lower() for item in given]
    if all(name.endswith(IMAGE_ENDINGS) for name in names):
        return "images"
    return "sound" if all(name.endswith(SOUND_ENDINGS) for name in names) else "text"


def raw_inputs(given: Any, kind: Kind) -> list[Any]:
    """A missing text is an empty one."""
    if kind == "text":
        return ["" if pd.isna(item) else str(item).strip() for item in np.asarray(given, object)]
    files = [Path(str(item)).expanduser() for item in given]
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"{len(missing)} of these files are missing, such as {missing[0]}.")
    return files
