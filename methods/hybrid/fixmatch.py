"""Sohn and others (2020): train on a strong view with a confident pseudo-label from a weak one.

q    = p(y|a(u)), without gradient, for the weak augmentation a; the pseudo-label is y' = argmax q
l_s  = mean -log p(y|a(x))
l_u  = mean 1[max q >= tau] * -log p(y'|A(u)), for the strong augmentation A
loss = l_s + lambda_u * l_u, where tau is `threshold` and lambda_u is `weight`
predict: an EMA of the weights
"""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.augment.strong import STRONG_AUGMENT_NOTE, StrongAugment, StrongSettings
from methods.base import Recipe, Terms
from methods.data import Task, TrainData
from methods.ema import EMAMethod, EMASettings
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.networks.classifier import eval_no_grad
from methods.optim import SGD, Optimiser
from methods.registry import register
from methods.search import Search
from methods.settings import ON_MLP, Backbone, Batch, Rate, Share

FIXMATCH_BUDGETS: dict[str, Recipe] = {
    "smoke": {"steps": 80, "unlabelled_batch": 48, "threshold": 0.6, "weight": 0.5},
    "paper": {
        "steps": 2**20, "optimiser": "sgd", "lr": 0.03, "warmup": 0.0, "decay": 0.0,
        "weight_decay": 5e-4, "decoupled": False,
        "labelled_batch": 64, "unlabelled_batch": 7 * 64, "threshold": 0.95, "weight": 1.0,
        "geometry": 1.0, "cutout": 0.5, "operations": 2, "weak_targets": True, "strong": 0.0,
        "average": 1000 / 2**20,  # an EMA decay of 0.999
    },
}  # fmt: skip
MATCH_FINE_TUNING: Recipe = {
    "steps": 300, "labelled_batch": 8, "unlabelled_batch": 16, "weight": 1.0,
    "backbone_lr": 2e-4, "lr": 3e-3, "weak_targets": True, "geometry": 0.5, "average": 0.1,
}  # fmt: skip
MATCH_NOTES = (
    SHORT_RUN_NOTE,
    "Pseudo-labels come from a pass of their own, without dropout or batch statistics; in quick "
    "it sees the plain image, since the weak augmentation of digits is already strong. On a "
    "pretrained backbone it sees the weak view.",
    "quick: half of the labelled batch is strongly augmented too.",
    STRONG_AUGMENT_NOTE,
    "quick: Adam, where the authors use momentum SGD.",
    "paper: the authors' network is --backbone wrn.",
    SAMPLING_NOTE,
)


class MatchSettings(StrongSettings, EMASettings):
    steps: PositiveInt = 4400
    lr: PositiveFloat = 6e-3
    labelled_batch: Batch = 16
    weight_decay: NonNegativeFloat = 0.03
    unlabelled_batch: Batch = 96
    """Unlabelled examples per step: mu times the labelled batch."""
    weight: Annotated[NonNegativeFloat, Search(times=3)] = 2.0
    """lambda_u, the weight of the unlabelled loss."""
    strong: Share = 0.5
    """Share of the labelled batch that is also strongly augmented, as the baseline's is."""
    weak_targets: bool = False
    """Take pseudo-labels from a weakly augmented view, as the paper does, not the plain image."""
    optimiser: Literal["adam", "sgd"] = "adam"
    """`sgd` is the authors': Nesterov momentum, a learning rate that falls as cos(7 pi t / 16),
    and no weight decay on biases or batch normalisation."""


class CosineSGD(SGD):
    """FixMatch's optimiser. Its cosine multiplies the settings' own schedule."""

    cosine: Tensor

    def __init__(self, network: nn.Module, settings: MatchSettings) -> None:
        kernels = [p for p in network.parameters() if p.ndim > 1]
        others = [p for p in network.parameters() if p.ndim <= 1]
        groups: list[Recipe] = [{"params": kernels}, {"params": others, "weight_decay": 0.0}]
        super().__init__(groups, settings, nesterov=True)
        self.register_buffer("cosine", kernels[0].new_ones(()))

    def minimise(self, terms: Terms, progress: Tensor, keep_graph: bool = False) -> Terms:
        self.cosine.copy_((7 * math.pi / 16 * progress).cos())
        return super().minimise(terms, progress, keep_graph)

    def _update(self, part: slice, grads: list[Tensor], lr: Tensor, weight_decay: float) -> None:
        super()._update(part, grads, lr * self.cosine, weight_decay)


