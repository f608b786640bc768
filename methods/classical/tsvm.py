"""Joachims (1999): an SVM whose margin must be clear of unlabelled rows too.

for each class against the rest, with mean f(u) = mean y:
loss = l2/2 |w|^2 + mean max(0, 1 - y f(x)) + unlabelled_weight * ramp(t) * mean max(0, 1 - |f(u)|)
"""

import math

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.info import SECONDARY_SOURCE_NOTE, Info, cite
from methods.networks.components import DEPARTURE, Components, ComponentSettings
from methods.networks.svm import SVMSettings, TransductiveSVM
from methods.registry import register
from methods.schedules import ramp
from methods.settings import Backbone, Batch


class TSVMSettings(SVMSettings, ComponentSettings):
    steps: PositiveInt = 4000
    lr: PositiveFloat = 0.03
    labelled_batch: Batch = 100


@register
class TSVM(Method):
    name = "tsvm"
    info = Info(
        title="Transductive SVM",
        family="classical",
        idea="Find the widest margin that is also clear of the unlabelled rows.",
        assumption="low density: boundaries pass between clusters",
        departures=(
            "It has an RBF kernel through landmarks and is fitted by Adam in the primal, not by "
            "swapping labels. It never sees the rows that it is scored on. Its probabilities are "
            "a softmax of its margins, and are not calibrated.",
            DEPARTURE,
            SECONDARY_SOURCE_NOTE,
        ),
        **cite(
            "Joachims, Thorsten",
            "Transductive Inference for Text Classification using Support Vector Machines",
            "ICML",
            1999,
        ),
    )
    settings_type = TSVMSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 400, "landmarks": 200},
        "paper": {"steps": 20_000, "landmarks": 3000, "lr": 0.01},
    }
    tf32 = False

    def __init__(self, settings: TSVMSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.features = Components(torch.arange(math.prod(task.shape)), settings.components)
        self.svm = TransductiveSVM(self.features.size, task.classes, settings.landmarks)

    def stages(self, data: TrainData) -> list[Stage]:
        def prepare() -> None:
            unlabelled = self.features.fit(data)[self.task.n_labelled :].float()
            self.svm.prepare(unlabelled, data.y_labelled, self.settings.sharpness)

        return [Stage.once("kernel", prepare), self.minimising("train", self.svm, data)]

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        z = self.features(torch.cat([x, data.unlabelled(s.unlabelled_batch)])).float()
        weight = s.unlabelled_weight * ramp(progress, 0, 0.5)
        return self.svm.terms(z, y, s.penalty(self.task.n_labelled), weight)

    def predict(self, x: Tensor) -> Tensor:
        return self.svm(self.features(x).float()).softmax(1)
