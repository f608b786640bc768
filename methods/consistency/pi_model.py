"""Laine and Aila (2017), the Pi-model: two noisy passes over an example should agree.

loss = mean -log p(y|x) + weight * ramp(t) * mean |p(a(v)) - p(a'(v))|^2 / K,
       over labelled and unlabelled examples v
In regression p is the predicted value, and the labelled term is the squared error.
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import PIXEL_NOISE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import AS_PUBLISHED, ON_MLP


class PiModelSettings(methods.RegularisedSettings):
    steps: PositiveInt = 3400
    dropout: methods.Rate = 0.2
    labelled_batch: methods.Batch = 16
    unlabelled_batch: methods.Batch = 64
    weight: NonNegativeFloat = 30.0


@methods.register
class PiModel(methods.Method):
    name = "pi_model"
    info = methods.Info(
        title="Pi-model",
        family="consistency",
        idea="Make two differently perturbed passes over an example agree.",
        assumption="smoothness: a small change of the input keeps the class",
        departures=(
            SHORT_RUN_NOTE,
            "The labelled term is a mean over labelled examples, so the weight has no factor L/N.",
            PIXEL_NOISE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Laine, Samuli; Aila, Timo",
            "Temporal Ensembling for Semi-Supervised Learning",
            "ICLR",
            2017,
        ),
    )
    settings: PiModelSettings
    backbones = ("cnn", "mlp", "wrn")
    supported_tasks = ("classification", "regression")
    budgets = {
        "smoke": {"steps": 80},
        "paper": AS_PUBLISHED | {
            "steps": 150_000, "warmup": 0.27, "decay": 0.17, "ramp_end": 0.27, "weight": 100.0,
            "unlabelled_batch": 100, "input_noise": 0.04, "dropout": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 12_000, "unlabelled_batch": 112}}
    paper_recipes = {"cifar10": {}, "svhn": {"steps": 220_000, "input_noise": 0.03}}
    regression_recipe = {"weight": 1.0}
    controls = {"no_unlabelled": {"weight": 0.0}}

    def __init__(
        self, settings: PiModelSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # Two passes, each with its own augmentation and noise. Both get a gradient.
        inputs = torch.cat([x, u])
        outputs, other_outputs = methods.forward_concat(self.classifier, inputs, inputs)
        terms = methods.labelled_term(outputs[: len(x)], y)

        weight = s.weight * methods.gaussian_ramp(progress, s.ramp_end)
        p, other_p = self.task.prediction(outputs), self.task.prediction(other_outputs)
        return terms | {"consistency": weight * F.mse_loss(p, other_p)}
