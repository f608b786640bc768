"""Geurts, Ernst and Wehenkel (2006): extremely randomised trees, on the labelled examples alone.

each tree: split a node at the best of a few random (feature, threshold) pairs, until it is pure
predict: the share of the trees that vote for each class or, in regression, their mean
"""

from torch import Tensor

import methods
from methods.networks.trees import MAX_LEAVES, Forest, ForestSettings
from methods.training.scikit import labelled_arrays


@methods.register
class ExtraTrees(methods.Method):
    name = "extra_trees"
    info = methods.Info(
        title="Extra trees",
        family="baseline",
        idea="Average many randomised decision trees, fitted to the labelled examples alone.",
        assumption="none",
        departures=(f"These are scikit-learn's extra trees, with up to {MAX_LEAVES:,} leaves.",),
        **methods.cite(
            "Geurts, Pierre; Ernst, Damien; Wehenkel, Louis",
            "Extremely Randomized Trees",
            "Machine Learning",
            2006,
            journal=True,
        ),
    )
    settings: ForestSettings
    backbones = ("mlp",)
    supported_tasks = ("classification", "regression")
    budgets = {"smoke": {"steps": 50}, "paper": {"steps": 1000}}
    uses_unlabelled = False

    def __init__(
        self, settings: ForestSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.trees = Forest(settings, task, task.n_labelled)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        return [methods.Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: methods.TrainData) -> None:
        self.trees.keep(self.trees.grow(*labelled_arrays(data)))

    def predict(self, x: Tensor) -> Tensor:
        if self.task.is_regression:
            return self.trees(x).mean(0)[:, None]
        return self.trees.votes(x)
