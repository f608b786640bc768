"""Wei, Gong, Liu, Lu and Wang (2018): ImprovedGAN whose discriminator agrees with itself.

p', f' and p'', f'': D's softmax and features in two noisy passes over u
L_D = ImprovedGAN's + 1/2 mean max(0, consistency * (MSE(p', p'') + kappa MSE(f', f'')) - margin)
"""

from typing import Annotated

from pydantic import NonNegativeFloat
from torch import Tensor

import methods
from methods.gan._base import Losses
from methods.gan.improved_gan import (
    IMPROVED_GAN_CNN_RECIPE,
    IMPROVED_GAN_COLOUR_RECIPE,
    IMPROVED_GAN_NOTES,
    IMPROVED_GAN_PAPER_RECIPE,
    ImprovedGAN,
    ImprovedGANSettings,
    improved_gan_losses,
)


class CTGANSettings(ImprovedGANSettings):
    consistency: Annotated[NonNegativeFloat, methods.Search(times=3)] = 10.0
    """Weight of the consistency term."""
    kappa: NonNegativeFloat = 0.0
    """Weight of the distance between features, within the consistency term."""
    margin: NonNegativeFloat = 0.0
    """Weighted distance between the two passes below which there is no penalty."""


@methods.register
class CTGAN(ImprovedGAN):
    name = "ct_gan"
    revision = 3
    info = methods.Info(
        title="CT-GAN",
        family="gan",
        idea="Make ImprovedGAN's discriminator agree with itself across two noisy passes.",
        assumption="low density and smoothness",
        components=("generator", "discriminator", "classifier"),
        departures=("quick: the consistency term weighs more.", *IMPROVED_GAN_NOTES),
        **methods.cite(
            "Wei, Xiang; Gong, Boqing; Liu, Zixia; Lu, Wei; Wang, Liqiang",
            "Improving the Improved Training of Wasserstein GANs: A Consistency Term and Its "
            "Dual Effect",
            "ICLR",
            2018,
        ),
    )
    settings: CTGANSettings
    inherits_recipes = False
    budgets = {"smoke": {"steps": 100}, "paper": IMPROVED_GAN_PAPER_RECIPE | {"consistency": 0.1}}
    backbone_recipes = {"cnn": IMPROVED_GAN_CNN_RECIPE}
    paper_recipes = {
        "mnist": {},
        "cifar10": IMPROVED_GAN_COLOUR_RECIPE | {
            "steps": 500_000, "average": 1e4 / 500_000, "z": 50, "augment": True,
            "consistency": 1.0, "kappa": 0.1,
        },
    }  # fmt: skip
    controls = {
        "no_unlabelled": {"unlabelled_weight": 0.0, "consistency": 0.0},
        "no_consistency": {"consistency": 0.0},
    }

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x_g = self.generator.sample(s.fake_batch)
        labelled, real, fake = self.discriminate(x, u, x_g)
        losses = improved_gan_losses(labelled, y, real, fake, s, self.task)

        # Pass the unlabelled batch through D again, with other noise.
        ((features, logits),) = self.discriminate(u)

        # Penalise the distance between the passes, where it exceeds the margin.
        distance = (logits.softmax(1) - real.logits.softmax(1)).square().mean(1)
        if s.kappa:
            distance = distance + s.kappa * (features - real.features).square().mean(1)
        losses["C"]["consistency"] = (s.consistency * distance - s.margin).relu().mean() / 2
        return losses
