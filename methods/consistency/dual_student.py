"""Ke, Wang, Yan, Ren and Lau (2019): two students teach each other where they are stable.

v1, v2 are two views of an example; d(p, r) = |p - r|^2 / K, and e_i = d(p_i(v1), p_i(v2))
u is stable for i if both views get the same class, and either has a confidence above `threshold`
j teaches i on u if u is stable for j, and either it is not stable for i or e_j < e_i
L_i  = mean -log p_i(y|x1) + ramp(t) * weight * mean d(p_i(v1), sg p_i(v2))
       + ramp(t) * stabilisation * mean 1[j teaches i] d(p_i(u1), sg p_j(u1))
loss = L_1 + L_2, with v over labelled and unlabelled examples
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import AUTHORS_CODE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import ON_MLP
from methods.training.annealing import ANNEALED_NOTE, ANNEALED_RECIPE
from methods.training.two_networks import FIRST_PREDICTS_NOTE, TwinMethod, TwinSettings


class DualStudentSettings(TwinSettings):
    steps: PositiveInt = 5000
    dropout: methods.Rate = 0.2
    labelled_batch: methods.Batch = 16
    unlabelled_batch: methods.Batch = 48
    weight: NonNegativeFloat = 10.0
    stabilisation: Annotated[NonNegativeFloat, methods.Search(times=3)] = 30.0
    """Final weight of the term by which each student teaches the other."""
    threshold: Annotated[methods.Rate, methods.Search(0.6, 0.95)] = 0.8
    """The confidence that one view of a stable example must pass."""


def squared_distance(p: Tensor, r: Tensor) -> Tensor:
    """The distance d, for each example."""
    return (p - r).square().mean(-1)


def is_taught(p1: Tensor, p2: Tensor, threshold: float) -> Tensor:
    """The mask of where each student is taught. A view's predictions are (2, examples, K)."""
    same_class = p1.argmax(-1) == p2.argmax(-1)
    stable = same_class & (torch.maximum(p1, p2).amax(-1) > threshold)
    e = squared_distance(p1, p2)
    return stable.flip(0) & (~stable | (e.flip(0) < e))


@methods.register
class DualStudent(TwinMethod):
    name = "dual_student"
    info = methods.Info(
        title="Dual Student",
        family="consistency",
        idea="Let two independent students teach each other the examples on which they are stable.",
        assumption="smoothness: a prediction that survives perturbation is more often right",
        components=("classifier", "second classifier"),
        departures=(
            SHORT_RUN_NOTE,
            ANNEALED_NOTE,
            FIRST_PREDICTS_NOTE,
            "Only the first view has a gradient, and each student has one head. The authors' code "
            "trains both views, and has a second head for the consistency terms.",
            "paper: their code divides each sum by the whole batch. The rate and weights here "
            "give the same terms with means. Their network is a 13-layer convnet.",
            AUTHORS_CODE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Ke, Zhanghan; Wang, Daoye; Yan, Qiong; Ren, Jimmy; Lau, Rynson W. H.",
            "Dual Student: Breaking the Limits of the Teacher in Semi-supervised Learning",
            "ICCV",
            2019,
        ),
    )
    settings: DualStudentSettings
    budgets = {
        "smoke": {"steps": 60, "unlabelled_batch": 16, "weight": 3.0, "stabilisation": 3.0},
        "paper": ANNEALED_RECIPE | {
            "steps": 300 * 980, "labelled_batch": 50, "unlabelled_batch": 50, "lr": 0.05,
            "weight_decay": 2e-4, "weight": 20.0, "stabilisation": 100.0, "threshold": 0.8,
            "ramp_end": 5 / 300, "dropout": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 96}}
    paper_recipes = {"cifar10": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "stabilisation": 0.0},
        "no_stabilisation": {"stabilisation": 0.0},
    }

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        inputs = torch.cat([x, data.unlabelled(s.unlabelled_batch)])
        n = len(x)

        # Both students see the same two views. Their outputs are stacked along the first axis.
        students = self.classifier, self.partner
        view1, view2 = methods.forward_concat(self.classifier.augment, inputs, inputs)
        logits = torch.stack([student.forward_preaugmented(view1) for student in students])
        with torch.no_grad():
            logits2 = torch.stack([student.forward_preaugmented(view2) for student in students])
        p1, p2 = logits.softmax(2), logits2.softmax(2)

        # Each student agrees with itself and, where it is taught, with the other.
        consistency = squared_distance(p1, p2)
        taught = is_taught(p1[:, n:].detach(), p2[:, n:], s.threshold)
        stabilisation = taught * squared_distance(p1, p1.detach().flip(0))[:, n:]
        self.log("mask_rate", taught)

        rise = methods.gaussian_ramp(progress, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(logits[0, :n], y) + F.cross_entropy(logits[1, :n], y),
            "consistency": s.weight * rise * consistency.mean(1).sum(),
            "stabilisation": s.stabilisation * rise * stabilisation.mean(1).sum(),
        }
