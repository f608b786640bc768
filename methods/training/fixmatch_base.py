"""FixMatch's settings, optimiser and two forward passes, which methods of several families share.

a is the weak augmentation, A the strong one, and q the prediction for a(u), without gradient.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.augment.strong import STRONG_AUGMENT_NOTE, StrongAugment, StrongSettings
from methods.base import Recipe, Terms
from methods.data import Task
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.classifier import eval_no_grad
from methods.settings import ON_MLP, Backbone, Batch, Rate, Search, Share
from methods.training.ema import EMAMethod, EMASettings
from methods.training.optim import SGD, Optimiser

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
MATCH_ON_VECTORS: Recipe = {
    "steps": 1000, "unlabelled_batch": 96, "threshold": 0.753, "swap_noise": 0.0525,
    "input_noise": 0.321, "hidden_noise": 0.14, "weight_decay": 0.0187, "lr": 0.00334,
    "weight": 0.789,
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


def without_threshold(recipe: Recipe) -> Recipe:
    return {name: value for name, value in recipe.items() if name != "threshold"}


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

    def weak_view(self, u: Tensor) -> Tensor:
        """What pseudo-labels are taken from. Without `weak_targets` it is the plain image."""
        return self.classifier.augment(u) if self.settings.weak_targets else u

    def weak_view_probabilities(self, u: Tensor) -> Tensor:
        """q, from a pass in eval mode."""
        weak_view = self.weak_view(u)
        with eval_no_grad(self.classifier):
            return self.classifier(weak_view).softmax(1)

    def training_views(self, x: Tensor, u: Tensor) -> Tensor:
        """a(x) and then A(u), as one batch."""
        weak_views = self.classifier.augment(torch.cat([x, u]))

        # A follows a: on all of u, and on the last `strong` share of x.
        n_weak = len(x) - round(self.settings.strong * len(x))
        return torch.cat([weak_views[:n_weak], self.strong_augment(weak_views[n_weak:])])

    def training_logits(self, x: Tensor, u: Tensor) -> Sequence[Tensor]:
        """The logits of a(x) and of A(u), from one pass."""
        logits = self.classifier.forward_preaugmented(self.training_views(x, u))
        return logits.split([len(x), len(u)])
