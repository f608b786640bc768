"""Ridge regression on the labelled examples alone.

minimise sum (w.x + b - y)^2 + alpha * |w|^2, at the alpha with the least leave-one-out error
"""

import math

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import methods
from methods.settings import BareSettings
from methods.training.scikit import labelled_arrays

ALPHA_RANGE = (1e-3, 1e5)


class RidgeSettings(BareSettings):
    steps: PositiveInt = 25
    """Values of alpha that are tried, evenly on a log scale."""


@methods.register
class Ridge(methods.Method):
    name = "ridge"
    info = methods.Info(
        title="Ridge regression",
        family="baseline",
        idea="Fit a penalised linear model to the labelled examples alone.",
        assumption="none",
        components=("regressor",),
        departures=("This is scikit-learn's RidgeCV.",),
    )
    settings: RidgeSettings
    backbones = ("mlp",)
    supported_tasks = ("regression",)
    budgets = {"smoke": {"steps": 9}, "paper": {"steps": 100}}
    uses_unlabelled = False

    def __init__(
        self, settings: RidgeSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.linear = nn.Linear(math.prod(task.shape), 1).double()

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        return [methods.Stage.once("fit", lambda: self.fit(data), predicts=True)]

    @torch.no_grad()
    def fit(self, data: methods.TrainData) -> None:
        from sklearn.linear_model import RidgeCV

        x, y = labelled_arrays(data)
        model = RidgeCV(np.geomspace(*ALPHA_RANGE, self.settings.steps)).fit(x.astype(float), y)
        self.linear.weight.copy_(torch.from_numpy(model.coef_))
        self.linear.bias.fill_(float(model.intercept_))

    def predict(self, x: Tensor) -> Tensor:
        return self.linear(x.flatten(1).double()).float()
