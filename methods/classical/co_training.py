"""Blum and Mitchell (1998): two classifiers with different views label rows for each other.

repeat: fit a classifier on each view; from a random pool, each labels its surest rows per class
predict: the normalised product of their probabilities
"""

import math

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.base import Method, Stage
from methods.data import Task, TrainData
from methods.info import SECONDARY_SOURCE_NOTE, Info, cite
from methods.networks.components import DEPARTURE, Components, ComponentSettings, copy_logistic
from methods.registry import register
from methods.settings import Backbone


class CoTrainingSettings(ComponentSettings):
    steps: PositiveInt = 30
    """Rounds of labelling."""
    pool: PositiveInt = 500
    """Unlabelled rows on offer in a round."""
    per_class: PositiveInt = 5
    """Rows of each class that each classifier labels in a round."""
    c: PositiveFloat = 0.3
    """Inverse strength of the L2 penalty, as in scikit-learn."""


def surest(p: np.ndarray, count: int) -> np.ndarray:
    """For each class, the `count` rows that are predicted as it with most confidence."""
    order = np.argsort(-p.max(1), kind="stable")
    return np.concatenate([order[p.argmax(1)[order] == k][:count] for k in range(p.shape[1])])


@register
class CoTraining(Method):
    name = "co_training"
    info = Info(
        title="Co-training",
        family="classical",
        idea="Two classifiers, each with its own view, label rows for each other.",
        assumption="two views: each suffices, and they are independent given the class",
        components=("classifier", "teacher"),
        departures=(
            "The views are two random halves of the features, which are not independent given the "
            "class. The classifiers are logistic regressions, and each round has a fresh pool.",
            DEPARTURE,
            SECONDARY_SOURCE_NOTE,
        ),
        **cite(
            "Blum, Avrim; Mitchell, Tom",
            "Combining Labeled and Unlabeled Data with Co-Training",
            "COLT",
            1998,
        ),
    )
    settings_type = CoTrainingSettings
    backbones = ("mlp",)
    budgets = {"smoke": {"steps": 3}, "paper": {"steps": 200}}

    @classmethod
    def declines(cls, task: Task, backbone: Backbone) -> str | None:
        if math.prod(task.shape) < 2:
            return "it needs two views, and these rows have one feature"
        return super().declines(task, backbone)

    def __init__(self, settings: CoTrainingSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        halves = torch.randperm(math.prod(task.shape)).tensor_split(2)
        self.parts = [Components(half, settings.components) for half in halves]
        self.linears = [nn.Linear(p.size, task.classes, dtype=torch.float64) for p in self.parts]
        self.views = nn.ModuleList(map(nn.Sequential, self.parts, self.linears))

    def stages(self, data: TrainData) -> list[Stage]:
        return [Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: TrainData) -> None:
        from sklearn.linear_model import LogisticRegression

        s, views = self.settings, [part.fit(data).cpu().numpy() for part in self.parts]
        y = np.concatenate([data.y_labelled.cpu().numpy(), np.full(self.task.n_unlabelled, -1)])
        for turn in range(s.steps + 1):
            known, rest = y >= 0, np.flatnonzero(y < 0)
            models = [
                LogisticRegression(C=s.c, max_iter=1000).fit(z[known], y[known]) for z in views
            ]
            if turn == s.steps or not len(rest):
                break
            pool = rest[torch.randperm(len(rest))[: s.pool].numpy()]
            for model, z in zip(models, views, strict=True):
                chosen = surest(p := model.predict_proba(z[pool]), s.per_class)
                y[pool[chosen]] = p[chosen].argmax(1)
        for model, linear in zip(models, self.linears, strict=True):
            copy_logistic(model, linear)

    def predict(self, x: Tensor) -> Tensor:
        return torch.stack([view(x) for view in self.views]).sum(0).softmax(1).float()
