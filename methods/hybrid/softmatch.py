"""Chen and others (2023): FixMatch with a Gaussian weight in place of the threshold.

g    = max normalise(q / running mean of q); m and v are the running mean and variance of g
w    = exp(-min(g - m, 0)^2 / (2 v / 4)), a Gaussian below the mean confidence and 1 above it
loss = mean -log p(y|a(x)) + weight * mean w * -log p(y'|A(u)), where y' = argmax q is not aligned
predict: an EMA of the weights
"""

import torch
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.hybrid._alignment import ALIGNMENT_NOTE, AlignmentSettings, RunningMean, align
from methods.info import USB_NOTE
from methods.training.fixmatch_base import MatchMethod
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES, without_threshold


class SoftMatchSettings(AlignmentSettings):
    fixed_threshold: methods.Rate | None = None
    """A weight of 1 where g reaches this, and else 0, as in FixMatch; null for the Gaussian."""


@methods.register
class SoftMatch(MatchMethod):
    name = "softmatch"
    info = methods.Info(
        title="SoftMatch",
        family="hybrid",
        idea="Weight each pseudo-label by a Gaussian of its confidence, rather than drop it.",
        assumption="smoothness and low density, with classes of similar size",
        departures=(*MATCH_NOTES, ALIGNMENT_NOTE, USB_NOTE),
        **methods.cite(
            "Chen, Hao; Tao, Ran; Fan, Yue; Wang, Yidong; Wang, Jindong; Schiele, Bernt; "
            "Xie, Xing; Raj, Bhiksha; Savvides, Marios",
            "SoftMatch: Addressing the Quantity-Quality Trade-off in Semi-supervised Learning",
            "ICLR",
            2023,
        ),
    )
    settings: SoftMatchSettings
    budgets = {
        "smoke": without_threshold(FIXMATCH_BUDGETS["smoke"]) | {"weight": 0.3},
        "paper": without_threshold(FIXMATCH_BUDGETS["paper"]) | {"memory": 1000 / 2**20},
    }
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_alignment": {"align": False},
        "fixed_threshold": {"fixed_threshold": 0.95},
    }

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        uniform = torch.full((self.task.classes,), 1 / self.task.classes, device=data.device)
        self.mean_q = RunningMean(uniform, self.settings)
        self.mean_g = RunningMean(uniform[0], self.settings)
        self.variance_g = RunningMean(uniform.new_ones(()), self.settings)
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # The confidence of each pseudo-label, after alignment to uniform classes.
        q = self.weak_view_probabilities(u)
        g = (align(q, self.mean_q(q.mean(0))) if s.align else q).amax(1)

        # The truncated Gaussian weight.
        m, v = self.mean_g(g.mean()), self.variance_g(g.var())
        gaussian = (-2 * (g - m).clamp(max=0).square() / (v + 1e-12)).exp()
        w = gaussian if s.fixed_threshold is None else g >= s.fixed_threshold
        self.log("mask_rate", w)

        logits_x, logits_u = self.training_logits(x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": s.weight * methods.masked_cross_entropy(logits_u, q.argmax(1), w),
        }
