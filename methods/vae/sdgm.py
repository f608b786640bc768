"""Maaløe, Sønderby, Sønderby and Winther (2016): ADGM's inference, with a as a second latent layer.

model p(y) p(z) p(a|y,z) p(x|a,y,z); inference q(a|x) q(y|a,x) q(z|a,y,x)
L(x,y) = -E log p(x|a,y,z) - log p(y)
         + kl_weight * (KL(q(z|a,y,x) || N(0,I)) + E[log q(a|x) - log p(a|y,z)])
U, the loss and predictions are ADGM's
"""

from dataclasses import replace

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import methods
from methods.networks.importance import draw_classes, draw_latents, log_p_x, log_standard_normal
from methods.networks.likelihoods import Normal, active_units
from methods.vae._pairs import ClassPairs
from methods.vae.adgm import ADGM, AUXILIARY_MODEL_NOTES, ADGMSettings
from methods.vae.m2 import M2_CNN_RECIPE, annealed_kl_weight


class SDGMSettings(ADGMSettings):
    alpha: NonNegativeFloat = 8.0
    colour_alpha: PositiveFloat = 50.0
    labelled_weight: NonNegativeFloat = 0.3
    a: PositiveInt = 4
    a_from_features: bool = False
    a_ramp_start: methods.Share = 0.0
    a_ramp_end: methods.Share = 0.0


@methods.register
class SDGM(ADGM):
    name = "sdgm"
    revision = 2
    info = replace(
        ADGM.info,
        title="SDGM",
        idea="Make ADGM's auxiliary variable a second latent layer, with skip links.",
        departures=(
            *AUXILIARY_MODEL_NOTES,
            "quick: the weight on the KL applies to a as well as to z.",
        ),
    )
    settings: SDGMSettings
    inherits_recipes = False
    budgets = ADGM.budgets
    backbone_recipes = {"cnn": M2_CNN_RECIPE}
    paper_recipes = {"mnist": {}}

    def __init__(
        self, settings: SDGMSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        # Unlike in ADGM, p(a|y,z) does not see x, and the decoder sees a.
        del self.p_a_x
        self.decoder = self.build_decoder(s.a + s.z + task.classes)
        self.initialise()

    def neg_elbo(
        self, x: Tensor, a: Tensor, q_a: Normal, pairs: ClassPairs, progress: Tensor
    ) -> Tensor:
        """L(x,y) for each (example, class) pair. `ADGM.loss` forms U and the loss from it."""
        s = self.settings

        # z ~ q(z|a,y,x)
        first_layer = pairs.repeat(self.encode_x(x) + self.encode_a(a)) + self.encode_y(pairs.y)
        q_z = Normal.from_output(self.encoder(first_layer))
        self.log("active_z", active_units(q_z))
        kl_z = q_z.kl()
        z = q_z.at(pairs.noise(s.z, s.shared_noise))
        zy = torch.cat([z, pairs.y], 1)

        # q(a|x) and p(a|y,z)
        log_q_a = pairs.repeat(-q_a.nll(a))
        a_per_pair = pairs.repeat(a)
        p_a = Normal.from_output(self.p_a(self.p_a_zy(zy)))
        log_p_a = -p_a.nll(a_per_pair)
        kl_a = self.a_weight(progress) * (log_q_a - log_p_a)  # estimated from one sample

        # p(x|a,y,z) and p(y)
        decoded = self.decoder(torch.cat([a_per_pair, zy], 1))
        reconstruction_nll = self.likelihood.nll(decoded, pairs.repeat(x))
        log_p_y = self.class_prior(pairs.y)

        return reconstruction_nll - log_p_y + annealed_kl_weight(s, progress) * (kl_z + kl_a)

    def mean_x(self, z: Tensor, y: Tensor) -> Tensor:
        """The mean of p(x|a,y,z) at the mean of p(a|y,z)."""
        zy = torch.cat([z, y], 1)
        a = self.settings.latent_a * Normal.from_output(self.p_a(self.p_a_zy(zy))).mean
        return self.likelihood.mean(self.decoder(torch.cat([a, zy], 1)))

    def sample_x(self, z: Tensor, y: Tensor) -> Tensor:
        """A sample of p(x|a,y,z), at one of p(a|y,z)."""
        zy = torch.cat([z, y], 1)
        a = self.settings.latent_a * Normal.from_output(self.p_a(self.p_a_zy(zy))).sample()
        return self.likelihood.sample(self.decoder(torch.cat([a, zy], 1)))

    def log_importance_weights(self, x: Tensor, draws: int) -> Tensor:
        """log p(y) p(z) p(a|y,z) p(x|a,y,z) / q(y|x) q(a|x) q(z|a,y,x)."""
        has_a, pixels = self.settings.latent_a, self.pixels(x)
        classes, log_ratio_y = draw_classes(self.predict(x), self.class_shares(), draws)
        y = methods.one_hot(classes, self.task.classes)

        # a ~ q(a|x), and z ~ q(z|a,y,x)
        q_a = self.infer_a(self.classifier.trunk(x), pixels)
        a = has_a * draw_latents(q_a, draws)
        first_layer = self.encode_x(pixels) + self.encode_a(a) + self.encode_y(y)
        q_z = Normal.from_output(self.encoder(first_layer))
        z = q_z.sample()
        zy = torch.cat([z, y], -1)

        p_a = Normal.from_output(self.p_a(self.p_a_zy(zy)))
        log_ratio_a = has_a * (q_a.nll(a) - p_a.nll(a))
        log_ratio_z = log_standard_normal(z) + q_z.nll(z)

        decoded = self.decoder(torch.cat([a, zy], -1))
        log_p = log_p_x(x, decoded, self.likelihood, self.pixels, self.task)
        return log_p + log_ratio_y + log_ratio_z + log_ratio_a
