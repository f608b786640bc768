"""Deng and others (2017): two adversarial games and two reconstruction games keep y and z apart.

I infers z from x; x_g = G(y,z); R_y = -log C(y|x_g); R_z = mean (I(x_g) - z)^2
L_D = -log D_xy(true) - log(1 - D_xy(x_g, y)) - log D_xz(u, I(u)) - log(1 - D_xz(x_g, z))
      + gradient_penalty * |dD_xy/dx|^2, on the logit
L_G = -log D_xy(x_g, y) - log D_xz(x_g, z) + R_y + R_z;   L_I = -log(1 - D_xz(u, I(u))) + R_z
L_C = -log C(y|x) + consistency * ramp(t) * |C(a(u)) - C(a'(u))|^2 / K + generated * R_y
C is pretrained on its labelled and consistency terms; an EMA of its weights predicts
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan._base import GANMethod, Losses, OptimiserGroup
from methods.gan._conditional import build_discriminator, build_generator, forward_pairs
from methods.gan._networks import Discriminator, Encoder, centre_latent
from methods.gan._pairs import (
    PAIR_CONSISTENCY_MLP_RECIPE,
    PAIR_CONSISTENCY_NOTE,
    PAIR_CONSISTENCY_PAPER_RECIPE,
    PAIR_NOTES,
    PairConsistencySettings,
    consistency,
    draw_pair_batch,
    gradient_penalty,
    log_generator,
    pair_calibration,
)
from methods.info import SHORT_RUN_NOTE, Info, cite
from methods.losses import bce_fake, bce_real
from methods.networks.classifier import build_classifier, eval_mode, forward_concat
from methods.registry import register
from methods.settings import Backbone
from methods.training.ema import EMA


class StructuredSettings(PairConsistencySettings):
    steps: PositiveInt = 2500
    recover_y: NonNegativeFloat = 1.0
    """Weight of R_y, the reconstruction of the label, for the generator."""
    recover_z: NonNegativeFloat = 10.0
    """Weight of R_z, the reconstruction of the latent, for the generator and the encoder."""


@register
class StructuredGAN(GANMethod):
    name = "structured_gan"
    revision = 3
    info = Info(
        title="Structured GAN",
        family="gan",
        idea="Recover both the class and the latent from fakes, so that they stay disentangled.",
        assumption="generative: class and style are independent causes",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "I is dense. The shares of labelled and pseudo-labelled true pairs are fixed, and C's "
            "term on fakes starts at its full weight.",
            PAIR_CONSISTENCY_NOTE,
            *PAIR_NOTES,
        ),
        **cite(
            "Deng, Zhijie; Zhang, Hao; Liang, Xiaodan; Yang, Luona; Xu, Shizhen; Zhu, Jun; "
            "Xing, Eric P.",
            "Structured Generative Adversarial Networks",
            "NeurIPS",
            2017,
        ),
    )
    settings: StructuredSettings
    settings_type = StructuredSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"pretrain_steps": 50, "steps": 20},
        "paper": PAIR_CONSISTENCY_PAPER_RECIPE | {"generated": 1.0, "recover_z": 1.0},
    }
    backbone_recipes = {"mlp": PAIR_CONSISTENCY_MLP_RECIPE}
    paper_recipes = {"cifar10": {}}
    controls = {
        "no_unlabelled": {"generated": 0.0, "consistency": 0.0},
        "no_game": {"generated": 0.0},
    }

    def __init__(self, settings: StructuredSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone, pretrain_steps=settings.pretrain_steps)
        self.classifier = build_classifier(task, settings, backbone)
        self.ema = EMA(self.classifier, settings.average * settings.steps)
        self.generator = build_generator(task, settings)
        self.discriminator = build_discriminator(task, settings)
        self.encoder = Encoder(task, settings, settings.z)
        self.latent_discriminator = Discriminator(task, settings, settings.z)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator], s.g_lr, beta1=0.5),
            "I": OptimiserGroup([self.encoder], s.g_lr, beta1=0.5),
            "D": OptimiserGroup([self.discriminator, self.latent_discriminator], s.d_lr, beta1=0.5),
            "C": OptimiserGroup([self.classifier], s.lr, beta1=s.beta1),
        }

    def losses(self, data: TrainData, progress: Tensor) -> Losses:
        s = self.settings
        batch = draw_pair_batch(data, self.classifier, self.generator, s)
        log_generator(self, batch)
        pseudo_label = batch.logits_u.softmax(1).argmax(1)

        # I infers the latents of the unlabelled and the generated examples.
        examples = torch.cat([batch.u, batch.x_g])
        sizes = [len(batch.u), len(batch.x_g)]
        inferred_u, inferred_g = self.encoder(examples).sigmoid().split(sizes)

        # The game on (x, y). C does not try to fool D, so all its pairs count as true.
        x_true = torch.cat([batch.x[: s.true_labelled], batch.u])
        y_true = torch.cat([batch.y[: s.true_labelled], pseudo_label])
        d_xy_true, d_xy_generated = forward_pairs(
            self.discriminator, (x_true, y_true), (batch.x_g, batch.y_g)
        )

        # The game on (x, z): (u, I(u)) against (x_g, z).
        latents = centre_latent(torch.cat([inferred_u, batch.z]))
        d_xz_inferred, d_xz_generated = self.latent_discriminator(examples, latents).split(sizes)

        # R_z: I should recover the latent of a generated example.
        r_z = s.recover_z * F.mse_loss(inferred_g, batch.z)

        # R_y: C should recover its label. G has its own pass through C, without noise.
        with eval_mode(self.classifier):
            logits_for_g = self.classifier(batch.x_g[: 2 * s.generated_batch])
        r_y_for_g = F.cross_entropy(logits_for_g, batch.y_g[: 2 * s.generated_batch])
        r_y_for_c = F.cross_entropy(batch.logits_g, batch.y_g[: s.generated_batch])

        classifier_progress = self.classifier_progress(progress)
        return {
            "D": {
                "d_pair": bce_real(d_xy_true) + bce_fake(d_xy_generated),
                "d_code": bce_real(d_xz_inferred) + bce_fake(d_xz_generated),
                **gradient_penalty(batch, s, self.discriminator),
            },
            "G": {
                "g_pair": bce_real(d_xy_generated),
                "g_code": bce_real(d_xz_generated),
                "g_recover_y": s.recover_y * r_y_for_g,
                "g_recover_z": r_z,
            },
            "I": {"i_code": bce_fake(d_xz_inferred), "i_recover_z": r_z},
            "C": {
                "cross_entropy": F.cross_entropy(batch.logits_x, batch.y),
                **consistency(self.classifier, batch.u, batch.logits_u, s, classifier_progress),
                "c_generated": s.generated * (progress >= s.generated_start) * r_y_for_c,
            },
        }

    def pretrain_loss(self, data: TrainData, classifier_progress: Tensor) -> Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        logits_x, logits_u = forward_concat(self.classifier, x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            **consistency(self.classifier, u, logits_u, s, classifier_progress),
        }

    def preparations(self, data: TrainData) -> list[Stage]:
        return [
            pair_calibration(data, self.discriminator),
            self.latent_discriminator.calibration(data),
        ]

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": self.generator.sample_grid()}
