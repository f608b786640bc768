"""Joachims (1999): an SVM whose margin must be clear of unlabelled examples too.

for each class against the rest, with mean f(u) = mean y:
loss = l2/2 |w|^2 + mean max(0, 1 - y f(x)) + unlabelled_weight * ramp(t) * mean max(0, 1 - |f(u)|)
"""

import math

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import methods
from methods.info import SECONDARY_SOURCE_NOTE
from methods.networks.components import PCA_NOTE, Components, ComponentSettings
from methods.networks.svm import SVMSettings, TransductiveSVM


class TSVMSettings(SVMSettings, ComponentSettings):
    steps: PositiveInt = 4000
    unlabelled_weight: NonNegativeFloat = 0.7
    landmarks: PositiveInt = 1500


@methods.register
class TSVM(methods.Method):
    name = "tsvm"
    info = methods.Info(
        title="Transductive SVM",
        family="classical",
        idea="Find the widest margin that is also clear of the unlabelled examples.",
        assumption="low density: boundaries pass between clusters",
        departures=(
            "It has an RBF kernel through landmarks and is fitted by Adam in the primal, not by "
            "swapping labels. It never sees the examples that it is scored on. Its probabilities "
            "are a softmax of its margins, and are not calibrated.",
            PCA_NOTE,
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Joachims, Thorsten",
            "Transductive Inference for Text Classification using Support Vector Machines",
            "ICML",
            1999,
        ),
    )
    revision = 2
    settings: TSVMSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 400, "landmarks": 200},
        "paper": {"steps": 20_000, "landmarks": 3000, "lr": 0.01},
    }
    controls = {
        "no_unlabelled": {"unlabelled_weight": 0.0},
        "no_transduction": {"unlabelled_weight": 0.0},
    }
    tf32 = False  # the kernel's distances are small differences of large numbers

    def __init__(
        self, settings: TSVMSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.features = Components(torch.arange(math.prod(task.shape)), settings.components)
        self.svm = TransductiveSVM(self.features.size, task.classes, settings.landmarks)

    def working_bytes(self) -> int:
        return self.features.working_bytes(self.task)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        def prepare() -> None:
            unlabelled = self.features.fit(data)[self.task.n_labelled :].float()
            self.svm.prepare(unlabelled, data.y_labelled, self.settings.sharpness)

        return [methods.Stage.once("kernel", prepare), self.minimising("train", self.svm, data)]

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        z = self.features(torch.cat([x, u])).float()
        l2 = s.l2_weight(self.task.n_labelled)
        return self.svm.objective(z, y, l2, s.ramped_unlabelled_weight(progress))

    def predict(self, x: Tensor) -> Tensor:
        return self.svm(self.features(x).float()).softmax(1)