class FixMatchSettings(MatchSettings):
    threshold: Annotated[Rate, Search(0.7, 0.99)] = 0.98
    """tau, the confidence below which a pseudo-label is ignored."""


class MatchMethod(EMAMethod):
    """The two forward passes of FixMatch, which FlexMatch and FreeMatch share."""

    settings: MatchSettings
    backbones = ("cnn", "mlp", "wrn")
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 128, "weight": 1.0}}

    def __init__(self, settings: MatchSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.strong_augment = StrongAugment(task, settings, backbone)

    def build_optimiser(self, network: nn.Module) -> Optimiser:
        if self.settings.optimiser == "sgd":
            return CosineSGD(network, self.settings)
        return super().build_optimiser(network)

    def weak_view_probabilities(self, u: Tensor) -> Tensor:
        """q, from a pass in eval mode. Without `weak_targets` the view is the plain image."""
        weak_view = self.classifier.augment(u) if self.settings.weak_targets else u
        with eval_no_grad(self.classifier):
            return self.classifier(weak_view).softmax(1)

    def training_logits(self, x: Tensor, u: Tensor) -> Sequence[Tensor]:
        """The logits of a(x) and of A(u), from one pass."""
        weak_views = self.classifier.augment(torch.cat([x, u]))

        # A follows a: on all of u, and on the last `strong` share of x.
        n_weak = len(x) - round(self.settings.strong * len(x))
        views = torch.cat([weak_views[:n_weak], self.strong_augment(weak_views[n_weak:])])
        return self.classifier.forward_preaugmented(views).split([len(x), len(u)])


@register
class FixMatch(MatchMethod):
    name = "fixmatch"
    revision = 3
    info = Info(
        title="FixMatch",
        family="hybrid",
        idea="Train on a strongly augmented view with a confident pseudo-label from a weak one.",
        assumption="smoothness and low density: augmentation keeps the class",
        departures=MATCH_NOTES,
        **cite(
            "Sohn, Kihyuk; Berthelot, David; Li, Chun-Liang; Zhang, Zizhao; Carlini, Nicholas; "
            "Cubuk, Ekin D.; Kurakin, Alex; Zhang, Han; Raffel, Colin",
            "FixMatch: Simplifying Semi-Supervised Learning with Consistency and Confidence",
            "NeurIPS",
            2020,
        ),
    )
    settings_type = FixMatchSettings
    settings: FixMatchSettings
    budgets = FIXMATCH_BUDGETS
    paper_recipes = {"cifar10": {}, "svhn": {}}
    fine_tuning_recipe = MATCH_FINE_TUNING | {"threshold": 0.8}
    vector_recipe = {
        "steps": 1000, "unlabelled_batch": 96, "threshold": 0.753, "swap_noise": 0.0525,
        "input_noise": 0.321, "hidden_noise": 0.14, "weight_decay": 0.0187, "lr": 0.00334,
        "weight": 0.789,
    }  # fmt: skip
    embedding_recipe = {
        "steps": 700, "swap_noise": 0.3, "input_noise": 1.0, "threshold": 0.97, "weight": 2.0,
    }  # fmt: skip
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_threshold": {"threshold": 0.0},
        "no_strong_augmentation": {"operations": 0, "cutout": 0.0},
    }

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Pseudo-label the weak view, and keep the confident labels.
        q = self.weak_view_probabilities(u)
        pseudo_label = q.argmax(1)
        mask = q.amax(1) >= s.threshold
        self.log("mask_rate", mask)

        # l_s on the labelled batch, and l_u on the strong view.
        logits_x, logits_u = self.training_logits(x, u)
        unlabelled_loss = F.cross_entropy(logits_u, pseudo_label, reduction="none")
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": s.weight * (mask * unlabelled_loss).mean(),
        }
