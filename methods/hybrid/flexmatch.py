"""Zhang and others (2021): FixMatch with a lower threshold for classes that are behind.

n_k counts the rows whose latest guess above the threshold was k, and n_0 those with none
beta_k = n_k / max(n_0, max_j n_j); class k's threshold is threshold * beta_k / (2 - beta_k)
"""

import torch
from torch import Tensor

from methods.base import Stage
from methods.data import TrainData
from methods.hybrid.fixmatch import DEPARTURES, FixMatch
from methods.info import Info, cite
from methods.registry import register


@register
class FlexMatch(FixMatch):
    name = "flexmatch"
    revision = 2
    info = Info(
        title="FlexMatch",
        family="hybrid",
        idea="Lower FixMatch's threshold for the classes that have collected few sure guesses.",
        assumption="smoothness and low density, with classes of similar size",
        departures=DEPARTURES,
        **cite(
            "Zhang, Bowen; Wang, Yidong; Hou, Wenxin; Wu, Hao; Wang, Jindong; Okumura, Manabu; "
            "Shinozaki, Takahiro",
            "FlexMatch: Boosting Semi-Supervised Learning with Curriculum Pseudo Labeling",
            "NeurIPS",
            2021,
        ),
    )
    latest: Tensor
    """Each unlabelled row's latest sure guess, or K for none."""

    def stages(self, data: TrainData) -> list[Stage]:
        none = data.y_labelled.new_full((self.task.n_unlabelled,), self.task.classes)
        self.register_buffer("latest", none)
        return super().stages(data)

    def accepted(self, q: Tensor, rows: Tensor) -> Tensor:
        threshold, (confidence, guess) = self.settings.threshold, q.max(1)
        counts = q.new_zeros(self.task.classes + 1)
        counts.scatter_add_(0, self.latest, q.new_ones(len(self.latest)))
        beta = (counts / counts.max())[guess]
        self.latest.scatter_(
            0, rows, torch.where(confidence >= threshold, guess, self.latest[rows])
        )
        return confidence >= threshold * beta / (2 - beta)
