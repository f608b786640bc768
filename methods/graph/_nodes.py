"""The base of the networks that classify the nodes of a given graph."""

from typing import Annotated, Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.graph._sparse import Graph
from methods.settings import OptimiserSettings

LAST_STEP_NOTE = "The authors stop or select by 500 validation labels. Here the last step counts."
NO_EDGES: dict[str, dict[str, Any]] = {"no_edges": {"edges": False}}


class NodeSettings(OptimiserSettings):
    steps: PositiveInt = 200
    """Updates, each of which sees the whole graph."""
    warmup: methods.Share = 0.0
    decay: methods.Share = 0.0
    weight_decay: NonNegativeFloat = 5e-4
    decoupled: bool = False
    lr: Annotated[PositiveFloat, methods.Search(times=3)] = 0.01
    """Peak learning rate."""
    hidden: Annotated[PositiveInt, methods.Search(times=4)] = 16
    """Units of the hidden layer."""
    dropout: Annotated[methods.Rate, methods.Search(times=1.6, high=0.8)] = 0.5
    """Dropout before each layer."""
    edges: bool = True
    """Use the graph's edges. If false, every node stands alone."""


def glorot(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


class NodeMethod(methods.Method):
    """A graph network. A subclass writes `forward(graph)`, which gives every node's logits."""

    settings: NodeSettings
    backbones = ("mlp",)
    graph: Graph
    """The training graph, whose labelled nodes come first."""

    @property
    def dropout(self) -> float:
        return self.settings.dropout if self.training else 0.0

    def graph_of(self, x: Tensor, edges: Tensor) -> Graph:
        return Graph(x, edges if self.settings.edges else edges[:, :0], self.task.counts)

    def take_graph(self, data: methods.TrainData) -> None:
        assert data.edges is not None
        self.graph = self.graph_of(data.task.scale(data.examples()), data.edges)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        self.take_graph(data)
        return [self.minimising("train", self, data)]

    def decaying_only(self, first: nn.Parameter) -> methods.Optimiser:
        """An optimiser whose weight decay spares every other parameter."""
        others = [parameter for parameter in self.parameters() if parameter is not first]
        groups: list[dict[str, Any]] = [{"params": first}, {"params": others, "weight_decay": 0.0}]
        return methods.Adam(groups, self.settings)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        y = data.y_labelled
        return {"cross_entropy": F.cross_entropy(self(self.graph)[: len(y)], y)}

    def predict_nodes(self, x: Tensor, edges: Tensor) -> Tensor:
        """Probabilities for the nodes of any graph that has the same features."""
        return self(self.graph_of(x, edges)).softmax(1)

    def predict(self, x: Tensor) -> Tensor:
        """Probabilities for nodes that have no edges."""
        return self.predict_nodes(x, torch.zeros(2, 0, dtype=torch.long, device=x.device))

    def predict_examples(self, data: methods.TrainData) -> Tensor:
        return self(self.graph).softmax(1)
