"""Tarvainen and Valpola (2017): a student agrees with an EMA of its own weights, the teacher.

J    = mean |p(a(v)) - p_teacher(a'(v))|^2 / K, over labelled and unlabelled examples v
loss = mean -log p(y|x) + weight * ramp(t) * J
predict: the teacher
In regression p is the predicted value, and the labelled term is the squared error.
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import PIXEL_NOISE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import AS_PUBLISHED, ON_MLP


class MeanTeacherSettings(methods.RegularisedSettings, methods.EMASettings):
    steps: PositiveInt = 5000
    dropout: methods.Rate = 0.2
    labelled_batch: methods.Batch = 16
    unlabelled_batch: methods.Batch = 80
    weight: NonNegativeFloat = 30.0
    average: methods.Share = 0.01


@methods.register
class MeanTeacher(methods.EMAMethod):
    name = "mean_teacher"
    revision = 2
    info = methods.Info(
        title="Mean Teacher",
        family="consistency",
        idea="Make a student agree with an EMA of its own weights.",
        assumption="smoothness: a small change of the input keeps the class",
        components=("classifier", "teacher"),
        departures=(
            SHORT_RUN_NOTE,
            PIXEL_NOISE_NOTE,
            "paper: the recipes are those of the authors' TensorFlow code. On SVHN a batch has two "
            "labelled examples, where they have one, and the EMA's decay is 0.999 from the start.",
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Tarvainen, Antti; Valpola, Harri",
            "Mean Teachers are Better Role Models: Weight-averaged Consistency Targets Improve "
            "Semi-supervised Deep Learning Results",
            "NeurIPS",
            2017,
        ),
    )
    settings: MeanTeacherSettings
    backbones = ("cnn", "mlp", "wrn")
    supported_tasks = ("classification", "regression")
    budgets = {
        "smoke": {"steps": 80},
        "paper": AS_PUBLISHED | {
            "steps": 150_000, "warmup": 0.27, "decay": 0.17, "ramp_end": 0.27, "weight": 100.0,
            "labelled_batch": 8, "unlabelled_batch": 92, "average": 1000 / 150_000,
            "input_noise": 0.04, "dropout": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 112}}
    paper_recipes = {
        "cifar10": {},
        "svhn": {
            "steps": 180_000, "warmup": 0.22, "decay": 0.14, "ramp_end": 0.22, "input_noise": 0.03,
            "labelled_batch": 2, "unlabelled_batch": 98, "average": 1000 / 180_000,
        },
    }  # fmt: skip
    regression_recipe = {"weight": 1.0}
    controls = {"no_unlabelled": {"weight": 0.0}, "no_ema": {"average": 0.0}}

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Student and teacher each draw their own augmentation and noise.
        inputs = torch.cat([x, u])
        student_outputs = self.classifier(inputs)
        teacher_outputs = self.ema(inputs)
        terms = methods.labelled_term(student_outputs[: len(x)], y)

        weight = s.weight * methods.gaussian_ramp(progress, s.ramp_end)
        p, teacher_p = self.task.prediction(student_outputs), self.task.prediction(teacher_outputs)
        return terms | {"consistency": weight * F.mse_loss(p, teacher_p)}
