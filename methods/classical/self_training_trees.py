"""Tanha, van Someren and Afsarmanesh (2017): self-training, around an ensemble of trees.

repeat: fit extra trees; of the unlabelled examples that they give to each class, pseudo-label
the most confident, a larger share in each round
predict: the share of the last round's trees that vote for each class
"""

from typing import Annotated

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import methods
from methods.info import SECONDARY_SOURCE_NOTE
from methods.networks.trees import Forest, ForestSettings
from methods.training.scikit import labelled_arrays


class SelfTrainingTreesSettings(ForestSettings):
    steps: PositiveInt = 200
    """Trees in each round."""
    rounds: PositiveInt = 4
    """Rounds of pseudo-labelling."""
    adopted: Annotated[methods.Share, methods.Search(0.3, 0.95)] = 0.7
    """Share of the pool that has a pseudo-label in the last round."""
    pool: PositiveInt = 2000
    """Most unlabelled examples that take part, drawn at random."""


def surest_of_each_class(p: np.ndarray, share: float) -> np.ndarray:
    """The indices of that share of the rows which `p` gives to each class."""
    ranked = np.argsort(-p.max(1), kind="stable")
    by_class = [ranked[p.argmax(1)[ranked] == k] for k in range(p.shape[1])]
    return np.concatenate([rows[: int(share * len(rows))] for rows in by_class])


@methods.register
class SelfTrainingTrees(methods.Method):
    name = "self_training_trees"
    info = methods.Info(
        title="Self-training over trees",
        family="classical",
        idea="Add each class's most confident predictions to a forest's labels, and fit again.",
        assumption="low density: confident predictions are right",
        departures=(
            "The trees are those of extra_trees. Each round chooses its pseudo-labels afresh, "
            "class by class, from a random pool of the unlabelled examples.",
            "There is no published recipe: `paper` has more trees, more rounds and a larger pool.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Tanha, Jafar; van Someren, Maarten; Afsarmanesh, Hamideh",
            "Semi-supervised Self-training for Decision Tree Classifiers",
            "International Journal of Machine Learning and Cybernetics",
            2017,
            journal=True,
        ),
    )
    settings: SelfTrainingTreesSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 30, "rounds": 2, "pool": 300},
        "paper": {"steps": 500, "rounds": 10, "pool": 10_000},
    }
    controls = {"no_unlabelled": {"adopted": 0.0}}

    def __init__(
        self, settings: SelfTrainingTreesSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        rows = task.n_labelled + int(settings.adopted * min(settings.pool, task.n_unlabelled))
        self.trees = Forest(settings, task, rows)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        return [methods.Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: methods.TrainData) -> None:
        s = self.settings
        x, y = labelled_arrays(data)
        pool = data.x_unlabelled[torch.randperm(len(data.x_unlabelled))[: s.pool]]
        u = data.mapped(nn.Flatten(), pool).cpu().numpy()

        forest = self.trees.grow(x, y)
        for share in np.linspace(0, s.adopted, s.rounds + 1)[1:]:
            p = forest.predict_proba(u)
            chosen = surest_of_each_class(p, share)
            pseudo_label = forest.classes_[p[chosen].argmax(1)]
            forest = self.trees.grow(
                np.concatenate([x, u[chosen]]), np.concatenate([y, pseudo_label])
            )
        self.trees.keep(forest)

    def predict(self, x: Tensor) -> Tensor:
        return self.trees.votes(x)
