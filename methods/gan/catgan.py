"""Springenberg (2016): a K-class discriminator, confident of real examples and uncertain of fakes.

L_D = mean -log p(y|x) + weight * (mean H(p(u)) - H(mean p(u))) - fake_weight * mean H(p(G(z)))
L_G = mean H(p(G(z))) - H(mean p(G(z)))
"""

from typing import Annotated

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.gan._base import GAN_NOTES, GAN_PAPER_RECIPE, GANMethod, Losses, OptimiserGroup
from methods.gan._networks import Generator, GeneratorSettings
from methods.info import SAMPLING_NOTE, SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE
from methods.losses import log_marginal
from methods.settings import ON_CNN


class CatGANSettings(GeneratorSettings, methods.EMASettings):
    steps: PositiveInt = 12_000
    beta1: methods.Rate = 0.9
    norm: methods.Norm = "batch"
    weight_decay: NonNegativeFloat = 0.3
    input_noise: NonNegativeFloat = 0.2
    input_dropout: methods.Rate = 0.3
    hidden_noise: NonNegativeFloat = 0.2
    unlabelled_batch: methods.Batch = 256
    fake_batch: methods.Batch = 100
    generator_widths: methods.Widths = (128,)
    weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Final weight of the discriminator's two terms on unlabelled examples."""
    fake_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Final weight of the discriminator's term on generated examples."""
    ramp_end: methods.Share = 0.1
    """Progress at which those weights are full."""


@methods.register
class CatGAN(GANMethod):
    name = "catgan"
    revision = 2
    info = methods.Info(
        title="CatGAN",
        family="gan",
        idea="Be confident of real examples and uncertain of fakes, and use all classes equally.",
        assumption="low density, with classes of equal size",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "quick: D's unlabelled terms are ramped up. On mlp, with images, D has weight "
            "normalisation in place of batch normalisation, and those terms weigh more.",
            "D has ReLUs, and real and generated examples share any batch statistics. D and G are "
            "updated together from one pass.",
            *GAN_NOTES,
            SECONDARY_SOURCE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Springenberg, Jost Tobias",
            "Unsupervised and Semi-supervised Learning with Categorical Generative Adversarial "
            "Networks",
            "ICLR",
            2016,
        ),
    )
    settings: CatGANSettings
    budgets = {
        "smoke": {"steps": 100},
        "paper": GAN_PAPER_RECIPE | {
            "steps": 100_000, "lr": 1e-3, "widths": (1000, 500, 250, 250, 250), "z": 128,
            "generator_widths": (500, 500, 1000), "generator_activation": "relu", "fake_batch": 100,
            "input_noise": 0.3, "hidden_noise": 0.3, "ramp_end": 0.0,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": ON_CNN | {"steps": 3200, "unlabelled_batch": 80, "fake_batch": 32}}
    paper_recipes = {"mnist": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "fake_weight": 0.0},
        "no_fake_loss": {"fake_weight": 0.0},
    }

    def __init__(
        self, settings: CatGANSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.generator = Generator(task, settings)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator], s.lr),
            "C": OptimiserGroup([self.classifier], s.lr, s.beta1),
        }

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x_g = self.generator.sample(s.fake_batch)
        logits_x, logits_u, logits_g = methods.forward_concat(self.classifier, x, u, x_g)
        fake_entropy = methods.entropy(logits_g).mean()

        # L_D: be confident of real examples, use all classes equally, and be uncertain of fakes.
        ramp_up = methods.ramp(progress, 0, s.ramp_end)
        discriminator_loss = {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "entropy": s.weight * ramp_up * methods.entropy(logits_u).mean(),
            "marginal": -s.weight * ramp_up * methods.entropy(log_marginal(logits_u)),
            "fake_entropy": -s.fake_weight * ramp_up * fake_entropy,
        }

        # L_G: make examples that D is confident of, from all classes equally.
        generator_loss = {
            "g_entropy": fake_entropy,
            "g_marginal": -methods.entropy(log_marginal(logits_g)),
        }
        return {"C": discriminator_loss, "G": generator_loss}
