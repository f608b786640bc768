"""The one place where a method is built, and the conditions that it trains under."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import torch

from benchmark.data.encoders.backbone import open_backbone
from benchmark.data.handover import data_options, make_train_data
from benchmark.planning.job import Job
from benchmark.plugins.loading import import_plugins
from benchmark.train.loop import seeded
from methods import ClassifierSettings, Method, Task, TrainData
from methods.augment.labelled import LabelledAugment


def build_method(
    kind: type[Method], settings: Mapping[str, Any], task: Task, backbone: str
) -> Method:
    """A method on the task's device. Its initial weights come from torch's random state."""
    return kind(kind.settings_type(**settings), task, backbone).to(task.mean.device)


def set_up(job: Job) -> tuple[Method, TrainData]:
    open_backbone(job.spec.backbone, job.spec.backbone_revision)
    unlabelled, options = job.method.uses_unlabelled, data_options(job.spec.settings)
    data = make_train_data(job.dataset, job.split, unlabelled, job.device, **options)
    method = build_method(job.method, job.spec.settings, data.task, job.spec.backbone)
    return method, with_labelled_augmentation(data, method)


def with_labelled_augmentation(data: TrainData, method: Method) -> TrainData:
    """The data, whose labelled batches get the `strong` share unless the method gives it itself."""
    s = method.settings
    if not isinstance(s, ClassifierSettings) or s.takes_over_strong() or not s.strong:
        return data
    augment = LabelledAugment(data.task, s, method.backbone).to(data.device)
    return replace(data, augment_labelled=augment)


def conditions(job: Job) -> AbstractContextManager[None]:
    """The random state, thread count and precision under which the job's method trains."""
    import_plugins(job.plugins)
    tf32 = job.method.tf32 and job.spec.precision != "fp32"
    return seeded(job.spec.init_seed, torch.device(job.device), tf32)
