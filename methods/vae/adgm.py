"""Maaløe, Sønderby, Sønderby and Winther (2016): M2 with an auxiliary variable a.

model p(y) p(z) p(x|y,z) p(a|x,y,z); inference q(a|x) q(y|a,x) q(z|a,y,x)
L(x,y) = -E log p(x|y,z) - log p(y) + ramp(t) * E[log q(a|x) - log p(a|x,y,z)]
         + kl_weight * KL(q(z|a,y,x) || N(0,I)), the negative ELBO
U(x)   = E_a[sum_y q(y|a,x) L(x,y) - H(q(y|a,x))], with one a shared by an example's classes
loss   = labelled_weight * mean L + mean U + alpha * mean E_a[-log q(y|a,x)]
predict: the mean of q(y|a,x) over samples of a
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.initial import glorot_weights, last_layer, normal_weights
from methods.networks.layers import after_first_layer, mlp
from methods.networks.likelihoods import Normal, active_units
from methods.vae._pairs import ClassPairs, top_k
from methods.vae.m2 import (
    ELBO_NOTES,
    KL_WEIGHT_NOTE,
    M2_CNN_RECIPE,
    M2_PAPER_RECIPE,
    M2Networks,
    M2Settings,
    annealed_kl_weight,
)

INITIAL_LOG_VAR = -2.0  # of q(a|x), low enough for the labels to get through a from the start

AUXILIARY_MODEL_NOTES = (
    SHORT_RUN_NOTE,
    KL_WEIGHT_NOTE,
    *ELBO_NOTES,
    "paper: there is no batch normalisation or clipping of single gradient elements. The learning "
    "rate falls smoothly, not in steps. Training averages the ELBO over samples of a, rather than "
    "averaging q(y|a,x).",
    "Where x reaches y directly, a joins it at the classifier's first dense layer, or at the "
    "pooled features of cnn6 and wrn. "
    "Predictions use fixed samples of its noise.",
    SAMPLING_NOTE,
)


def repeat_each(batch: Tensor, times: int) -> Tensor:
    """Each example `times` times in succession."""
    return batch[:, None].expand(-1, times, *batch.shape[1:]).flatten(0, 1)


class ADGMSettings(M2Settings):
    alpha: NonNegativeFloat = 10.0
    colour_alpha: Annotated[PositiveFloat, methods.Only("images")] = 10.0
    a: PositiveInt = 16
    """Size of the auxiliary variable."""
    a_from_features: bool = True
    """q(a|x) is linear in the classifier's last hidden layer, and y is inferred from a alone. If
    false, q(a|x) is a network of its own, and x reaches y directly too, as in the paper."""
    a_ramp_start: methods.Share = 0.5
    """Progress at which the ELBO's term in a starts. Too soon, it locks in early mistakes."""
    a_ramp_end: methods.Share = 0.9
    """Progress at which that term has its full weight of 1."""
    latent_a: bool = True
    """Sample a. If false, its mean is an ordinary layer of the classifier, and the model is M2."""
    auxiliary: methods.Widths = (32,)
    """Hidden layers of p(a|x,y,z), and of q(a|x) where it is a network of its own."""
    train_draws: PositiveInt = 1
    """Monte Carlo samples of a and z per example in training."""
    predict_draws: PositiveInt = 16
    """Samples of a that a prediction averages over."""


