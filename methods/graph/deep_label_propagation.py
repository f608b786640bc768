"""Iscen, Tolias, Avrithis and Chum (2019): propagate labels over the network's own features.

train on the labels; then repeat, with v the unit-length features:
1. W_ij = (v_i . v_j)^3 for near neighbours; solve (I - alpha D^-1/2 W D^-1/2) Z = Y / class counts
2. y' = argmax Z; w = (1 - H(Z) / log K, scaled to at most 1) * (N / K) / rows of class y'
3. loss = mean -log p(y|x) + weight * mean w * -log p(y'|u)
"""

import math

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.graph._base import nearest, solve, symmetric
from methods.info import ADAM_NOTE, ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.networks.classifier import build_classifier, eval_no_grad, forward_concat
from methods.networks.layers import unit_norm
from methods.optim import Adam
from methods.registry import register
from methods.schedules import in_rounds
from methods.settings import ON_MLP, Backbone, Batch, ClassifierSettings, Rate

CG_ITERATIONS = 20


class DeepPropagationSettings(ClassifierSettings):
    steps: PositiveInt = 3400
    dropout: Rate = 0.2
    pretrain_steps: PositiveInt = 800
    """Updates on the labels alone."""
    rounds: PositiveInt = 12
    """Times that the graph is built."""
    graph_rows: PositiveInt = 12_000
    """Most unlabelled rows in a round's graph; each round draws them afresh."""
    neighbours: PositiveInt = 20
    """Edges from each row."""
    alpha: Rate = 0.99
    """How far labels diffuse."""
    unlabelled_batch: Batch = 96
    """Unlabelled rows per step."""
    weight: NonNegativeFloat = 3.0
    """Weight of the propagated labels."""


def diffuse(v: np.ndarray, y: np.ndarray, neighbours: int, alpha: float) -> np.ndarray:
    """Z, with rows that sum to 1, from unit features and the first rows' one-hot labels."""
    from scipy import sparse

    distances, indices = nearest(v, neighbours)
    w = symmetric((1 - distances**2 / 2).clip(min=0) ** 3, indices)
    scale = sparse.diags_array(w.sum(1).clip(min=1e-12) ** -0.5)
    sources = np.pad(y / y.sum(0), ((0, len(v) - len(y)), (0, 0)))
    z = solve(sparse.eye_array(len(v)) - alpha * scale @ w @ scale, sources, CG_ITERATIONS)
    z = z.clip(min=1e-30)
    return z / z.sum(1, keepdims=True)


@register
class DeepLabelPropagation(Method):
    name = "deep_label_propagation"
    info = Info(
        title="Deep label propagation",
        family="graph",
        idea="Take pseudo-labels from a graph of the network's own features, and repeat.",
        assumption="manifold: neighbours in feature space share a class",
        departures=(
            SHORT_RUN_NOTE,
            "quick: the graph is rebuilt a few times, each on a sample of the unlabelled rows.",
            "The class weights apply to unlabelled rows only.",
            ADAM_NOTE,
            ADAPTED_RECIPE_NOTE,
            SAMPLING_NOTE,
        ),
        **cite(
            "Iscen, Ahmet; Tolias, Giorgos; Avrithis, Yannis; Chum, Ondrej",
            "Label Propagation for Deep Semi-supervised Learning",
            "CVPR",
            2019,
        ),
    )
    settings_type = DeepPropagationSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"pretrain_steps": 40, "steps": 40, "rounds": 2, "unlabelled_batch": 48},
        "paper": {
            "pretrain_steps": 5000, "steps": 216_000, "rounds": 180, "graph_rows": 100_000,
            "neighbours": 50, "labelled_batch": 50, "unlabelled_batch": 50, "weight": 1.0,
            "lr": 1e-3, "decay": 1.0,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000}}
    rows: Tensor
    guesses: Tensor
    weights: Tensor

    def __init__(self, settings: DeepPropagationSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = build_classifier(task, settings, backbone)

    def stages(self, data: TrainData) -> list[Stage]:
        s, size = self.settings, min(self.settings.graph_rows, self.task.n_unlabelled)
        for name, dtype in (("rows", torch.long), ("guesses", torch.long), ("weights", None)):
            self.register_buffer(name, torch.zeros(size, dtype=dtype, device=data.device))
        self.optimiser = Adam(self.classifier.parameters(), s)

        def part(name: str, before: int, steps: int) -> Stage:
            def step(progress: Tensor) -> Terms:
                overall = (before + steps * progress) / (s.pretrain_steps + s.steps)
                return self.optimiser.minimise(self.terms(data, before > 0), overall)

            return Stage(name, steps, step)

        stages = [*self.calibration(data), part("pretrain", 0, before := s.pretrain_steps)]
        for steps in in_rounds(s.steps, s.rounds):
            stages += [
                Stage.once("propagate", lambda: self.label(data)),
                part("train", before, steps),
            ]
            before += steps
        return stages

    def label(self, data: TrainData) -> None:
        s, k = self.settings, self.task.classes
        self.rows.copy_(torch.randperm(self.task.n_unlabelled)[: len(self.rows)])
        with eval_no_grad(self.classifier):
            stored = torch.cat([data.x_labelled, data.x_unlabelled[self.rows]])
            v = unit_norm(data.mapped(self.classifier.features, stored)).cpu().numpy()
        y = np.eye(k)[data.y_labelled.cpu().numpy()]
        z = torch.from_numpy(diffuse(v, y, s.neighbours, s.alpha)[len(y) :])
        certainty, guesses = 1 + (z * z.log()).sum(1) / math.log(k), z.argmax(1)
        balance = len(z) / k / guesses.bincount()[guesses]
        self.guesses.copy_(guesses)
        self.weights.copy_(certainty / certainty.max().clamp(min=1e-9) * balance)

    def terms(self, data: TrainData, propagated: bool) -> Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        if not propagated:
            return {"cross_entropy": F.cross_entropy(self.classifier(x), y)}
        picks = torch.randint(len(self.rows), (s.unlabelled_batch,), device=data.device)
        labelled, unlabelled = forward_concat(
            self.classifier, x, data.unlabelled_at(self.rows[picks])
        )
        each = F.cross_entropy(unlabelled, self.guesses[picks], reduction="none")
        return {
            "cross_entropy": F.cross_entropy(labelled, y),
            "propagated": s.weight * (self.weights[picks] * each).mean(),
        }
