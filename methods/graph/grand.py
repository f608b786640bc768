"""Feng and others (2020), GRAND: random propagations of the features should agree.

X_s    = mean over k = 0..K of A_hat^k drop_nodes(X), for each of S samples
p_s    = softmax MLP(X_s)
target = the mean of the p_s, sharpened by the temperature, with no gradient
loss   = mean over s and the labelled nodes of -log p_s(y)
         + weight * mean over s and all nodes of |p_s - target|^2
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.graph._nodes import LAST_STEP_NOTE, NO_EDGES, NodeMethod, NodeSettings, glorot
from methods.graph._sparse import Graph
from methods.info import SECONDARY_SOURCE_NOTE


class GRANDSettings(NodeSettings):
    steps: PositiveInt = 600
    hidden: PositiveInt = 32
    dropout: methods.Rate = 0.5
    """Dropout on the hidden layer."""
    input_dropout: Annotated[methods.Rate, methods.Search(times=2, high=0.8)] = 0.2
    """Dropout on the features."""
    drop_node: Annotated[methods.Rate, methods.Search(times=1.5, high=0.8)] = 0.5
    """The chance that a sample loses all of a node's features."""
    order: Annotated[PositiveInt, methods.Search(2, 10)] = 5
    """K, the most steps of propagation."""
    samples: PositiveInt = 2
    """S, the random propagations in a step."""
    temperature: Annotated[PositiveFloat, methods.Search(0.2, 0.7)] = 0.4
    """The temperature by which the target is sharpened."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=2)] = 0.7
    """Weight of the consistency term."""


@methods.register
class GRAND(NodeMethod):
    name = "grand"
    info = methods.Info(
        title="GRAND",
        family="graph",
        idea="Drop nodes at random before propagating, and make the predictions agree.",
        assumption="homophily: linked nodes share a class",
        departures=(
            LAST_STEP_NOTE,
            "The first layer comes before the propagation, which gives the same and keeps the "
            "features sparse. So its input dropout also comes before, and the samples share it.",
            "paper: on PubMed they also normalise batches and use a far higher rate, which this "
            "does not.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Feng, Wenzheng; Zhang, Jie; Dong, Yuxiao; Han, Yu; Luan, Huanbo; Xu, Qian; "
            "Yang, Qiang; Kharlamov, Evgeny; Tang, Jie",
            "Graph Random Neural Networks for Semi-Supervised Learning on Graphs",
            "NeurIPS",
            2020,
        ),
    )
    settings: GRANDSettings
    supported_inputs = ("graph",)
    budgets = {
        "smoke": {"steps": 60},
        "paper": {
            "steps": 2000, "order": 8, "samples": 4, "temperature": 0.5, "weight": 1.0,
            "input_dropout": 0.5, "dropout": 0.5, "drop_node": 0.5, "decay": 0.0,
        },
    }  # fmt: skip
    paper_recipes = {
        "cora": {},
        "citeseer": {
            "order": 2, "samples": 2, "temperature": 0.3, "weight": 0.7, "input_dropout": 0.0,
            "dropout": 0.2,
        },
        "pubmed": {"order": 5, "temperature": 0.2, "input_dropout": 0.6, "dropout": 0.8},
    }  # fmt: skip
    controls = NO_EDGES | {"no_unlabelled": {"weight": 0.0}, "no_consistency": {"weight": 0.0}}

    def __init__(
        self, settings: GRANDSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.w0 = glorot(task.shape[0], settings.hidden)
        self.b0 = nn.Parameter(torch.zeros(settings.hidden))
        self.head = nn.Linear(settings.hidden, task.classes)

    def sampled_logits(self, graph: Graph, samples: int) -> Tensor:
        """The logits of each random propagation: (nodes, samples, classes)."""
        s = self.settings
        xw = graph.project(self.w0, s.input_dropout * self.training)
        kept = F.dropout(xw.new_ones(graph.size, samples, 1), s.drop_node, self.training)

        # The samples lie side by side, and so propagate together.
        powers = [(kept * xw[:, None]).flatten(1)]
        for _ in range(s.order):
            powers.append(graph.a_hat.times(powers[-1]))
        propagated = (sum(powers[1:], powers[0]) / len(powers)).unflatten(1, (samples, -1))
        return self.head(F.dropout((propagated + self.b0).relu(), self.dropout))

    def forward(self, graph: Graph) -> Tensor:
        return self.sampled_logits(graph, 1)[:, 0]

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s, y = self.settings, data.y_labelled
        logits = self.sampled_logits(self.graph, s.samples)
        cross_entropy = F.cross_entropy(logits[: len(y)].mT, y[:, None].expand(-1, s.samples))

        p = logits.softmax(2)
        target = (p.detach().mean(1, keepdim=True).log() / s.temperature).softmax(2)
        return {
            "cross_entropy": cross_entropy,
            "consistency": s.weight * (p - target).square().sum(2).mean(),
        }