@methods.register
class ADGM(M2Networks):
    name = "adgm"
    revision = 2
    info = methods.Info(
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
  booktitle = {ICML},
  year = {2016}
}""",
        departures=(
            *AUXILIARY_MODEL_NOTES,
            "quick: q(y|a,x) sees x only through a, which a short run would otherwise leave "
            "unused. The ELBO's term in a is ramped in over the second half of the run.",
            "paper: this is the recipe of the authors' 2016 script, which is for SDGM. Their 2015 "
            "script is for an earlier ADGM. It reads the unlabelled examples sorted by class and "
            "averages each one's bound with its neighbours', which passes on their hidden labels, "
            "so it is not followed. Whether the published 0.96% used it is not known.",
        ),
    )
    settings: ADGMSettings
    budgets = {
        "smoke": {"steps": 150},
        "paper": M2_PAPER_RECIPE | {
            "steps": 600_000, "decay": 0.8, "final_lr": 0.32, "max_norm": 5.0,
            "labelled_batch": 100, "unlabelled_batch": 100, "labelled_weight": 1.0, "alpha": 60.0,
            "widths": (500, 500), "encoder": (500, 500), "decoder": (500, 500),
            "auxiliary": (500, 500), "activation": "relu", "vae_activation": "relu",
            "a": 100, "z": 100, "train_draws": 5, "predict_draws": 100,
            "a_from_features": False, "a_ramp_start": 0.0, "a_ramp_end": 0.0,
            "every_label": True, "geometric_decay": True,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": M2_CNN_RECIPE}
    paper_recipes = {"mnist": {}}
    controls = {"no_auxiliary": {"latent_a": False}}
    predict_noise: Tensor

    def __init__(
        self, settings: ADGMSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        self.q_a: nn.Module
        if s.a_from_features:
            width = s.widths[-1] if backbone == "mlp" else self.classifier.trunk_width
            self.q_a = nn.Linear(width, 2 * s.a)
            nn.init.constant_(self.q_a.bias[s.a :], INITIAL_LOG_VAR)
        else:
            width = self.classifier.trunk_width
            self.q_a = mlp(self.pixels.size, s.auxiliary, 2 * s.a, s.vae_activation)
        # a enters M2's classifier, and the first layer of its encoder.
        self.classify_a = nn.Linear(s.a, width, bias=False)
        self.encode_a = nn.Linear(s.a, s.encoder[0], bias=False)
        # The first layer of p(a|x,y,z) is p_a_x(x) + p_a_zy(z, y).
        self.p_a_x = nn.Linear(self.pixels.size, s.auxiliary[0])
        self.p_a_zy = nn.Linear(s.z + task.classes, s.auxiliary[0], bias=False)
        self.p_a = after_first_layer(s.auxiliary, 2 * s.a, s.vae_activation)
        # Fixed noise makes a prediction repeatable and independent of its batch.
        self.register_buffer("predict_noise", torch.randn(s.predict_draws, s.a))
        self.initialise()

    def initialise(self) -> None:
        """Applies `authors_init`: Glorot's weights for ReLUs, and Gaussians that are N(0, I)."""
        if not self.settings.authors_init:
            return
        glorot_weights(*self.dense_networks(), gain=nn.init.calculate_gain("relu"))
        glorot_weights(self.classifier.head, last_layer(self.decoder))
        normal_weights(*map(last_layer, (self.q_a, self.encoder, self.p_a)), sd=1e-3)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        inputs = self.likelihood.observe(torch.cat([x, u]))

        # One copy of an example for each Monte Carlo sample of a and z.
        if s.train_draws > 1:
            inputs = repeat_each(inputs, s.train_draws)
            y = repeat_each(y, s.train_draws)
        trunk = self.classifier.trunk(self.augment_labelled(inputs, len(y)))
        pixels = self.pixels(inputs)

        # a ~ q(a|x)
        q_a = self.infer_a(trunk, pixels)
        a = q_a.sample() if s.latent_a else q_a.mean
        self.log("active_a", active_units(q_a))

        # q(y|a,x). For u it is cut to the likeliest classes and renormalised, as in M2.
        logits_x, logits_u = self.logits(trunk, a).split([len(y), len(inputs) - len(y)])
        top_logits, top_classes = top_k(logits_u, s.top_classes)
        q_y = top_logits.softmax(1)

        # L(x,y), for each x with its label and each u with each of its likeliest classes.
        pairs = ClassPairs(y, top_classes, self.task.classes)
        a_in_elbo = a if s.latent_a else torch.zeros_like(a)
        L_x, L_u = pairs.split(self.neg_elbo(pixels, a_in_elbo, q_a, pairs, progress))

        # U(x) = sum_y q(y|a,x) L(x,y) - H(q(y|a,x)), averaged over the batch.
        U = (q_y * L_u).sum(1).mean() - methods.entropy(top_logits).mean()

        return {
            "labelled_bound": s.labelled_weight * L_x.mean(),
            "unlabelled_bound": U,
            "cross_entropy": self.alpha * F.cross_entropy(logits_x, y),
        }

    def neg_elbo(
        self, x: Tensor, a: Tensor, q_a: Normal, pairs: ClassPairs, progress: Tensor
    ) -> Tensor:
        """L(x,y) for each (example, class) pair, at the example's sample `a` from `q_a`."""
        s = self.settings

        # z ~ q(z|a,y,x)
        first_layer = pairs.repeat(self.encode_x(x) + self.encode_a(a)) + self.encode_y(pairs.y)
        q_z = Normal.from_output(self.encoder(first_layer))
        self.log("active_z", active_units(q_z))
        kl_z = q_z.kl()
        z = q_z.at(pairs.noise(s.z, s.shared_noise))
        zy = torch.cat([z, pairs.y], 1)

        # p(x|y,z) and p(y)
        reconstruction_nll = self.likelihood.nll(self.decoder(zy), pairs.repeat(x))
        log_p_y = self.class_prior(pairs.y)

        # q(a|x) and p(a|x,y,z)
        log_q_a = pairs.repeat(-q_a.nll(a))
        p_a = Normal.from_output(self.p_a(pairs.repeat(self.p_a_x(x)) + self.p_a_zy(zy)))
        log_p_a = -p_a.nll(pairs.repeat(a))
        kl_a = log_q_a - log_p_a  # estimated from one sample
        self.log("kl_a", kl_a)

        kl_weight = annealed_kl_weight(s, progress)
        return reconstruction_nll - log_p_y + self.a_weight(progress) * kl_a + kl_weight * kl_z

    def a_weight(self, progress: Tensor) -> Tensor:
        s = self.settings
        return s.latent_a * methods.ramp(progress, s.a_ramp_start, s.a_ramp_end)

    def infer_a(self, trunk: Tensor, pixels: Tensor) -> Normal:
        """q(a|x), given the output of the classifier's trunk on x, and the pixels of x."""
        source = self.classifier.top(trunk) if self.settings.a_from_features else pixels
        return Normal.from_output(self.q_a(source))

    def logits(self, trunk: Tensor, a: Tensor) -> Tensor:
        """The logits of q(y|a,x)."""
        if self.settings.a_from_features:
            return self.classifier.head(self.classify_a(a))
        return self.classifier.head(self.classifier.top(trunk + self.classify_a(a)))

    def predict(self, x: Tensor) -> Tensor:
        trunk = self.classifier.trunk(x)
        q_a = self.infer_a(trunk, self.pixels(x))
        draws = map(q_a.at, self.predict_noise) if self.settings.latent_a else [q_a.mean]
        return torch.stack([self.logits(trunk, a).softmax(1) for a in draws]).mean(0)

    def infer_z(self, x: Tensor, y: Tensor) -> Normal:
        """q(z|a,y,x) at the mean of a.

        p(a|x,y,z) integrates to 1, so p(x) is as in M2, and a bound on it needs no terms in a.
        """
        trunk = self.classifier.trunk(self.pixels.restore(x))
        a = self.settings.latent_a * self.infer_a(trunk, x).mean
        first_layer = self.encode_x(x) + self.encode_a(a) + self.encode_y(y)
        return Normal.from_output(self.encoder(first_layer))
