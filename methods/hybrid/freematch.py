"""Wang and others (2023): FixMatch with thresholds that follow the model's own confidence.

tau, p~, h~: moving averages of the batch's mean confidence, mean q and histogram of guesses
class k's threshold is tau * p~_k / max p~
fairness = sum_k a_k log b_k, a = normalised p~ / h~, b = normalised p- / h-,
           p- and h- being the mean prediction and histogram of the accepted strong views
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from methods.base import Stage, Terms
from methods.data import TrainData
from methods.hybrid.fixmatch import DEPARTURES, PAPER, SMOKE, FixMatch, MatchSettings
from methods.info import Info, cite
from methods.networks.layers import one_hot
from methods.registry import register
from methods.settings import Share


class FreeMatchSettings(MatchSettings):
    memory: Share = 0.01
    """Horizon of the averages behind the thresholds, as a share of the steps."""
    fairness: NonNegativeFloat = 0.01
    """Weight of the fairness term."""


def balanced(mean: Tensor, histogram: Tensor) -> Tensor:
    """mean / histogram, normalised, with 1/0 taken as 0."""
    ratio = mean * (histogram > 0) / histogram.clamp(min=1e-12)
    return ratio / ratio.sum().clamp(min=1e-12)


@register
class FreeMatch(FixMatch):
    name = "freematch"
    revision = 2
    info = Info(
        title="FreeMatch",
        family="hybrid",
        idea="Set FixMatch's thresholds from running means of the model's own confidence.",
        assumption="smoothness and low density: augmentation keeps the class",
        departures=DEPARTURES,
        **cite(
            "Wang, Yidong; Chen, Hao; Heng, Qiang; Hou, Wenxin; Fan, Yue; Wu, Zhen; Wang, Jindong; "
            "Savvides, Marios; Shinozaki, Takahiro; Raj, Bhiksha; Schiele, Bernt; Xie, Xing",
            "FreeMatch: Self-adaptive Thresholding for Semi-supervised Learning",
            "ICLR",
            2023,
        ),
    )
    settings_type = FreeMatchSettings
    budgets = {
        budget: {key: value for key, value in recipe.items() if key != "threshold"}
        for budget, recipe in (("smoke", SMOKE), ("paper", PAPER | {"memory": PAPER["average"]}))
    }
    tau: Tensor
    mean_q: Tensor
    histogram: Tensor

    def stages(self, data: TrainData) -> list[Stage]:
        k = self.task.classes
        for name, shape in (("tau", ()), ("mean_q", (k,)), ("histogram", (k,))):
            self.register_buffer(name, torch.full(shape, 1 / k, device=data.device))
        return super().stages(data)

    def accepted(self, q: Tensor, rows: Tensor) -> Tensor:
        confidence, guess = q.max(1)
        rate = 1 / max(1, self.settings.memory * self.settings.steps)
        self.tau.lerp_(confidence.mean(), rate)
        self.mean_q.lerp_(q.mean(0), rate)
        self.histogram.lerp_(one_hot(guess, self.task.classes).mean(0), rate)
        return confidence >= self.tau * (self.mean_q / self.mean_q.max())[guess]

    def further_terms(self, strong: Tensor, mask: Tensor) -> Terms:
        p, kept = strong.softmax(1), mask.float()
        b = balanced(kept @ p, kept @ one_hot(p.argmax(1), self.task.classes))
        a = balanced(self.mean_q, self.histogram)
        return {"fairness": self.settings.fairness * (a * (b + 1e-12).log()).sum()}
