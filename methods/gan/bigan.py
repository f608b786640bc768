"""Donahue, Krähenbühl and Darrell (2017): an encoder learns to invert a generator, unsupervised.

L_D = -log D(u, E(u)) - log(1 - D(G(z), z)); G and E minimise the same with the targets swapped
a logistic regression reads E's last hidden layer, and sends it no gradient
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan._base import Game, Player
from methods.gan._discriminators import CRITIC_PAPER, Critic, CriticSettings, Encoder, centred
from methods.gan._generators import DEPARTURES, PAPER, Generator
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import bce_fake, bce_real
from methods.networks.classifier import Classifier
from methods.registry import register
from methods.settings import Backbone, Widths


class BiGANSettings(CriticSettings):
    steps: PositiveInt = 10_000
    lr: PositiveFloat = 1e-2
    generator_widths: Widths = (256,)
    discriminator_widths: Widths = (256, 128)
    discriminator_noise: NonNegativeFloat = 0.5
    d_lr: PositiveFloat = 5e-3
    g_lr: PositiveFloat = 3e-4


@register
class BiGAN(Game):
    name = "bigan"
    revision = 2
    info = Info(
        title="BiGAN",
        family="gan",
        idea="Learn an encoder adversarially without labels, and classify its features.",
        assumption="manifold: classes are easier to separate in the learned code",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "The paper has no few-label result, and classifies by nearest neighbour. Here a "
            "logistic regression is fitted as the features form; the classifier's settings for "
            "layers and noise have no effect.",
            "D is a noisy weight-normalised MLP, E has layer normalisation, and all the players "
            "are updated together from one pass.",
            *DEPARTURES,
            SAMPLING_NOTE,
        ),
        **cite(
            "Donahue, Jeff; Krähenbühl, Philipp; Darrell, Trevor",
            "Adversarial Feature Learning",
            "ICLR",
            2017,
        ),
    )
    settings_type = BiGANSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 100, "lr": 0.03},
        "paper": PAPER | CRITIC_PAPER | {
            "steps": 187_000, "decay": 0.5, "d_lr": 2e-4, "g_lr": 2e-4, "z": 50,
            "generator_widths": (1024, 1024), "discriminator_widths": (1024, 1024),
            "generator_activation": "relu", "discriminator_noise": 0.0,
            "unlabelled_batch": 128, "fake_batch": 128,
        },
    }  # fmt: skip
    generator: Generator

    def __init__(self, settings: BiGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.generator, self.encoder = (
            Generator(task, settings),
            Encoder(task, settings, settings.z),
        )
        self.discriminator = Critic(task, settings, settings.z)

    def build_classifier(self) -> Classifier:
        width = self.settings.generator_widths[0]
        return Classifier(nn.Identity(), width, nn.Identity(), nn.Linear(width, self.task.classes))

    def players(self) -> dict[str, Player]:
        return {
            "G": Player([self.generator, self.encoder], self.settings.g_lr),
            "D": Player([self.discriminator], self.settings.d_lr),
            "C": Player([self.classifier]),
        }

    def preparations(self, data: TrainData) -> list[Stage]:
        return [self.discriminator.calibration(data)]

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        z = self.generator.noise(s.fake_batch)
        codes = centred(torch.cat([self.encoder(u).sigmoid(), z]))
        scores = self.discriminator(torch.cat([u, self.generator.draw(z)]), codes)
        real, fake = scores.split([len(u), len(z)])
        with torch.no_grad():
            features = self.encoder.features(x)
        return {
            "G": {"e_adversarial": bce_fake(real), "g_adversarial": bce_real(fake)},
            "D": {"d_real": bce_real(real), "d_fake": bce_fake(fake)},
            "C": {"cross_entropy": F.cross_entropy(self.classifier(features), y)},
        }

    def predict(self, x: Tensor) -> Tensor:
        return super().predict(self.encoder.features(x))
