"""Which images a folder holds, and what their places say of them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark.data.intake import MAX_ROWS, require_within
from benchmark.data.own.images import IMAGE_ENDINGS
from benchmark.errors import InputError

LITTER = ("__macosx", "thumbs.db", "desktop.ini")
UNLABELLED_FOLDERS = ("unlabeled", "unlabelled")
LAYOUT = "Put the images in CLASS/, or in train/CLASS/ and test/CLASS/"


@dataclass(frozen=True)
class Folder:
    """The test images, if there is a folder for them, come last. An empty label means none."""

    files: list[Path]
    labels: list[str]
    tests: int
    skipped: list[Path]


def list_files(root: Path) -> tuple[list[Path], list[Path]]:
    """The images and the other files, in order of name. Hidden files and folders do not count."""
    images: list[Path] = []
    others: list[Path] = []
    for path in _walk(root, ()):
        (images if path.suffix.lower() in IMAGE_ENDINGS else others).append(path)
        require_within(root, len(images) + len(others), MAX_ROWS, "files")
    if not images:
        raise InputError(f"{root} holds no images ({' '.join(IMAGE_ENDINGS)}). Check the path.")
    return images, others


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back to where it lies
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if not entry.name.startswith(".") and entry.name.lower() not in LITTER:
            path = folder / entry.name
            yield from _walk(path, (*above, real)) if entry.is_dir() else [path]


def read_folder(root: Path) -> Folder:
    images, skipped = list_files(root)
    places = [path.parts[len(root.parts) : -1] for path in images]
    tops = {place[0].lower() for place in places if place}
    nested = any(len(place) > 1 and place[0].lower() == "train" for place in places)
    divided = "train" in tops and (nested or "test" in tops)  # or else trains are a class
    training: dict[Path, str] = {}
    test: dict[Path, str] = {}
    for path, place in zip(images, places, strict=True):
        part = place[0].lower() if place else ""
        if any(name.lower() in UNLABELLED_FOLDERS for name in place[: 1 + divided]):
            training[path] = ""
        elif not place or (divided and part not in ("train", "test")):
            skipped.append(path)
        elif len(place) <= divided:
            raise InputError(f"{path} is in no class's folder. {LAYOUT}; or in unlabelled/.")
        else:
            (test if divided and part == "test" else training)[path] = place[divided]
    if len(set(training.values()) - {""}) < 2:
        raise InputError(f"{root} has images in fewer than two class folders. {LAYOUT}.")
    both = training | test
    return Folder(list(both), list(both.values()), len(test), skipped)
