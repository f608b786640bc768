"""Maaløe, Sønderby, Sønderby and Winther (2016): ADGM's inference, with a as a second latent layer.

model p(y) p(z) p(a|y,z) p(x|a,y,z); inference q(a|x) q(y|a,x) q(z|a,y,x)
L(x,y) = -E log p(x|a,y,z) + log K
         + kl_weight * (KL(q(z|a,y,x) || N(0,I)) + E[log q(a|x) - log p(a|y,z)])
U, the loss and predictions are ADGM's
"""

from dataclasses import replace

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from methods.data import Task
from methods.networks.layers import mlp
from methods.networks.likelihoods import Normal
from methods.registry import register
from methods.settings import Backbone
from methods.vae._marginal import Block
from methods.vae.adgm import ADGM, DEPARTURES, ADGMSettings


class SDGMSettings(ADGMSettings):
    steps: PositiveInt = 8800
    alpha: NonNegativeFloat = 8.0
    labelled_weight: NonNegativeFloat = 0.3


@register
class SDGM(ADGM):
    name = "sdgm"
    info = replace(
        ADGM.info,
        title="SDGM",
        idea="Make ADGM's auxiliary variable a second latent layer, with skip links.",
        departures=(*DEPARTURES, "quick: the weight on the KL applies to a as well as to z."),
    )
    settings_type = SDGMSettings

    def __init__(self, settings: SDGMSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        s, self.p_a_x = settings, nn.Identity()  # p(a|y,z) does not see x
        inputs = s.a + s.z + task.classes
        self.decoder = mlp(inputs, s.decoder, self.likelihood.outputs, s.vae_activation)

    def explain_with_a(
        self, pairs: Block, x: Tensor, encoded: Tensor, a: Tensor, q_nll: Tensor, from_x: Tensor
    ) -> tuple[Tensor, Tensor]:
        (kl, zy), a = self.infer(pairs, encoded), pairs.spread(a)
        log_ratio = self.prior_a(zy).nll(a) - pairs.spread(q_nll[:, None])[:, 0]
        return self.surprise(self.decoder(torch.cat([a, zy], 1)), pairs.spread(x)), kl + log_ratio

    def prior_a(self, zy: Tensor) -> Normal:
        return Normal.from_output(self.p_a(self.p_a_zy(zy)))

    def decode(self, zy: Tensor) -> Tensor:
        return self.decoder(torch.cat([self.prior_a(zy).mean, zy], 1))
