"""Wei, Gong, Liu, Lu and Wang (2018): ImprovedGAN whose discriminator agrees with itself.

p', f' and p'', f'': D's softmax and features in two noisy passes over u
L_D = ImprovedGAN's + 1/2 mean max(0, consistency * (MSE(p', p'') + kappa MSE(f', f'')) - margin)
"""

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from methods.base import Terms
from methods.gan.improved_gan import (
    ON_CNN,
    SALIMANS,
    SHARED_DEPARTURES,
    ImprovedGAN,
    ImprovedGANSettings,
    Seen,
)
from methods.info import Info, cite
from methods.registry import register


class CTGANSettings(ImprovedGANSettings):
    steps: PositiveInt = 8800
    consistency: NonNegativeFloat = 10.0
    """Weight of the consistency term."""
    kappa: NonNegativeFloat = 0.0
    """Weight of the features within it."""
    margin: NonNegativeFloat = 0.0
    """Disagreement that is free."""


@register
class CTGAN(ImprovedGAN):
    name = "ct_gan"
    revision = 2
    info = Info(
        title="CT-GAN",
        family="gan",
        idea="Make ImprovedGAN's discriminator agree with itself across two noisy passes.",
        assumption="low density and smoothness",
        components=("generator", "discriminator", "classifier"),
        departures=("quick: the consistency term weighs more.", *SHARED_DEPARTURES),
        **cite(
            "Wei, Xiang; Gong, Boqing; Liu, Zixia; Lu, Wei; Wang, Liqiang",
            "Improving the Improved Training of Wasserstein GANs: A Consistency Term and Its "
            "Dual Effect",
            "ICLR",
            2018,
        ),
    )
    settings_type = CTGANSettings
    budgets = {"smoke": {"steps": 100}, "paper": SALIMANS | {"consistency": 0.1}}
    backbone_recipes = {"cnn": ON_CNN | {"steps": 2300}}

    def terms(
        self, labelled: Seen, y: Tensor, real: Seen, fake: Seen, progress: Tensor
    ) -> dict[str, Terms]:
        s, losses = self.settings, super().terms(labelled, y, real, fake, progress)
        features = self.classifier.features(real.x)
        gap = (self.classifier.head(features).softmax(1) - real.logits.softmax(1)).square().mean(1)
        if s.kappa:
            gap = gap + s.kappa * (features - real.features).square().mean(1)
        losses["C"]["consistency"] = (s.consistency * gap - s.margin).relu().mean() / 2
        return losses
