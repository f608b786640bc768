"""The generator, discriminator and encoder that the GANs share, and their settings."""

import math
from itertools import pairwise
from typing import Annotated, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.networks.initial import glorot_weights
from methods.networks.layers import (
    ACTIVATIONS,
    CALIBRATION_BATCH,
    Noise,
    Pixels,
    WeightNormLinear,
    fit_weight_norm,
    halved,
)


class AdversarialSettings(methods.Settings):
    """Settings of a GAN with any generator that takes a latent z."""

    mlp_only: ClassVar[set[str]] = methods.ClassifierSettings.mlp_only - {"min_sd"}  # G is dense

    beta1: methods.Rate = 0.5
    unlabelled_batch: methods.Batch = 100
    """Unlabelled examples per step."""
    fake_batch: methods.Batch = 64
    """Generated examples per step."""
    z: PositiveInt = 32
    """Size of the generator's latent, which is uniform on [0, 1]."""
    generator_widths: methods.Widths = (128, 128)
    """Hidden layers of the dense generator; the first also sizes the convolutional one."""


class GeneratorSettings(AdversarialSettings):
    """Settings of a GAN with the shared `Generator`."""

    generator_activation: methods.Activation = "relu"
    """Hidden units of the dense generator."""
    generator_scale: bool = True
    """The dense generator's batch normalisation has a learned scale."""
    generator_weight_norm: bool = False
    """The dense generator starts from Glorot's weights, and its output layer is weight-normalised.
    If false, that layer is plain, and starts near the mean image."""
    generator_upsamples: Annotated[bool, methods.Only("images")] = False
    """The convolutional generator enlarges by repeating pixels, and then convolves. If false, it
    has transposed convolutions, whose checkerboard pattern is slow to fade."""
    generator_unit_norm: Annotated[bool, methods.Only("images")] = False
    """The convolutional generator normalises each unit of its dense layer, as ImprovedGAN's authors
    do. If false, it normalises each channel, and can settle on one image for every z."""


class DiscriminatorSettings(methods.Settings):
    """Settings of a GAN with a `Discriminator` that is not its classifier."""

    d_lr: Annotated[PositiveFloat, methods.Search(times=3)] = 1e-2
    """Peak learning rate of the discriminator, whose beta1 is always 0.5."""
    g_lr: Annotated[PositiveFloat, methods.Search(times=3)] = 2e-3
    """Peak learning rate of the generator, whose beta1 is always 0.5."""
    discriminator_noise: Annotated[NonNegativeFloat, methods.Search(times=2)] = 1.5
    """Noise in the discriminator, as a multiple of sd 0.3 on its input and 0.5 on hidden layers."""
    discriminator_widths: methods.Widths = (128, 128)
    """Hidden layers of the discriminator."""


class Generator(nn.Module):
    """G(z) or, given a `label_scale`, G(z, y) with one-hot labels multiplied by it.

    It is convolutional for colour images, and otherwise dense. Images come out in [0, 1].
    """

    def __init__(self, task: methods.Task, s: GeneratorSettings, label_scale: float = 0.0) -> None:
        super().__init__()
        self.task = task
        self.latent_size = s.z
        self.label_scale = label_scale
        self.pixels = Pixels(task, s.min_sd)
        inputs = s.z + (task.classes if label_scale else 0)
        if task.kind == "colour":
            self.network = _convolutional_generator(inputs, task.shape, s)
        else:
            self.network = _dense_generator(inputs, task, s, self.pixels)

    def forward(self, z: Tensor, y: Tensor | None = None) -> Tensor:
        if y is not None:
            z = torch.cat([z, self.label_scale * methods.one_hot(y, self.task.classes)], 1)
        x = self.network(z)
        if self.task.kind == "colour":
            return x[..., : self.task.shape[1], : self.task.shape[2]]
        return self.pixels.restore(x)

    def sample_latent(self, size: int) -> Tensor:
        return torch.rand(size, self.latent_size, device=self.pixels.kept.device)

    def sample(self, size: int, y: Tensor | None = None) -> Tensor:
        return self(self.sample_latent(size), y)


