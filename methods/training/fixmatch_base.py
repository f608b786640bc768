"""FixMatch's settings and two forward passes, which methods of several families share.

a is the weak augmentation, A the strong one, and q the prediction for a(u), without gradient.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.augment.strong import StrongAugment, StrongSettings
from methods.base import Recipe
from methods.data import Task
from methods.networks.classifier import eval_no_grad
from methods.settings import ON_MLP, Backbone, Batch, Only, Rate, Search, Share
from methods.training.ema import EMAMethod, EMASettings
from methods.training.optim import SGD, Optimiser
from methods.training.schedules import fixmatch_cosine


class MatchSettings(StrongSettings, EMASettings):
    steps: PositiveInt = 4400
    lr: PositiveFloat = 6e-3
    labelled_batch: Batch = 16
    weight_decay: NonNegativeFloat = 0.03
    unlabelled_batch: Batch = 96
    """Unlabelled examples per step: mu times the labelled batch."""
    weight: Annotated[NonNegativeFloat, Search(times=3)] = 2.0
    """lambda_u, the weight of the unlabelled loss."""
    strong: Annotated[Share, Only("cnn")] = 0.5
    """Share of the labelled batch that is also strongly augmented, as the baseline's is."""
    weak_targets: Annotated[bool, Only("cnn")] = False
    """Take pseudo-labels from a weakly augmented view, as the paper does, not the plain image."""
    optimiser: Literal["adam", "sgd"] = "adam"
    """The optimiser. `sgd` is the authors': Nesterov momentum, a rate that falls as cos(7 pi t /
    16), and no weight decay on biases or batch normalisation."""


class FixMatchSettings(MatchSettings):
    threshold: Annotated[Rate, Search(0.7, 0.99)] = 0.98
    """tau, the confidence below which a pseudo-label is ignored.
    A lower one helps on MNIST, but on Fashion-MNIST it lets wrong pseudo-labels accumulate."""


class MatchMethod(EMAMethod):
    settings: MatchSettings
    backbones = ("cnn", "mlp", "wrn")
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 128, "weight": 1.0}}

    def __init__(self, settings: MatchSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.strong_augment = StrongAugment(task, settings, backbone)

    def build_optimiser(self, network: nn.Module) -> Optimiser:
        if self.settings.optimiser == "adam":
            return super().build_optimiser(network)
        kernels = [p for p in network.parameters() if p.ndim > 1]
        others = [p for p in network.parameters() if p.ndim <= 1]
        groups: list[Recipe] = [{"params": kernels}, {"params": others, "weight_decay": 0.0}]
        return SGD(groups, self.settings, nesterov=True, schedule=fixmatch_cosine)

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
