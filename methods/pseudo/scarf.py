"""Bahri, Jiang, Tay and Metzler (2022): contrast a row with a corrupted copy, then fine-tune.

u~   = u, with a share c of its columns redrawn from those columns' own values
s_ij = the cosine of g(f(u_i)) and g(f(u~_j)), for the encoder f and the pretraining head g
1. pretrain f and g: loss = mean_i -log(exp(s_ii / tau) / mean_k exp(s_ik / tau))
2. drop g, and fine-tune f with a classification head h: loss = mean -log softmax(h(f(x)))_y
"""

import math
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.swap import SWAP_NOTE, ColumnSwap
from methods.info import SAMPLING_NOTE, SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE
from methods.networks.layers import mlp
from methods.settings import AS_PUBLISHED, NO_NOISE


class SCARFSettings(methods.ClassifierSettings):
    steps: PositiveInt = 500
    lr: PositiveFloat = 1e-3
    labelled_batch: methods.Batch = 64
    input_noise: NonNegativeFloat = 0.3
    pretrain_steps: NonNegativeInt = 1500
    """Updates of the contrastive stage."""
    pretrain_lr: Annotated[PositiveFloat, methods.Search(times=3)] = 2e-3
    """Peak learning rate of the contrastive stage."""
    unlabelled_batch: methods.Batch = 128
    """Rows per step of the contrastive stage, each of which is the others' negative."""
    corruption: Annotated[methods.Share, methods.Search(0.15, 0.8)] = 0.6
    """c, the share of a row's columns that are redrawn."""
    temperature: Annotated[PositiveFloat, methods.Search(0.1, 1.0, log=True)] = 1.0
    """tau, which divides the cosines."""


@methods.register
class SCARF(methods.Method):
    name = "scarf"
    info = methods.Info(
        title="SCARF",
        family="pseudo",
        idea="Learn to match each row with its corrupted copy, then fine-tune on the labels.",
        assumption="manifold: what the columns say of each other also tells the class",
        departures=(
            SHORT_RUN_NOTE,
            SWAP_NOTE,
            "The classification head is linear, where the paper's has two layers. Both stages "
            "take a fixed number of steps, where the authors stop early on validation rows.",
            "quick: fine-tuning has noise on its inputs, as the baseline has.",
            SECONDARY_SOURCE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Bahri, Dara; Jiang, Heinrich; Tay, Yi; Metzler, Donald",
            "SCARF: Self-Supervised Contrastive Learning using Random Feature Corruption",
            "ICLR",
            2022,
        ),
    )
    settings: SCARFSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 80, "pretrain_steps": 40},
        "paper": AS_PUBLISHED | NO_NOISE | {
            "pretrain_steps": 20_000, "steps": 2000, "pretrain_lr": 1e-3, "labelled_batch": 128,
            "widths": (256, 256, 256, 256),
        },
    }  # fmt: skip
    controls = {"no_pretraining": {"pretrain_steps": 0}}

    def __init__(
        self, settings: SCARFSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)
        self.corrupt = ColumnSwap(task, math.prod(task.shape))
        width = settings.widths[-1]
        self.projection = mlp(width, (width,), width, "relu")

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s = self.settings
        pretrained = nn.ModuleList([self.classifier.trunk, self.classifier.top, self.projection])
        self.pretraining = methods.Adam(pretrained.parameters(), s, lr=s.pretrain_lr)

        def step(progress: Tensor) -> methods.Terms:
            return self.pretraining.minimise(self.contrastive_loss(data), progress)

        return [
            *self.calibration(data),
            methods.Stage("pretrain", s.pretrain_steps, step, predicts=False),
            self.minimising("fine-tune", self.classifier, data),
        ]

    def contrastive_loss(self, data: methods.TrainData) -> methods.Terms:
        s = self.settings
        u = data.unlabelled(s.unlabelled_batch)
        corrupted = self.corrupt.exactly(u, s.corruption)

        # Embed both views on the unit sphere.
        with self.classifier.without_noise():
            features, corrupted_features = methods.forward_concat(
                self.classifier.features, u, corrupted
            )
        z = F.normalize(self.projection(features))
        z_corrupted = F.normalize(self.projection(corrupted_features))

        # InfoNCE: each row picks out its own copy. The paper's mean over k takes off log N.
        logits = z @ z_corrupted.T / s.temperature
        own_copy = torch.arange(len(u), device=u.device)
        self.log("matched", logits.argmax(1) == own_copy)
        return {"contrastive": F.cross_entropy(logits, own_copy) - math.log(len(u))}

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        x, y = data.labelled(self.settings.labelled_batch)
        return {"cross_entropy": F.cross_entropy(self.classifier(x), y)}
