"""The networks that take a label: the generator G(z, y) and the discriminator D(x, y)."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

import methods
from methods.gan._networks import (
    Discriminator,
    DiscriminatorSettings,
    Generator,
    GeneratorSettings,
    centre_latent,
)
from methods.networks.convolutions import ImageToFeatures
from methods.networks.layers import Noise, Pixels, WeightNormLinear


class ConditionalSettings(GeneratorSettings, methods.EMASettings, DiscriminatorSettings):
    z: PositiveInt = 16
    d_lr: PositiveFloat = 2e-3
    discriminator_noise: NonNegativeFloat = 0.0
    discriminator_widths: methods.Widths = (256,)
    label_scale: PositiveFloat = 3.0
    """A factor on the one-hot label, wherever it is concatenated to a layer's input."""
    label_every_layer: bool = True
    """Give the label to every dense layer of G. If false, z is left on [0, 1] and only the first
    layer gets the label, which lets a large `label_scale` drown z."""
    projection: bool = True
    """D projects its features on a vector for the label. If false, it is the authors' D, with
    weight normalisation and the label concatenated to every layer."""
    discriminator_channels: Annotated[NonNegativeInt, methods.Only("images", projection=True)] = 0
    """Channels of the first of three convolutions, which see every pixel and come before D's dense
    layers. At 0 D is dense throughout."""
    bounded_discriminator: bool = False
    """Without `projection`, D has plain ReLUs and all its scales stay at 1, which keeps its logit
    small. If false, they leak, the scales are set from data, and the last one is learned."""
    centred_z: bool = True
    """With `label_every_layer`, z is moved from [0, 1] to [-2, 2]."""


def build_generator(task: methods.Task, s: ConditionalSettings) -> Generator:
    if s.label_every_layer:
        return ConditionalGenerator(task, s, s.label_scale)
    return Generator(task, s, s.label_scale)


class ConditionalGenerator(Generator):
    """G(z, y), with the label at every dense layer."""

    def __init__(self, task: methods.Task, s: ConditionalSettings, label_scale: float) -> None:
        super().__init__(task, s, label_scale)
        self.add_module("network", _LabelAtEveryLayer(self.network, task.classes))
        self.centred_z = s.centred_z

    def forward(self, z: Tensor, y: Tensor | None = None) -> Tensor:
        return super().forward(centre_latent(z) if self.centred_z else z, y)


class _LabelAtEveryLayer(nn.Module):
    """A network whose input ends in a label, of which each later dense layer adds a linear map."""

    def __init__(self, layers: nn.Sequential, classes: int) -> None:
        super().__init__()
        self.layers = layers
        self.classes = classes
        self.label_weights = nn.ParameterDict()
        for name, layer in layers[1:].named_children():
            if isinstance(layer, nn.Linear | WeightNormLinear):
                width = layer.out_features if isinstance(layer, nn.Linear) else len(layer.bias)
                self.label_weights[name] = nn.Parameter(torch.zeros(classes, width))

    def forward(self, h: Tensor) -> Tensor:
        label = h[:, -self.classes :]
        for name, layer in self.layers.named_children():
            h = layer(h)
            if name in self.label_weights:
                h = h + label @ self.label_weights[name]
        return h


class ConcatDiscriminator(Discriminator):
    """The logit of D(x, y), with the one-hot label concatenated to every layer's input."""

    def __init__(self, task: methods.Task, s: ConditionalSettings) -> None:
        super().__init__(task, s, condition_size=task.classes, bounded=s.bounded_discriminator)
        self.label_scale = s.label_scale

    def forward(self, x: Tensor, y: Tensor | None = None) -> Tensor:
        assert y is not None
        return super().forward(x, self.label_scale * methods.one_hot(y, self.condition_size))


class ProjectionDiscriminator(nn.Module):
    """The logit of D(x, y) = (w + w_y) . f(x), after Miyato and Koyama (2018)."""

    def __init__(self, task: methods.Task, s: ConditionalSettings) -> None:
        super().__init__()
        is_convolutional = s.discriminator_channels > 0 and task.kind != "vector"
        leaky_relu = partial(nn.LeakyReLU, 0.2)
        self.pixels = Pixels(task, 0.0 if is_convolutional else s.min_sd)
        size = self.pixels.size
        self.features = nn.Sequential(Noise(size, 0.3 * s.discriminator_noise))
        if is_convolutional:
            convolutions = ImageToFeatures(task.shape, s.discriminator_channels, leaky_relu)
            self.features.append(convolutions)
            size = convolutions.size
        for before, width in pairwise([size, *s.discriminator_widths]):
            noise = Noise(width, 0.5 * s.discriminator_noise)
            self.features.extend([nn.Linear(before, width), leaky_relu(), noise])
        self.shared = nn.Linear(s.discriminator_widths[-1], 1)
        self.per_class = nn.Linear(s.discriminator_widths[-1], task.classes)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        centred = self.pixels(x) - self.pixels(self.pixels.background[None])
        features = self.features(centred)
        logits = self.shared(features) + self.per_class(features).gather(1, y[:, None])
        return logits[:, 0]


def build_discriminator(task: methods.Task, s: ConditionalSettings) -> nn.Module:
    return ProjectionDiscriminator(task, s) if s.projection else ConcatDiscriminator(task, s)


def forward_pairs(discriminator: nn.Module, *pairs: tuple[Tensor, Tensor]) -> Sequence[Tensor]:
    """The logits for each batch of pairs (x, y), from one pass."""
    inputs, labels = zip(*pairs, strict=True)
    return discriminator(torch.cat(inputs), torch.cat(labels)).split([len(y) for y in labels])
