"""Gan and others (2017): a second discriminator tells C's pairs from G's.

y' = argmax C(u); "true" pairs are the labelled ones and some that C has pseudo-labelled
L_D1 = -log D1(true) - log(1 - D1(u, y')) - log(1 - D1(G(y,z), y))
L_D2 = -log D2(G(y,z), y) - log(1 - D2(u, y'))
       each has gradient_penalty * |dD/dx|^2 too, on its logit
L_G  = -log D1(G(y,z), y) - log(1 - D2(G(y,z), y))
L_C  = -log C(y|x) + adversarial * C(y'|u) * (-log D1(u, y') - log D2(u, y'))
       + generated * -log C(y|G(y,z)) + consistency * ramp(t) * |C(a(u)) - C(a'(u))|^2 / K
C is pretrained on its labelled and consistency terms; an EMA of its weights predicts
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.gan._base import Losses, OptimiserGroup
from methods.gan._conditional import build_discriminator, forward_pairs
from methods.gan._pairs import (
    PAIR_CONSISTENCY_MLP_RECIPE,
    PAIR_CONSISTENCY_NOTE,
    PAIR_CONSISTENCY_PAPER_RECIPE,
    PAIR_NOTES,
    PairBatch,
    PairGAN,
    PairSettings,
)
from methods.info import SHORT_RUN_NOTE


class TriangleSettings(PairSettings):
    unlabelled_batch: methods.Batch = 80
    consistency: NonNegativeFloat = 30.0
    adversarial: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.25
    """Weight of the classifier's adversarial terms.
    With few labels a heavy one harms the classifier once pretraining ends."""


@methods.register
class TriangleGAN(PairGAN):
    name = "triangle_gan"
    revision = 3
    info = methods.Info(
        title="Triangle GAN",
        family="gan",
        idea="Add to TripleGAN a discriminator that tells the two kinds of fake pair apart.",
        assumption="generative and smoothness: each fake joint must match the data",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "quick: on mlp, the adversarial terms of C weigh 25 times as much.",
            PAIR_CONSISTENCY_NOTE,
            *PAIR_NOTES,
        ),
        **methods.cite(
            "Gan, Zhe; Chen, Liqun; Wang, Weiyao; Pu, Yunchen; Zhang, Yizhe; Liu, Hao; "
            "Li, Chunyuan; Carin, Lawrence",
            "Triangle Generative Adversarial Networks",
            "NeurIPS",
            2017,
        ),
    )
    settings: TriangleSettings
    budgets = {
        "smoke": {"pretrain_steps": 50, "steps": 20},
        "paper": PAIR_CONSISTENCY_PAPER_RECIPE | {"adversarial": 0.01, "true_labelled": 40},
    }
    backbone_recipes = {"mlp": PAIR_CONSISTENCY_MLP_RECIPE}
    paper_recipes = {"cifar10": {}}
    controls = {
        "no_unlabelled": {"adversarial": 0.0, "generated": 0.0, "consistency": 0.0},
        "no_game": {"adversarial": 0.0, "generated": 0.0},
    }

    def __init__(
        self, settings: TriangleSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.second_discriminator = build_discriminator(task, settings)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        both = OptimiserGroup([self.discriminator, self.second_discriminator], self.settings.d_lr)
        return super().optimiser_groups() | {"D": both}

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        batch = self.draw_batch(data)
        self.log_generator(batch)
        return self.triangle_gan_losses(batch, progress)

    def triangle_gan_losses(self, batch: PairBatch, progress: Tensor) -> Losses:
        s = self.settings
        confidence, pseudo_label = batch.logits_u.softmax(1).max(1)

        # Labels are few, so half of the pseudo-labelled pairs count as true. The rest are C's.
        half = len(batch.u) // 2
        x_true = torch.cat([batch.x[: s.true_labelled], batch.u[:half]])
        y_true = torch.cat([batch.y[: s.true_labelled], pseudo_label[:half]])
        classified_pairs = batch.u[half:], pseudo_label[half:]
        generated_pairs = batch.x_g, batch.y_g
        d1_true, d1_classified, d1_generated = forward_pairs(
            self.discriminator, (x_true, y_true), classified_pairs, generated_pairs
        )
        d2_classified, d2_generated = forward_pairs(
            self.second_discriminator, classified_pairs, generated_pairs
        )

        # L_D1: accept only the true pairs. L_D2: tell G's pairs from C's.
        discriminator_loss = {
            "d_true": methods.bce_real(d1_true),
            "d_classified": methods.bce_fake(d1_classified),
            "d_generated": methods.bce_fake(d1_generated),
            "d_second": methods.bce_real(d2_generated) + methods.bce_fake(d2_classified),
            **self.gradient_penalty(batch, self.discriminator, self.second_discriminator),
        }

        # L_G: have the generated pairs taken for true by D1, and for C's by D2.
        generator_loss = {
            "g_first": methods.bce_real(d1_generated),
            "g_second": methods.bce_fake(d2_generated),
        }

        # A label has no gradient. As in REINFORCE, weight C(y'|u) by the cost -log D(u, y').
        reinforce_d1 = (confidence[half:] * F.softplus(-d1_classified.detach())).mean()
        reinforce_d2 = (confidence[half:] * F.softplus(-d2_classified.detach())).mean()

        # Once G has had time to learn, its pairs are further labelled data for C.
        generated = F.cross_entropy(batch.logits_g, batch.y_g[: s.generated_batch])

        # L_C: the labelled term, those three, and consistency.
        classifier_progress = self.classifier_progress(progress)
        classifier_loss = {
            "cross_entropy": F.cross_entropy(batch.logits_x, batch.y),
            "c_first": s.adversarial * reinforce_d1,
            "c_second": s.adversarial * reinforce_d2,
            "c_generated": s.generated * (progress >= s.generated_start) * generated,
            **self.consistency(batch.u, batch.logits_u, classifier_progress),
        }
        return {"D": discriminator_loss, "G": generator_loss, "C": classifier_loss}

    def preparations(self, data: methods.TrainData) -> list[methods.Stage]:
        return [self.pair_calibration(data, self.discriminator, self.second_discriminator)]
