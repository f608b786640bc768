"""The published files of the built-in datasets of text, sound and satellite photos."""

import csv
import io
import json
import re
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

Rows = tuple[np.ndarray, np.ndarray]

BANKING = tuple(
    f"text/banking_data/{name}" for name in ("train.csv", "test.csv", "categories.json")
)
AG_NEWS = ("text/ag_news_csv/train.csv", "text/ag_news_csv/test.csv")
SPOKEN_DIGITS = "audio/free-spoken-digit-dataset-1.0.10.tar.gz"
EUROSAT = "images/EuroSAT_RGB.zip"
TESTED_TAKES = 5  # of each digit by each speaker, the first are the test set


def _rows(pairs: list[tuple[object, int]]) -> Rows:
    return np.array([x for x, _ in pairs], object), np.array([y for _, y in pairs])


def _csv(path: Path, width: int) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.reader(file) if row]
    if any(len(row) != width for row in rows):
        raise ValueError(f"{path} is damaged, as not every row has {width} cells; replace it")
    return rows


def read_banking(root: Path) -> list[Rows]:
    """The classes are in the order of categories.json."""
    *tables, names = (root / file for file in BANKING)
    classes = json.loads(names.read_bytes())
    return [_rows([(text, classes.index(y)) for text, y in _csv(path, 2)[1:]]) for path in tables]


def read_ag_news(root: Path) -> list[Rows]:
    """A title and its description are one text, in which a backslash marks a line's end."""
    return [
        _rows([(" ".join(texts).replace("\\", " "), int(y) - 1) for y, *texts in _csv(root / f, 3)])
        for f in AG_NEWS
    ]


def read_spoken_digits(root: Path) -> list[Rows]:
    clips = {}
    try:
        with tarfile.open(root / SPOKEN_DIGITS) as archive:
            for member in archive:
                found = re.search(r"/recordings/(\d)_(\w+)_(\d+)\.wav$", member.name)
                if found and (file := archive.extractfile(member)):
                    clips[int(found[1]), found[2], int(found[3])] = file.read()
    except tarfile.TarError as error:
        raise ValueError(f"{root / SPOKEN_DIGITS} is damaged ({error}); replace it") from None
    return [
        _rows([(clips[key], key[0]) for key in sorted(clips) if (key[2] < TESTED_TAKES) == test])
        for test in (False, True)
    ]


def read_eurosat(root: Path) -> list[Rows]:
    """The classes are in the order of their folders' names."""
    try:
        with zipfile.ZipFile(root / EUROSAT) as archive:
            paths = [PurePosixPath(name) for name in sorted(archive.namelist())]
            paths = [path for path in paths if path.suffix == ".jpg" and path.name[0] != "."]
            images = [np.asarray(Image.open(io.BytesIO(archive.read(str(p))))) for p in paths]
    except zipfile.BadZipFile as error:
        raise ValueError(f"{root / EUROSAT} is damaged ({error}); replace it") from None
    y = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return [(np.stack(images).transpose(0, 3, 1, 2), y)]
