"""Wang and others (2023): FixMatch with thresholds that follow the model's own confidence.

tau, p~, h~ are EMAs of the batch's mean confidence, mean q and histogram of pseudo-labels
tau_k = tau * p~_k / max p~
L_u   = mean 1[max q >= tau_y'] * -log p(y'|A(u)), as in FixMatch
L_f   = sum_k a_k log b_k, with a = SumNorm(p~ / h~) and b = SumNorm(p- / h-),
        where p- and h- are the mean prediction and the histogram of the strong views in the mask
loss  = mean -log p(y|a(x)) + weight * L_u + fairness * L_f
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.training.fixmatch_base import MatchMethod, MatchSettings
from methods.training.fixmatch_recipes import (
    FIXMATCH_BUDGETS,
    MATCH_NOTES,
    without_threshold,
)


class FreeMatchSettings(MatchSettings):
    memory: methods.Share = 0.01
    """Horizon of the EMAs behind the thresholds, as a share of the steps."""
    fairness: NonNegativeFloat = 0.01
    """Weight of the fairness term."""
    fixed_threshold: methods.Rate | None = None
    """One threshold for all classes and steps, as in FixMatch; null for the self-adaptive one."""


def sum_norm(mean: Tensor, histogram: Tensor) -> Tensor:
    """SumNorm(mean / histogram), with 1/0 taken as 0."""
    ratio = mean * (histogram > 0) / histogram.clamp(min=1e-12)
    return ratio / ratio.sum().clamp(min=1e-12)


@methods.register
class FreeMatch(MatchMethod):
    name = "freematch"
    revision = 3
    info = methods.Info(
        title="FreeMatch",
        family="hybrid",
        idea="Set FixMatch's thresholds from running means of the model's own confidence.",
        assumption="smoothness and low density: augmentation keeps the class",
        departures=MATCH_NOTES,
        **methods.cite(
            "Wang, Yidong; Chen, Hao; Heng, Qiang; Hou, Wenxin; Fan, Yue; Wu, Zhen; Wang, Jindong; "
            "Savvides, Marios; Shinozaki, Takahiro; Raj, Bhiksha; Schiele, Bernt; Xie, Xing",
            "FreeMatch: Self-adaptive Thresholding for Semi-supervised Learning",
            "ICLR",
            2023,
        ),
    )
    settings: FreeMatchSettings
    budgets = {
        "smoke": without_threshold(FIXMATCH_BUDGETS["smoke"]),
        "paper": without_threshold(FIXMATCH_BUDGETS["paper"]) | {"memory": 1000 / 2**20},
    }
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "fairness": 0.0},
        "no_fairness": {"fairness": 0.0},
        "fixed_threshold": {"fixed_threshold": 0.95},
    }
    tau: Tensor
    mean_q: Tensor
    histogram: Tensor

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        k = self.task.classes
        for name, shape in (("tau", ()), ("mean_q", (k,)), ("histogram", (k,))):
            self.register_buffer(name, torch.full(shape, 1 / k, device=data.device))
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        classes = self.task.classes
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Pseudo-label the weak view, and update tau, p~ and h~.
        q = self.weak_view_probabilities(u)
        confidence, pseudo_label = q.max(1)
        ema_weight = 1 / max(1, s.memory * s.steps)
        self.tau.lerp_(confidence.mean(), ema_weight)
        self.mean_q.lerp_(q.mean(0), ema_weight)
        self.histogram.lerp_(methods.one_hot(pseudo_label, classes).mean(0), ema_weight)

        # The self-adaptive threshold: the global one, scaled for each class.
        adaptive = self.tau * (self.mean_q / self.mean_q.max())[pseudo_label]
        threshold = adaptive if s.fixed_threshold is None else s.fixed_threshold
        mask = (confidence >= threshold).float()
        self.log("mask_rate", mask)

        # FixMatch's two terms.
        logits_x, logits_u = self.training_logits(x, u)
        terms = {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": s.weight * methods.masked_cross_entropy(logits_u, pseudo_label, mask),
        }

        # Self-adaptive fairness.
        p = logits_u.softmax(1)
        a = sum_norm(self.mean_q, self.histogram)
        b = sum_norm(mask @ p, mask @ methods.one_hot(p.argmax(1), classes))
        return terms | {"fairness": s.fairness * (a * (b + 1e-12).log()).sum()}
