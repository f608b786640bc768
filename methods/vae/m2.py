"""Kingma, Rezende, Mohamed and Welling (2014), the generative semi-supervised model M2.

model p(y) p(z) p(x|y,z), with uniform p(y); inference q(y|x) q(z|x,y)
L(x,y) = -E log p(x|y,z) + kl_weight * KL(q(z|x,y) || N(0,I)) + log K
U(x)   = sum_y q(y|x) L(x,y) - H(q(y|x))
loss   = labelled_weight * mean L + mean U + alpha * mean -log q(y|x)
"""

import math
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.base import Method, Terms
from methods.data import Task, TrainData
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info
from methods.networks.classifier import build_classifier
from methods.networks.layers import Pixels, after_first_layer, mlp, one_hot
from methods.networks.likelihoods import Normal, likelihood_for
from methods.pictures import COLUMNS, class_rows, grid
from methods.registry import register
from methods.settings import (
    AS_PUBLISHED,
    NO_NOISE,
    ON_CNN,
    Activation,
    Backbone,
    Batch,
    ClassifierSettings,
    Rate,
    Share,
    Widths,
)
from methods.vae._marginal import Block, Pairs
from methods.vae.m1 import KINGMA


class BoundSettings(ClassifierSettings):
    steps: PositiveInt = 13_000
    decay: Share = 0.7
    weight_decay: NonNegativeFloat = 0.03
    labelled_batch: PositiveInt = 16
    input_dropout: Rate = 0.35
    unlabelled_batch: Batch = 112
    """Unlabelled rows per step."""
    z: PositiveInt = 10
    """Size of the style code z."""
    encoder: Widths = (192,)
    """Hidden layers of q(z|x,y)."""
    decoder: Widths = (128, 256)
    """Hidden layers of p(x|y,z)."""
    vae_activation: Activation = "silu"
    """Hidden units of the encoder and decoder."""
    binarise: bool = False
    """Draw grey pixels from {0, 1} for every batch."""
    kl_weight: PositiveFloat = 1.5
    """Final weight of the KL on z. Above 1, z is too costly to carry the class."""
    early_kl: PositiveFloat = 2.5
    """Multiple of `kl_weight` at which that weight starts; it moves linearly over the run."""
    labelled_weight: NonNegativeFloat = 0.05
    """Weight of the mean labelled bound."""
    alpha: NonNegativeFloat = 2.0
    """Weight of the mean labelled cross-entropy."""
    colour_alpha: PositiveFloat = 50.0
    """Multiple of `alpha` on colour images, whose bound would make q(y|x) a code for colour."""


class M2Settings(BoundSettings):
    top_classes: PositiveInt | None = 2
    """Sum U over this many likeliest classes; null sums over all."""


PAPER = AS_PUBLISHED | NO_NOISE | {
    "steps": 300_000, "lr": 3e-4, "weight_decay": 2e-5,
    "labelled_batch": 1, "unlabelled_batch": 499,
    "widths": (500,), "encoder": (500,), "decoder": (500,), "z": 50, "norm": "none",
    "activation": "softplus", "vae_activation": "softplus", "binarise": True, "augment": False,
    "top_classes": None, "kl_weight": 1.0, "early_kl": 1.0, "labelled_weight": 0.002, "alpha": 0.1,
    "colour_alpha": 1.0,
}  # fmt: skip
BOUND_DEPARTURES = (
    "quick: U sums over each row's few likeliest classes, with q(y|.) renormalised on them. The "
    "classifier's input is noised, and the labelled terms weigh more than their share of the data.",
    "paper: the weights of the labelled terms are the authors' for 100 labels on MNIST, whatever "
    "the label budget.",
)
COSTLY_Z = (
    "quick: z is small and its KL has a weight above 1, highest at the start, or else it would "
    "carry the class. Grey pixels are modelled as they are, not as binary draws."
)


