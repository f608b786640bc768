"""Salimans, Goodfellow, Zaremba, Cheung, Radford and Chen (2016): a K+1-class discriminator.

the fake class has its logit fixed at 0, so P(real|x) = sigmoid(s(x)), s = logsumexp of the rest
L_D = mean -log p(y|x) + unlabelled_weight/2 * (mean softplus(-s(u)) + mean softplus(s(G(z))))
L_G = mean over features of (mean f(u) - mean f(G(z)))^2, f being D's last hidden layer
D is the classifier; an EMA of its weights predicts
"""

from typing import Annotated, NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.base import Recipe
from methods.gan._base import GAN_NOTES, GAN_PAPER_RECIPE, GANMethod, Losses, OptimiserGroup
from methods.gan._networks import AdversarialSettings, Generator, GeneratorSettings
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import NO_NOISE

IMPROVED_GAN_PAPER_RECIPE: Recipe = GAN_PAPER_RECIPE | {
    "steps": 180_000, "lr": 3e-3, "widths": (1000, 500, 250, 250, 250), "fake_batch": 100,
    "input_noise": 0.3, "hidden_noise": 0.5, "average": 0.056, "shared_pass": False,
    "unlabelled_weight": 1.0, "colour_weight": 1.0, "root_epsilon": 1e-8,
    "generator_scale": False, "generator_weight_norm": True, "features_before_noise": True,
}  # fmt: skip
IMPROVED_GAN_COLOUR_RECIPE: Recipe = NO_NOISE | {
    "lr": 3e-4, "decay": 0.33, "input_dropout": 0.2, "dropout": 0.5, "absolute_matching": True,
}  # fmt: skip
"""What the authors change for SVHN and CIFAR-10, apart from the length."""
IMPROVED_GAN_CNN_RECIPE: Recipe = {
    "steps": 3000,
    "lr": 3e-3,
    "unlabelled_batch": 64,
    "fake_batch": 48,
}
IMPROVED_GAN_NOTES = (
    SHORT_RUN_NOTE,
    "quick: D has other levels of noise, its real and fake terms weigh more (less on colour "
    "images), and D and G are updated together from one forward pass.",
    "A convolutional D has batch normalisation, shared by real and generated examples. Its "
    "only hidden dropout is before the last layer.",
    "Without features_before_noise, the matched features include the last hidden layer's noise.",
    *GAN_NOTES,
    SAMPLING_NOTE,
)


class FeatureMatchingSettings(AdversarialSettings, methods.EMASettings):
    """Settings of ImprovedGAN's losses with any generator."""

    steps: PositiveInt = 16_500
    lr: PositiveFloat = 5e-3
    decay: methods.Share = 0.7
    weight_decay: NonNegativeFloat = 0.02
    labelled_batch: methods.Batch = 32
    unlabelled_batch: methods.Batch = 128
    fake_batch: methods.Batch = 96
    generator_widths: methods.Widths = (128,)
    average: methods.Share = 0.05
    norm: methods.Norm = "weight"
    input_noise: NonNegativeFloat = 0.25
    hidden_noise: NonNegativeFloat = 0.25
    unlabelled_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 2.0
    """Weight of the real-against-fake terms."""
    colour_weight: Annotated[NonNegativeFloat, methods.Only("images")] = 0.05
    """A factor on `unlabelled_weight` on colour images, where a short run's fakes are too poor to
    help."""
    shared_pass: bool = True
    """Update G from D's own forward pass, rather than from fresh batches after D's update."""
    absolute_matching: bool = False
    """Match mean features by their absolute gap, not its square."""

    def real_fake_weight(self, task: methods.Task) -> float:
        return self.unlabelled_weight / 2 * (self.colour_weight if task.kind == "colour" else 1)


class ImprovedGANSettings(FeatureMatchingSettings, GeneratorSettings):
    """Settings of ImprovedGAN's losses with the shared `Generator`."""

    features_before_noise: bool = False
    """Match the last hidden layer's features before its noise and dropout, rather than after."""


class FeaturesAndLogits(NamedTuple):
    """D's last hidden layer and its K class logits, for one batch."""

    features: Tensor
    logits: Tensor


