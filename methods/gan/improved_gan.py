"""Salimans, Goodfellow, Zaremba, Cheung, Radford and Chen (2016): a K+1-class discriminator.

the fake class has its logit fixed at 0, so P(real|x) = sigmoid(s(x)), s = logsumexp of the rest
L_D = mean -log p(y|x) + unlabelled_weight/2 * (mean softplus(-s(u)) + mean softplus(s(G(z))))
L_G = mean over features of (mean f(u) - mean f(G(z)))^2, f being D's last hidden layer
predict: a moving average of D's weights
"""

from typing import NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import Terms
from methods.data import Task, TrainData
from methods.gan._base import Game, Player
from methods.gan._generators import DEPARTURES, PAPER, GanSettings, Generator
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info
from methods.losses import bce_fake, bce_real, feature_matching
from methods.registry import register
from methods.settings import Backbone, Batch, Norm, Share, Widths

SALIMANS = PAPER | {
    "steps": 180_000, "lr": 3e-3, "widths": (1000, 500, 250, 250, 250), "fake_batch": 100,
    "input_noise": 0.3, "hidden_noise": 0.5, "average": 0.056, "shared_pass": False,
    "unlabelled_weight": 1.0, "colour_weight": 1.0,
}  # fmt: skip
ON_CNN = {"steps": 3000, "lr": 3e-3, "unlabelled_batch": 64, "fake_batch": 48}
SHARED_DEPARTURES = (
    SHORT_RUN_NOTE,
    "quick: D has other levels of noise, its real and fake terms weigh more (less on colour "
    "images), and D and G are updated together from one forward pass.",
    "On cnn and wrn, D has batch normalisation, shared by real and fake rows.",
    "Adam's epsilon is outside the square root; ImprovedGAN's authors have it inside.",
    *DEPARTURES,
    SAMPLING_NOTE,
)


class Seen(NamedTuple):
    """A batch, with D's features and logits for it."""

    x: Tensor
    features: Tensor
    logits: Tensor


class ImprovedGANSettings(GanSettings):
    steps: PositiveInt = 16_500
    lr: PositiveFloat = 5e-3
    decay: Share = 0.7
    weight_decay: NonNegativeFloat = 0.02
    labelled_batch: Batch = 32
    unlabelled_batch: Batch = 128
    fake_batch: Batch = 96
    generator_widths: Widths = (128,)
    average: Share = 0.05
    norm: Norm = "weight"
    input_noise: NonNegativeFloat = 0.25
    hidden_noise: NonNegativeFloat = 0.25
    unlabelled_weight: NonNegativeFloat = 2.0
    """Weight of the real-against-fake terms."""
    colour_weight: NonNegativeFloat = 0.05
    """Multiple of that weight on colour images, where a short run's fakes only distract D."""
    shared_pass: bool = True
    """Update G from D's own forward pass, rather than from fresh batches after D's update."""


@register
class ImprovedGAN(Game):
    name = "improved_gan"
    revision = 2
    info = Info(
        title="ImprovedGAN",
        family="gan",
        year=2016,
        idea="Give the classifier an extra class for fakes, made by matching its features.",
        assumption="low density: fakes fill the gaps between classes",
        components=("generator", "discriminator", "classifier"),
        citation="Salimans, Goodfellow, Zaremba, Cheung, Radford and Chen. "
        "Improved Techniques for Training GANs. NeurIPS 2016.",
        bibtex="""@inproceedings{salimans2016improved,
  title = {Improved Techniques for Training {GANs}},
  author = {Salimans, Tim and Goodfellow, Ian and Zaremba, Wojciech and Cheung, Vicki
    and Radford, Alec and Chen, Xi},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2016}
}""",
        departures=SHARED_DEPARTURES,
    )
    settings_type = ImprovedGANSettings
    budgets = {"smoke": {"steps": 150}, "paper": SALIMANS}
    backbone_recipes = {
        "cnn": ON_CNN | {
            "lr": 8e-3, "weight_decay": 0.1, "labelled_batch": 16, "unlabelled_batch": 80,
            "input_noise": 0.1, "hidden_noise": 0.6, "unlabelled_weight": 6.0,
        }
    }  # fmt: skip

    def __init__(self, settings: ImprovedGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.generator = self.build_generator()

    def build_generator(self) -> nn.Module:
        return Generator(self.task, self.settings)

    def players(self) -> dict[str, Player]:
        return {"G": Player([self.generator]), "C": Player([self.classifier])}

    def fakes(self, u: Tensor) -> Tensor:
        return self.generator(self.settings.fake_batch)

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        """From one pass over labelled, unlabelled and generated rows."""
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        rows = [x, u, self.fakes(u)]
        sizes = [len(part) for part in rows]
        features = self.classifier.features(torch.cat(rows))
        logits = self.classifier.head(features)
        labelled, real, fake = map(Seen, rows, features.split(sizes), logits.split(sizes))
        return self.terms(labelled, y, real, fake, progress)

    def terms(
        self, labelled: Seen, y: Tensor, real: Seen, fake: Seen, progress: Tensor
    ) -> dict[str, Terms]:
        s = self.settings
        weight = s.unlabelled_weight / 2 * (s.colour_weight if self.task.kind == "colour" else 1)
        d_terms = {
            "cross_entropy": F.cross_entropy(labelled.logits, y),
            "real": weight * bce_real(real.logits.logsumexp(1)),
            "fake": weight * bce_fake(fake.logits.logsumexp(1)),
        }
        matching = feature_matching(fake.features, real.features.detach())
        return {"G": {"feature_matching": matching}, "C": d_terms}
