"""The strong augmentation of labelled images, which all methods on a backbone have alike."""

import torch
from torch import Tensor, nn

from methods.augment.strong import StrongAugment, StrongSettings
from methods.data import Task
from methods.settings import Backbone, ClassifierSettings


class LabelledAugment(nn.Module):
    """RandAugment and Cutout, at their default strengths, on the `strong` share of a batch."""

    def __init__(self, task: Task, s: ClassifierSettings, backbone: Backbone) -> None:
        super().__init__()
        self.strong_augment = StrongAugment(task, StrongSettings(augment=s.augment), backbone)
        self.share = s.strong * self.strong_augment.active

    def forward(self, x: Tensor, labelled: int | None = None) -> Tensor:
        """`labelled` counts the labelled examples, if other examples follow them in `x`."""
        n_strong = round(self.share * (len(x) if labelled is None else labelled))
        if not n_strong:
            return x
        return torch.cat([self.strong_augment(x[:n_strong]), x[n_strong:]])