def _dense_generator(
    inputs: int, task: methods.Task, s: GeneratorSettings, pixels: Pixels
) -> nn.Sequential:
    network = nn.Sequential()
    for before, width in pairwise([inputs, *s.generator_widths]):
        network.append(nn.Linear(before, width, bias=False))
        network.append(norm := nn.BatchNorm1d(width))
        norm.weight.requires_grad_(s.generator_scale)
        network.append(ACTIVATIONS[s.generator_activation]())
    output = nn.Linear(s.generator_widths[-1], pixels.size)
    if s.generator_weight_norm:
        glorot_weights(network, output)
        network.append(normalised := WeightNormLinear(width, pixels.size, train_scale=True))
        normalised.direction = nn.Parameter(output.weight.detach())
    else:
        network.append(output)
        if task.kind == "grey":
            with torch.no_grad():  # start near the mean image, not at mid-grey
                output.bias.copy_(pixels.background[pixels.kept].logit(1e-3))
                output.weight.mul_(0.3)
    return network.append(nn.Sigmoid()) if task.kind == "grey" else network


def _convolutional_generator(
    inputs: int, shape: tuple[int, ...], s: GeneratorSettings
) -> nn.Sequential:
    """Three doublings, to at least the size of the image."""
    channels = math.ceil(s.generator_widths[0] / 8)
    smallest = (4 * channels, *halved(shape[1:], 3))
    units = math.prod(smallest)

    # The dense layer, as the smallest image.
    network = nn.Sequential(nn.Linear(inputs, units))
    if s.generator_unit_norm:
        network.extend([nn.BatchNorm1d(units, affine=False), nn.Unflatten(1, smallest)])
    else:
        network.extend([nn.Unflatten(1, smallest), nn.BatchNorm2d(smallest[0])])

    for before, after in pairwise([4 * channels, 2 * channels, channels, shape[0]]):
        network.append(nn.ReLU())
        if s.generator_upsamples:
            network.extend([nn.Upsample(scale_factor=2), nn.Conv2d(before, after, 3, padding=1)])
        else:
            network.append(nn.ConvTranspose2d(before, after, 4, 2, 1))
        network.append(nn.BatchNorm2d(after))
    network[-1] = nn.Sigmoid()  # the pixels are not normalised
    return network


def centre_latent(z: Tensor) -> Tensor:
    """z, moved from [0, 1] to [-2, 2], so that a discriminator notices it beside many pixels."""
    return 4 * z - 2


class Discriminator(nn.Module):
    """The logit of D(x) or D(x, condition), from a noisy weight-normalised MLP.

    The condition is concatenated to the input of every layer. If `bounded`, its ReLUs do not leak,
    and all its scales stay at 1.
    """

    def __init__(
        self,
        task: methods.Task,
        s: DiscriminatorSettings,
        condition_size: int = 0,
        bounded: bool = False,
    ) -> None:
        super().__init__()
        self.leak = 0.0 if bounded else 0.2
        self.pixels = Pixels(task, s.min_sd)
        self.condition_size = condition_size
        sizes = [self.pixels.size, *s.discriminator_widths]
        self.noises = nn.ModuleList(
            Noise(size, s.discriminator_noise * (0.5 if depth else 0.3))
            for depth, size in enumerate(sizes)
        )
        self.layers = nn.ModuleList(
            WeightNormLinear(before + condition_size, width) for before, width in pairwise(sizes)
        )
        self.layers.append(WeightNormLinear(sizes[-1] + condition_size, 1, train_scale=not bounded))

    def forward(self, x: Tensor, condition: Tensor | None = None) -> Tensor:
        return self.logits_and_features(x, condition)[0]

    def logits_and_features(
        self, x: Tensor, condition: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """One logit per example, and the last hidden layer."""
        h = self.pixels(x)
        for depth, (noise, layer) in enumerate(zip(self.noises, self.layers, strict=True)):
            features = F.leaky_relu(h, self.leak) if depth else h
            noisy = noise(features)
            h = layer(noisy if condition is None else torch.cat([noisy, condition], 1))
        return h[:, 0], features

    def calibration(self, data: methods.TrainData) -> methods.Stage:
        """The stage that sets the scales from data, if the condition is a latent or absent."""

        def fit() -> None:
            z = torch.rand(CALIBRATION_BATCH, self.condition_size, device=data.device)
            fit_weight_norm(self, data.unlabelled(CALIBRATION_BATCH), centre_latent(z))

        return methods.Stage.once("calibrate discriminator", fit)


class LatentEncoder(nn.Module):
    """A network from x to `outputs` numbers, through the dense generator's widths in reverse."""

    def __init__(self, task: methods.Task, s: GeneratorSettings, outputs: int) -> None:
        super().__init__()
        pixels = Pixels(task, s.min_sd)
        self.features = nn.Sequential(pixels)
        for before, width in pairwise([pixels.size, *s.generator_widths[::-1]]):
            self.features.extend([nn.Linear(before, width), nn.LayerNorm(width), nn.LeakyReLU(0.2)])
        self.head = nn.Linear(s.generator_widths[0], outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))
