"""A suite's task and scenario on each of its datasets: what supervises, and what is scored."""

from dataclasses import replace

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.sources import SOURCES
from benchmark.errors import InputError
from benchmark.names import plain
from benchmark.records import ALL_LABELS, CLASSIFICATION, CLUSTERING, PUBLIC_GRAPH, REGRESSION
from benchmark.suite import Suite
from methods.augment.weak import added_augmentations

Scenario = dict[str, str | int]


def require_coherent(suite: Suite) -> None:
    """Of the flags alone, before any data is read."""
    for name in ("constraints", "clusters"):
        if getattr(suite, name) and suite.task != CLUSTERING:
            raise InputError(f"--{name} is for clustering. Add --task clustering.")
    if suite.constraints and suite.folds:
        raise InputError("--folds divides labels, not pairs. Leave it out.")
    if suite.edges and suite.task not in (None, CLASSIFICATION):
        raise InputError(
            f"a graph's nodes are only classified. For {suite.task}, leave out --edges."
        )
    if suite.task == REGRESSION and not suite.datasets:
        raise InputError(f"regression needs --datasets: a path, or {_measured()}.")


def _measured() -> str:
    return ", ".join(name for name, source in SOURCES.items() if source.task == REGRESSION)


def for_task(dataset: Dataset, suite: Suite) -> Dataset:
    """A measured target is never trained as classes, nor are classes as values."""
    name, task = dataset.name, suite.task or dataset.task
    if dataset.task == REGRESSION and task != REGRESSION:
        raise InputError(f"the target of {name} is a measurement. Give --task regression.")
    if task == REGRESSION and dataset.task != REGRESSION:
        raise InputError(f"{name} has classes. For regression, give a path, or {_measured()}.")
    if task != CLUSTERING:
        return dataset

    if dataset.edges is not None:
        raise InputError(f"{name} is a graph, whose nodes are only classified. Leave out --task.")
    if (clusters := suite.clusters or dataset.classes) < 2:
        raise InputError(f"{name} has too few classes to count its clusters by. Give --clusters.")
    if clusters < dataset.classes:
        raise InputError(f"{name} has {dataset.classes} classes. Give --clusters at least that.")
    if clusters > len(dataset.y_train):
        raise InputError(f"{name} has {len(dataset.y_train)} training rows. Give fewer --clusters.")
    return replace(dataset, task=task, classes=clusters)


def scenario_of(dataset: Dataset, suite: Suite) -> Scenario:
    scenario = _inputs(dataset)
    if dataset.edges is not None:
        is_public = dataset.public and "labels" not in suite.model_fields_set
        scenario["graph"] = PUBLIC_GRAPH if is_public else "transductive"
    if suite.clusters:
        scenario["clusters"] = suite.clusters
    if dataset.pairs is not None:
        scenario["constraints"] = len(dataset.pairs)
    elif isinstance(suite.constraints, int):
        scenario["constraints"] = suite.constraints
    if (score := _scored(dataset, suite)) != "test":
        scenario["score"] = score
    return scenario


def _inputs(dataset: Dataset) -> Scenario:
    """The encoder; or a plugin's augmentation or, on a built-in dataset, any but its own."""
    if dataset.encoder:
        return {"encoder": dataset.encoder.name}
    if dataset.intake:
        standard = dataset.augmentation not in added_augmentations()
    else:
        standard = dataset.augmentation == SOURCES[dataset.name].augmentation
    return {} if standard else {"augmentation": dataset.augmentation}


def _scored(dataset: Dataset, suite: Suite) -> str:
    """Beside a file of pairs no row is held out, since a pair may name any."""
    score: str = suite.score or "test"
    cure = "Tune without --score, and give it to bench run"
    if dataset.pairs is not None and not len(dataset.y_test):
        score = "unlabelled" if has_label(dataset.y_train).any() else "pairs"
        cure = "Give --test-data too"
        if suite.score not in (None, score):
            raise InputError(f"{dataset.name} has no such rows to score. Leave out --score.")

    if score == "unlabelled" and suite.split == "dev":
        raise InputError(f"every hidden label is scored here, which leaves no dev split. {cure}.")
    if score == "unlabelled" and suite.folds:
        raise InputError("--folds and --score each choose the rows to score. Give only one.")
    if score == "unlabelled" and plain(ALL_LABELS) in map(plain, suite.controls):
        raise InputError(f"{ALL_LABELS} would show the labels that are scored. Leave it out.")
    return score
