"""Li, Qi, Shi and Gao (2023): FixMatch for unlabelled examples that may belong to no known class.

on a projection of the features, o_k says "class k, not the rest", and r has K + 1 classes
L_mb = mean -log o_y(a(x)) - min over k != y of log(1 - o_k(a(x)))
g    = q, aligned to uniform classes; the open-set target is t = (g_1 o_1, ..., g_K o_K, S),
       where S = sum_k g_k (1 - o_k) is the chance of an outlier, all from a(u)
L_ui = mean 1[max g >= threshold] 1[S < 0.5] * H(g, p(A(u)))
L_op = mean 1[max t >= open_threshold] * H(t, r(A(u)))
loss = mean -log p(y|a(x)) + binary_weight * L_mb + weight * L_ui + open_weight * L_op
predict: p, over the known classes, with an EMA of the weights
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.hybrid._alignment import ALIGNMENT_NOTE, AlignmentSettings, RunningMean, align
from methods.hybrid._heads import MultiHeadMatch
from methods.info import AUTHORS_CODE_NOTE
from methods.networks.layers import mlp
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES


class IOMatchSettings(AlignmentSettings):
    threshold: Annotated[methods.Rate, methods.Search(0.7, 0.99)] = 0.95
    """The confidence of g below which L_ui ignores an example."""
    open_threshold: methods.Rate = 0.5
    """The confidence of t below which L_op does."""
    binary_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of L_mb, which trains the one-against-rest heads."""
    open_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of L_op."""
    open_start: methods.Share = 0.02
    """Progress from which L_op counts."""
    filter_outliers: bool = True
    """Leave out of L_ui the examples whose S is 0.5 or more."""
    projection: PositiveInt = 128
    """Size of the projection."""


def multi_binary_loss(logits: Tensor, y: Tensor) -> Tensor:
    """L_mb, from the logits of o: the true class against its hardest rival."""
    is_true = methods.one_hot(y, logits.shape[1])
    positive = (is_true * F.softplus(-logits)).sum(1)
    hardest_negative = ((1 - is_true) * F.softplus(logits)).amax(1)
    return (positive + hardest_negative).mean()


@methods.register
class IOMatch(MultiHeadMatch):
    name = "iomatch"
    info = methods.Info(
        title="IOMatch",
        family="hybrid",
        idea="Pseudo-label outliers as one further class, and keep them out of the known ones.",
        assumption="smoothness and low density, though some unlabelled classes have no labels",
        departures=(
            *MATCH_NOTES,
            "Each one-against-rest head has one logit, which stands for the authors' two. Only "
            "known classes are predicted, and there is no rotation loss.",
            ALIGNMENT_NOTE,
            AUTHORS_CODE_NOTE,
        ),
        **methods.cite(
            "Li, Zekun; Qi, Lei; Shi, Yinghuan; Gao, Yang",
            "IOMatch: Simplifying Open-Set Semi-Supervised Learning with Joint Inliers and "
            "Outliers Utilization",
            "ICCV",
            2023,
        ),
    )
    settings: IOMatchSettings
    budgets = {
        "smoke": FIXMATCH_BUDGETS["smoke"] | {"threshold": 0.8, "open_start": 0.3},
        "paper": FIXMATCH_BUDGETS["paper"] | {
            "steps": 2**18, "average": 1000 / 2**18, "memory": 128 / 2**18, "open_start": 1 / 256,
            "binary_weight": 1.0, "open_weight": 1.0,
        },
    }  # fmt: skip
    paper_recipes = {"cifar10": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "open_weight": 0.0},
        "no_open_set": {"binary_weight": 0.0, "open_weight": 0.0, "filter_outliers": False},
    }

    def build_heads(self, width: int) -> dict[str, nn.Module]:
        size, classes = self.settings.projection, self.task.classes
        return {
            "projection": mlp(width, (width,), size, "relu"),
            "binary": nn.Linear(size, classes, bias=False),
            "open": nn.Linear(size, classes + 1),
        }

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        uniform = torch.full((self.task.classes,), 1 / self.task.classes, device=data.device)
        self.mean_q = RunningMean(uniform, self.settings)
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s, head, heads = self.settings, self.classifier.head, self.classifier.heads
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        with torch.no_grad():
            # The weak view's closed-set target g, and its open-set target t.
            weak = self.weak_view_features(u)
            q = head(weak).softmax(1)
            g = align(q, self.mean_q(q.mean(0))) if s.align else q
            o = heads["binary"](heads["projection"](weak)).sigmoid()
            outlier_score = (g * (1 - o)).sum(1)
            t = torch.cat([g * o, outlier_score[:, None]], 1)

            # L_ui has the confident inliers, and L_op the confident targets of any kind.
            is_inlier = (outlier_score < 0.5) | (not s.filter_outliers)
            mask = is_inlier & (g.amax(1) >= s.threshold)
            open_mask = (t.amax(1) >= s.open_threshold) & (progress >= s.open_start)
            self.log("mask_rate", mask)
            self.log("inlier_rate", is_inlier)

        features_x, features_u = self.training_features(x, u)
        z_x, z_u = methods.forward_concat(heads["projection"], features_x, features_u)
        return {
            "cross_entropy": F.cross_entropy(head(features_x), y),
            "multi_binary": s.binary_weight * multi_binary_loss(heads["binary"](z_x), y),
            "pseudo_label": s.weight * methods.masked_cross_entropy(head(features_u), g, mask),
            "open_set": s.open_weight
            * methods.masked_cross_entropy(heads["open"](z_u), t, open_mask),
        }
