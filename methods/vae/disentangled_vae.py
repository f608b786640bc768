"""Siddharth and others (2017): partly specified latents, with the missing class sampled.

model p(y) p(z) p(x|y,z); inference q(y|x) q(z|x,y); L(x,y) is M2's
U(x) = L(x, y~) - H(q(y|x)), with y~ one draw from Concrete(q(y|x), temperature)
loss = labelled_weight * mean L + mean U + alpha * mean -log q(y|x)
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Terms
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import entropy
from methods.networks.layers import one_hot
from methods.registry import register
from methods.vae._marginal import Block
from methods.vae.m2 import COSTLY_Z, M2, PAPER, BoundSettings


class DisentangledSettings(BoundSettings):
    steps: PositiveInt = 14_000
    alpha: NonNegativeFloat = 8.0
    labelled_weight: NonNegativeFloat = 0.3
    temperature: PositiveFloat = 0.66
    """Of the Concrete relaxation of y."""


@register
class DisentangledVAE(M2):
    name = "disentangled_vae"
    info = Info(
        title="Disentangled VAE",
        family="vae",
        idea="Sample a relaxed class where it is missing, instead of summing over classes.",
        assumption="generative: the class is one named factor among unnamed ones",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            COSTLY_Z,
            "Only the paper's MNIST factorisation is here. In it the importance weights of a "
            "labelled row are equal, so one draw of z stands for them. q(y|x) shares no layer "
            "with q(z|x,y).",
            "paper: the sizes are those of the authors' library's example; the labelled terms' "
            "weights are ours.",
            SAMPLING_NOTE,
        ),
        **cite(
            "Siddharth, N.; Paige, Brooks; van de Meent, Jan-Willem; Desmaison, Alban; "
            "Goodman, Noah D.; Kohli, Pushmeet; Wood, Frank; Torr, Philip H. S.",
            "Learning Disentangled Representations with Semi-Supervised Deep Generative Models",
            "NeurIPS",
            2017,
        ),
    )
    settings_type = DisentangledSettings
    budgets = {
        "smoke": {"steps": 120},
        "paper": {key: value for key, value in PAPER.items() if key != "top_classes"} | {
            "steps": 94_000, "lr": 1e-3, "labelled_batch": 16, "unlabelled_batch": 128,
            "widths": (256,), "encoder": (256,), "decoder": (256,), "binarise": False,
            "activation": "relu", "vae_activation": "relu", "labelled_weight": 0.1, "alpha": 5.0,
        },
    }  # fmt: skip

    def terms(self, x: Tensor, y: Tensor, progress: Tensor) -> Terms:
        s, n, x = self.settings, len(y), self.likelihood.observe(x)
        logits, x = self.classifier(x), self.pixels(x)
        relaxed = F.gumbel_softmax(logits[n:], s.temperature)
        classes = torch.cat([one_hot(y, self.task.classes), relaxed])
        rest, kl, _ = self.explain(Block(0, len(x), 1, classes), x, self.encode_x(x))
        bound = rest + self.kl_weight(progress) * kl
        return {
            "labelled_bound": s.labelled_weight * bound[:n].mean(),
            "unlabelled_bound": (bound[n:] - entropy(logits[n:])).mean(),
            "cross_entropy": self.alpha * F.cross_entropy(logits[:n], y),
        }
