"""The datasets and label budgets that a suite asks for."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.own.options import ReadOptions
from benchmark.data.sources import SOURCES, load_dataset
from benchmark.data.splits import available_labels, labelled_serve_as_unlabelled
from benchmark.errors import InputError
from benchmark.planning.scenarios import for_scenario, for_task, require_coherent
from benchmark.storage.records import REALISTIC
from benchmark.suite.model import Suite, built_in, reserved
from benchmark.util.names import look_up
from benchmark.util.text import one_line
from methods.augment.weak import POLICIES, added_augmentations

Note = Callable[[str], None]


def require_augmentation(name: str | None) -> None:
    known = [*POLICIES, *added_augmentations()]
    if name is not None and name not in known:
        raise InputError(
            f"unknown augmentation {name!r}. Choose from: {', '.join(known)}; or give the plugin "
            "that registers it."
        )


def require_datasets(suite: Suite) -> None:
    """Refuses a dataset that is neither built in nor there. Nothing is read."""
    for name in suite.datasets or ():
        source = _source(name, suite)
        if isinstance(source, Path) and not os.path.exists(source):
            raise InputError(f"{source} does not exist. Check the path.")


def load_datasets(suite: Suite, note: Note, progress: bool) -> list[Dataset]:
    require_coherent(suite)
    datasets = [for_task(dataset, suite) for dataset in _load(suite, note, progress)]
    return [for_scenario(dataset, suite, note) for dataset in datasets]


def _load(suite: Suite, note: Note, progress: bool) -> list[Dataset]:
    sources = list(dict.fromkeys(_source(name, suite) for name in suite.datasets or ()))
    paths = [source for source in sources if isinstance(source, Path)]
    options = ReadOptions.of(suite)
    companions = {
        "--test-data": options.test_data, "--unlabelled-data": options.unlabelled_data,
        "--edges": options.edges, "--constraints": options.pairs_file,
    }  # fmt: skip
    for flag, file in companions.items():
        if file and not len(paths) == len(sources) == 1:
            raise InputError(
                f"{flag} {file} belongs to one dataset of your own. Give --datasets its path, "
                "and nothing else."
            )
    if options.pairs_file and "labels" in suite.model_fields_set:
        raise InputError("beside a file of pairs, labels only score. Leave out --labels.")
    for folder in filter(None, [*paths, options.test_data, options.unlabelled_data]):
        if suite.out.expanduser().resolve().is_relative_to(folder.expanduser().resolve()):
            raise InputError(
                f"--out {suite.out} lies within the data, {folder}. Give another --out."
            )
    if not paths:
        for flag in options.idle(["task", "encoder", "constraints", "clusters"]):
            note(f"{flag} has no effect on a built-in dataset.")

    if not sources:
        try:
            return [_built_in("mnist", suite, note, progress)]
        except InputError as error:
            note(f"{str(error).splitlines()[0]} Running mnist-5k instead.")
            return [_built_in("mnist-5k", suite, note, progress)]
    names, datasets = _names(paths, sources), []
    for source in sources:
        if isinstance(source, Path):
            from benchmark.data.own.load import load_own  # pandas is slow to import

            hold_out = not (suite.folds or options.pairs_file)
            dataset, said = load_own(
                source, names[source], options, suite.augmentation, progress, hold_out
            )
            for sentence in said:
                note(sentence)
        else:
            dataset = _built_in(source, suite, note, progress)
        datasets.append(dataset)
    return datasets


def _source(given: str, suite: Suite) -> str | Path:
    """A built-in dataset's name, or a path."""
    path = Path(os.path.expanduser(given))
    looks_like_a_path = os.path.exists(path) or path.suffix or os.sep in given
    if looks_like_a_path and not built_in(given):
        return path
    return look_up(given, SOURCES, "dataset", f"Give a path, or one of: {', '.join(SOURCES)}.")


def _names(paths: list[Path], beside: list[str | Path]) -> dict[Path, str]:
    """Each path's name without its ending, after its folder's name if another has it too."""
    whole = {path: Path(os.path.abspath(path)) for path in paths}
    plain = [full.name if full.is_dir() else _stem(full) for full in whole.values()]
    names = {}
    for (path, full), name in zip(whole.items(), plain, strict=True):
        if plain.count(name) > 1:
            name = f"{full.parent.name}-{name}"
        elif reserved(name) or name in beside:
            name = f"own-{name}"
        names[path] = one_line(name)
        if list(names.values()).count(names[path]) > 1:
            raise InputError(f"two datasets would be named {names[path]}. Rename {path}.")
    return names


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.stem


def _built_in(name: str, suite: Suite, note: Note, progress: bool) -> Dataset:
    dataset, source = load_dataset(name, suite.data_dir), SOURCES[name]
    if source.published and source.published != dataset.digest:
        note(f"these {name} files differ from the published data.")
    for sentence in dataset.leak_notes:
        note(f"{name}: {sentence}")
    if source.raw or (suite.encoder and dataset.x_train.ndim == 4):
        from benchmark.data.encoders.encode import with_encoder

        options = ReadOptions.of(suite)
        dataset, said = with_encoder(dataset, source.raw or "images", options, progress)
        for sentence in said:
            note(f"{name}: {sentence}")
        return dataset
    if suite.encoder:
        note(f"--encoder has no effect on {name}, which is a table.")
    return replace(dataset, augmentation=suite.augmentation) if suite.augmentation else dataset


def label_budgets(suite: Suite, dataset: Dataset, note: Note) -> list[int]:
    by_default = "labels" not in suite.model_fields_set
    if by_default and suite.constraints:
        return [0]
    most = available_labels(dataset, suite.split)
    if by_default and dataset.public:
        budgets = [len(dataset.public.labelled)]
    elif by_default and dataset.intake:
        budgets = [most]
    else:
        budgets = list(dict.fromkeys(_count(given, most, dataset, note) for given in suite.labels))

    if any(getattr(suite, name) for name in REALISTIC):  # these draw their unlabelled rows
        return budgets
    unlabelled = int((~has_label(dataset.y_train)).sum())
    for budget in budgets:
        others = unlabelled + most - budget
        if budget <= most and labelled_serve_as_unlabelled(dataset, budget, others):
            note(
                f"{dataset.name}: {budget} labels leave {others or 'no'} unlabelled rows, so the "
                "labelled inputs serve as such too. Give a smaller --labels to hide some."
            )
    return budgets


def _count(given: int | str, most: int, dataset: Dataset, note: Note) -> int:
    if isinstance(given, int):
        return given
    count = round(most * float(given.removesuffix("%")) / 100)
    note(f"{dataset.name}: {given} of its {most} training labels is {count}.")
    return count
