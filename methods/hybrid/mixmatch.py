"""Berthelot and others (2019): guess labels, sharpen them, and mix everything up.

q = sharpen(mean of p(y|a(u)) over the views, T), without gradient
each labelled and unlabelled view is mixed with a random partner, by max(m, 1 - m), m ~ Beta
loss = mean H(mixed y, p(mixed x)) + weight * ramp(t) * mean |mixed q - p(mixed u)|^2 / K
predict: a moving average of the weights
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.augment.mixing import Beta, random_permutation
from methods.base import Terms
from methods.data import Task, TrainData
from methods.ema import EMAMethod, EMASettings
from methods.info import ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.networks.classifier import eval_no_grad, forward_concat
from methods.networks.layers import one_hot
from methods.registry import register
from methods.schedules import ramp
from methods.settings import ON_MLP, Backbone, Batch, Rate, RegularisedSettings, Share


class MixMatchSettings(RegularisedSettings, EMASettings):
    steps: PositiveInt = 4000
    dropout: Rate = 0.0
    unlabelled_batch: Batch = 48
    weight: NonNegativeFloat = 50.0
    ramp_end: Share = 0.5
    views: PositiveInt = 2
    """Augmented views of each unlabelled row."""
    temperature: PositiveFloat = 0.5
    """T, by which guesses are sharpened."""
    alpha: PositiveFloat = 0.75
    """Mixing shares are drawn from Beta(alpha, alpha)."""


@register
class MixMatch(EMAMethod):
    name = "mixmatch"
    revision = 2
    info = Info(
        title="MixMatch",
        family="hybrid",
        idea="Sharpen guesses that are averaged over views, then mix all rows and their labels.",
        assumption="smoothness and low density: predictions are linear between rows",
        departures=(
            SHORT_RUN_NOTE,
            "The guesses come from a pass without batch statistics.",
            ADAPTED_RECIPE_NOTE + " The authors' network is --backbone wrn.",
            SAMPLING_NOTE,
        ),
        **cite(
            "Berthelot, David; Carlini, Nicholas; Goodfellow, Ian; Papernot, Nicolas; "
            "Oliver, Avital; Raffel, Colin",
            "MixMatch: A Holistic Approach to Semi-Supervised Learning",
            "NeurIPS",
            2019,
        ),
    )
    settings_type = MixMatchSettings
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

    def __init__(self, settings: MixMatchSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.beta = Beta(settings.alpha)

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        s, net = self.settings, self.classifier
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        x, views = forward_concat(net.augment, x, torch.cat([u] * s.views))
        with eval_no_grad(net):
            mean = net(views).softmax(1).unflatten(0, (s.views, -1)).mean(0)
        q = (mean.log() / s.temperature).softmax(1)
        rows = torch.cat([x, views])
        labels = torch.cat([one_hot(y, self.task.classes), *[q] * s.views])
        partner, m = random_permutation(rows), self.beta(len(rows))[:, None]
        share = torch.minimum(m, 1 - m)
        logits = net.forward_preaugmented(
            rows.flatten(1).lerp(rows[partner].flatten(1), share).view_as(rows)
        )
        labels, n = labels.lerp(labels[partner], share), len(x)
        weight = s.weight * ramp(progress, 0, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(logits[:n], labels[:n]),
            "guessed": weight * F.mse_loss(logits[n:].softmax(1), labels[n:]),
        }
