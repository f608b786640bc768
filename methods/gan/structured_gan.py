"""Deng and others (2017): two adversarial games and two reconstruction games keep y and z apart.

I infers z from x; x_g = G(y,z); R_y = -log C(y|x_g); R_z = mean (I(x_g) - z)^2
L_D = -log D_xy(true) - log(1 - D_xy(x_g, y)) - log D_xz(u, I(u)) - log(1 - D_xz(x_g, z))
L_G = -log D_xy(x_g, y) - log D_xz(x_g, z) + R_y + R_z;   L_I = -log(1 - D_xz(u, I(u))) + R_z
L_C = -log C(y|x) + generated * R_y + consistency * ramp(t) * |C(a(u)) - C(a'(u))|^2 / K
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan._base import Player
from methods.gan._discriminators import Critic, Encoder, centred
from methods.gan._pairs import (
    CONSISTENT,
    CONSISTENT_PAPER,
    DEPARTURES,
    ConsistentSettings,
    PairGame,
    Round,
)
from methods.info import ADAPTED_RECIPE_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import bce_fake, bce_real
from methods.networks.classifier import eval_mode
from methods.registry import register
from methods.settings import Backbone


class StructuredSettings(ConsistentSettings):
    steps: PositiveInt = 1200
    z: PositiveInt = 16
    recover_y: NonNegativeFloat = 1.0
    """Weight of R_y for G."""
    recover_z: NonNegativeFloat = 10.0
    """Weight of R_z for G and I."""


@register
class StructuredGAN(PairGame):
    name = "structured_gan"
    revision = 2
    info = Info(
        title="Structured GAN",
        family="gan",
        idea="Recover both the class and the code from fakes, so that they stay disentangled.",
        assumption="generative: class and style are independent causes",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "I is dense. The shares of labelled and pseudo-labelled true pairs are fixed, and C's "
            "term on fakes starts at its full weight.",
            CONSISTENT,
            ADAPTED_RECIPE_NOTE,
            *DEPARTURES,
        ),
        **cite(
            "Deng, Zhijie; Zhang, Hao; Liang, Xiaodan; Yang, Luona; Xu, Shizhen; Zhu, Jun; "
            "Xing, Eric P.",
            "Structured Generative Adversarial Networks",
            "NeurIPS",
            2017,
        ),
    )
    settings_type = StructuredSettings
    budgets = {
        "smoke": {"pretrain_steps": 50, "steps": 20},
        "paper": CONSISTENT_PAPER | {"generated": 1.0, "recover_z": 1.0},
    }

    def __init__(self, settings: StructuredSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.encoder = Encoder(task, settings, settings.z)
        self.code_critic = Critic(task, settings, settings.z)

    def players(self) -> dict[str, Player]:
        g, *rest = super().players().items()
        return dict([g, ("I", Player([self.encoder], self.settings.g_lr)), *rest])

    def preparations(self, data: TrainData) -> list[Stage]:
        return [*super().preparations(data), self.code_critic.calibration(data)]

    def terms(self, r: Round, progress: Tensor) -> dict[str, Terms]:
        s, n, rows = self.settings, len(r.u), torch.cat([r.u, r.x_g])
        *true, fake = self.judged(self.discriminator, r)  # C has no move: all its pairs are true
        codes = self.encoder(rows).sigmoid()
        scores = self.code_critic(rows, centred(torch.cat([codes[:n], r.z])))
        r_z = s.recover_z * F.mse_loss(codes[n:], r.z)
        with eval_mode(self.classifier):
            logits = self.classifier(r.x_g[: 2 * s.generated_batch])
        return {
            "G": {
                "g_pair": bce_real(fake),
                "g_code": bce_real(scores[n:]),
                "g_recover_y": s.recover_y * F.cross_entropy(logits, r.y_g[: len(logits)]),
                "g_recover_z": r_z,
            },
            "I": {"i_code": bce_fake(scores[:n]), "i_recover_z": r_z},
            "D": {
                "d_pair": bce_real(torch.cat(true)) + bce_fake(fake),
                "d_code": bce_real(scores[:n]) + bce_fake(scores[n:]),
            },
            "C": {},
        }
