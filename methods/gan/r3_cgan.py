"""Liu, Deng, Zeng, Wu, Yu and Wong (2020): Triangle GAN with random regional replacement.

mix(a, b) pastes a random box of b, with a share g of the area, into a
L_C  = Triangle GAN's + mixing * H((1 - g) y_a + g y_b, C(mix(a, b))), with guesses for unlabelled y
L_D1 = Triangle GAN's + real_fake * BCE(D1(mix(x, G(y,z)), y), 1 - g)
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.augment.mixing import Beta, boxes, random_permutation
from methods.base import Terms
from methods.data import Task
from methods.gan._pairs import CONSISTENT, DEPARTURES, Round
from methods.gan.triangle_gan import TriangleGAN, TriangleSettings
from methods.info import SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.networks.layers import one_hot
from methods.registry import register
from methods.settings import Backbone


class R3Settings(TriangleSettings):
    pretrain_steps: PositiveInt = 2200
    steps: PositiveInt = 1000
    alpha: PositiveFloat = 0.2
    """A box's share of the area is drawn from Beta(alpha, alpha)."""
    mixing: NonNegativeFloat = 1.0
    """Weight of C's term on rows mixed across classes."""
    real_fake: NonNegativeFloat = 1.0
    """Weight of D1's term on real rows mixed with fakes."""


@register
class R3CGAN(TriangleGAN):
    name = "r3_cgan"
    revision = 2
    info = Info(
        title="R3-CGAN",
        family="gan",
        idea="Regularise Triangle GAN by pasting boxes across classes, and between real and fake.",
        assumption="generative and smoothness: a label is shared out by area",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "C's mixed rows are its labelled batch and as many unlabelled ones, in the game only.",
            "paper: the authors' recipe is not known, so this is Triangle GAN's.",
            CONSISTENT,
            SECONDARY_SOURCE_NOTE,
            *DEPARTURES,
        ),
        **cite(
            "Liu, Yi; Deng, Guangchang; Zeng, Xiangping; Wu, Si; Yu, Zhiwen; Wong, Hau-San",
            "Regularizing Discriminative Capability of CGANs for Semi-Supervised Generative "
            "Learning",
            "CVPR",
            2020,
        ),
    )
    settings_type = R3Settings
    backbones = ("cnn", "wrn")

    @classmethod
    def declines(cls, task: Task, backbone: Backbone) -> str | None:
        if task.kind == "vector":
            return "it pastes regions of images, and these rows are vectors"
        return super().declines(task, backbone)

    def __init__(self, settings: R3Settings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.beta = Beta(settings.alpha)

    def mix(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """The mixed rows, and the share of each that is b's."""
        box = boxes(a, self.beta(len(a)).sqrt())
        return a + box * (b - a), box.mean((1, 2, 3))

    def terms(self, r: Round, progress: Tensor) -> dict[str, Terms]:
        s, losses, n = self.settings, super().terms(r, progress), len(r.x)
        rows = self.classifier.augment(torch.cat([r.x, r.u[:n]]))
        labels = one_hot(torch.cat([r.y, r.p[:n].argmax(1)]), self.task.classes)
        partner = random_permutation(rows)
        mixed, share = self.mix(rows, rows[partner])
        target = labels.lerp(labels[partner], share[:, None])
        losses["C"]["mixed"] = s.mixing * F.cross_entropy(
            self.classifier.forward_preaugmented(mixed), target
        )
        with torch.no_grad():
            mixed, share = self.mix(r.x, self.generator(n, r.y))
        judged = F.binary_cross_entropy_with_logits(self.discriminator(mixed, r.y), 1 - share)
        losses["D"]["d_mixed"] = s.real_fake * judged
        return losses
