"""Sohn and others (2020): train on a strong view with a confident pseudo-label from a weak one.

q    = p(y|a(u)), without gradient, for the weak augmentation a; the pseudo-label is y' = argmax q
l_s  = mean -log p(y|a(x))
l_u  = mean 1[max q >= tau] * -log p(y'|A(u)), for the strong augmentation A
loss = l_s + lambda_u * l_u, where tau is `threshold` and lambda_u is `weight`
predict: an EMA of the weights
"""

from torch import Tensor
from torch.nn import functional as F

import methods
from methods.training.fixmatch_base import FixMatchSettings, MatchMethod
from methods.training.fixmatch_recipes import (
    FIXMATCH_BUDGETS,
    MATCH_NOTES,
)


@methods.register
class FixMatch(MatchMethod):
    name = "fixmatch"
    revision = 3
    info = methods.Info(
        title="FixMatch",
        family="hybrid",
        idea="Train on a strongly augmented view with a confident pseudo-label from a weak one.",
        assumption="smoothness and low density: augmentation keeps the class",
        departures=MATCH_NOTES,
        **methods.cite(
            "Sohn, Kihyuk; Berthelot, David; Li, Chun-Liang; Zhang, Zizhao; Carlini, Nicholas; "
            "Cubuk, Ekin D.; Kurakin, Alex; Zhang, Han; Raffel, Colin",
            "FixMatch: Simplifying Semi-Supervised Learning with Consistency and Confidence",
            "NeurIPS",
            2020,
        ),
    )
    settings: FixMatchSettings
    budgets = FIXMATCH_BUDGETS
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_threshold": {"threshold": 0.0},
        "no_strong_augmentation": {"operations": 0, "cutout": 0.0},
    }

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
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
