"""Springenberg (2016): a K-class discriminator that is sure of real rows and unsure of fakes.

L_D = mean -log p(y|x) + weight * (mean H(p(u)) - H(mean p(u))) - fake_weight * mean H(p(G(z)))
L_G = mean H(p(G(z))) - H(mean p(G(z)))
"""

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Terms
from methods.data import Task, TrainData
from methods.gan._base import Game, Player
from methods.gan._generators import DEPARTURES, PAPER, GanSettings, Generator
from methods.info import SAMPLING_NOTE, SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import entropy, log_marginal
from methods.networks.classifier import forward_concat
from methods.registry import register
from methods.schedules import ramp
from methods.settings import ON_CNN, Backbone, Batch, Norm, Rate, Share, Widths


class CatGANSettings(GanSettings):
    steps: PositiveInt = 8000
    beta1: Rate = 0.9
    norm: Norm = "batch"
    weight_decay: NonNegativeFloat = 0.3
    input_noise: NonNegativeFloat = 0.2
    input_dropout: Rate = 0.3
    hidden_noise: NonNegativeFloat = 0.2
    unlabelled_batch: Batch = 256
    fake_batch: Batch = 32
    generator_widths: Widths = (128,)
    weight: NonNegativeFloat = 1.0
    """Final weight of D's two terms for real rows."""
    fake_weight: NonNegativeFloat = 0.3
    """Final weight of D's term for fakes."""
    ramp_end: Share = 0.1
    """Progress at which those weights are full."""


@register
class CatGAN(Game):
    name = "catgan"
    revision = 2
    info = Info(
        title="CatGAN",
        family="gan",
        idea="Be sure of real rows and unsure of fakes, and use all classes equally.",
        assumption="low density, with classes of equal size",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "quick: D's unlabelled terms are ramped up, and that for fakes weighs less.",
            "D has ReLUs, and real and fake rows share its batch statistics. D and G are updated "
            "together from one pass.",
            *DEPARTURES,
            SECONDARY_SOURCE_NOTE,
            SAMPLING_NOTE,
        ),
        **cite(
            "Springenberg, Jost Tobias",
            "Unsupervised and Semi-supervised Learning with Categorical Generative Adversarial "
            "Networks",
            "ICLR",
            2016,
        ),
    )
    settings_type = CatGANSettings
    budgets = {
        "smoke": {"steps": 100},
        "paper": PAPER | {
            "steps": 100_000, "lr": 1e-3, "widths": (1000, 500, 250, 250, 250), "z": 128,
            "generator_widths": (500, 500, 1000), "generator_activation": "relu", "fake_batch": 100,
            "input_noise": 0.3, "hidden_noise": 0.3, "fake_weight": 1.0, "ramp_end": 0.0,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": ON_CNN | {"steps": 3200, "unlabelled_batch": 80}}

    def __init__(self, settings: CatGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.generator = Generator(task, settings)

    def players(self) -> dict[str, Player]:
        return {"G": Player([self.generator], self.settings.lr), "C": Player([self.classifier])}

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        labelled, real, fake = forward_concat(self.classifier, x, u, self.generator(s.fake_batch))
        rise, doubt = ramp(progress, 0, s.ramp_end), entropy(fake).mean()
        return {
            "G": {"g_entropy": doubt, "g_marginal": -entropy(log_marginal(fake))},
            "C": {
                "cross_entropy": F.cross_entropy(labelled, y),
                "entropy": s.weight * rise * entropy(real).mean(),
                "marginal": -s.weight * rise * entropy(log_marginal(real)),
                "fake_entropy": -s.fake_weight * rise * doubt,
            },
        }
