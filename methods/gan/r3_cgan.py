"""Liu, Deng, Zeng, Wu, Yu and Wong (2020): Triangle GAN with random regional replacement.

mix(a, b) pastes a random box of b, with a share g of the area, into a
L_C  = Triangle GAN's + mixing * H((1 - g) y_a + g y_b, C(mix(a, b))), with pseudo-labels for u
L_D1 = Triangle GAN's + real_fake * BCE(D1(mix(x, G(y,z)), y), 1 - g)
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.augment.mixing import Beta, boxes, random_permutation
from methods.gan._base import Losses
from methods.gan._pairs import PAIR_CONSISTENCY_NOTE, PAIR_NOTES, PairBatch
from methods.gan.triangle_gan import TriangleGAN, TriangleSettings
from methods.info import SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE


class R3Settings(TriangleSettings):
    alpha: Annotated[PositiveFloat, methods.Search(times=3)] = 0.2
    """A box's share of the area is drawn from Beta(alpha, alpha)."""
    mixing: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of the classifier's term on images mixed across classes."""
    real_fake: NonNegativeFloat = 1.0
    """Weight of the first discriminator's term on real images mixed with generated ones."""


@methods.register
class R3CGAN(TriangleGAN):
    name = "r3_cgan"
    revision = 3
    info = methods.Info(
        title="R3-CGAN",
        family="gan",
        idea="Regularise Triangle GAN by pasting boxes across classes, and between real and fake.",
        assumption="generative and smoothness: a label is shared out by area",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "C's mixed images come from its labelled batch and as many unlabelled examples. There "
            "is no mixing in pretraining.",
            "paper: the authors' recipe is not known, so this is Triangle GAN's.",
            PAIR_CONSISTENCY_NOTE,
            SECONDARY_SOURCE_NOTE,
            *PAIR_NOTES,
        ),
        **methods.cite(
            "Liu, Yi; Deng, Guangchang; Zeng, Xiangping; Wu, Si; Yu, Zhiwen; Wong, Hau-San",
            "Regularizing Discriminative Capability of CGANs for Semi-Supervised Generative "
            "Learning",
            "CVPR",
            2020,
        ),
    )
    settings: R3Settings
    inherits_recipes = False
    budgets = TriangleGAN.budgets
    backbones = ("cnn", "wrn")
    controls = {
        "no_unlabelled": {"adversarial": 0.0, "generated": 0.0, "consistency": 0.0},
        "no_game": {"adversarial": 0.0, "generated": 0.0},
        "no_replacement": {"mixing": 0.0, "real_fake": 0.0},
    }

    @classmethod
    def declines(cls, task: methods.Task, backbone: methods.Backbone) -> str | None:
        if task.kind == "vector":
            return "it pastes regions of images, and these rows are vectors"
        return super().declines(task, backbone)

    def __init__(
        self, settings: R3Settings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.beta = Beta(settings.alpha)

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        batch = self.draw_batch(data)
        self.log_generator(batch)
        losses = self.triangle_gan_losses(batch, progress)
        losses["C"]["mixed"] = s.mixing * self.between_class_loss(batch)
        losses["D"]["d_mixed"] = s.real_fake * self.real_fake_loss(batch)
        return losses

    def between_class_loss(self, batch: PairBatch) -> Tensor:
        """C should share out a mixed image's label by area."""
        # Take the labelled batch, and as many pseudo-labelled examples.
        size = len(batch.x)
        pseudo_label = batch.logits_u[:size].softmax(1).argmax(1)
        images = self.classifier.augment(torch.cat([batch.x, batch.u[:size]]))
        labels = methods.one_hot(torch.cat([batch.y, pseudo_label]), self.task.classes)

        # Mix each with a random other.
        other = random_permutation(images)
        mixed, share = self.mix(images, images[other])
        target = labels.lerp(labels[other], share[:, None])
        return F.cross_entropy(self.classifier.forward_preaugmented(mixed), target)

    def real_fake_loss(self, batch: PairBatch) -> Tensor:
        """D1 should give the share that is real, after a fake of the same class is pasted in."""
        with torch.no_grad():
            x_g = self.generator.sample(len(batch.x), batch.y)
            mixed, fake_share = self.mix(batch.x, x_g)
        logits = self.discriminator(mixed, batch.y)
        return F.binary_cross_entropy_with_logits(logits, 1 - fake_share)

    def mix(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """The mixed images, and the share of each that comes from `b`."""
        box = boxes(a, self.beta(len(a)).sqrt())
        return a + box * (b - a), box.mean((1, 2, 3))
