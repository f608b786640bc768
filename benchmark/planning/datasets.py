"""The datasets and label budgets that a suite asks for."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.given import Data
from benchmark.data.own.options import ReadOptions
from benchmark.data.registered import RegisteredDataset, registered_dataset, registered_datasets
from benchmark.data.sources import SOURCES, load_dataset
from benchmark.data.splits import available_labels, labelled_serve_as_unlabelled
from benchmark.errors import InputError
from benchmark.planning.scenarios import for_scenario, for_task, require_coherent
from benchmark.plugins.loading import load_plugins
from benchmark.storage.records import REALISTIC
from benchmark.suite.model import Suite, built_in, reserved
from benchmark.util.names import look_up, plain
from benchmark.util.text import one_line
from methods.augment.weak import POLICIES, added_augmentations

Note = Callable[[str], None]
Own = Path | Data


def require_augmentation(name: str | None) -> None:
    known = [*POLICIES, *added_augmentations()]
    if name is not None and name not in known:
        raise InputError(
            f"unknown augmentation {name!r}. Choose from: {', '.join(known)}; or give the plugin "
            "that registers it."
        )


def require_datasets(suite: Suite) -> None:
    """Refuses a dataset that is neither built in nor there. Nothing is read."""
    load_plugins(suite.plugin)
    for name in suite.named_datasets:
        source = _named(name)
        if isinstance(source, Path) and not os.path.exists(source):
            raise InputError(f"{source} does not exist. Check the path.")


def load_datasets(suite: Suite, note: Note, progress: bool) -> list[Dataset]:
    require_coherent(suite)
    datasets = [for_task(dataset, suite) for dataset in _load(suite, note, progress)]
    return [for_scenario(dataset, suite, note) for dataset in datasets]


def _load(suite: Suite, note: Note, progress: bool) -> list[Dataset]:
    sources = list(dict.fromkeys(source_of(given) for given in suite.datasets or ()))
    own = [source for source in sources if not isinstance(source, str)]
    paths = [source for source in own if isinstance(source, Path)]
    options = ReadOptions.of(suite)
    companions = {
        "--test-data": options.test_data, "--unlabelled-data": options.unlabelled_data,
        "--edges": options.edges, "--constraints": options.pairs_file,
        "--label-file": next(iter(options.label_file), None),
    }  # fmt: skip
    for flag, file in companions.items():
        if file and not len(own) == len(sources) == 1:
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
    if not own:
        for flag in options.idle(["task", "encoder", "constraints", "clusters"]):
            note(f"{flag} has no effect on a built-in dataset.")

    if not sources:
        try:
            return [_built_in("mnist", suite, note, progress)]
        except InputError as error:
            note(f"{str(error).splitlines()[0]} Running mnist-5k instead.")
            return [_built_in("mnist-5k", suite, note, progress)]
    names, datasets = _names(own, sources), []
    for source in sources:
        if not isinstance(source, str):
            from benchmark.data.own.load import load_own  # pandas is slow to import

            _require_one_label(source, options)
            hold_out = not (suite.folds or options.pairs_file)
            require_augmentation(policy := suite.augmentation or suite.own_augmentation)
            dataset, said = load_own(source, names[source], options, policy, progress, hold_out)
            for sentence in said:
                note(sentence)
        else:
            dataset = _built_in(source, suite, note, progress)
        datasets.append(dataset)
    return datasets


def source_of(given: str | Data) -> str | Own:
    """A built-in dataset's name, a path, or data in memory, as a plugin's dataset gives it."""
    source = _named(given) if isinstance(given, str) else given
    return source.data() if isinstance(source, RegisteredDataset) else source


def _named(given: str) -> str | Path | RegisteredDataset:
    """What a name stands for. A path that is named like a dataset is written `./NAME`."""
    if registered := registered_dataset(given):
        return registered
    path = Path(os.path.expanduser(given))
    looks_like_a_path = os.path.exists(path) or path.suffix or os.sep in given
    if looks_like_a_path and not built_in(given):
        return path
    known = [*SOURCES, *(dataset.name for dataset in registered_datasets())]
    hint = f"Give a path, the --plugin that registers it, or one of: {', '.join(known)}."
    return look_up(given, known, "dataset", hint)


def _require_one_label(source: Own, options: ReadOptions) -> None:
    """Refuses another column of labels beside `y`, which would then be a feature."""
    label, given = source.label if isinstance(source, Data) else None, options.label_column
    if label and given and plain(given) != plain(label):
        raise InputError(f"{source.name} has its labels in y. Leave out --label-column.")


def _names(own: list[Own], beside: list[str | Own]) -> dict[Own, str]:
    """Each one's name, without a file's ending, and after its folder's if another has it too."""
    whole = {path: Path(os.path.abspath(path)) for path in own if isinstance(path, Path)}
    stems = {path: full.name if full.is_dir() else _stem(full) for path, full in whole.items()}
    short = [stems[source] if isinstance(source, Path) else source.name for source in own]
    names: dict[Own, str] = {}
    for source, name in zip(own, short, strict=True):
        if short.count(name) > 1 and isinstance(source, Path):
            name = f"{whole[source].parent.name}-{name}"
        elif reserved(name) or name in beside:
            name = f"own-{name}"
        if (name := one_line(name)) in names.values():
            cure = f"Rename {source}" if isinstance(source, Path) else "Give each Data a `name`"
            raise InputError(f"two datasets would be named {name}. {cure}.")
        names[source] = name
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
