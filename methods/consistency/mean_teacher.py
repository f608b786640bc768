"""Tarvainen and Valpola (2017): a student agrees with a moving average of its own weights.

loss = mean -log p(y|x) + weight * ramp(t) * mean |p(a(v)) - p_teacher(a'(v))|^2 / K, over all rows
predict: the teacher
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import ADAPTED, PLUMBING, SHORT_RUN, Info, Terms
from methods.data import TrainData
from methods.parts.citing import cite
from methods.parts.losses import consistency
from methods.parts.schedules import gaussian_ramp
from methods.parts.smoothed import Smoothed, SmoothedSettings
from methods.registry import register
from methods.settings import AS_PUBLISHED, ON_MLP, Batch, Share


class MeanTeacherSettings(SmoothedSettings):
    steps: PositiveInt = 5000
    labelled_batch: Batch = 16
    unlabelled_batch: Batch = 80
    weight: NonNegativeFloat = 30.0
    average: Share = 0.01


@register
class MeanTeacher(Smoothed):
    name = "mean_teacher"
    info = Info(
        title="Mean Teacher",
        family="consistency",
        idea="Make a student agree with a moving average of its own weights.",
        assumption="smoothness: a small change of the input keeps the class",
        components=("classifier", "teacher"),
        departures=(SHORT_RUN, ADAPTED, PLUMBING),
        **cite(
            "Tarvainen, Antti; Valpola, Harri",
            "Mean Teachers are Better Role Models: Weight-averaged Consistency Targets Improve "
            "Semi-supervised Deep Learning Results",
            "NeurIPS",
            2017,
        ),
    )
    settings_type = MeanTeacherSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"steps": 80},
        "paper": AS_PUBLISHED | {
            "steps": 150_000, "warmup": 0.27, "decay": 0.17, "ramp_end": 0.27, "weight": 100.0,
            "labelled_batch": 25, "unlabelled_batch": 75, "average": 1000 / 150_000,
            "input_noise": 0.15, "dropout": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 112}}

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        rows = torch.cat([x, data.unlabelled(s.unlabelled_batch)])
        student, teacher = self.classifier(rows), self.averaged(rows)
        weight = s.weight * gaussian_ramp(progress, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(student[: len(y)], y),
            "consistency": weight * consistency(student, teacher),
        }
