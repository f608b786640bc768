"""Sohn and others (2020): a sure guess from a weak view is the label of a strong view.

q = p(y|a(u)), without gradient; y' = argmax q
loss = mean -log p(y|a(x)) + weight * mean 1[max q >= threshold] * -log p(y'|A(u))
predict: a moving average of the weights
"""

from typing import Any, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.augment.strong import STRONG_AUGMENT_NOTE, StrongAugment, StrongSettings
from methods.base import Terms
from methods.data import Task, TrainData
from methods.ema import EMAMethod
from methods.info import ADAM_NOTE, ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.networks.classifier import eval_no_grad
from methods.registry import register
from methods.settings import ON_MLP, Backbone, Batch, Rate, Share

SMOKE = {"steps": 80, "unlabelled_batch": 48, "threshold": 0.6, "weight": 0.5}
PAPER: dict[str, Any] = {
    "steps": 2**20, "lr": 1e-3, "warmup": 0.0, "decay": 1.0, "final_lr": 0.2, "threshold": 0.95,
    "labelled_batch": 64, "unlabelled_batch": 448, "average": 1000 / 2**20, "weight": 1.0,
    "geometry": 1.0, "cutout": 0.5, "operations": 2, "weak_targets": True, "strong": 0.0,
}  # fmt: skip
DEPARTURES = (
    SHORT_RUN_NOTE,
    "The guesses come from a pass of their own, without dropout or batch statistics; in quick "
    "it sees the image as it is, since the weak augmentation of digits is already strong.",
    "quick: half of the labelled batch is strongly augmented too.",
    STRONG_AUGMENT_NOTE,
    ADAM_NOTE,
    ADAPTED_RECIPE_NOTE + " The authors' network is --backbone wrn.",
    SAMPLING_NOTE,
)


class MatchSettings(StrongSettings):
    steps: PositiveInt = 4400
    lr: PositiveFloat = 6e-3
    labelled_batch: Batch = 16
    weight_decay: NonNegativeFloat = 0.03
    unlabelled_batch: Batch = 96
    """Unlabelled rows per step."""
    weight: NonNegativeFloat = 2.0
    """Weight of the unlabelled term."""
    strong: Share = 0.5
    """Share of the labelled batch that is also strongly augmented, as the baseline's is."""
    weak_targets: bool = False
    """Guess from a weakly augmented view, rather than from the row as it is."""
    average: Share = 0.02
    """Horizon of the moving average of weights that predicts, as a share of the steps."""


class FixMatchSettings(MatchSettings):
    threshold: Rate = 0.98
    """Confidence below which a guess is ignored."""


@register
class FixMatch(EMAMethod):
    name = "fixmatch"
    revision = 2
    info = Info(
        title="FixMatch",
        family="hybrid",
        idea="Use a sure guess from a weak view as the label of a strongly augmented one.",
        assumption="smoothness and low density: augmentation keeps the class",
        departures=DEPARTURES,
        **cite(
            "Sohn, Kihyuk; Berthelot, David; Li, Chun-Liang; Zhang, Zizhao; Carlini, Nicholas; "
            "Cubuk, Ekin D.; Kurakin, Alex; Zhang, Han; Raffel, Colin",
            "FixMatch: Simplifying Semi-Supervised Learning with Consistency and Confidence",
            "NeurIPS",
            2020,
        ),
    )
    settings_type: ClassVar[type[MatchSettings]] = FixMatchSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {"smoke": SMOKE, "paper": PAPER}
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 128, "weight": 1.0}}

    def __init__(self, settings: MatchSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.strong = StrongAugment(task, settings, backbone)

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        s, net = self.settings, self.classifier
        (x, y), rows = data.labelled(s.labelled_batch), data.unlabelled_rows(s.unlabelled_batch)
        u = data.unlabelled_at(rows)
        weak = net.augment(u) if s.weak_targets else u
        with eval_no_grad(net):
            q = net(weak).softmax(1)
        views, mild = net.augment(torch.cat([x, u])), len(x) - round(s.strong * len(x))
        views = torch.cat([views[:mild], self.strong(views[mild:])])
        labelled, strong = net.forward_preaugmented(views).split([len(x), len(u)])
        mask = self.accepted(q, rows)
        each = F.cross_entropy(strong, q.argmax(1), reduction="none")
        return {
            "cross_entropy": F.cross_entropy(labelled, y),
            "pseudo_label": s.weight * (mask * each).mean(),
        } | self.further_terms(strong, mask)

    def accepted(self, q: Tensor, rows: Tensor) -> Tensor:
        return q.amax(1) >= self.settings.threshold

    def further_terms(self, strong: Tensor, mask: Tensor) -> Terms:
        return {}
