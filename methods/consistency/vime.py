"""Yoon, Zhang, Jordon and van der Schaar (2020): undo a row's corruption, then be steady under it.

u~ = u, with each column redrawn from its own values with probability p_m; m = 1[u~ != u]
1. fit the encoder e with a mask estimator s_m and a feature estimator s_r:
   loss = mean BCE(m, s_m(e(u~))) + alpha * mean (u - s_r(e(u~)))^2
2. freeze e, and fit the predictor f:
   loss = mean -log softmax(f(e(x)))_y + beta * mean Var_k f(e(u~_k)), over K corruptions of u
"""

import math
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.swap import SWAP_NOTE, ColumnSwap
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.layers import Pixels
from methods.settings import AS_PUBLISHED, NO_NOISE


class VIMESettings(methods.ClassifierSettings):
    steps: PositiveInt = 800
    lr: PositiveFloat = 1e-3
    labelled_batch: methods.Batch = 64
    input_noise: NonNegativeFloat = 0.3
    pretrain_steps: NonNegativeInt = 1000
    """Updates of the encoder."""
    pretrain_lr: Annotated[PositiveFloat, methods.Search(times=3)] = 3e-3
    """The encoder's peak learning rate."""
    unlabelled_batch: methods.Batch = 64
    """Unlabelled examples per step, in both stages."""
    corruption: Annotated[methods.Share, methods.Search(0.05, 0.6, log=True)] = 0.3
    """p_m, the chance that a column is redrawn."""
    alpha: Annotated[NonNegativeFloat, methods.Search(times=3)] = 2.0
    """Weight of the reconstruction, beside the mask's cross-entropy."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=5)] = 1.0
    """beta, the weight of the logits' variance."""
    copies: Annotated[int, Field(ge=2)] = 3
    """K, the corrupted copies of each unlabelled example."""


@methods.register
class VIME(methods.Method):
    name = "vime"
    info = methods.Info(
        title="VIME",
        family="consistency",
        idea="Learn to find and undo swapped values, then predict steadily under such swaps.",
        assumption="manifold and smoothness: swapping a few values keeps the class",
        components=("encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            SWAP_NOTE,
            "The encoder is the first layer of the shared network, and the predictor is the rest. "
            "The authors' encoder is as wide as its input.",
            "As in the authors' code, the consistency term is the variance of the logits, and the "
            "mask marks the values that changed.",
            "The feature estimator is linear, since our columns are not scaled to [0, 1]. Adam "
            "replaces RMSprop, every batch is corrupted afresh, and nothing stops early.",
            "quick: the second stage has noise on its inputs. Without that or early stopping, the "
            "predictor learns the labelled rows by heart and answers the same for all others.",
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Yoon, Jinsung; Zhang, Yao; Jordon, James; van der Schaar, Mihaela",
            "VIME: Extending the Success of Self- and Semi-supervised Learning to Tabular Domain",
            "NeurIPS",
            2020,
        ),
    )
    settings: VIMESettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 80, "pretrain_steps": 60, "lr": 3e-3},
        "paper": AS_PUBLISHED | NO_NOISE | {
            "pretrain_steps": 4000, "pretrain_lr": 1e-3, "steps": 1000, "widths": (784, 100, 100),
            "labelled_batch": 128, "unlabelled_batch": 128,
        },
    }  # fmt: skip
    paper_recipes = {"mnist": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_consistency": {"weight": 0.0},
        "no_pretraining": {"pretrain_steps": 0},
    }

    def __init__(
        self, settings: VIMESettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)
        self.corrupt = ColumnSwap(task, math.prod(task.shape))
        self.pixels = Pixels(task, settings.min_sd)
        self.mask_estimator = nn.Linear(self.classifier.trunk_width, self.pixels.size)
        self.feature_estimator = nn.Linear(self.classifier.trunk_width, self.pixels.size)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s, classifier = self.settings, self.classifier
        pretrained = nn.ModuleList([classifier.trunk, self.mask_estimator, self.feature_estimator])
        predictor = nn.ModuleList([classifier.top, classifier.head])
        self.pretraining = methods.Adam(pretrained.parameters(), s, lr=s.pretrain_lr)

        def step(progress: Tensor) -> methods.Terms:
            return self.pretraining.minimise(self.pretext_loss(data), progress)

        return [
            *self.calibration(data),
            methods.Stage("pretrain", s.pretrain_steps, step, predicts=False),
            self.minimising("predict", predictor, data),
        ]

    def pretext_loss(self, data: methods.TrainData) -> methods.Terms:
        s = self.settings
        u = data.unlabelled(s.unlabelled_batch)
        corrupted = self.corrupt(u, s.corruption)
        mask = (self.pixels(corrupted) != self.pixels(u)).float()

        with self.classifier.without_noise():
            encoded = self.classifier.trunk(corrupted).relu()
        return {
            "mask": F.binary_cross_entropy_with_logits(self.mask_estimator(encoded), mask),
            "reconstruction": s.alpha * F.mse_loss(self.feature_estimator(encoded), self.pixels(u)),
        }

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        copies = self.corrupt(torch.cat([u] * s.copies), s.corruption)

        # The encoder is frozen.
        with torch.no_grad():
            encoded = self.classifier.trunk(torch.cat([x, copies]))
        logits = self.classifier.head(self.classifier.top(encoded))
        logits_x, logits_copies = logits.split([len(x), len(copies)])

        # Each logit's variance over an example's K copies.
        variance = logits_copies.view(s.copies, len(u), -1).var(0, correction=0)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "consistency": s.weight * variance.mean(),
        }
