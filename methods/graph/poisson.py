"""Calder, Cook, Thorpe and Slepčev (2020): labels are sources on a graph, not fixed values.

solve (D - W) F = B, where B = y - mean y on the labelled nodes and 0 elsewhere, by
F <- F + D^-1 (B - (D - W) F) from zero, until a random walk from the labels has mixed to within 1/N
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
)

MIN_ITERATIONS = 50
SHARPNESS = 3.0  # multiplies the scores, whose sd is 1, before the softmax


@methods.register
class Poisson(GraphMethod):
    name = "poisson"
    info = methods.Info(
        title="Poisson learning",
        family="graph",
        idea="Treat labels as sources in a Poisson equation, which holds up at very few labels.",
        assumption="manifold: neighbours share a class",
        components=("encoder", "classifier"),
        departures=(
            *GRAPH_NOTES,
            "Its probabilities are a softmax of its scores, and are not calibrated.",
        ),
        **methods.cite(
            "Calder, Jeff; Cook, Brendan; Thorpe, Matthew; Slepčev, Dejan",
            "Poisson Learning: Graph Based Semi-Supervised Learning at Very Low Label Rates",
            "ICML",
            2020,
        ),
    )
    revision = 2
    settings: GraphSettings
    supported_inputs = ("images", "vectors", "graph")
    budgets = {"smoke": GRAPH_SMOKE_RECIPE, "paper": GRAPH_PAPER_RECIPE}
    # A walk never mixes on a graph of several components, where more iterations would drift.
    graph_recipe = GIVEN_EDGES_RECIPE | {"steps": MIN_ITERATIONS}

    def propagate(self, w: Any, y: np.ndarray) -> np.ndarray:
        n_labelled, classes = y.shape
        degree = w.sum(1)
        n_nodes = len(degree)

        # B: the centred labels on the labelled nodes, which come first.
        sources = np.zeros((n_nodes, classes))
        sources[:n_labelled] = y - y.mean(0)

        # A random walk from the labelled nodes says when to stop.
        walk = (np.arange(n_nodes) < n_labelled) / n_labelled
        stationary = degree / degree.sum()

        f = np.zeros((n_nodes, classes))
        for iteration in range(self.settings.steps):
            if iteration >= MIN_ITERATIONS and np.abs(walk - stationary).max() <= 1 / n_nodes:
                break
            f = (sources + w @ f) / degree[:, None]  # equals F + D^-1 (B - (D - W) F)
            walk = w @ (walk / degree)
        return f / max(f.std(), 1e-12)

    def probabilities(self, scores: Tensor) -> Tensor:
        return (SHARPNESS * scores).softmax(1)
