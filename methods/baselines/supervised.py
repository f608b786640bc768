"""The labels-only baseline, with the backbone and augmentations of the methods beside it.

loss = mean over labelled examples of -log p(y|x) or, in regression, of (f(x) - y)^2
With logit adjustment (Menon and others, 2021), training adds tau * log N_k to the logit of class k,
for the counts N of the labels.
On a graph it sees the nodes' features, and no edges.
"""

import math
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import methods
from methods.data import label_counts
from methods.settings import NO_NOISE


class SupervisedSettings(methods.StrongSettings):
    steps: PositiveInt = 4000
    labelled_batch: methods.Batch = 64
    weight_decay: NonNegativeFloat = 1e-3
    decoupled: bool = False
    input_noise: NonNegativeFloat = 0.3
    input_dropout: methods.Rate = 0.5
    wide_row: PositiveInt = 784
    """Inputs with fewer features than this get proportionally less input dropout."""
    strong: Annotated[methods.Share, methods.Only("cnn")] = 0.0
    """Share of each batch that also gets strong augmentation, after the weak kind."""
    logit_adjustment: Annotated[NonNegativeFloat, methods.Search(times=2)] = 0.0
    """tau. At 1, the classes' counts among the labels do not sway the predictions."""


@methods.register
class Supervised(methods.Method):
    name = "supervised"
    info = methods.Info(
        title="Supervised",
        family="baseline",
        idea="Train on the labelled examples alone.",
        assumption="none",
    )
    settings: SupervisedSettings
    supported_tasks = ("classification", "regression")
    supported_inputs = ("images", "vectors", "graph")
    budgets = {"smoke": {"steps": 100}, "paper": {"steps": 50_000, "min_sd": 0.0, "augment": False}}
    backbone_recipes = {"cnn": NO_NOISE}
    imbalance_recipe = {"logit_adjustment": 1.0}
    uses_unlabelled = False

    def __init__(
        self, settings: SupervisedSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        dropout = settings.input_dropout * min(1, math.prod(task.shape) / settings.wide_row)
        scaled = settings.model_copy(update={"input_dropout": dropout})
        self.classifier = methods.build_classifier(task, scaled, backbone)
        self.strong_augment = methods.StrongAugment(task, settings, backbone)
        self.adjustment: Tensor | float = 0.0

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        counts = label_counts(data)
        self.adjustment = self.settings.logit_adjustment * (counts / counts.max()).log()
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)

        # Weak augmentation for the whole batch, and strong for a share of it.
        x = self.classifier.augment(x)
        if n_strong := round(s.strong * len(x)):
            x = torch.cat([self.strong_augment(x[:n_strong]), x[n_strong:]])
        return methods.labelled_term(self.classifier.forward_preaugmented(x) + self.adjustment, y)
