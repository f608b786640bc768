"""Laine and Aila (2017): an example's prediction should agree with an EMA of its earlier ones.

loss = mean -log p(y|x) + weight * ramp(t) * mean |p(a(v_i)) - T_i|^2 / K,
       over labelled and unlabelled examples v_i
after its e-th visit: Z_i <- alpha * Z_i + (1 - alpha) * p(a(v_i)), and T_i = Z_i / (1 - alpha^e)
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.data import labelled_at
from methods.info import AUTHORS_CODE_NOTE, PIXEL_NOISE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.layers import write_rows
from methods.settings import AS_PUBLISHED, ON_MLP


class TemporalEnsemblingSettings(methods.RegularisedSettings):
    steps: PositiveInt = 4400
    lr: PositiveFloat = 0.0102
    weight_decay: NonNegativeFloat = 0.00779
    ramp_end: methods.Share = 0.2
    dropout: methods.Rate = 0.172
    labelled_batch: methods.Batch = 16
    unlabelled_batch: methods.Batch = 128
    weight: NonNegativeFloat = 14.9
    alpha: Annotated[methods.Rate, methods.Search(0.2, 0.8)] = 0.646
    """The share of Z that each visit keeps.
    A target is as old as its example's last visit, so a run of few epochs gains nothing."""


@methods.register
class TemporalEnsembling(methods.Method):
    name = "temporal_ensembling"
    info = methods.Info(
        title="Temporal Ensembling",
        family="consistency",
        idea="Make each prediction agree with an EMA of that example's earlier predictions.",
        assumption="smoothness: a small change of the input keeps the class",
        departures=(
            SHORT_RUN_NOTE,
            "Z is updated at each visit of an example, not after each epoch. An example has no "
            "target on its first visit.",
            "quick: an example of MNIST is visited ten times, not 300.",
            "The labelled term is a mean over labelled examples, so the weight has no factor L/N.",
            PIXEL_NOISE_NOTE,
            AUTHORS_CODE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Laine, Samuli; Aila, Timo",
            "Temporal Ensembling for Semi-Supervised Learning",
            "ICLR",
            2017,
        ),
    )
    settings: TemporalEnsemblingSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"steps": 80, "unlabelled_batch": 48, "weight": 5.0},
        "paper": AS_PUBLISHED | {
            "steps": 150_000, "lr": 3e-3, "warmup": 0.27, "decay": 0.17, "ramp_end": 0.27,
            "weight": 30.0, "alpha": 0.6, "labelled_batch": 8, "unlabelled_batch": 92,
            "input_noise": 0.04, "dropout": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000}}
    paper_recipes = {"cifar10": {}, "svhn": {"steps": 220_000, "input_noise": 0.03}}
    controls = {"no_unlabelled": {"weight": 0.0}, "no_ensembling": {"alpha": 0.0}}
    ensemble: Tensor
    """Z, with the labelled examples first."""
    visits: Tensor

    def __init__(
        self, settings: TemporalEnsemblingSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        n = self.task.n_labelled + self.task.n_unlabelled
        self.register_buffer("ensemble", torch.zeros(n, self.task.classes, device=data.device))
        self.register_buffer("visits", torch.zeros(n, 1, device=data.device))
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        rows_x = data.labelled_rows(s.labelled_batch)
        rows_u = data.unlabelled_rows(s.unlabelled_batch)
        x, y = labelled_at(data, rows_x)
        rows = torch.cat([rows_x, self.task.n_labelled + rows_u])

        # One noisy pass.
        logits = self.classifier(torch.cat([x, data.unlabelled_at(rows_u)]))
        p = logits.softmax(1)

        # The targets, corrected for Z's start at zero.
        ensemble, visits = self.ensemble[rows], self.visits[rows]
        has_target = visits > 0
        target = ensemble / (1 - s.alpha ** visits.clamp(min=1))
        consistency = (has_target * (p - target).square()).mean()
        self.log("mask_rate", has_target)

        # This pass joins the ensemble.
        write_rows(self.ensemble, rows, p.detach().lerp(ensemble, s.alpha))
        write_rows(self.visits, rows, visits + 1)

        weight = s.weight * methods.gaussian_ramp(progress, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(logits[: len(x)], y),
            "consistency": weight * consistency,
        }
