"""Dai, Yang, Yang, Cohen and Salakhutdinov (2017): ImprovedGAN with a complement generator.

p is a fixed density, fitted first; epsilon is a low quantile of log p on the unlabelled examples
L_G = ImprovedGAN's + pull_away * mean cos^2(f(x_g), f(x_g'))
      + density * mean max(0, log p(x_g) - epsilon)
L_D = ImprovedGAN's + entropy * mean H(p(y|u))
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.gan._base import Losses, OptimiserGroup
from methods.gan.improved_gan import (
    IMPROVED_GAN_CNN_RECIPE,
    IMPROVED_GAN_COLOUR_RECIPE,
    IMPROVED_GAN_NOTES,
    IMPROVED_GAN_PAPER_RECIPE,
    FeaturesAndLogits,
    ImprovedGAN,
    ImprovedGANSettings,
    improved_gan_losses,
)
from methods.networks.layers import Pixels, unit_norm

DENSITY_BATCH = 30  # generated examples in the density term, as in the authors' code
THRESHOLD_BATCH = 2000  # unlabelled examples from which epsilon is set


class GoodBadSettings(ImprovedGANSettings):
    density_steps: PositiveInt = 600
    """Updates of the density model."""
    density_width: PositiveInt = 128
    """Hidden units of the density model."""
    density: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1e-3
    """Weight of the penalty on generated examples of high density."""
    quantile: methods.Share = 0.1
    """Share of the unlabelled examples whose log density is below epsilon."""
    pull_away: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.3
    """Weight of the pull-away term, which stands in for the generator's entropy."""
    entropy: NonNegativeFloat = 0.1
    """Weight of the discriminator's entropy on unlabelled examples."""
    generator_lr: PositiveFloat | None = None
    """Peak learning rate of the generator; null for `lr`."""
    generator_beta1: methods.Rate | None = None
    """The generator's momentum; null for `beta1`."""


