"""Small data and short training."""

from functools import cache
from typing import Any

import numpy as np
import torch

from benchmark.data.dataset import Dataset
from benchmark.data.handover import make_train_data
from benchmark.data.sources import load_dataset
from benchmark.data.splits import make_split
from benchmark.plan.adaptation import vector_recipe
from benchmark.plan.recipes import resolve
from benchmark.train.build import build_method
from benchmark.train.loop import Position, seeded, train
from methods import Method, TrainData
from methods.registry import registered

CPU = torch.device("cpu")
LABELS = 50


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


def training_data(
    name: str, dataset: Dataset | None = None, labels: int = LABELS, device: str = "cpu"
) -> TrainData:
    dataset = dataset or digits()
    split = make_split(dataset, labels, 0, "test")
    kind = registered()[name]
    by_column = bool(vector_recipe(kind).get("by_column", resolve(kind).by_column))
    return make_train_data(dataset, split, kind.uses_unlabelled, device, by_column)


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
    settings = resolve(kind, budget, backbone, scale, overrides)
    return build_method(kind, dict(settings), data.task, backbone)


def fit(name: str, data: TrainData, seed: int = 0, **options: Any) -> Method:
    with seeded(seed, data.device):
        method = build(name, data, **options)
        list(train(method, method.stages(data), Position()))
    return method