def discriminate(
    classifier: methods.Classifier, *batches: Tensor, before_noise: bool = False
) -> list[FeaturesAndLogits]:
    """D's outputs for each batch, from one pass in which they share batch statistics."""
    sizes = [len(batch) for batch in batches]
    hidden, noisy = classifier.last_hidden_layer(torch.cat(batches))
    logits = classifier.head(noisy)
    features = hidden if before_noise else noisy
    return list(map(FeaturesAndLogits, features.split(sizes), logits.split(sizes)))


def matching_loss(
    real: FeaturesAndLogits, fake: FeaturesAndLogits, s: FeatureMatchingSettings
) -> methods.Terms:
    """L_G: match the mean features of the unlabelled examples."""
    gap = F.l1_loss if s.absolute_matching else F.mse_loss
    return {"feature_matching": gap(fake.features.mean(0), real.features.detach().mean(0))}


def improved_gan_losses(
    labelled: FeaturesAndLogits,
    y: Tensor,
    real: FeaturesAndLogits,
    fake: FeaturesAndLogits,
    s: FeatureMatchingSettings,
    task: methods.Task,
) -> Losses:
    # With the fake class's logit fixed at 0, the logit of "real" is the logsumexp of the rest.
    d_real = real.logits.logsumexp(1)
    d_fake = fake.logits.logsumexp(1)

    # L_D: classify the labelled examples, and tell unlabelled ones from generated ones.
    real_fake_weight = s.real_fake_weight(task)
    discriminator_loss = {
        "cross_entropy": F.cross_entropy(labelled.logits, y),
        "real": real_fake_weight * methods.bce_real(d_real),
        "fake": real_fake_weight * methods.bce_fake(d_fake),
    }
    return {"C": discriminator_loss, "G": matching_loss(real, fake, s)}


@methods.register
class ImprovedGAN(GANMethod):
    name = "improved_gan"
    revision = 3
    info = methods.Info(
        title="ImprovedGAN",
        family="gan",
        idea="Give the classifier an extra class for fakes, made by matching its features.",
        assumption="low density: fakes fill the gaps between classes",
        components=("generator", "discriminator", "classifier"),
        **methods.cite(
            "Salimans, Tim; Goodfellow, Ian; Zaremba, Wojciech; Cheung, Vicki; Radford, Alec; "
            "Chen, Xi",
            "Improved Techniques for Training GANs",
            "NeurIPS",
            2016,
        ),
        departures=IMPROVED_GAN_NOTES,
    )
    settings: ImprovedGANSettings
    budgets = {"smoke": {"steps": 150}, "paper": IMPROVED_GAN_PAPER_RECIPE}
    backbone_recipes = {"cnn": IMPROVED_GAN_CNN_RECIPE}
    paper_recipes = {
        "mnist": {},
        "svhn": IMPROVED_GAN_COLOUR_RECIPE | {"steps": 659_000, "average": 1e4 / 659_000},
        "cifar10": IMPROVED_GAN_COLOUR_RECIPE | {"steps": 600_000, "average": 1e4 / 600_000},
    }
    controls = {"no_unlabelled": {"unlabelled_weight": 0.0}}

    def __init__(
        self, settings: ImprovedGANSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone, shared_pass=settings.shared_pass)
        self.generator = Generator(task, settings)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator], s.lr, s.beta1),
            "C": OptimiserGroup([self.classifier], s.lr, s.beta1),
        }

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x_g = self.generator.sample(s.fake_batch)
        labelled, real, fake = self.discriminate(x, u, x_g)
        return improved_gan_losses(labelled, y, real, fake, s, self.task)

    def turn(self, name: str, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        if name != "G":
            return super().turn(name, data, progress)

        # G needs no labelled batch.
        u = data.unlabelled(self.settings.unlabelled_batch)
        x_g = self.generator.sample(self.settings.fake_batch)
        real, fake = self.discriminate(u, x_g)
        return matching_loss(real, fake, self.settings) | self.complement_loss(fake, x_g)

    def complement_loss(self, fake: FeaturesAndLogits, x_g: Tensor) -> methods.Terms:
        """Any terms that a variant adds to L_G."""
        return {}

    def discriminate(self, *batches: Tensor) -> list[FeaturesAndLogits]:
        before_noise = self.settings.features_before_noise
        return discriminate(self.classifier, *batches, before_noise=before_noise)
