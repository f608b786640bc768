"""One method trained on all of a dataset's labels, in this process, with nothing stored."""

import logging

import torch

from benchmark.data.dataset import Dataset
from benchmark.data.encoders.backbone import open_backbone
from benchmark.data.handover import data_options, make_train_data
from benchmark.data.splits import available_labels, make_split
from benchmark.errors import InputError
from benchmark.planning.datasets import require_augmentation
from benchmark.planning.devices import choose_device
from benchmark.planning.entries import choose_entries
from benchmark.plugins.loading import load_plugins
from benchmark.recipes.adaptation import RunContext
from benchmark.recipes.resolve import shortening
from benchmark.suite.model import Suite
from benchmark.train.build import build_method
from benchmark.train.loop import TrainState, seeded, train
from benchmark.train.packing import Packed, pack
from benchmark.util.names import look_up
from methods.registry import registered

log = logging.getLogger("benchmark")


def fit(suite: Suite, dataset: Dataset) -> Packed:
    load_plugins(suite.plugin)
    require_augmentation(suite.augmentation)
    kind = registered()[look_up(",".join(suite.methods), registered(), "method")]
    seed, device = suite.seeds[0], choose_device(suite.device)
    shortened = shortening(suite.budget, len(dataset.y_train))
    labels = available_labels(dataset, "test")
    (entry,) = choose_entries([kind], suite, RunContext.of(dataset, labels), shortened)
    for note in filter(None, [*entry.notes, entry.borrowed]):
        log.warning("%s", note)
    split = make_split(dataset, labels, seed, "test")
    data = make_train_data(
        dataset, split, kind.uses_unlabelled, device, **data_options(entry.settings)
    )
    if reason := entry.declines(data.task):
        raise InputError(f"{kind.name} declines: {reason}. Choose another method or backbone.")
    if suite.backbone:
        open_backbone(entry.backbone)
    with seeded(seed, torch.device(device), kind.tf32):
        method = build_method(kind, entry.settings, data.task, entry.backbone)
        keys = list(method.state_dict())
        for _ in train(method, method.stages(data), TrainState()):
            pass
    return pack(method, keys)
