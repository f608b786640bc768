"""Siddharth and others (2017): partly specified latents, with the missing class sampled.

model p(y) p(z) p(x|y,z); inference q(y|x) q(z|x,y)
L(x,y) = -E log p(x|y,z) - log p(y) + kl_weight * KL(q(z|x,y) || N(0,I)), as in M2
U(x)   = L(x, y~) - H(q(y|x)), with y~ one sample from Concrete(q(y|x), temperature)
loss   = labelled_weight * mean L + mean U + alpha * mean -log q(y|x)
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.likelihoods import Normal, active_units
from methods.vae.m2 import (
    ELBO_PAPER_RECIPE,
    KL_WEIGHT_NOTE,
    M2_CNN_RECIPE,
    ImageELBOSettings,
    M2Networks,
    annealed_kl_weight,
)


class DisentangledSettings(ImageELBOSettings):
    steps: PositiveInt = 14_000
    alpha: NonNegativeFloat = 8.0
    labelled_weight: NonNegativeFloat = 0.3
    temperature: Annotated[PositiveFloat, methods.Search(times=2, high=1)] = 0.66
    """Temperature of the Concrete relaxation of y."""


@methods.register
class DisentangledVAE(M2Networks):
    name = "disentangled_vae"
    info = methods.Info(
        title="Disentangled VAE",
        family="vae",
        idea="Sample a relaxed class where it is missing, instead of summing over classes.",
        assumption="generative: the class is one named factor among unnamed ones",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            KL_WEIGHT_NOTE,
            "Only the paper's MNIST factorisation is here. In it the importance weights of a "
            "labelled example are equal, so one sample of z stands for them. q(y|x) shares no "
            "layer with q(z|x,y).",
            "paper: the sizes are those of the authors' library's example; the labelled terms' "
            "weights are ours.",
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Siddharth, N.; Paige, Brooks; van de Meent, Jan-Willem; Desmaison, Alban; "
            "Goodman, Noah D.; Kohli, Pushmeet; Wood, Frank; Torr, Philip H. S.",
            "Learning Disentangled Representations with Semi-Supervised Deep Generative Models",
            "NeurIPS",
            2017,
        ),
    )
    settings: DisentangledSettings
    budgets = {
        "smoke": {"steps": 120},
        "paper": ELBO_PAPER_RECIPE | {
            "steps": 94_000, "lr": 1e-3, "labelled_batch": 16, "unlabelled_batch": 128,
            "widths": (256,), "encoder": (256,), "decoder": (256,), "binarise": False,
            "activation": "relu", "vae_activation": "relu", "labelled_weight": 0.1, "alpha": 5.0,
            "colour_alpha": 1.0,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": M2_CNN_RECIPE}
    paper_recipes = {"mnist": {}}

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        inputs = self.likelihood.observe(torch.cat([x, u]))

        # The class is the label for x, and a relaxed sample from q(y|x) for u.
        views = self.augment_labelled(inputs, len(x))
        logits_x, logits_u = self.classifier(views).split([len(x), len(u)])
        relaxed_y = F.gumbel_softmax(logits_u, s.temperature)
        classes = torch.cat([methods.one_hot(y, self.task.classes), relaxed_y])

        # L(x,y) at that one class, and U(x) = L(x, y~) - H(q(y|x)).
        L_x, L_u = self.neg_elbo(self.pixels(inputs), classes, progress).split([len(x), len(u)])
        U = L_u - methods.entropy(logits_u)

        return {
            "labelled_bound": s.labelled_weight * L_x.mean(),
            "unlabelled_bound": U.mean(),
            "cross_entropy": self.alpha * F.cross_entropy(logits_x, y),
        }

    def neg_elbo(self, x: Tensor, y: Tensor, progress: Tensor) -> Tensor:
        """L(x,y) for each example, where y is one-hot or relaxed."""
        # z ~ q(z|x,y)
        q_z = Normal.from_output(self.encoder(self.encode_x(x) + self.encode_y(y)))
        self.log("active_z", active_units(q_z))
        kl_z = q_z.kl()
        z = q_z.sample()

        # p(x|y,z) and p(y)
        reconstruction_nll = self.likelihood.nll(self.decoder(torch.cat([z, y], 1)), x)
        log_p_y = self.class_prior(y)

        return reconstruction_nll - log_p_y + annealed_kl_weight(self.settings, progress) * kl_z
