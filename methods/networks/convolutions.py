"""DCGAN's shape, for VAEs and discriminators: three halvings of an image, or three doublings.

Like dense layers, they work on flat pixels with any leading axes, and on each example alone.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from methods.networks.layers import halved


def halving(inputs: int, outputs: int, size: Sequence[int], bias: bool = True) -> nn.Conv2d:
    """A 4x4 convolution of stride 2. It halves each side of `size`, rounding down, but not to 0."""
    height, width = (1 if side > 1 else 2 for side in size)
    layer = nn.Conv2d(inputs, outputs, 4, 2, (height, width), bias=bias)
    layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
    return layer


def doubling(inputs: int, outputs: int) -> nn.ConvTranspose2d:
    layer = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)
    layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
    return layer


class ImageToFeatures(nn.Module):
    """A network from pixels to `size` features, through 1, 2 and 4 times `channels` channels."""

    def __init__(
        self, shape: tuple[int, ...], channels: int, activation: Callable[[], nn.Module]
    ) -> None:
        super().__init__()
        self.shape, sides = shape, list(shape[1:])
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise([shape[0], channels, 2 * channels, 4 * channels]):
            self.layers.extend([halving(inputs, outputs, sides), activation()])
            sides = [max(1, side // 2) for side in sides]
        self.size = 4 * channels * math.prod(sides)

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.layers(pixels.reshape(-1, *self.shape))
        return features.reshape(*pixels.shape[:-1], self.size)


class FeaturesToImage(nn.Module):
    """The mirror of `ImageToFeatures`: from `size` pre-activations to a logit for each pixel."""

    def __init__(
        self, shape: tuple[int, ...], channels: int, activation: Callable[[], nn.Module]
    ) -> None:
        super().__init__()
        self.shape, self.smallest = shape, (4 * channels, *halved(shape[1:], 3))
        self.size = math.prod(self.smallest)
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise([4 * channels, 2 * channels, channels, shape[0]]):
            self.layers.extend([activation(), doubling(inputs, outputs)])

    def forward(self, features: Tensor) -> Tensor:
        images = self.layers(features.reshape(-1, *self.smallest))
        cropped = images[..., : self.shape[1], : self.shape[2]]
        return cropped.reshape(*features.shape[:-1], math.prod(self.shape))
