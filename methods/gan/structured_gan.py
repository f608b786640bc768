"""Deng and others (2017): two adversarial games and two reconstruction games keep y and z apart.

I infers z from x; x_g = G(y,z); R_y = -log C(y|x_g); R_z = mean (I(x_g) - z)^2
L_D = -log D_xy(true) - log(1 - D_xy(x_g, y)) - log D_xz(u, I(u)) - log(1 - D_xz(x_g, z))
      + gradient_penalty * |dD_xy/dx|^2, on the logit
L_G = -log D_xy(x_g, y) - log D_xz(x_g, z) + R_y + R_z;   L_I = -log(1 - D_xz(u, I(u))) + R_z
L_C = -log C(y|x) + consistency * ramp(t) * |C(a(u)) - C(a'(u))|^2 / K + generated * R_y
C is pretrained on its labelled and consistency terms; an EMA of its weights predicts
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.gan._base import Losses, OptimiserGroup
from methods.gan._conditional import forward_pairs
from methods.gan._networks import Discriminator, LatentEncoder, centre_latent
from methods.gan._pairs import (
    PAIR_CONSISTENCY_MLP_RECIPE,
    PAIR_CONSISTENCY_NOTE,
    PAIR_CONSISTENCY_PAPER_RECIPE,
    PAIR_NOTES,
    PairGAN,
    PairSettings,
)
from methods.info import SHORT_RUN_NOTE


class StructuredSettings(PairSettings):
    unlabelled_batch: methods.Batch = 80
    consistency: NonNegativeFloat = 30.0
    recover_y: NonNegativeFloat = 1.0
    """Weight of R_y, the reconstruction of the label, for the generator."""
    recover_z: NonNegativeFloat = 10.0
    """Weight of R_z, the reconstruction of the latent, for the generator and the encoder."""


@methods.register
class StructuredGAN(PairGAN):
    name = "structured_gan"
    revision = 3
    info = methods.Info(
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
        **methods.cite(
            "Deng, Zhijie; Zhang, Hao; Liang, Xiaodan; Yang, Luona; Xu, Shizhen; Zhu, Jun; "
            "Xing, Eric P.",
            "Structured Generative Adversarial Networks",
            "NeurIPS",
            2017,
        ),
    )
    settings: StructuredSettings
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

    def __init__(
        self, settings: StructuredSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.encoder = LatentEncoder(task, settings, settings.z)
        self.latent_discriminator = Discriminator(task, settings, settings.z)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator], s.g_lr),
            "I": OptimiserGroup([self.encoder], s.g_lr),
            "D": OptimiserGroup([self.discriminator, self.latent_discriminator], s.d_lr),
            "C": OptimiserGroup([self.classifier], s.lr, s.beta1),
        }

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        batch = self.draw_batch(data)
        self.log_generator(batch)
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
        with methods.eval_mode(self.classifier):
            logits_for_g = self.classifier(batch.x_g[: 2 * s.generated_batch])
        r_y_for_g = F.cross_entropy(logits_for_g, batch.y_g[: 2 * s.generated_batch])
        r_y_for_c = F.cross_entropy(batch.logits_g, batch.y_g[: s.generated_batch])

        classifier_progress = self.classifier_progress(progress)
        return {
            "D": {
                "d_pair": methods.bce_real(d_xy_true) + methods.bce_fake(d_xy_generated),
                "d_code": methods.bce_real(d_xz_inferred) + methods.bce_fake(d_xz_generated),
                **self.gradient_penalty(batch, self.discriminator),
            },
            "G": {
                "g_pair": methods.bce_real(d_xy_generated),
                "g_code": methods.bce_real(d_xz_generated),
                "g_recover_y": s.recover_y * r_y_for_g,
                "g_recover_z": r_z,
            },
            "I": {"i_code": methods.bce_fake(d_xz_inferred), "i_recover_z": r_z},
            "C": {
                "cross_entropy": F.cross_entropy(batch.logits_x, batch.y),
                **self.consistency(batch.u, batch.logits_u, classifier_progress),
                "c_generated": s.generated * (progress >= s.generated_start) * r_y_for_c,
            },
        }

    def preparations(self, data: methods.TrainData) -> list[methods.Stage]:
        return [*super().preparations(data), self.latent_discriminator.calibration(data)]

    def infer_latent(self, x: Tensor) -> Tensor:
        return self.encoder(x).sigmoid()

    def analogy(self, x: Tensor, y: Tensor) -> Tensor:
        return self.generator(self.infer_latent(x), y)

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.analogy(x, self.predict(x).argmax(1))
