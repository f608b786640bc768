"""Huang, Fu and Tsao (2024), RankUp: FixMatch on which of two examples has the larger target.

The network has two outputs: the value f(x), and a rank score r(x).
P(i above j) = sigmoid(r_i - r_j), over all the pairs of a batch
ranking      = cross-entropy of P with the labelled pairs' order, where a tie is 1/2
pseudo_rank  = 1[P is beyond threshold on the weak views] * cross-entropy of P on the strong views
loss         = mean |f(x) - y| + rank_weight * (ranking + weight * pseudo_rank)
predict: f, of an EMA of the weights
"""

import math
from dataclasses import replace
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.augment.strong import STRONG_AUGMENT_NOTE
from methods.augment.swap import ColumnSwap
from methods.info import AUTHORS_CODE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import ON_CNN

VALUE, RANK = 0, 1


class RankUpSettings(methods.StrongSettings, methods.EMASettings):
    steps: PositiveInt = 1000
    labelled_batch: methods.Batch = 64
    weight_decay: NonNegativeFloat = 0.01
    decoupled: bool = False
    input_noise: NonNegativeFloat = 0.2
    unlabelled_batch: methods.Batch = 64
    """Unlabelled examples per step."""
    rank_weight: Annotated[NonNegativeFloat, methods.Search(times=4)] = 1.0
    """Weight of both ranking terms."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Further weight of the unlabelled ranking term."""
    threshold: Annotated[methods.Share, methods.Search(0.7, 0.97)] = 0.95
    """Least confidence in a pair's order at which it becomes a pseudo-label."""
    strong_swap: Annotated[methods.Rate, methods.Search(times=2, high=0.6)] = 0.1
    """The chance that a column of a vector's strong view takes another example's value."""


def differences(values: Tensor) -> Tensor:
    """values_i - values_j for every ordered pair."""
    return values[:, None] - values[None, :]


@methods.register
class RankUp(methods.EMAMethod):
    name = "rankup"
    info = methods.Info(
        title="RankUp",
        family="hybrid",
        idea="Train a second output to rank pairs, which FixMatch can do on unlabelled examples.",
        assumption="smoothness: a small change of two inputs keeps their order",
        components=("regressor",),
        departures=(
            SHORT_RUN_NOTE,
            "This is RankUp without its optional alignment of distributions, RDA.",
            "The authors have no recipe for tables. There a weak view is the row without noise, "
            "and a strong view has swapped columns as well as the network's noise.",
            "paper: their weights and threshold with Adam, for 262,144 steps. The rest is quick's.",
            STRONG_AUGMENT_NOTE,
            SAMPLING_NOTE,
            AUTHORS_CODE_NOTE,
        ),
        **methods.cite(
            "Huang, Pin-Yen; Fu, Szu-Wei; Tsao, Yu",
            "RankUp: Boosting Semi-Supervised Regression with an Auxiliary Ranking Classifier",
            "NeurIPS",
            2024,
        ),
    )
    settings: RankUpSettings
    supported_tasks = ("regression",)
    budgets = {
        "smoke": {"steps": 100},
        "paper": {"steps": 2**18, "rank_weight": 0.2, "weight": 1.0, "threshold": 0.95},
    }
    backbone_recipes = {
        "cnn": ON_CNN
        | {"steps": 2000, "labelled_batch": 32, "weight_decay": 0.03, "decoupled": True}
    }
    controls = {"no_unlabelled": {"weight": 0.0}, "no_ranking": {"rank_weight": 0.0}}

    def __init__(
        self, settings: RankUpSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.strong_augment = methods.StrongAugment(task, settings, backbone)
        self.swap = ColumnSwap(task, math.prod(task.shape))

    def build_classifier(self) -> methods.Classifier:
        return methods.build_classifier(replace(self.task, classes=2), self.settings, self.backbone)

    def strong_view(self, u: Tensor) -> Tensor:
        if self.task.kind == "vector":
            return self.swap(u, self.settings.strong_swap)
        return self.strong_augment(self.classifier.augment(u))

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s, network = self.settings, self.classifier
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Order the weak views' pairs, and keep the confident ones.
        with torch.no_grad():
            p = differences(network.forward_without_noise(network.augment(u))[:, RANK]).sigmoid()
        mask = torch.maximum(p, 1 - p) >= s.threshold
        self.log("mask_rate", mask)

        views = network.augment(x), self.strong_view(u)
        labelled, strong = methods.forward_concat(network.forward_preaugmented, *views)
        order = (1 + differences(y).sign()) / 2
        ranking = F.binary_cross_entropy_with_logits(differences(labelled[:, RANK]), order)
        pseudo_rank = F.binary_cross_entropy_with_logits(
            differences(strong[:, RANK]), p.round(), reduction="none"
        )
        return {
            "absolute_error": F.l1_loss(labelled[:, VALUE], y),
            "ranking": s.rank_weight * ranking,
            "pseudo_rank": s.rank_weight * s.weight * (mask * pseudo_rank).mean(),
        }

    def predict(self, x: Tensor) -> Tensor:
        return self.ema(x)[:, VALUE, None]
