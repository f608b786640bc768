"""Zhang and others (2021): FixMatch with a lower threshold for the classes that are learned slowly.

sigma_k = the number of unlabelled examples whose latest confident pseudo-label was k
beta_k  = sigma_k / max(max_j sigma_j, the number that have had none)
T_k     = tau * beta_k / (2 - beta_k), where tau is `threshold`
loss    = mean -log p(y|a(x)) + weight * mean 1[max q >= T_y'] * -log p(y'|A(u)), as in FixMatch
"""

import torch
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.training.fixmatch_base import FixMatchSettings, MatchMethod
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES


class FlexMatchSettings(FixMatchSettings):
    curriculum: bool = True
    """Give each class its own threshold. If false, all have tau, as in FixMatch."""


@methods.register
class FlexMatch(MatchMethod):
    name = "flexmatch"
    revision = 3
    info = methods.Info(
        title="FlexMatch",
        family="hybrid",
        idea="Lower FixMatch's threshold for the classes with few confident pseudo-labels.",
        assumption="smoothness and low density, with classes of similar size",
        departures=MATCH_NOTES,
        **methods.cite(
            "Zhang, Bowen; Wang, Yidong; Hou, Wenxin; Wu, Hao; Wang, Jindong; Okumura, Manabu; "
            "Shinozaki, Takahiro",
            "FlexMatch: Boosting Semi-Supervised Learning with Curriculum Pseudo Labeling",
            "NeurIPS",
            2021,
        ),
    )
    settings: FlexMatchSettings
    budgets = FIXMATCH_BUDGETS
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {"no_unlabelled": {"weight": 0.0}, "fixed_threshold": {"curriculum": False}}
    latest: Tensor
    """Each unlabelled example's latest confident pseudo-label, or K if it has had none."""

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        none = data.y_labelled.new_full((self.task.n_unlabelled,), self.task.classes)
        self.register_buffer("latest", none)
        return super().stages(data)

    def curriculum_mask(self, q: Tensor, indices: Tensor) -> Tensor:
        """The mask of pseudo-labels that reach their class's threshold. It updates `latest`."""
        tau = self.settings.threshold
        confidence, pseudo_label = q.max(1)

        # The learning effect of each class; the last count is of examples with no pseudo-label.
        sigma = q.new_zeros(self.task.classes + 1)
        sigma.scatter_add_(0, self.latest, q.new_ones(len(self.latest)))
        beta = (sigma / sigma.max())[pseudo_label]

        # Only pseudo-labels that reach the fixed tau count towards it.
        latest = torch.where(confidence >= tau, pseudo_label, self.latest[indices])
        self.latest.scatter_(0, indices, latest)
        return confidence >= tau * beta / (2 - beta)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        indices = data.unlabelled_rows(s.unlabelled_batch)
        u = data.unlabelled_at(indices)

        # Pseudo-label the weak view, and keep the labels that reach their class's threshold.
        q = self.weak_view_probabilities(u)
        mask = self.curriculum_mask(q, indices) if s.curriculum else q.amax(1) >= s.threshold
        self.log("mask_rate", mask)

        # FixMatch's two terms.
        logits_x, logits_u = self.training_logits(x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": s.weight * methods.masked_cross_entropy(logits_u, q.argmax(1), mask),
        }
