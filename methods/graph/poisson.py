"""Calder, Cook, Thorpe and Slepčev (2020): labels are sources on a graph, not fixed values.

solve (D - W) F = B, where B = y - mean y on the labelled nodes and 0 elsewhere, by
F <- F + D^-1 (B - (D - W) F) from zero, until a random walk from the labels has mixed to within 1/N
"""

from typing import Any

import numpy as np
from torch import Tensor

from methods.graph._base import DEPARTURES, PAPER, SMOKE, GraphSettings, OnGraph
from methods.info import Info, cite
from methods.registry import register

MIN_ITERATIONS = 50
SHARPNESS = 3.0


@register
class Poisson(OnGraph):
    name = "poisson"
    info = Info(
        title="Poisson learning",
        family="graph",
        idea="Treat labels as sources in a Poisson equation, which holds up at very few labels.",
        assumption="manifold: neighbours share a class",
        components=("encoder", "classifier"),
        departures=(
            *DEPARTURES,
            "Its probabilities are a softmax of its scores, and are not calibrated.",
        ),
        **cite(
            "Calder, Jeff; Cook, Brendan; Thorpe, Matthew; Slepčev, Dejan",
            "Poisson Learning: Graph Based Semi-Supervised Learning at Very Low Label Rates",
            "ICML",
            2020,
        ),
    )
    settings_type = GraphSettings
    budgets = {"smoke": SMOKE, "paper": PAPER}

    def propagate(self, w: Any, y: np.ndarray) -> np.ndarray:
        n, degree = len(y), w.sum(1)
        f, sources = np.zeros((2, len(degree), y.shape[1]))
        sources[:n] = y - y.mean(0)
        walk, mixed = (np.arange(len(degree)) < n) / n, degree / degree.sum()
        for done in range(self.settings.steps):
            if done >= MIN_ITERATIONS and np.abs(walk - mixed).max() <= 1 / len(degree):
                break
            f = (sources + w @ f) / degree[:, None]
            walk = w @ (walk / degree)
        return f / max(f.std(), 1e-12)

    def predict(self, x: Tensor) -> Tensor:
        return (SHARPNESS * self.extended(x)).softmax(1)
