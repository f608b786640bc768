"""Which files a folder holds, and what their places say of them."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.data.intake import MAX_ROWS, require_within
from benchmark.data.own import roles
from benchmark.data.own.cells import listed
from benchmark.data.own.images import IMAGE_ENDINGS
from benchmark.errors import InputError

LITTER = ("__macosx", "thumbs.db", "desktop.ini")
UNLABELLED_FOLDERS = ("unlabeled", "unlabelled")
LAYOUT = "Put the images in CLASS/, or in train/CLASS/ and test/CLASS/"
MOST_SPLITS = 3

Places = dict[Path, tuple[str, ...]]
"""For each image, the folders that lead to it."""


@dataclass
class Folder:
    """For each role, its images and their labels. An empty label means none."""

    labels: dict[str, dict[Path, str]] = field(default_factory=lambda: defaultdict(dict))
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The folders that have each role."""
    skipped: list[Path] = field(default_factory=list)


def list_files(root: Path) -> tuple[list[Path], list[Path]]:
    """The images and the other files, in order of name. Hidden files and folders do not count."""
    images: list[Path] = []
    others: list[Path] = []
    for path in _walk(root, ()):
        (images if path.suffix.lower() in IMAGE_ENDINGS else others).append(path)
        require_within(root, len(images) + len(others), MAX_ROWS, "files")
    return images, others


def require_images(root: Path, images: list[Path]) -> None:
    if not images:
        raise InputError(f"{root} holds no images ({' '.join(IMAGE_ENDINGS)}). Check the path.")


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back to where it lies
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if not entry.name.startswith(".") and entry.name.lower() not in LITTER:
            path = folder / entry.name
            yield from _walk(path, (*above, real)) if entry.is_dir() else [path]


def read_folder(root: Path, role: str) -> Folder:
    """The folder of `--datasets` may hold every role. That of another flag has only its own."""
    images, others = list_files(root)
    require_images(root, images)
    places = _unwrapped({path: path.parts[len(root.parts) : -1] for path in images})
    folder = Folder(skipped=others)
    if role != roles.TRAIN:
        _add(folder, role, places if role == roles.TEST else dict.fromkeys(places, ()))
    elif _is_divided(places):
        _add_divided(folder, places)
    elif all(len(place) > 1 and roles.role_of(place[1]) for place in places.values()):
        swapped: Places = {
            path: (place[1], place[0]) for path, place in places.items()
        }  # CLASS/train/
        _add_divided(folder, swapped)
    else:
        _require_classes_on_top(root, places)
        folder.skipped += [path for path, place in places.items() if not place]
        _add(folder, role, {path: place for path, place in places.items() if place})
    if role == roles.TRAIN and len(set(folder.labels[role].values()) - {""}) < 2:
        raise InputError(f"{root} has images in fewer than two class folders. {LAYOUT}.")
    return folder


def _unwrapped(places: Places) -> Places:
    """Without the one folder around everything that unpacking an archive leaves."""
    while len({place[:1] for place in places.values()}) == 1 and min(map(len, places.values())) > 1:
        places = {path: place[1:] for path, place in places.items()}
    return places


def _subfolders(places: Places) -> dict[str, set[str]]:
    """For each folder on top, those within it, and "" if it holds images itself."""
    within: dict[str, set[str]] = defaultdict(set)
    for place in filter(None, places.values()):
        within[place[0]].add(place[1] if len(place) > 1 else "")
    return within


def _is_divided(places: Places) -> bool:
    """Trains and test tubes may be classes too."""
    within = _subfolders(places)
    for top, inner in within.items():
        if roles.role_of(top) == roles.TRAIN:
            all_roles = all(map(roles.role_of, within)) and len(within) > 1
            nested = len(inner - {""}) > (top.lower() != "train")
            if all_roles or nested:
                return True
    return False


def _add_divided(folder: Folder, places: Places) -> None:
    tops: dict[str, Places] = defaultdict(dict)
    for path, place in places.items():
        tops[place[0] if place else ""][path] = place[1:]
    for top, inner in tops.items():
        role = roles.role_of(top)
        if role is None:
            folder.skipped += inner
        elif role == roles.UNLABELLED:
            _add(folder, roles.TRAIN, dict.fromkeys(inner, UNLABELLED_FOLDERS))
        else:
            folder.names[role].add(f"{top}/")
            _add(folder, role, _unwrapped(inner))


def _add(folder: Folder, role: str, places: Places) -> None:
    """A test set that is not sorted into classes has no labels."""
    unsorted = role != roles.TRAIN and not any(places.values())
    for path, place in places.items():
        if not place and not unsorted:
            raise InputError(f"{path} is in no class's folder. {LAYOUT}; or in unlabelled/.")
        unlabelled = unsorted or place[0].lower() in UNLABELLED_FOLDERS
        folder.labels[role][path] = "" if unlabelled else place[0]


def _require_classes_on_top(root: Path, places: Places) -> None:
    """Two or three folders with the same folders within may be a training and a test set."""
    within = {t: s for t, s in _subfolders(places).items() if t.lower() not in UNLABELLED_FOLDERS}
    if not 1 < len(within) <= MOST_SPLITS or any("" in inner for inner in within.values()):
        return
    if len(shared := set.intersection(*within.values())) > 1:
        first, second, *_ = within
        raise InputError(
            f"in {root}, {listed(list(within))} each hold {listed(sorted(shared), 5)}, so either "
            f"may be the classes. For the inner ones, give {first} to --datasets and {second} to "
            "--test-data, or name them train and test. For the outer, move the images up into them."
        )
