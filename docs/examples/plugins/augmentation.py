"""An augmentation: a function from the `Task` to a module that alters a batch of images in [0, 1].

It must be static and keep the batch's shape. It replaces the weak augmentation of every method on a
convolutional backbone, and strong augmentation still follows it. Its results have their own column.

bench run --plugin augmentation.py --augmentation fade --methods fixmatch --datasets digits
"""

import torch
from torch import nn

from methods import Task, register_augmentation


class Fade(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * (1 - 0.5 * torch.rand(len(x), 1, 1, 1, device=x.device))


@register_augmentation("fade")
def fade(task: Task) -> nn.Module:
    return Fade()
