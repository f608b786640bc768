"""Zhu, Ghahramani and Lafferty (2003): the smoothest function on a graph that keeps the labels.

minimise tr(F^T (D - W) F) with F = Y on the labelled nodes, so F_U = (D - W)_UU^-1 W_UL Y
then scale each class's column so that its mass is that class's share of the labels
"""

from typing import Any

import numpy as np
from torch import Tensor

from methods.graph._base import DEPARTURES, PAPER, SMOKE, GraphSettings, OnGraph, solve
from methods.info import SECONDARY_SOURCE_NOTE, Info, cite
from methods.registry import register


class PropagationSettings(GraphSettings):
    class_mass: bool = True
    """Apply the paper's class mass normalisation."""


@register
class LabelPropagation(OnGraph):
    name = "label_propagation"
    info = Info(
        title="Label propagation",
        family="graph",
        idea="Give each node the mean of its neighbours' labels, holding the known ones fixed.",
        assumption="manifold: neighbours share a class",
        components=("encoder", "classifier"),
        departures=(*DEPARTURES, SECONDARY_SOURCE_NOTE),
        **cite(
            "Zhu, Xiaojin; Ghahramani, Zoubin; Lafferty, John",
            "Semi-Supervised Learning Using Gaussian Fields and Harmonic Functions",
            "ICML",
            2003,
        ),
    )
    settings_type = PropagationSettings
    budgets = {"smoke": SMOKE, "paper": PAPER}

    def propagate(self, w: Any, y: np.ndarray) -> np.ndarray:
        from scipy.sparse.csgraph import laplacian

        n = len(y)
        f = solve(laplacian(w).tocsr()[n:, n:], w[n:, :n] @ y, self.settings.steps).clip(min=0)
        if self.settings.class_mass:
            f *= y.mean(0) / f.mean(0).clip(min=1e-12)
        return np.concatenate([y, f])

    def predict(self, x: Tensor) -> Tensor:
        scores = self.extended(x) + 1e-12  # no label reaches an island of the graph
        return scores / scores.sum(1, keepdim=True)
