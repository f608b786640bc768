"""The shared classifiers: `mlp` (blind to pixel order), `cnn` and `wrn` (WRN-28-2)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.backbones import added_backbones, like
from methods.data import Task
from methods.parts.augment import POLICIES, Augment
from methods.parts.layers import ACTIVATIONS, Noise, Pixels, WeightNormLinear, halved
from methods.settings import Backbone, ClassifierSettings

CNN_LAYERS = ((16, 5, 2), (32, 3, 2), (32, 3, 1), (64, 3, 2))  # channels, kernel, stride
CNN_DENSE = 128


class Classifier(nn.Module):
    """logits = head(top(trunk(x))). In training the trunk augments and noises its input.

    The trunk ends in `trunk_width` pre-activations, where a method may add another input.
    """

    def __init__(self, trunk: nn.Module, trunk_width: int, top: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.trunk, self.top, self.head = trunk, top, head
        self.trunk_width = trunk_width

    def features(self, x: Tensor) -> Tensor:
        return self.top(self.trunk(x))

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))

    def augment(self, x: Tensor) -> Tensor:
        """The trunk's weak augmentation alone, if it has any."""
        return next(self.trunk.children())(x) if self._augments else x

    def unaugmented(self, x: Tensor) -> Tensor:
        """The logits of rows that the caller has augmented, and perhaps mixed or perturbed."""
        for layer in list(self.trunk.children())[self._augments :]:
            x = layer(x)
        return self.head(self.top(x))

    @property
    def _augments(self) -> bool:
        return isinstance(next(self.trunk.children(), None), Augment)


def build_classifier(task: Task, settings: ClassifierSettings, backbone: Backbone) -> Classifier:
    if backbone == "mlp":
        return _mlp(task, settings)
    if added := added_backbones().get(backbone):
        network, width = added.build(task)
        build = convolutional if like(backbone) == "cnn" else _around
        return build(task, settings, [network], width)
    layers, width = {"cnn": _cnn, "wrn": _wrn}[backbone](task)
    return convolutional(task, settings, layers, width)


def convolutional(
    task: Task, s: ClassifierSettings, layers: list[nn.Module], width: int
) -> Classifier:
    """A classifier around `layers`, which take images to `width` pre-activations."""
    augment = Augment(POLICIES[task.augmentation if s.augment else "none"], *task.shape[1:])
    return _around(task, s, layers, width, augment)


def _around(
    task: Task, s: ClassifierSettings, layers: list[nn.Module], width: int, *first: nn.Module
) -> Classifier:
    noise = Noise(math.prod(task.shape), s.input_noise, s.input_dropout)
    trunk = nn.Sequential(*first, noise, *layers)
    top = nn.Sequential(nn.ReLU(), Noise(width, s.hidden_noise, s.dropout))
    return Classifier(trunk, width, top, nn.Linear(width, task.classes))


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
    return layer


def conv_block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [conv(inputs, outputs, kernel, stride), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _mlp(task: Task, s: ClassifierSettings) -> Classifier:
    pixels = Pixels(task, s.min_sd)
    linear = WeightNormLinear if s.norm == "weight" else nn.Linear
    layers: list[nn.Module] = []
    for inputs, width in pairwise([pixels.size, *s.widths]):
        layers.append(linear(inputs, width))
        if s.norm == "batch":
            layers.append(nn.BatchNorm1d(width, affine=False))
        layers += [ACTIVATIONS[s.activation](), Noise(width, s.hidden_noise, s.dropout)]
    trunk = nn.Sequential(pixels, Noise(pixels.size, s.input_noise, s.input_dropout), layers[0])
    head = (
        WeightNormLinear(s.widths[-1], task.classes, train_scale=True)
        if s.norm == "weight"
        else nn.Linear(s.widths[-1], task.classes)
    )
    return Classifier(trunk, s.widths[0], nn.Sequential(*layers[1:]), head)


def _cnn(task: Task) -> tuple[list[nn.Module], int]:
    layers, channels = [], task.shape[0]
    for outputs, kernel, stride in CNN_LAYERS:
        layers += conv_block(channels, outputs, kernel, stride)
        channels = outputs
    flat = channels * math.prod(halved(task.shape[1:], 3))
    dense = [nn.Flatten(), nn.Linear(flat, CNN_DENSE, bias=False), nn.BatchNorm1d(CNN_DENSE)]
    return layers + dense, CNN_DENSE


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


def _wrn(task: Task) -> tuple[list[nn.Module], int]:
    layers: list[nn.Module] = [conv(task.shape[0], 16, 3)]
    for inputs, outputs, stride in ((16, 32, 1), (32, 64, 2), (64, 128, 2)):
        layers.append(_Residual(inputs, outputs, stride))
        layers += [_Residual(outputs, outputs, 1) for _ in range(3)]
    return [*layers, nn.BatchNorm2d(128), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()], 128
