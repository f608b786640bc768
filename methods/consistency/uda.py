"""Xie and others (2020), UDA: a strong view should agree with a weak one's sharpened prediction.

q    = p(y|a(u)), without gradient
loss = mean -log p(y|a(x)) + weight * mean 1[max q >= threshold] * H(sharpen(q, T), p(A(u)))
with annealing, a labelled example is left out while p(y|a(x)) > 1/K + (1 - 1/K) s(t)
predict: an EMA of the weights
"""

from typing import Annotated, Literal

from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import USB_NOTE
from methods.training.fixmatch_base import MatchMethod, MatchSettings
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES


class UDASettings(MatchSettings):
    threshold: Annotated[methods.Rate, methods.Search(0.6, 0.98)] = 0.8
    """The confidence below which an unlabelled example is ignored."""
    temperature: Annotated[PositiveFloat, methods.Search(0.2, 0.8)] = 0.4
    """T, by which q is sharpened."""
    annealing: Literal["none", "linear", "log", "exp"] = "none"
    """s(t) of training signal annealing: t, 1 - exp(-5t) or exp(5t - 5)."""


def annealed_cross_entropy(logits: Tensor, y: Tensor, schedule: str, progress: Tensor) -> Tensor:
    """The mean over the examples of which the model is not yet too sure."""
    if schedule == "none":
        return F.cross_entropy(logits, y)
    schedules = {
        "linear": progress,
        "log": 1 - (-5 * progress).exp(),
        "exp": (5 * progress - 5).exp(),
    }
    chance = 1 / logits.shape[1]
    nll = F.cross_entropy(logits, y, reduction="none")
    kept = (-nll).exp() <= chance + (1 - chance) * schedules[schedule]
    return (kept * nll).sum() / kept.sum().clamp(min=1)


@methods.register
class UDA(MatchMethod):
    name = "uda"
    info = methods.Info(
        title="UDA",
        family="consistency",
        idea="Make a strongly augmented view agree with the sharpened prediction for a weak one.",
        assumption="smoothness and low density: augmentation keeps the class",
        departures=(
            *MATCH_NOTES,
            "Training signal annealing is off, as in USB. Unlike there, T is applied.",
            USB_NOTE,
        ),
        **methods.cite(
            "Xie, Qizhe; Dai, Zihang; Hovy, Eduard; Luong, Minh-Thang; Le, Quoc V.",
            "Unsupervised Data Augmentation for Consistency Training",
            "NeurIPS",
            2020,
        ),
    )
    settings: UDASettings
    budgets = {
        "smoke": FIXMATCH_BUDGETS["smoke"],
        "paper": FIXMATCH_BUDGETS["paper"] | {"threshold": 0.8, "temperature": 0.4},
    }
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_sharpening": {"temperature": 1.0},
        "no_strong_augmentation": {"operations": 0, "cutout": 0.0},
    }

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Soft targets from the weak view, kept where it is confident before sharpening.
        q = self.weak_view_probabilities(u)
        mask = q.amax(1) >= s.threshold
        target = methods.sharpen(q, s.temperature)
        self.log("mask_rate", mask)

        logits_x, logits_u = self.training_logits(x, u)
        return {
            "cross_entropy": annealed_cross_entropy(logits_x, y, s.annealing, progress),
            "consistency": s.weight * methods.masked_cross_entropy(logits_u, target, mask),
        }
