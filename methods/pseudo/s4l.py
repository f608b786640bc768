"""Zhai, Oliver, Kolesnikov and Beyer (2019), S4L-Rotation: a second head predicts rotations.

R_j turns an image by j quarter turns, and r is the second head's softmax
L_rot(v) = mean over j of -log r(j|R_j a(v))
loss     = mean -log p(y|a(x)) + weight * (mean L_rot(x) + mean L_rot(u)) / 2
with `turned_labels`, the first term is a mean over the four R_j a(x)
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.rotation import TURNS, turn
from methods.info import ADAM_NOTE, AUTHORS_CODE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.heads import MultiHead, feature_width
from methods.settings import AS_PUBLISHED


class S4LSettings(methods.ClassifierSettings):
    steps: PositiveInt = 3600
    lr: PositiveFloat = 0.0162
    dropout: methods.Rate = 0.364
    weight_decay: NonNegativeFloat = 0.177
    labelled_batch: methods.Batch = 16
    unlabelled_batch: methods.Batch = 24
    """Unlabelled examples per step, each in four turns."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 2.49
    """Weight of the rotation loss."""
    turned_labels: bool = False
    """Classify the turned copies too, as the paper does. That confuses a 6 with a 9."""


@methods.register
class S4L(methods.Method):
    name = "s4l"
    info = methods.Info(
        title="S4L",
        family="pseudo",
        idea="Learn to tell by how many quarter turns an image was rotated, beside its class.",
        assumption="self-supervision: what shows an image's upright also shows its class",
        departures=(
            SHORT_RUN_NOTE,
            "quick: the class loss has the upright copies alone.",
            "An image that is not square is stretched back to its shape after a turn.",
            ADAM_NOTE,
            "paper: the authors' recipe is for ImageNet, so this one keeps its batches and "
            "objective, and has a length and rate of our own.",
            AUTHORS_CODE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Zhai, Xiaohua; Oliver, Avital; Kolesnikov, Alexander; Beyer, Lucas",
            "S4L: Self-Supervised Semi-Supervised Learning",
            "ICCV",
            2019,
        ),
    )
    settings: S4LSettings
    backbones = ("cnn", "wrn")
    budgets = {
        "smoke": {"steps": 60, "unlabelled_batch": 4, "weight": 1.0},
        "paper": AS_PUBLISHED | {
            "steps": 100_000, "lr": 1e-3, "decay": 0.3, "weight_decay": 1e-3, "weight": 1.0,
            "labelled_batch": 256, "unlabelled_batch": 256, "turned_labels": True, "dropout": 0.0,
        },
    }  # fmt: skip
    controls = {"no_unlabelled": {}, "no_rotation": {"weight": 0.0}}

    def __init__(
        self, settings: S4LSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        classifier = methods.build_classifier(task, settings, backbone)
        self.classifier = MultiHead(
            classifier, rotation=nn.Linear(feature_width(classifier), TURNS)
        )

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        inputs = self.classifier.augment(torch.cat([x, data.unlabelled(s.unlabelled_batch)]))
        n = len(x)

        # Every image in all four turns. The features are (turns, examples, width).
        turned = torch.cat([turn(inputs, j) for j in range(TURNS)])
        features = self.classifier.features_preaugmented(turned).unflatten(0, (TURNS, -1))

        # L_rot of each example: in its j-th copy, the right answer is j.
        log_r = self.classifier.heads["rotation"](features).log_softmax(2)
        rotation = -log_r.diagonal(dim1=0, dim2=2).mean(1)

        copies = TURNS if s.turned_labels else 1
        logits = self.classifier.head(features[:copies, :n].flatten(0, 1))
        return {
            "cross_entropy": F.cross_entropy(logits, y.repeat(copies)),
            "rotation": s.weight * (rotation[:n].mean() + rotation[n:].mean()) / 2,
        }
