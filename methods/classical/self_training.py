"""Scudder (1965): a classifier adds its own confident predictions to its training set.

repeat: fit a logistic regression; pseudo-label each example whose confidence exceeds the threshold
"""

import math
from typing import Annotated

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import methods
from methods.info import SECONDARY_SOURCE_NOTE
from methods.networks.components import PCA_NOTE, Components, ComponentSettings, score_table_bytes
from methods.training.scikit import copy_logistic, training_labels


class SelfTrainingSettings(ComponentSettings):
    steps: PositiveInt = 10
    """Most rounds of pseudo-labelling."""
    threshold: Annotated[methods.Rate, methods.Search(0.7, 0.99)] = 0.9
    """Confidence above which an example gets a pseudo-label."""
    c: Annotated[PositiveFloat, methods.Search(times=10)] = 0.3
    """Inverse strength of the L2 penalty, as in scikit-learn."""


@methods.register
class SelfTraining(methods.Method):
    name = "self_training"
    info = methods.Info(
        title="Self-training",
        family="classical",
        idea="Add the most confident predictions to the labelled set, and fit again.",
        assumption="low density: confident predictions are right",
        departures=(
            "This is scikit-learn's SelfTrainingClassifier around a logistic regression.",
            PCA_NOTE,
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Scudder, H. J.",
            "Probability of Error of Some Adaptive Pattern-Recognition Machines",
            "IEEE Transactions on Information Theory",
            1965,
            journal=True,
        ),
    )
    settings: SelfTrainingSettings
    backbones = ("mlp",)
    budgets = {"smoke": {"steps": 2}, "paper": {"steps": 100}}

    def __init__(
        self, settings: SelfTrainingSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.features = Components(torch.arange(math.prod(task.shape)), settings.components)
        self.linear = nn.Linear(self.features.size, task.classes, dtype=torch.float64)

    def working_bytes(self) -> int:
        return max(self.features.working_bytes(self.task), 4 * score_table_bytes(self.task))

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        return [methods.Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: methods.TrainData) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.semi_supervised import SelfTrainingClassifier

        s = self.settings
        z = self.features.fit(data).cpu().numpy()
        y = training_labels(data)
        base = LogisticRegression(C=s.c, max_iter=1000, tol=1e-3)
        model = SelfTrainingClassifier(base, threshold=s.threshold, max_iter=s.steps).fit(z, y)
        copy_logistic(model.estimator_, self.linear)

    def predict(self, x: Tensor) -> Tensor:
        return self.linear(self.features(x)).softmax(1).float()
