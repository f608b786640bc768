"""Multinomial logistic regression on the labelled examples alone.

minimise 1/2 |W|^2 + c * sum -log softmax(W x + b)_y
"""

import math
import warnings
from typing import Annotated

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import methods
from methods.settings import BareSettings
from methods.training.scikit import copy_logistic, labelled_arrays


class LogisticSettings(BareSettings):
    steps: PositiveInt = 500
    """Most iterations of L-BFGS."""
    c: Annotated[PositiveFloat, methods.Search(times=30)] = 1.0
    """Inverse strength of the L2 penalty, as in scikit-learn."""


@methods.register
class Logistic(methods.Method):
    name = "logistic"
    info = methods.Info(
        title="Logistic regression",
        family="baseline",
        idea="Fit a linear classifier to the labelled examples alone.",
        assumption="none",
        departures=("This is scikit-learn's LogisticRegression.",),
    )
    settings: LogisticSettings
    backbones = ("mlp",)
    budgets = {"smoke": {"steps": 100}, "paper": {"steps": 5000}}
    uses_unlabelled = False

    def __init__(
        self, settings: LogisticSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.linear = nn.Linear(math.prod(task.shape), task.classes).double()

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        return [methods.Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: methods.TrainData) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        x, y = labelled_arrays(data)
        model = LogisticRegression(C=self.settings.c, max_iter=self.settings.steps)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            copy_logistic(model.fit(x.astype(float), y), self.linear)  # the steps are a budget

    def predict(self, x: Tensor) -> Tensor:
        return self.linear(x.flatten(1).double()).softmax(1).float()