@register
class M2(Method):
    name = "m2"
    info = Info(
        title="M2",
        family="vae",
        idea="Treat the class as a latent variable of a VAE and sum it out where it is missing.",
        assumption="generative: the class is a cause of the input",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            COSTLY_Z,
            *BOUND_DEPARTURES,
            "paper: the authors released only the stacked model, so the schedule is M1+M2's.",
            "A row's classes share one draw of the noise in z.",
            SAMPLING_NOTE,
        ),
        **KINGMA,
    )
    settings_type: ClassVar[type[BoundSettings]] = M2Settings
    budgets = {"smoke": {"steps": 150}, "paper": PAPER}
    backbone_recipes = {"cnn": ON_CNN | {"steps": 4500, "unlabelled_batch": 100}}

    def __init__(self, settings: BoundSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        s, classes = settings, task.classes
        self.alpha = s.alpha * (s.colour_alpha if task.kind == "colour" else 1)
        self.classifier = build_classifier(task, s, backbone)
        self.pixels = Pixels(task, s.min_sd)
        self.likelihood = likelihood_for(task, self.pixels.size, s.binarise)
        self.encode_x = nn.Linear(self.pixels.size, s.encoder[0])
        self.encode_y = nn.Linear(classes, s.encoder[0], bias=False)
        self.encoder = after_first_layer(s.encoder, 2 * s.z, s.vae_activation)
        self.decoder = mlp(s.z + classes, s.decoder, self.likelihood.outputs, s.vae_activation)

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        x, y = data.labelled(self.settings.labelled_batch)
        return self.terms(
            torch.cat([x, data.unlabelled(self.settings.unlabelled_batch)]), y, progress
        )

    def terms(self, x: Tensor, y: Tensor, progress: Tensor) -> Terms:
        """The loss on rows `x`, of which the first have the labels `y`."""
        s = self.settings
        pairs, rest, kl = self.bound(self.likelihood.observe(x), y)
        labelled, unlabelled = pairs.bounds(rest + self.kl_weight(progress) * kl)
        return {
            "labelled_bound": s.labelled_weight * labelled,
            "unlabelled_bound": unlabelled,
            "cross_entropy": self.alpha * pairs.cross_entropy,
        }

    def kl_weight(self, progress: Tensor) -> Tensor:
        s = self.settings
        return s.kl_weight * (s.early_kl + (1 - s.early_kl) * progress)

    def bound(self, x: Tensor, y: Tensor) -> tuple[Pairs, Tensor, Tensor]:
        """The (row, class) pairs and, for each, L in two parts: all but the KL on z, and that."""
        pairs = Pairs(self.classifier(x), y, self.settings.top_classes)
        x = self.pixels(x)
        rest, kl, _ = pairs.each(self.explain, x, self.encode_x(x))
        return pairs, rest, kl

    def explain(self, pairs: Block, x: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """L's two parts and (z, y) per pair, from the encoder's first layer per row."""
        kl, zy = self.infer(pairs, encoded)
        return self.surprise(self.decoder(zy), pairs.spread(x)), kl, zy

    def surprise(self, decoded: Tensor, x: Tensor) -> Tensor:
        """-log p(x|.) - log p(y)."""
        return self.likelihood.nll(decoded, x) + math.log(self.task.classes)

    def infer(self, pairs: Block, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """The KL on z, and a draw of z joined to y."""
        q_z = Normal.from_output(self.encoder(pairs.spread(encoded) + self.encode_y(pairs.y)))
        return q_z.kl(), torch.cat([q_z.at(pairs.noise(self.settings.z)), pairs.y], 1)

    def draw(self, z: Tensor, y: Tensor) -> Tensor:
        """The mean of p(x|y,z)."""
        output = self.decode(torch.cat([z, one_hot(y, self.task.classes)], 1))
        return self.pixels.restore(self.likelihood.mean(output))

    def decode(self, zy: Tensor) -> Tensor:
        return self.decoder(zy)

    def style(self, x: Tensor) -> Tensor:
        """The mean of z at each row's predicted class."""
        y = one_hot(self.predict(x).argmax(1), self.task.classes)
        hidden = self.encoder_input(self.pixels(x)) + self.encode_y(y)
        return Normal.from_output(self.encoder(hidden)).mean

    def encoder_input(self, x: Tensor) -> Tensor:
        return self.encode_x(x)

    def samples_and_analogies(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Each class in styles drawn from the prior, and in the styles of the rows `x`."""
        y = class_rows(self.task.classes, x.device)
        styles = torch.randn(COLUMNS, self.settings.z, device=x.device), self.style(x)
        samples, analogies = (self.draw(z.repeat(len(y) // COLUMNS, 1), y) for z in styles)
        return samples, analogies

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        x = data.unlabelled(COLUMNS)
        samples, analogies = self.samples_and_analogies(x)
        return {"samples": grid(samples), "analogies": grid(torch.cat([x, analogies]))}
