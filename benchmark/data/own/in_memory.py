"""Raw inputs in memory, for an encoder: texts, or the paths of images or recordings."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.encoders.sound import SOUND_ENDINGS
from benchmark.data.intake import Kind
from benchmark.data.own.images import IMAGE_ENDINGS
from benchmark.errors import InputError

ENDINGS: dict[Kind, tuple[str, ...]] = {"images": IMAGE_ENDINGS, "sound": SOUND_ENDINGS}


def is_raw(given: Any) -> bool:
    """Whether it is a flat sequence of texts or paths."""
    flat = isinstance(given, list | tuple) or getattr(given, "ndim", 0) == 1
    return flat and any(item is None or isinstance(item, str | PathLike) for item in given)


def kind_of(given: Any) -> Kind:
    """Files, if any is a path or most are named as files; and then the commoner kind."""
    names = [str(item).lower() for item in given]
    images, sound = (sum(name.endswith(e) for name in names) for e in ENDINGS.values())
    if 2 * (images + sound) > len(names) or any(isinstance(item, PathLike) for item in given):
        return "sound" if sound > images else "images"
    return "text"


def require_kind(files: Sequence[Path], kind: Kind) -> None:
    """A file with an unknown ending is left to its reader."""
    other: Kind = "images" if kind == "sound" else "sound"
    if odd := [file for file in files if file.suffix.lower() in ENDINGS[other]]:
        raise InputError(f"this run takes {kind}, which {odd[0]} is not. Give only {kind}.")


def raw_inputs(given: Any, kind: Kind) -> list[Any]:
    """A missing text is an empty one."""
    if kind == "text":
        return ["" if pd.isna(item) else str(item).strip() for item in np.asarray(given, object)]
    files = [Path(str(item)).expanduser() for item in given]
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"{len(missing)} of these files are missing, such as {missing[0]}.")
    require_kind(files, kind)
    return files
