"""Lee, Shin and Kim (2021), ABC: FixMatch with a second head that trains on balanced classes.

b is that head's softmax, and k_y = N_min / N_y for the counts N of the labels
a labelled example is kept with the chance k_y
an unlabelled one is kept with the chance 1 - t (1 - k_y'), for y' = argmax b(a(u)) at progress t
loss = FixMatch's + balanced_weight * (mean 1[kept] * -log b(y|a(x))
                                       + mean 1[kept] 1[max b(a(u)) >= threshold] * -log b(y'|A(u)))
predict: b, with an EMA of the weights
"""

from typing import Annotated, cast

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.data import label_counts
from methods.hybrid._heads import MultiHeadMatch
from methods.info import USB_NOTE
from methods.networks.heads import MultiHead
from methods.training.fixmatch_base import FixMatchSettings
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES


class ABCSettings(FixMatchSettings):
    balanced_weight: Annotated[PositiveFloat, methods.Search(times=3)] = 1.0
    """Weight of the second head's two terms."""
    balanced_unlabelled: bool = True
    """Train the second head on pseudo-labels too. If false, it has its labelled term alone."""
    balance: bool = True
    """Subsample the common classes for the second head. If false, every example is kept."""


@methods.register
class ABC(MultiHeadMatch):
    name = "abc"
    info = methods.Info(
        title="ABC",
        family="hybrid",
        idea="Predict with a second head on FixMatch's features, trained on a balanced subsample.",
        assumption="smoothness and low density, with unlabelled classes as skewed as the labels",
        departures=(*MATCH_NOTES, "The second head has one strong view and hard labels.", USB_NOTE),
        **methods.cite(
            "Lee, Hyuck; Shin, Seungjae; Kim, Heeyoung",
            "ABC: Auxiliary Balanced Classifier for Class-imbalanced Semi-supervised Learning",
            "NeurIPS",
            2021,
        ),
    )
    settings: ABCSettings
    budgets = {
        "smoke": FIXMATCH_BUDGETS["smoke"] | {"threshold": 0.8},
        "paper": FIXMATCH_BUDGETS["paper"] | {
            "steps": 2**18, "unlabelled_batch": 128, "average": 1000 / 2**18,
            "balanced_weight": 1.0,
        },
    }  # fmt: skip
    paper_recipes = {"cifar10": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "balanced_unlabelled": False},
        "no_balancing": {"balance": False},
    }

    def build_heads(self, width: int) -> dict[str, nn.Module]:
        return {"balanced": nn.Linear(width, self.task.classes)}

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        counts = label_counts(data)
        self.keep_chance = counts.min() / counts if self.settings.balance else counts * 0 + 1
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        head, balanced_head = self.classifier.head, self.classifier.heads["balanced"]
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Each head makes its own pseudo-labels.
        weak = self.weak_view_features(u)
        confidence, pseudo_label = head(weak).detach().softmax(1).max(1)
        balanced_confidence, balanced_label = balanced_head(weak).detach().softmax(1).max(1)
        mask = confidence >= s.threshold
        self.log("mask_rate", mask)

        # Subsample the common classes. For unlabelled examples that sets in over the run.
        chance_u = 1 - progress * (1 - self.keep_chance[balanced_label])
        kept_x = torch.rand(len(x), device=x.device) < self.keep_chance[y]
        kept_u = torch.rand(len(u), device=u.device) < chance_u
        balanced_mask = kept_u & (balanced_confidence >= s.threshold)

        features_x, features_u = self.training_features(x, u)
        balanced_x = methods.masked_cross_entropy(balanced_head(features_x), y, kept_x)
        balanced_u = methods.masked_cross_entropy(
            balanced_head(features_u), balanced_label, balanced_mask
        )
        return {
            "cross_entropy": F.cross_entropy(head(features_x), y),
            "pseudo_label": s.weight
            * methods.masked_cross_entropy(head(features_u), pseudo_label, mask),
            "balanced_cross_entropy": s.balanced_weight * balanced_x,
            "balanced_pseudo_label": s.balanced_weight * s.balanced_unlabelled * balanced_u,
        }

    def predict(self, x: Tensor) -> Tensor:
        network = cast(MultiHead, self.ema.network)
        return network.heads["balanced"](network.features(x)).softmax(1)
