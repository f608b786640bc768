"""Maaløe, Sønderby, Sønderby and Winther (2016): M2 with an auxiliary variable a.

model p(y) p(z) p(x|y,z) p(a|x,y,z); inference q(a|x) q(y|a,x) q(z|a,y,x)
L(x,y) = M2's L + E[log q(a|x) - log p(a|x,y,z)]
U(x)   = E_a[sum_y q(y|a,x) L(x,y) - H(q(y|a,x))], with one a shared by a row's classes
loss   = labelled_weight * mean L + mean U + alpha * mean E_a[-log q(y|a,x)]
predict: the mean of q(y|a,x) over draws of a
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from methods.data import Task
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info
from methods.networks.layers import after_first_layer, mlp
from methods.networks.likelihoods import Normal
from methods.registry import register
from methods.settings import ON_CNN, Backbone, Widths
from methods.vae._marginal import Block, Pairs
from methods.vae.m2 import BOUND_DEPARTURES, COSTLY_Z, M2, PAPER, M2Settings

DEPARTURES = (
    SHORT_RUN_NOTE,
    COSTLY_Z,
    *BOUND_DEPARTURES,
    "paper: there is no batch normalisation or clipping of single gradient elements. The rate "
    "falls linearly, not in steps, and the bound is averaged over draws of a, not q(y|a,x).",
    "a enters the classifier at its first dense layer, or at the pooled features of wrn. "
    "Predictions use fixed draws of its noise.",
    SAMPLING_NOTE,
)


class ADGMSettings(M2Settings):
    steps: PositiveInt = 10_500
    a: PositiveInt = 4
    """Size of the auxiliary variable. In a short run a large one locks in early mistakes."""
    auxiliary: Widths = (32,)
    """Hidden layers of q(a|x) and of p(a|x,y,z)."""
    train_draws: PositiveInt = 1
    """Monte Carlo draws of a and z per row in training."""
    predict_draws: PositiveInt = 16
    """Draws of a that a prediction averages over."""


@register
class ADGM(M2):
    name = "adgm"
    info = Info(
        title="ADGM",
        family="vae",
        year=2016,
        idea="Enrich M2's posterior with an auxiliary latent variable.",
        assumption="generative: the class is a cause of the input",
        components=("generator", "encoder", "classifier"),
        citation="Maaløe, Sønderby, Sønderby and Winther. "
        "Auxiliary Deep Generative Models. ICML 2016.",
        bibtex=r"""@inproceedings{maaloe2016auxiliary,
  title = {Auxiliary Deep Generative Models},
  author = {Maal{\o}e, Lars and S{\o}nderby, Casper Kaae
    and S{\o}nderby, S{\o}ren Kaae and Winther, Ole},
  booktitle = {International Conference on Machine Learning},
  year = {2016}
}""",
        departures=(*DEPARTURES, "paper: the authors released no ADGM script, so this is SDGM's."),
    )
    settings_type = ADGMSettings
    budgets = {
        "smoke": {"steps": 150},
        "paper": PAPER | {
            "steps": 600_000, "decay": 0.8, "final_lr": 0.32, "max_norm": 5.0, "min_sd": 0.1,
            "labelled_batch": 100, "unlabelled_batch": 100, "labelled_weight": 1.0, "alpha": 60.0,
            "widths": (500, 500), "encoder": (500, 500), "decoder": (500, 500),
            "auxiliary": (500, 500), "activation": "relu", "vae_activation": "relu",
            "a": 100, "z": 100, "train_draws": 5, "predict_draws": 100,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": ON_CNN | {"steps": 4200, "unlabelled_batch": 100}}
    predict_noise: Tensor

    def __init__(self, settings: ADGMSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        s, size = settings, self.pixels.size
        self.q_a = mlp(size, s.auxiliary, 2 * s.a, s.vae_activation)
        self.classify_a = nn.Linear(s.a, self.classifier.trunk_width, bias=False)
        self.encode_a = nn.Linear(s.a, s.encoder[0], bias=False)
        self.p_a_x: nn.Module = nn.Linear(size, s.auxiliary[0])
        self.p_a_zy = nn.Linear(s.z + task.classes, s.auxiliary[0], bias=False)
        self.p_a = after_first_layer(s.auxiliary, 2 * s.a, s.vae_activation)
        # Fixed draws make a prediction repeatable and independent of its batch.
        self.register_buffer("predict_noise", torch.randn(s.predict_draws, s.a))

    def logits(self, trunk: Tensor, a: Tensor) -> Tensor:
        return self.classifier.head(self.classifier.top(trunk + self.classify_a(a)))

    def bound(self, x: Tensor, y: Tensor) -> tuple[Pairs, Tensor, Tensor]:
        s = self.settings
        if s.train_draws > 1:
            x, y = (
                t[:, None].expand(-1, s.train_draws, *t.shape[1:]).flatten(0, 1) for t in (x, y)
            )
        trunk, x = self.classifier.trunk(x), self.pixels(x)
        q_a = Normal.from_output(self.q_a(x))
        a = q_a.sample()
        pairs = Pairs(self.logits(trunk, a), y, s.top_classes)
        encoded = self.encode_x(x) + self.encode_a(a)
        rest, kl = pairs.each(self.explain_with_a, x, encoded, a, q_a.nll(a), self.p_a_x(x))
        return pairs, rest, kl

    def explain_with_a(
        self, pairs: Block, x: Tensor, encoded: Tensor, a: Tensor, q_nll: Tensor, from_x: Tensor
    ) -> tuple[Tensor, Tensor]:
        rest, kl, zy = self.explain(pairs, x, encoded)
        p_a = Normal.from_output(self.p_a(pairs.spread(from_x) + self.p_a_zy(zy)))
        return rest - pairs.spread(q_nll[:, None])[:, 0] + p_a.nll(pairs.spread(a)), kl

    def encoder_input(self, x: Tensor) -> Tensor:
        return self.encode_x(x) + self.encode_a(Normal.from_output(self.q_a(x)).mean)

    def predict(self, x: Tensor) -> Tensor:
        trunk, q_a = self.classifier.trunk(x), Normal.from_output(self.q_a(self.pixels(x)))
        draws = [self.logits(trunk, q_a.at(noise)).softmax(1) for noise in self.predict_noise]
        return torch.stack(draws).mean(0)
