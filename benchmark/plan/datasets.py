"""The datasets and label budgets that a suite asks for."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmark.data.dataset import Dataset
from benchmark.data.sources import SOURCES, load_dataset
from benchmark.data.splits import available_labels
from benchmark.errors import InputError
from benchmark.names import look_up
from benchmark.suite import Suite, built_in
from benchmark.text import one_line
from methods.augment.weak import POLICIES, added_augmentations

Note = Callable[[str], None]


def require_augmentation(name: str | None) -> None:
    known = [*POLICIES, *added_augmentations()]
    if name is not None and name not in known:
        raise InputError(
            f"unknown augmentation {name!r}. Choose from: {', '.join(known)}; or give the plugin "
            "that registers it."
        )


def load_datasets(suite: Suite, note: Note, progress: bool) -> list[Dataset]:
    if not suite.datasets:
        try:
            return [_built_in("mnist", suite, note)]
        except InputError as error:
            note(f"{str(error).splitlines()[0]} Running mnist-5k instead.")
            return [_built_in("mnist-5k", suite, note)]
    sources = list(dict.fromkeys(map(_source, suite.datasets)))
    names, datasets = _names([source for source in sources if isinstance(source, Path)]), []
    for source in sources:
        if isinstance(source, Path):
            from benchmark.data.own.load import load_own  # pandas is slow to import

            dataset, account = load_own(source, names[source], suite, progress)
            for sentence in account:
                note(sentence)
        else:
            dataset = _built_in(source, suite, note)
        datasets.append(dataset)
    return datasets


def _source(given: str) -> str | Path:
    """A built-in dataset's name, or a path."""
    path = Path(os.path.expanduser(given))
    if not built_in(given) and (os.path.exists(path) or path.suffix or os.sep in given):
        return path
    return look_up(given, SOURCES, "dataset", f"Give a path, or one of: {', '.join(SOURCES)}.")


def _names(paths: list[Path]) -> dict[Path, str]:
    """Without its ending. A name that another dataset has gets its folder's name before it."""
    whole = {path: Path(os.path.abspath(path)) for path in paths}
    plain = [full.name if full.is_dir() else full.stem for full in whole.values()]
    names = {}
    for (path, full), name in zip(whole.items(), plain, strict=True):
        if plain.count(name) > 1:
            name = f"{full.parent.name}-{name}"
        elif built_in(name):
            name = f"own-{name}"
        names[path] = one_line(name)
        if list(names.values()).count(names[path]) > 1:
            raise InputError(f"two datasets would be named {names[path]}. Rename {path}.")
    return names


def _built_in(name: str, suite: Suite, note: Note) -> Dataset:
    dataset = load_dataset(name, suite.data_dir)
    if SOURCES[name].published not in ("", dataset.digest):
        note(f"these {name} files differ from the published data.")
    if suite.augmentation in added_augmentations():
        return replace(dataset, augmentation=suite.augmentation)
    return dataset


def label_budgets(suite: Suite, dataset: Dataset, note: Note) -> list[int]:
    if not dataset.intake:
        return list(dict.fromkeys(suite.labels))
    most = available_labels(dataset, suite.split)
    budgets = list(dict.fromkeys(suite.labels)) if "labels" in suite.model_fields_set else [most]
    if most in budgets and dataset.y_train.min() >= 0:
        note(
            f"{dataset.name}: all {most} training rows keep their labels, so their inputs also "
            "serve as the unlabelled ones. Give a smaller --labels to hide some."
        )
    return budgets
