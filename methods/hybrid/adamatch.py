"""Berthelot and others (2022): FixMatch with distribution alignment and a relative threshold.

g    = normalise(q * running mean of the labelled predictions / running mean of q)
tau  = threshold * the labelled batch's mean top probability
loss = mean -log p(y|a(x)) + weight * mean 1[max g >= tau] * -log p(argmax g|A(u))
predict: an EMA of the weights
"""

from typing import Annotated

import torch
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.hybrid._alignment import ALIGNMENT_NOTE, AlignmentSettings, RunningMean, align
from methods.info import USB_NOTE
from methods.training.fixmatch_base import MatchMethod
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES


class AdaMatchSettings(AlignmentSettings):
    threshold: Annotated[methods.Rate, methods.Search(0.7, 0.99)] = 0.95
    """tau, as a share of the labelled examples' mean confidence."""
    relative: bool = True
    """Use the relative threshold. If false, tau is `threshold` itself, as in FixMatch."""


@methods.register
class AdaMatch(MatchMethod):
    name = "adamatch"
    info = methods.Info(
        title="AdaMatch",
        family="hybrid",
        idea="Align pseudo-labels with the labelled predictions, which also set the threshold.",
        assumption="smoothness and low density, with classes as frequent as among the labels",
        departures=(
            *MATCH_NOTES,
            "The labelled predictions come from the pass that gives q. As in USB, there is no "
            "random interpolation of logits, and the weight is not ramped up.",
            ALIGNMENT_NOTE,
            USB_NOTE,
        ),
        **methods.cite(
            "Berthelot, David; Roelofs, Rebecca; Sohn, Kihyuk; Carlini, Nicholas; Kurakin, Alex",
            "AdaMatch: A Unified Approach to Semi-Supervised Learning and Domain Adaptation",
            "ICLR",
            2022,
        ),
    )
    settings: AdaMatchSettings
    budgets = {
        "smoke": FIXMATCH_BUDGETS["smoke"] | {"threshold": 0.9},
        "paper": FIXMATCH_BUDGETS["paper"] | {"memory": 1000 / 2**20},
    }
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_alignment": {"align": False},
        "fixed_threshold": {"relative": False},
    }

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        uniform = torch.full((self.task.classes,), 1 / self.task.classes, device=data.device)
        self.mean_labelled = RunningMean(uniform, self.settings)
        self.mean_q = RunningMean(uniform, self.settings)
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Align q with the predictions for the labelled examples.
        p_x, q = methods.forward_concat(self.weak_view_probabilities, x, u)
        g = align(q, self.mean_q(q.mean(0)), self.mean_labelled(p_x.mean(0))) if s.align else q
        confidence, pseudo_label = g.max(1)

        # The relative threshold.
        tau = s.threshold * p_x.amax(1).mean() if s.relative else s.threshold
        mask = confidence >= tau
        self.log("mask_rate", mask)

        logits_x, logits_u = self.training_logits(x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": s.weight * methods.masked_cross_entropy(logits_u, pseudo_label, mask),
        }
