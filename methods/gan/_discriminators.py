"""Discriminators that are not the classifier, and the encoders that some of them judge."""

from itertools import pairwise

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import Stage
from methods.data import Task, TrainData
from methods.gan._generators import GanSettings
from methods.networks.layers import Noise, Pixels, WeightNormLinear, fit_weight_norm
from methods.settings import Widths

CALIBRATION_ROWS = 500
CRITIC_PAPER = {"discriminator_widths": (1000, 500, 250, 250, 250), "discriminator_noise": 1.0}


class CriticSettings(GanSettings):
    d_lr: PositiveFloat = 1e-2
    """Peak learning rate of D, whose momentum is 0.5."""
    g_lr: PositiveFloat = 2e-3
    """Peak learning rate of G, likewise."""
    discriminator_noise: NonNegativeFloat = 1.5
    """Noise in D, as a multiple of sd 0.3 on the input and 0.5 on hidden layers."""
    discriminator_widths: Widths = (128, 128)
    """Hidden layers of D."""


def centred(code: Tensor) -> Tensor:
    """A code in [0, 1] as D sees it: large enough to count beside the many pixels."""
    return 4 * code - 2


class Critic(nn.Module):
    """The logit of D(x, side): a noisy weight-normalised MLP with `side` joined to every layer."""

    def __init__(self, task: Task, s: CriticSettings, side: int = 0) -> None:
        super().__init__()
        self.pixels, self.side = Pixels(task, s.min_sd), side
        sizes = [self.pixels.size, *s.discriminator_widths]
        self.noises = nn.ModuleList(
            Noise(n, s.discriminator_noise * (0.5 if i else 0.3)) for i, n in enumerate(sizes)
        )
        self.layers = nn.ModuleList(WeightNormLinear(n + side, m) for n, m in pairwise(sizes))
        self.layers.append(WeightNormLinear(sizes[-1] + side, 1, train_scale=True))

    def forward(self, x: Tensor, side: Tensor | None = None) -> Tensor:
        return self.judge(x, side)[0]

    def judge(self, x: Tensor, side: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The logit, and the last hidden layer."""
        h = self.pixels(x)
        for depth, (noise, layer) in enumerate(zip(self.noises, self.layers, strict=True)):
            features = F.leaky_relu(h, 0.2) if depth else h
            h = layer(noise(features) if side is None else torch.cat([noise(features), side], 1))
        return h[:, 0], features

    def calibration(self, data: TrainData) -> Stage:
        """For a side input that is a `centred` code, or for none."""

        def fit() -> None:
            side = centred(torch.rand(CALIBRATION_ROWS, self.side, device=data.device))
            fit_weight_norm(self, data.unlabelled(CALIBRATION_ROWS), side)

        return Stage.once("calibrate critic", fit)


class Encoder(nn.Module):
    """x to `outputs` numbers, through the dense generator's layers in reverse."""

    def __init__(self, task: Task, s: GanSettings, outputs: int) -> None:
        super().__init__()
        self.features = nn.Sequential(pixels := Pixels(task, s.min_sd))
        for before, width in pairwise([pixels.size, *s.generator_widths[::-1]]):
            self.features.extend([nn.Linear(before, width), nn.LayerNorm(width), nn.LeakyReLU(0.2)])
        self.head = nn.Linear(s.generator_widths[0], outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))
