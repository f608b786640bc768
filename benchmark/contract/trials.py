"""The small datasets and short runs on which the contract tries a method."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch

from benchmark.data.dataset import Dataset
from benchmark.data.graphs import undirected
from benchmark.data.handover import make_train_data
from benchmark.data.sources import load_dataset
from benchmark.data.splits import Split, make_split
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.resolve import resolve
from benchmark.recipes.scope import GRAPH, inputs_of, problems_of
from benchmark.storage.records import REGRESSION
from benchmark.train.build import build_method
from benchmark.train.loop import TrainState, seeded, train
from methods import Method, TrainData
from methods.registry import registered

CPU = torch.device("cpu")
LABELS = 50
PAIRS_PER_LABEL = 10
NODES = 300


@cache
def digits() -> Dataset:
    return load_dataset("digits")


@cache
def blobs(shape: tuple[int, ...], classes: int = 3, rows: int = 90) -> Dataset:
    """Noisy copies of one pattern per class: images, or vectors far from unit scale."""
    random = np.random.RandomState(0)
    y = np.arange(rows) % classes
    x = random.rand(classes, *shape)[y] + 0.1 * random.randn(rows, *shape)
    if len(shape) == 1:
        x = (1000 + 50 * x).astype(np.float32)
        x[:, 0] = 7
    else:
        x = (255 * x.clip(0, 1)).astype(np.uint8)
    n = 2 * rows // 3
    indices = np.arange(rows)
    return Dataset("blobs", x[:n], y[:n], x[n:], y[n:], indices[:n], indices[n:], classes, "photos")


def as_task(name: str, dataset: Dataset | None = None, problem: str | None = None) -> Dataset:
    """The digits or other classes, as a problem that the method takes: by default, its first."""
    dataset, kind = dataset or digits(), registered()[name]
    problem = problem or problems_of(kind)[0]
    if problem == GRAPH:
        dataset = replace(dataset, x_train=dataset.x_train[:NODES], y_train=dataset.y_train[:NODES])
    rows = np.concatenate([dataset.x_train, dataset.x_test])
    flat = rows.reshape(len(rows), -1).astype(np.float32)
    n = len(dataset.y_train)
    if problem == GRAPH or "images" not in inputs_of(kind):
        dataset = replace(dataset, x_train=flat[:n], x_test=flat[n:])

    if problem == REGRESSION:  # how far a row lies from the first class towards the second
        first, second = (flat[:n][dataset.y_train == label].mean(0) for label in (0, 1))
        y = flat.astype(float) @ (second - first)
        return replace(dataset, y_train=y[:n], y_test=y[n:], classes=1, task=REGRESSION)
    if problem == GRAPH:  # each node is joined to its nearest
        x = torch.from_numpy(flat)
        nearest = torch.cdist(x, x).topk(4, largest=False).indices.numpy()
        ends = np.column_stack([np.arange(len(flat)).repeat(4), nearest.ravel()])
        return replace(dataset, edges=undirected(ends))
    return replace(dataset, task=problem)


def trial_split(dataset: Dataset, labels: int = LABELS) -> Split:
    """The split of a trial. That of a clustering has pairs as well as seeds."""
    scenario = {"constraints": PAIRS_PER_LABEL * labels} if dataset.problem.takes_pairs else {}
    return make_split(dataset, labels, 0, "test", scenario=scenario)


def to_train_data(
    name: str, dataset: Dataset, labels: int = LABELS, device: str = "cpu"
) -> TrainData:
    kind = registered()[name]
    by_column = resolve(kind, target=RunContext(vectors=True)).by_column
    split = trial_split(dataset, labels)
    return make_train_data(dataset, split, kind.uses_unlabelled, device, by_column)


def training_data(
    name: str,
    dataset: Dataset | None = None,
    labels: int = LABELS,
    device: str = "cpu",
    problem: str | None = None,
) -> TrainData:
    return to_train_data(name, as_task(name, dataset, problem), labels, device)


def unmasked(name: str) -> dict[str, Any]:
    """The override, if the method has a `threshold`, with which that masks no example."""
    return dict.fromkeys({"threshold"} & {*registered()[name].settings_type.model_fields}, 0)


def build(
    name: str,
    data: TrainData,
    backbone: str | None = None,
    budget: str = "smoke",
    scale: float = 1.0,
    **overrides: Any,
) -> Method:
    kind = registered()[name]
    backbone = backbone or kind.backbones[0]
    target = None
    if data.task.is_regression or data.task.is_graph:  # these have recipes at every budget
        target = RunContext(task=data.task.goal, graph=data.task.is_graph)
    settings = resolve(kind, budget, backbone, scale, overrides, target=target)
    return build_method(kind, dict(settings), data.task, backbone)


def fit(name: str, data: TrainData, seed: int = 0, **options: Any) -> Method:
    with seeded(seed, data.device):
        method = build(name, data, **options)
        list(train(method, method.stages(data), TrainState()))
    return method
