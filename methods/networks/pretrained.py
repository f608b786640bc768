"""Fine-tuning: a pretrained network's inputs, and the learning rate of each of its layers.

Of L layers, layer l learns at backbone_lr * layer_decay^(L - l): the last one fastest.
"""

import re
from collections.abc import Iterable

from torch import Tensor, nn
from torch.nn import functional as F

from methods.data import Task
from methods.networks.backbones import pretrained_backbones
from methods.settings import Backbone, ClassifierSettings
from methods.training.optim import set_own_lr


class AsPhoto(nn.Module):
    """Images in three channels, at this size."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.size = (height, width)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != self.size:
            x = F.interpolate(x, self.size, mode="bilinear")
        return x.expand(-1, 3, -1, -1)


def layer_numbers(names: Iterable[str]) -> list[int]:
    """The layer of each parameter, from their names in the network's order.

    A layer is a numbered block, such as `blocks.3` or `layer2.0`. What comes before the first block
    is layer 0, and any other parameter belongs to the block before it.
    """
    blocks: dict[str, int] = {}
    layers, layer = [], 0
    for name in names:
        if block := re.match(r".*?\.\d+\.", f".{name}"):
            layer = blocks.setdefault(block[0], len(blocks) + 1)
        layers.append(layer)
    return layers


def pretrained(
    task: Task, s: ClassifierSettings, backbone: Backbone
) -> tuple[list[nn.Module], int]:
    # Small images are enlarged, until their shorter side is `min_side`.
    zoom = max(1, s.min_side / min(task.shape[1:]))
    height, width = (round(zoom * side) for side in task.shape[1:])
    network, features = pretrained_backbones[backbone].build(height, width)

    # Layer decay.
    parameters = dict(network.named_parameters())
    layers = layer_numbers(parameters)
    for parameter, layer in zip(parameters.values(), layers, strict=True):
        set_own_lr(parameter, s.backbone_lr * s.layer_decay ** (max(layers) - layer))
    return [AsPhoto(height, width), network], features
