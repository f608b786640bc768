"""Veličković and others (2018), GAT: a node weights its neighbours by attention.

alpha_ij = softmax over i's neighbours and itself of leaky_relu(a . [W h_i, W h_j])
h_i'     = sum_j alpha_ij W h_j, for each head
The first layer's heads are joined and pass an ELU; the second's are averaged into the logits.
loss     = mean over the labelled nodes of -log p(y)
"""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.graph._nodes import LAST_STEP_NOTE, NO_EDGES, NodeMethod, NodeSettings, glorot
from methods.graph._sparse import Graph
from methods.info import SECONDARY_SOURCE_NOTE

SLOPE = 0.2


class GATSettings(NodeSettings):
    steps: PositiveInt = 300
    lr: PositiveFloat = 0.005
    hidden: PositiveInt = 8
    """Units of each head of the hidden layer."""
    dropout: methods.Rate = 0.6
    """Dropout before each layer, and on the attention."""
    heads: PositiveInt = 8
    """Attention heads of the hidden layer."""
    output_heads: PositiveInt = 1
    """Attention heads of the second layer."""
    attention: bool = True
    """Weight neighbours by attention. If false, every neighbour has the same weight."""


class Attention(nn.Module):
    """An attention layer, from W h for all the heads to their outputs: (nodes, heads, units)."""

    def __init__(self, heads: int, units: int, attends: bool) -> None:
        super().__init__()
        self.attends = attends
        self.a_own = glorot(heads, units)
        self.a_neighbour = glorot(heads, units)
        self.bias = nn.Parameter(torch.zeros(heads, units))

    def forward(self, wh: Tensor, graph: Graph, dropout: float) -> Tensor:
        i, j = graph.with_loops
        wh = wh.unflatten(1, self.bias.shape)
        own, neighbour = (wh * self.a_own).sum(2), (wh * self.a_neighbour).sum(2)
        e = self.attends * F.leaky_relu(
            own.index_select(0, i) + neighbour.index_select(0, j), SLOPE
        )

        # A softmax over the edges of each node i.
        with torch.no_grad():
            index = i[:, None].expand_as(e)
            largest = torch.zeros_like(own).scatter_reduce(0, index, e, "amax", include_self=False)
        weights = (e - largest.index_select(0, i)).exp()
        alpha = weights / torch.zeros_like(own).index_add(0, i, weights).index_select(0, i)

        messages = F.dropout(alpha, dropout)[..., None] * wh.index_select(0, j)
        return torch.zeros_like(wh).index_add(0, i, messages) + self.bias


@methods.register
class GAT(NodeMethod):
    name = "gat"
    info = methods.Info(
        title="GAT",
        family="graph",
        idea="Let each node weight its neighbours by learned attention.",
        assumption="homophily: linked nodes share a class",
        departures=(
            LAST_STEP_NOTE,
            "The heads share one dropout mask of their input, and W h has none.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Veličković, Petar; Cucurull, Guillem; Casanova, Arantxa; Romero, Adriana; "
            "Liò, Pietro; Bengio, Yoshua",
            "Graph Attention Networks",
            "ICLR",
            2018,
        ),
    )
    settings: GATSettings
    supported_inputs = ("graph",)
    budgets = {
        "smoke": {"steps": 60},
        "paper": {"steps": 800, "lr": 0.005, "weight_decay": 5e-4, "decay": 0.0},
    }
    paper_recipes = {
        "cora": {},
        "citeseer": {},
        "pubmed": {"output_heads": 8, "lr": 0.01, "weight_decay": 1e-3},
    }
    controls = NO_EDGES | {"no_attention": {"attention": False}}

    def __init__(
        self, settings: GATSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        self.w0 = glorot(task.shape[0], s.heads * s.hidden)
        self.first = Attention(s.heads, s.hidden, s.attention)
        self.w1 = glorot(s.heads * s.hidden, s.output_heads * task.classes)
        self.second = Attention(s.output_heads, task.classes, s.attention)

    def forward(self, graph: Graph) -> Tensor:
        h = F.elu(self.first(graph.project(self.w0, self.dropout), graph, self.dropout))
        h = F.dropout(h.flatten(1), self.dropout)
        return self.second(h @ self.w1, graph, self.dropout).mean(1)
