"""Donahue, Krähenbühl and Darrell (2017): an encoder learns to invert a generator, unsupervised.

L_D = -log D(u, E(u)) - log(1 - D(G(z), z)); G and E minimise the same with the targets swapped
a logistic regression with an L2 penalty reads E's last hidden layer, and sends it no gradient
"""

from typing import Annotated, Any, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.gan._base import GAN_NOTES, GANMethod, Losses, OptimiserGroup
from methods.gan._networks import (
    Discriminator,
    DiscriminatorSettings,
    Generator,
    GeneratorSettings,
    LatentEncoder,
    centre_latent,
)
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import AS_PUBLISHED, MIN_SD


class BiGANSettings(GeneratorSettings, DiscriminatorSettings):
    shared_network: ClassVar[dict[str, Any]] = {"min_sd": MIN_SD}

    steps: PositiveInt = 10_000
    lr: PositiveFloat = 1e-2
    generator_widths: methods.Widths = (256,)
    """Hidden layers of G and E. With two of them, the features of a short run collapse."""
    discriminator_widths: methods.Widths = (256, 128)
    discriminator_noise: NonNegativeFloat = 0.5
    d_lr: PositiveFloat = 5e-3
    g_lr: PositiveFloat = 3e-4
    average: methods.Share = 0.02
    """Horizon of the EMA of the logistic regression that predicts, as a share of the steps."""
    l2: Annotated[NonNegativeFloat, methods.Search(times=10)] = 1.0
    """Penalty on the logistic regression's squared weights, beside the labels' summed losses."""


@methods.register
class BiGAN(GANMethod):
    name = "bigan"
    revision = 3
    info = methods.Info(
        title="BiGAN",
        family="gan",
        idea="Learn an encoder adversarially without labels, and classify its features.",
        assumption="manifold: classes are easier to separate in the learned latent",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "The paper has no few-label result, and classifies by nearest neighbour. Here a "
            "logistic regression with an L2 penalty is trained on the encoder's features while "
            "they are learned.",
            "D is a noisy weight-normalised MLP, E has layer normalisation, and all networks "
            "are updated together from one pass.",
            *GAN_NOTES,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Donahue, Jeff; Krähenbühl, Philipp; Darrell, Trevor",
            "Adversarial Feature Learning",
            "ICLR",
            2017,
        ),
    )
    settings: BiGANSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 100, "lr": 0.03},
        "paper": AS_PUBLISHED | {
            "steps": 187_000, "decay": 0.5, "d_lr": 2e-4, "g_lr": 2e-4, "z": 50,
            "generator_widths": (1024, 1024), "discriminator_widths": (1024, 1024),
            "generator_activation": "relu", "discriminator_noise": 0.0,
            "labelled_batch": 100, "unlabelled_batch": 128, "fake_batch": 128,
        },
    }  # fmt: skip
    paper_recipes = {"mnist": {}}

    def __init__(
        self, settings: BiGANSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.generator = Generator(task, settings)
        self.encoder = LatentEncoder(task, settings, settings.z)
        self.discriminator = Discriminator(task, settings, settings.z)

    def build_classifier(self) -> methods.Classifier:
        """The logistic regression on E's last hidden layer."""
        width = self.settings.generator_widths[0]
        return methods.Classifier(
            nn.Identity(), width, nn.Identity(), nn.Linear(width, self.task.classes)
        )

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        both = OptimiserGroup([self.generator, self.encoder], self.settings.g_lr)
        return super().optimiser_groups() | {"G": both}

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # D tells the encoder's pairs, (u, E(u)), from the generator's, (G(z), z).
        z_u = self.encoder(u).sigmoid()
        z = self.generator.sample_latent(s.fake_batch)
        x_g = self.generator(z)
        logits = self.discriminator(torch.cat([u, x_g]), centre_latent(torch.cat([z_u, z])))
        d_real, d_fake = logits.split([len(u), len(x_g)])

        # The labels train the logistic regression, and never the encoder.
        with torch.no_grad():
            features = self.encoder.features(x)
        squared_weights = self.classifier.head.get_parameter("weight").square().sum()
        return {
            "D": {"d_real": methods.bce_real(d_real), "d_fake": methods.bce_fake(d_fake)},
            "G": {
                "e_adversarial": methods.bce_fake(d_real),
                "g_adversarial": methods.bce_real(d_fake),
            },
            "C": {
                "cross_entropy": F.cross_entropy(self.classifier(features), y),
                "l2": s.l2 / self.task.n_labelled * squared_weights / 2,
            },
        }

    def preparations(self, data: methods.TrainData) -> list[methods.Stage]:
        return [self.discriminator.calibration(data)]

    def predict(self, x: Tensor) -> Tensor:
        return self.ema(self.encoder.features(x)).softmax(1)

    def infer_latent(self, x: Tensor) -> Tensor:
        return self.encoder(x).sigmoid()

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.generator(self.infer_latent(x))
