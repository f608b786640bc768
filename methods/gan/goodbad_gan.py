"""Dai, Yang, Yang, Cohen and Salakhutdinov (2017): ImprovedGAN with a complement generator.

p is a fixed density, fitted first; epsilon is a low quantile of log p on the unlabelled rows
L_G = ImprovedGAN's + pull_away * mean cos^2(f(x_g), f(x_g'))
      + density * mean max(0, log p(x_g) - epsilon)
L_D = ImprovedGAN's + entropy * mean H(p(y|u))
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan._density import Autoregressive
from methods.gan.improved_gan import (
    ON_CNN,
    SALIMANS,
    SHARED_DEPARTURES,
    ImprovedGAN,
    ImprovedGANSettings,
    Seen,
)
from methods.info import Info, cite
from methods.losses import entropy
from methods.networks.layers import unit_norm
from methods.optim import Adam
from methods.registry import register
from methods.settings import Backbone, Share

DENSE_FAKES = 30  # as in the authors' code


class GoodBadSettings(ImprovedGANSettings):
    steps: PositiveInt = 9000
    density_steps: PositiveInt = 600
    """Updates of the density model."""
    density_width: PositiveInt = 128
    """Its hidden units."""
    density: NonNegativeFloat = 1e-5
    """Weight of the penalty on fakes of high density."""
    quantile: Share = 0.1
    """Share of real rows whose density is below epsilon."""
    pull_away: NonNegativeFloat = 0.01
    """Weight of the term that stands in for G's entropy."""
    entropy: NonNegativeFloat = 0.1
    """Weight of D's entropy on unlabelled rows."""


@register
class GoodBadGAN(ImprovedGAN):
    name = "goodbad_gan"
    revision = 2
    info = Info(
        title="GoodBadGAN",
        family="gan",
        idea="Push ImprovedGAN's fakes apart and away from the data, into the gaps.",
        assumption="low density: only fakes off the data help the classifier",
        components=("generator", "discriminator", "classifier"),
        departures=(
            "The density is a small masked autoencoder, not a PixelCNN++. Its threshold comes from "
            "training rows, where the authors use the test set, and its term is in every step.",
            "quick has all three of the paper's terms; paper has the density term alone, as in "
            "the authors' MNIST code, with one rate for D and G.",
            *SHARED_DEPARTURES,
        ),
        **cite(
            "Dai, Zihang; Yang, Zhilin; Yang, Fan; Cohen, William W.; Salakhutdinov, Ruslan",
            "Good Semi-supervised Learning That Requires a Bad GAN",
            "NeurIPS",
            2017,
        ),
    )
    settings_type = GoodBadSettings
    budgets = {
        "smoke": {"steps": 100, "density_steps": 20},
        "paper": SALIMANS | {
            "steps": 1_200_000, "decay": 0.33, "average": 0.0, "pull_away": 0.0, "entropy": 0.0,
            "density_steps": 30_000, "density_width": 2000,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": ON_CNN}
    epsilon: Tensor

    def __init__(self, settings: GoodBadSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.density = Autoregressive(task, settings.min_sd, settings.density_width)
        self.register_buffer("epsilon", torch.zeros(()))

    def preparations(self, data: TrainData) -> list[Stage]:
        s = self.settings
        self.density_optimiser = Adam(self.density.parameters(), s)

        def fit(progress: Tensor) -> Terms:
            nll = -self.density(data.unlabelled(s.unlabelled_batch)).mean()
            return self.density_optimiser.minimise({"nll": nll}, progress)

        @torch.no_grad()
        def threshold() -> None:
            self.epsilon.copy_(self.density(data.unlabelled(2000)).quantile(s.quantile))

        fitting = Stage("density", s.density_steps, fit, predicts=False)
        return [fitting, Stage.once("threshold", threshold)]

    def terms(
        self, labelled: Seen, y: Tensor, real: Seen, fake: Seen, progress: Tensor
    ) -> dict[str, Terms]:
        s, losses = self.settings, super().terms(labelled, y, real, fake, progress)
        f, n = unit_norm(fake.features), len(fake.x)
        excess = (self.density(fake.x[:DENSE_FAKES]) - self.epsilon).relu()
        losses["G"]["pull_away"] = s.pull_away * (f @ f.T).triu(1).square().sum() * 2 / (n * n - n)
        losses["G"]["density"] = s.density * excess.mean()
        losses["C"]["entropy"] = s.entropy * entropy(real.logits).mean()
        return losses
