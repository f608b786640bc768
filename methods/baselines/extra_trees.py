"""Geurts, Ernst and Wehenkel (2006): extremely randomised trees, on the labelled examples alone.

each tree: split a node at the best of a few random (feature, threshold) pairs, until it is pure
predict: the share of the trees that vote for each class
"""

import math
from typing import Annotated

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from methods.base import Method, Stage
from methods.data import Task, TrainData
from methods.info import Info, cite
from methods.networks.components import random_state
from methods.networks.trees import Trees, labelled_arrays
from methods.registry import register
from methods.search import Search
from methods.settings import Backbone, BareSettings

MAX_LEAVES = 4096


class ExtraTreesSettings(BareSettings):
    steps: PositiveInt = 300
    """Trees."""
    features: Annotated[PositiveFloat, Search(times=4)] = 1.0
    """Features that a split tries, as a multiple of the square root of their number."""


@register
class ExtraTrees(Method):
    name = "extra_trees"
    info = Info(
        title="Extra trees",
        family="baseline",
        idea="Average many randomised decision trees, fitted to the labelled examples alone.",
        assumption="none",
        departures=(f"This is scikit-learn's ExtraTreesClassifier, up to {MAX_LEAVES:,} leaves.",),
        **cite(
            "Geurts, Pierre; Ernst, Damien; Wehenkel, Louis",
            "Extremely Randomized Trees",
            "Machine Learning",
            2006,
            journal=True,
        ),
    )
    settings: ExtraTreesSettings
    settings_type = ExtraTreesSettings
    backbones = ("mlp",)
    budgets = {"smoke": {"steps": 50}, "paper": {"steps": 1000}}
    uses_unlabelled = False

    def __init__(self, settings: ExtraTreesSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.trees = Trees(settings.steps, min(task.n_labelled, MAX_LEAVES))

    def stages(self, data: TrainData) -> list[Stage]:
        return [Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: TrainData) -> None:
        from sklearn.ensemble import ExtraTreesClassifier

        x, y = labelled_arrays(data)
        tried = int(self.settings.features * math.sqrt(x.shape[1]))
        forest = ExtraTreesClassifier(
            self.settings.steps,
            max_features=min(max(tried, 1), x.shape[1]),
            max_leaf_nodes=MAX_LEAVES if len(y) > MAX_LEAVES else None,
            random_state=random_state(),
        )
        for index, fitted in enumerate(forest.fit(x, y).estimators_):
            self.trees.copy(index, fitted.tree_, fitted.tree_.value[:, 0].argmax(1))

    def predict(self, x: Tensor) -> Tensor:
        votes = self.trees(x).long().T
        counts = x.new_zeros(len(x), self.task.classes)
        return counts.scatter_add(1, votes, x.new_ones(votes.shape)) / votes.shape[1]
