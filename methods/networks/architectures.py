"""The layers of the convolutional backbones: `cnn`, `cnn6`, and `wrn` (WRN-28-2)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.data import Task
from methods.networks.convolutions import halving
from methods.networks.layers import halved

CNN_LAYERS = ((16, 5, 2), (32, 3, 2), (32, 3, 1), (64, 3, 2))  # channels, kernel, stride
CNN_DENSE = 128
CNN6_CHANNELS = (48, 96, 160)


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, padded: bool = True) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 if padded else 0, bias=False)
    layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
    return layer


def conv_block(
    inputs: int, outputs: int, kernel: int, stride: int = 1, padded: bool = True
) -> list[nn.Module]:
    layer = conv(inputs, outputs, kernel, stride, padded)
    return [layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def cnn(task: Task) -> tuple[list[nn.Module], int]:
    layers, channels = [], task.shape[0]
    for outputs, kernel, stride in CNN_LAYERS:
        layers += conv_block(channels, outputs, kernel, stride)
        channels = outputs
    flat = channels * math.prod(halved(task.shape[1:], 3))
    dense = [nn.Flatten(), nn.Linear(flat, CNN_DENSE, bias=False), nn.BatchNorm1d(CNN_DENSE)]
    return layers + dense, CNN_DENSE


def cnn6(task: Task) -> tuple[list[nn.Module], int]:
    """Six convolutions, sized for time to accuracy: 34M multiply-adds for a 32x32 colour image.

    As in Jordan's airbench, pooling comes before normalisation, which then has a quarter the work.
    """
    first = CNN6_CHANNELS[0]
    stem = halving(task.shape[0], first, task.shape[1:], bias=False)
    layers = [stem, nn.BatchNorm2d(first), nn.ReLU(inplace=True), *conv_block(first, first, 3)]
    for inputs, outputs in pairwise(CNN6_CHANNELS):
        widen, *normalise = conv_block(inputs, outputs, 3)
        layers += [widen, nn.MaxPool2d(2, ceil_mode=True), *normalise]
        layers += conv_block(outputs, outputs, 3)
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()], CNN6_CHANNELS[-1]


class _Residual(nn.Module):
    """The pre-activation block of Zagoruyko and Komodakis (2016)."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(inputs)
        self.body = nn.Sequential(
            *conv_block(inputs, outputs, 3, stride), conv(outputs, outputs, 3)
        )
        self.project = conv(inputs, outputs, 1, stride) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        active = F.relu(self.norm(x))
        return self.body(active) + (x if self.project is None else self.project(active))


def wrn(task: Task) -> tuple[list[nn.Module], int]:
    layers: list[nn.Module] = [conv(task.shape[0], 16, 3)]
    for inputs, outputs, stride in ((16, 32, 1), (32, 64, 2), (64, 128, 2)):
        layers.append(_Residual(inputs, outputs, stride))
        layers += [_Residual(outputs, outputs, 1) for _ in range(3)]
    return [*layers, nn.BatchNorm2d(128), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()], 128