@methods.register
class GoodBadGAN(ImprovedGAN):
    name = "goodbad_gan"
    revision = 3
    info = methods.Info(
        title="GoodBadGAN",
        family="gan",
        idea="Push ImprovedGAN's fakes apart and away from the data, into the gaps.",
        assumption="low density: only fakes off the data help the classifier",
        components=("generator", "discriminator", "classifier"),
        departures=(
            "The density is a small masked autoencoder, not a PixelCNN++. Its threshold comes from "
            "training examples, where the authors use the test set, and its term is in every step.",
            "quick has all three of the paper's terms; paper has the density term alone, as in "
            "the authors' MNIST code. It is a mean over all the examples, where theirs is over "
            "those above the threshold.",
            "quick: the density term weighs a hundred times the authors' mean weight. With "
            "theirs it would have a thousandth of G's gradient here.",
            *IMPROVED_GAN_NOTES,
        ),
        **methods.cite(
            "Dai, Zihang; Yang, Zhilin; Yang, Fan; Cohen, William W.; Salakhutdinov, Ruslan",
            "Good Semi-supervised Learning That Requires a Bad GAN",
            "NeurIPS",
            2017,
        ),
    )
    settings: GoodBadSettings
    inherits_recipes = False
    budgets = {
        "smoke": {"steps": 100, "density_steps": 20},
        "paper": IMPROVED_GAN_PAPER_RECIPE | {
            "steps": 1_200_000, "decay": 0.33, "average": 0.0, "pull_away": 0.0, "entropy": 0.0,
            "density": 1e-5, "density_steps": 30_000, "density_width": 2000,
            "generator_lr": 1e-3, "generator_beta1": 0.0, "beta2": 0.9999, "root_epsilon": 0.0,
            "generator_scale": True,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": IMPROVED_GAN_CNN_RECIPE}
    paper_recipes = {
        "mnist": {},
        "svhn": IMPROVED_GAN_COLOUR_RECIPE | {
            "steps": 1_030_000, "lr": 1e-3, "labelled_batch": 64, "unlabelled_batch": 64,
            "fake_batch": 64, "pull_away": 0.8, "entropy": 0.1, "density": 0.0, "density_steps": 1,
            "beta2": 0.999,
        },
    }  # fmt: skip
    controls = {
        "no_unlabelled": {"unlabelled_weight": 0.0, "entropy": 0.0},
        "no_complement": {"pull_away": 0.0, "density": 0.0},
        "no_entropy": {"entropy": 0.0},
    }
    epsilon: Tensor

    def __init__(
        self, settings: GoodBadSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.density = AutoregressiveDensity(task, settings.min_sd, settings.density_width)
        self.register_buffer("epsilon", torch.zeros(()))

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        beta1 = s.beta1 if s.generator_beta1 is None else s.generator_beta1
        generator = OptimiserGroup([self.generator], s.generator_lr or s.lr, beta1)
        return super().optimiser_groups() | {"G": generator}

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x_g = self.generator.sample(s.fake_batch)
        labelled, real, fake = self.discriminate(x, u, x_g)
        losses = improved_gan_losses(labelled, y, real, fake, s, self.task)
        losses["G"] |= self.complement_loss(fake, x_g)

        # D should be confident of each unlabelled example's class.
        losses["C"]["entropy"] = s.entropy * methods.entropy(real.logits).mean()
        return losses

    def complement_loss(self, fake: FeaturesAndLogits, x_g: Tensor) -> methods.Terms:
        s = self.settings

        # Pull-away: the squared cosine between the features of every two generated examples.
        directions = unit_norm(fake.features)
        squared_cosines = (directions @ directions.T).triu(1).square()
        ordered_pairs = len(x_g) * (len(x_g) - 1)
        pull_away = s.pull_away * squared_cosines.sum() * 2 / ordered_pairs

        # Keep generated examples out of the regions of high density.
        log_density = self.density(x_g[:DENSITY_BATCH])
        density = s.density * (log_density - self.epsilon).relu().mean()
        return {"pull_away": pull_away, "density": density}

    def preparations(self, data: methods.TrainData) -> list[methods.Stage]:
        """Fits the density, and then sets epsilon."""
        s = self.settings
        self.density_optimiser = methods.Adam(self.density.parameters(), s)

        def density_step(progress: Tensor) -> methods.Terms:
            nll = -self.density(data.unlabelled(s.unlabelled_batch)).mean()
            return self.density_optimiser.minimise({"nll": nll}, progress)

        @torch.no_grad()
        def set_epsilon() -> None:
            log_density = self.density(data.unlabelled(THRESHOLD_BATCH))
            self.epsilon.copy_(log_density.quantile(s.quantile))

        return [
            methods.Stage("density", s.density_steps, density_step, predicts=False),
            methods.Stage.once("threshold", set_epsilon),
        ]


class AutoregressiveDensity(nn.Module):
    """A masked autoencoder (Germain and others, 2015) of Bernoulli pixels or unit Gaussians."""

    mask: Tensor
    """A row for each hidden unit, with 1 for the features that it reads. It predicts the others."""

    def __init__(self, task: methods.Task, min_sd: float, width: int) -> None:
        super().__init__()
        self.pixels = Pixels(task, min_sd)
        self.is_image = task.kind != "vector"
        size = self.pixels.size
        self.hidden = nn.Linear(size, width)
        self.output = nn.Linear(width, size)
        mask = torch.arange(size) < torch.linspace(1, max(1, size - 1), width)[:, None]
        self.register_buffer("mask", mask.float(), persistent=False)

    def conditionals(self, x: Tensor) -> Tensor:
        """Each pixel's logit, or each feature's mean, given those before it."""
        h = F.linear(x, self.hidden.weight * self.mask, self.hidden.bias).relu()
        return F.linear(h, self.output.weight * (1 - self.mask.T), self.output.bias)

    def forward(self, x: Tensor) -> Tensor:
        """log p(x), up to a constant, with a gradient in x."""
        x = self.pixels(x)
        predicted = self.conditionals(x)
        if self.is_image:
            return (x * predicted - F.softplus(predicted)).sum(1)
        return (-(x - predicted).square() / 2).sum(1)
