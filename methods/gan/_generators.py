"""GAN generators: dense for grey images and vectors, convolutional for colour images."""

import math
from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from methods.data import Task
from methods.networks.layers import ACTIVATIONS, Pixels, halved, one_hot
from methods.settings import (
    AS_PUBLISHED,
    NO_NOISE,
    Activation,
    Batch,
    ClassifierSettings,
    Rate,
    Share,
    Widths,
)


class GanSettings(ClassifierSettings):
    beta1: Rate = 0.5
    unlabelled_batch: Batch = 100
    """Unlabelled rows per step."""
    fake_batch: Batch = 64
    """Generated rows per step."""
    z: PositiveInt = 32
    """Size of the generator's uniform noise."""
    generator_widths: Widths = (128, 128)
    """Hidden layers of the dense generator; the first also sizes the convolutional one."""
    generator_activation: Activation = "relu"
    """Hidden units of the dense generator."""
    average: Share = 0.02
    """Horizon of the moving average of weights that predicts, as a share of the steps."""


PAPER = AS_PUBLISHED | NO_NOISE | {
    "beta1": 0.5, "labelled_batch": 100, "unlabelled_batch": 100, "augment": False,
    "z": 100, "generator_widths": (500, 500), "generator_activation": "softplus",
}  # fmt: skip
DEPARTURES = (
    "The dense generator's batch normalisation has a learned scale, and its output layer starts "
    "near the mean image, without weight normalisation. Colour images get a small convolutional "
    "generator of our own.",
    "The moving average of weights is a plain mean until its horizon fills.",
    "paper: the recipe is the authors' for MNIST, on every dataset.",
)


class Generator(nn.Module):
    """G(z), or G(z, y) with one-hot labels of length `label_scale`. Images come out in [0, 1]."""

    def __init__(self, task: Task, s: GanSettings, label_scale: float = 0.0) -> None:
        super().__init__()
        self.task, self.z, self.label_scale = task, s.z, label_scale
        self.pixels = Pixels(task, s.min_sd)
        inputs = s.z + (task.classes if label_scale else 0)
        if task.kind == "colour":
            self.network = _upsampler(inputs, math.ceil(s.generator_widths[0] / 8), task.shape)
            return
        self.network = nn.Sequential()
        for before, width in pairwise([inputs, *s.generator_widths]):
            self.network.append(nn.Linear(before, width, bias=False))
            self.network.append(nn.BatchNorm1d(width))
            self.network.append(ACTIVATIONS[s.generator_activation]())
        self.network.append(output := nn.Linear(s.generator_widths[-1], self.pixels.size))
        if task.kind == "grey":
            with torch.no_grad():  # start near the mean image, not at mid-grey
                output.bias.copy_(self.pixels.background[self.pixels.kept].logit(1e-3))
                output.weight.mul_(0.3)
            self.network.append(nn.Sigmoid())

    def forward(self, size: int, y: Tensor | None = None) -> Tensor:
        return self.draw(self.noise(size), y)

    def noise(self, size: int) -> Tensor:
        return torch.rand(size, self.z, device=self.pixels.kept.device)

    def draw(self, z: Tensor, y: Tensor | None = None) -> Tensor:
        if y is not None:
            z = torch.cat([z, self.label_scale * one_hot(y, self.task.classes)], 1)
        x = self.network(z)
        if self.task.kind == "colour":
            return x[..., : self.task.shape[1], : self.task.shape[2]]
        return self.pixels.restore(x)


def _upsampler(inputs: int, channels: int, shape: tuple[int, ...]) -> nn.Sequential:
    """Three doublings, to at least the size of the image."""
    seed = (4 * channels, *halved(shape[1:], 3))
    network = nn.Sequential(nn.Linear(inputs, math.prod(seed)), nn.Unflatten(1, seed))
    for before, after in pairwise([4 * channels, 2 * channels, channels, shape[0]]):
        network.extend(
            [nn.BatchNorm2d(before), nn.ReLU(), nn.ConvTranspose2d(before, after, 4, 2, 1)]
        )
    return network.append(nn.Sigmoid())
