"""Berthelot and others (2019): guess labels, sharpen them, and apply MixUp to everything.

q    = sharpen(mean of p(y|a(u)) over the views, T), without gradient
each labelled and unlabelled view is mixed with a random partner, and keeps the share
       max(lambda, 1 - lambda) of itself, with lambda ~ Beta(alpha, alpha)
loss = mean H(mixed y, p(mixed x)) + weight * ramp(t) * mean |mixed q - p(mixed u)|^2 / K
predict: an EMA of the weights
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.augment.mixing import Beta, random_permutation
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import ON_MLP


class MixMatchSettings(methods.RegularisedSettings, methods.EMASettings):
    steps: PositiveInt = 4000
    dropout: methods.Rate = 0.0
    unlabelled_batch: methods.Batch = 48
    weight: NonNegativeFloat = 50.0
    """Final weight of the unlabelled term. With few labels a heavy one can merge classes."""
    ramp_end: methods.Share = 0.5
    views: PositiveInt = 2
    """Augmented views of each unlabelled example."""
    temperature: Annotated[PositiveFloat, methods.Search(times=2, high=1)] = 0.5
    """T, by which guessed labels are sharpened."""
    alpha: Annotated[PositiveFloat, methods.Search(times=3)] = 0.75
    """Mixing shares are drawn from Beta(alpha, alpha)."""
    mixup: bool = True
    """Mix each example with a partner. If false, it keeps the whole of itself."""


@methods.register
class MixMatch(methods.EMAMethod):
    name = "mixmatch"
    revision = 3
    info = methods.Info(
        title="MixMatch",
        family="hybrid",
        idea="Sharpen guessed labels that are averaged over views, then apply MixUp to everything.",
        assumption="smoothness and low density: predictions are linear between examples",
        departures=(
            SHORT_RUN_NOTE,
            "The guessed labels come from a pass without batch statistics.",
            "paper: the authors' network is --backbone wrn.",
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Berthelot, David; Carlini, Nicholas; Goodfellow, Ian; Papernot, Nicolas; "
            "Oliver, Avital; Raffel, Colin",
            "MixMatch: A Holistic Approach to Semi-Supervised Learning",
            "NeurIPS",
            2019,
        ),
    )
    settings: MixMatchSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"steps": 100, "unlabelled_batch": 16, "weight": 10.0},
        "paper": {
            "steps": 2**20, "lr": 2e-3, "warmup": 0.0, "decay": 0.0, "weight_decay": 0.02,
            "labelled_batch": 64, "unlabelled_batch": 64, "weight": 75.0, "ramp_end": 1 / 64,
            "average": 1000 / 2**20,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "views": 1, "unlabelled_batch": 128}}
    paper_recipes = {"cifar10": {}, "svhn": {"weight": 250.0}}
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_sharpening": {"temperature": 1.0},
        "no_mixup": {"mixup": False},
    }

    def __init__(
        self, settings: MixMatchSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.beta = Beta(settings.alpha)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x, views = methods.forward_concat(self.classifier.augment, x, torch.cat([u] * s.views))

        # Guess a label from the mean prediction over the views, and sharpen it.
        with methods.eval_no_grad(self.classifier):
            mean = self.classifier(views).softmax(1).unflatten(0, (s.views, -1)).mean(0)
        q = methods.sharpen(mean, s.temperature)

        # MixUp, in which each example stays closer to itself than to its partner.
        inputs = torch.cat([x, views])
        targets = torch.cat([methods.one_hot(y, self.task.classes), *[q] * s.views])
        partner = random_permutation(inputs)
        lam = self.beta(len(inputs))[:, None]
        partner_share = torch.minimum(lam, 1 - lam) if s.mixup else torch.zeros_like(lam)
        mixed = inputs.flatten(1).lerp(inputs[partner].flatten(1), partner_share).view_as(inputs)
        targets = targets.lerp(targets[partner], partner_share)

        # Cross-entropy on the labelled examples, and the Brier score on the unlabelled ones.
        logits = self.classifier.forward_preaugmented(mixed)
        n = len(x)
        weight = s.weight * methods.ramp(progress, 0, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(logits[:n], targets[:n]),
            "guessed": weight * F.mse_loss(logits[n:].softmax(1), targets[n:]),
        }
