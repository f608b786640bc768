"""Hamilton, Ying and Leskovec (2017), GraphSAGE: a node beside a sample of its neighbours.

h_i' = relu(W_own h_i + W_neighbours * mean of h_j over sampled neighbours j + b)
After two such layers h_i is scaled to length 1, and a linear layer gives the logits.
loss = mean over the labelled nodes of -log p(y)
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.graph._nodes import NO_EDGES, NodeMethod, NodeSettings, glorot
from methods.graph._sparse import Graph
from methods.info import SECONDARY_SOURCE_NOTE


class SageSettings(NodeSettings):
    steps: PositiveInt = 100
    decay: methods.Share = 0.5
    weight_decay: NonNegativeFloat = 2e-3
    hidden: PositiveInt = 32
    first_sample: PositiveInt = 25
    """Neighbours that the first layer draws for each node, with replacement."""
    second_sample: PositiveInt = 10
    """Neighbours that the second layer draws for each node."""


def sampled_mean(h: Tensor, graph: Graph, size: int) -> Tensor:
    """The mean of h over `size` random neighbours of each node, or 0 where it has none."""
    if not graph.edges.shape[1]:
        return torch.zeros_like(h)
    matrix, degree = graph.mean, graph.degree[:, None]
    draws = torch.randint(2**31, (graph.size, size), device=h.device) % degree.clamp(min=1)

    # Each edge is weighted by how often it was drawn. A node without any draws another's, at 0.
    drawn = (matrix.row_starts[:, None] + draws).clamp(max=len(matrix.values) - 1)
    share = ((degree > 0) / size).expand_as(drawn)
    weights = torch.zeros_like(matrix.values).index_add(0, drawn.flatten(), share.flatten())
    return matrix.with_values_times(weights, h)


@methods.register
class GraphSAGE(NodeMethod):
    name = "graphsage"
    info = methods.Info(
        title="GraphSAGE",
        family="graph",
        idea="Combine each node with the mean of a sample of its neighbours.",
        assumption="homophily: linked nodes share a class",
        departures=(
            "This is the supervised form, with the mean aggregator. The authors have no recipe for "
            "these graphs, so `paper` only has their sizes.",
            "Every step has all the nodes, and a prediction takes all the neighbours. The two "
            "halves of a layer are added, and only the last layer is normalised.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Hamilton, William L.; Ying, Rex; Leskovec, Jure",
            "Inductive Representation Learning on Large Graphs",
            "NeurIPS",
            2017,
        ),
    )
    settings: SageSettings
    supported_inputs = ("graph",)
    budgets = {"smoke": {"steps": 60}, "paper": {"steps": 400, "hidden": 128}}
    controls = NO_EDGES

    def __init__(
        self, settings: SageSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        hidden = settings.hidden
        self.w0 = glorot(task.shape[0], 2 * hidden)  # W_own beside W_neighbours
        self.w1 = glorot(hidden, 2 * hidden)
        self.b0 = nn.Parameter(torch.zeros(hidden))
        self.b1 = nn.Parameter(torch.zeros(hidden))
        self.head = nn.Linear(hidden, task.classes)

    def aggregate(self, wh: Tensor, graph: Graph, sample: int) -> Tensor:
        """W is applied before the mean, which gives the same and is cheaper."""
        own, other = wh.chunk(2, 1)
        if self.training:
            return own + sampled_mean(other, graph, sample)
        return own + graph.mean.times(other)

    def forward(self, graph: Graph) -> Tensor:
        s = self.settings
        wh = graph.project(self.w0, self.dropout)
        h = (self.aggregate(wh, graph, s.first_sample) + self.b0).relu()
        wh = F.dropout(h, self.dropout) @ self.w1
        h = (self.aggregate(wh, graph, s.second_sample) + self.b1).relu()
        return self.head(F.normalize(h))
