"""Gan and others (2017): a second discriminator tells C's pairs from G's.

y' = argmax C(u)
L_D1 = -log D1(true) - log(1 - D1(G(y,z), y)) - log(1 - D1(u, y'))
L_D2 = -log D2(G(y,z), y) - log(1 - D2(u, y'))
L_G  = -log D1(G(y,z), y) - log(1 - D2(G(y,z), y))
L_C  = -log C(y|x) + adversarial * C(y'|u) * (-log D1(u, y') - log D2(u, y'))
       + generated * -log C(y|G(y,z)) + consistency * ramp(t) * |C(a(u)) - C(a'(u))|^2 / K
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from methods.base import Terms
from methods.data import Task
from methods.gan._pairs import (
    CONSISTENT,
    CONSISTENT_PAPER,
    DEPARTURES,
    ConsistentSettings,
    PairCritic,
    PairGame,
    Round,
)
from methods.info import ADAPTED_RECIPE_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import bce_fake, bce_real
from methods.registry import register
from methods.settings import Backbone


class TriangleSettings(ConsistentSettings):
    adversarial: NonNegativeFloat = 0.01
    """Weight of C's adversarial terms."""


@register
class TriangleGAN(PairGame):
    name = "triangle_gan"
    revision = 2
    info = Info(
        title="Triangle GAN",
        family="gan",
        idea="Add to TripleGAN a discriminator that tells the two kinds of fake pair apart.",
        assumption="generative and smoothness: each fake joint must match the data",
        components=("generator", "discriminator", "classifier"),
        departures=(SHORT_RUN_NOTE, CONSISTENT, ADAPTED_RECIPE_NOTE, *DEPARTURES),
        **cite(
            "Gan, Zhe; Chen, Liqun; Wang, Weiyao; Pu, Yunchen; Zhang, Yizhe; Liu, Hao; "
            "Li, Chunyuan; Carin, Lawrence",
            "Triangle Generative Adversarial Networks",
            "NeurIPS",
            2017,
        ),
    )
    settings_type = TriangleSettings
    budgets = {"smoke": {"pretrain_steps": 50, "steps": 20}, "paper": CONSISTENT_PAPER}

    def __init__(self, settings: TriangleSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.second = PairCritic(task, settings)

    def terms(self, r: Round, progress: Tensor) -> dict[str, Terms]:
        true, by_c, by_g = self.judged(self.discriminator, r)
        n = len(by_c)
        scores = self.second(torch.cat([r.u[-n:], r.x_g]), torch.cat([r.p[-n:].argmax(1), r.y_g]))
        second_c, second_g = scores[:n], scores[n:]
        weight = self.settings.adversarial
        return {
            "G": {"g_first": bce_real(by_g), "g_second": bce_fake(second_g)},
            "D": {
                "d_true": bce_real(true),
                "d_classified": bce_fake(by_c),
                "d_generated": bce_fake(by_g),
                "d_second": bce_real(second_g) + bce_fake(second_c),
            },
            "C": {"c_first": weight * r.fooling(by_c), "c_second": weight * r.fooling(second_c)},
        }
