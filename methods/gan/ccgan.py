"""Denton, Gross and Fergus (2016): the classifier learns by spotting in-painted holes.

x_I = (1 - m) * u + m * G((1 - m) * u), where m marks a random square hole
L_D = mean -log p(y|x) + weight * (-log D(u) - log(1 - D(x_I))); D and p(y|x) share all but a head
L_G = -log D(x_I), with no loss on pixels
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.augment.mixing import boxes
from methods.base import Terms
from methods.data import Task, TrainData
from methods.gan._base import Game, Player
from methods.info import ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import bce_fake, bce_real
from methods.networks.classifier import forward_concat
from methods.networks.layers import Pixels, mlp
from methods.pictures import COLUMNS, grid
from methods.registry import register
from methods.settings import AS_PUBLISHED, Backbone, Batch, ClassifierSettings, Rate, Share, Widths


class CCGANSettings(ClassifierSettings):
    steps: PositiveInt = 3000
    beta1: Rate = 0.5
    dropout: Rate = 0.2
    unlabelled_batch: Batch = 32
    """Unlabelled rows per step, and as many in-painted ones."""
    hole: Share = 0.5
    """Side of the hole, as a share of the image's."""
    weight: NonNegativeFloat = 1.0
    """Weight of the real-against-fake terms."""
    generator_widths: Widths = (256, 256)
    """Hidden layers of G."""
    g_lr: PositiveFloat = 1e-3
    """Peak learning rate of G."""
    average: Share = 0.02
    """Horizon of the moving average of weights that predicts, as a share of the steps."""


@register
class CCGAN(Game):
    name = "ccgan"
    revision = 2
    info = Info(
        title="CC-GAN",
        family="gan",
        idea="Share the classifier's layers with a discriminator that spots in-painted holes.",
        assumption="features: what reveals a bad patch also reveals the class",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "G is dense, not convolutional. Real targets are not smoothed, and D does not see G's "
            "raw output, as in the paper's second variant. D and G are updated from one pass.",
            ADAPTED_RECIPE_NOTE,
            SAMPLING_NOTE,
        ),
        **cite(
            "Denton, Remi; Gross, Sam; Fergus, Rob",
            "Semi-Supervised Learning with Context-Conditional Generative Adversarial Networks",
            "arXiv:1611.06430",
            2016,
            journal=True,
        ),
    )
    settings_type = CCGANSettings
    backbones = ("cnn", "wrn")
    budgets = {
        "smoke": {"steps": 80},
        "paper": AS_PUBLISHED | {
            "steps": 120_000, "lr": 2e-4, "g_lr": 2e-4, "labelled_batch": 100,
            "unlabelled_batch": 100, "generator_widths": (1000, 500, 1000),
        },
    }  # fmt: skip

    @classmethod
    def declines(cls, task: Task, backbone: Backbone) -> str | None:
        if task.kind == "vector":
            return "it in-paints images, and these rows are vectors"
        return super().declines(task, backbone)

    def __init__(self, settings: CCGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.realness = nn.Linear(self.classifier.trunk_width, 1)
        self.pixels = Pixels(task, 0)
        size = self.pixels.size
        self.generator = mlp(2 * size, settings.generator_widths, size, "relu")

    def players(self) -> dict[str, Player]:
        return {
            "G": Player([self.generator], self.settings.g_lr),
            "C": Player([self.classifier, self.realness]),
        }

    def inpaint(self, u: Tensor) -> Tensor:
        hole = boxes(u, self.settings.hole).expand_as(u)
        context = u * (1 - hole)
        logits = self.generator(torch.cat([context, hole], 1).flatten(1))
        patch = (logits + self.pixels.background.logit(1e-2)).sigmoid()
        return context + hole * patch.view_as(u)

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        labelled, real, fake = forward_concat(self.classifier.features, x, u, self.inpaint(u))
        fooled = self.realness(fake)
        return {
            "G": {"g_adversarial": bce_real(fooled)},
            "C": {
                "cross_entropy": F.cross_entropy(self.classifier.head(labelled), y),
                "real": s.weight * bce_real(self.realness(real)),
                "fake": s.weight * bce_fake(fooled),
            },
        }

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": grid(self.inpaint(data.unlabelled(COLUMNS**2)))}
