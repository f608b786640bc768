"""Zhu, Ghahramani and Lafferty (2003): the smoothest function on a graph that keeps the labels.

minimise tr(F^T (D - W) F) with F = Y on the labelled nodes, so F_U = (D - W)_UU^-1 W_UL Y
then scale each class's column so that its mass is that class's share of the labels
"""

from typing import Any

import numpy as np
from torch import Tensor

import methods
from methods.graph._base import (
    GIVEN_EDGES_RECIPE,
    GRAPH_NOTES,
    GRAPH_PAPER_RECIPE,
    GRAPH_SMOKE_RECIPE,
    GraphMethod,
    GraphSettings,
    conjugate_gradients,
)
from methods.info import SECONDARY_SOURCE_NOTE


class PropagationSettings(GraphSettings):
    class_mass: bool = True
    """Apply the paper's class mass normalisation."""


@methods.register
class LabelPropagation(GraphMethod):
    name = "label_propagation"
    info = methods.Info(
        title="Label propagation",
        family="graph",
        idea="Give each node the mean of its neighbours' labels, holding the known ones fixed.",
        assumption="manifold: neighbours share a class",
        components=("encoder", "classifier"),
        departures=(*GRAPH_NOTES, SECONDARY_SOURCE_NOTE),
        **methods.cite(
            "Zhu, Xiaojin; Ghahramani, Zoubin; Lafferty, John",
            "Semi-Supervised Learning Using Gaussian Fields and Harmonic Functions",
            "ICML",
            2003,
        ),
    )
    revision = 2
    settings: PropagationSettings
    supported_inputs = ("images", "vectors", "graph")
    budgets = {"smoke": GRAPH_SMOKE_RECIPE, "paper": GRAPH_PAPER_RECIPE}
    graph_recipe = GIVEN_EDGES_RECIPE
    controls = {"no_class_mass": {"class_mass": False}}

    def propagate(self, w: Any, y: np.ndarray) -> np.ndarray:
        from scipy.sparse.csgraph import laplacian

        if len(y) == w.shape[0]:  # every node is labelled
            return y

        # The harmonic solution, (D - W)_UU F_U = W_UL Y. The labelled nodes come first.
        n_labelled = len(y)
        laplacian_uu = laplacian(w).tocsr()[n_labelled:, n_labelled:]
        w_ul = w[n_labelled:, :n_labelled]
        f_u = conjugate_gradients(laplacian_uu, w_ul @ y, self.settings.steps).clip(min=0)

        # Class mass normalisation.
        if self.settings.class_mass:
            f_u *= y.mean(0) / f_u.mean(0).clip(min=1e-12)
        return np.concatenate([y, f_u])

    def probabilities(self, scores: Tensor) -> Tensor:
        scores = scores + 1e-12  # no label reaches an island of the graph
        return scores / scores.sum(1, keepdim=True)
