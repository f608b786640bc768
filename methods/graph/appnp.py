"""Gasteiger, Bojchevski and Günnemann (2019), APPNP: predict, then propagate by PageRank.

H    = MLP(X), the logits of each node on its own
Z    = H, and then `iterations` times Z <- (1 - teleport) A_hat Z + teleport H
loss = mean over the labelled nodes of -log softmax(Z)_y, with weight decay on the first layer alone
"""

from typing import Annotated

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.graph._nodes import LAST_STEP_NOTE, NO_EDGES, NodeMethod, NodeSettings, glorot
from methods.graph._sparse import Graph
from methods.info import SECONDARY_SOURCE_NOTE


class APPNPSettings(NodeSettings):
    steps: PositiveInt = 300
    hidden: PositiveInt = 64
    decay: methods.Share = 0.5
    weight_decay: NonNegativeFloat = 2e-3
    dropout: methods.Rate = 0.5
    """Dropout before each layer, and on A_hat in each iteration."""
    iterations: PositiveInt = 10
    """K, the steps of propagation."""
    teleport: Annotated[methods.Share, methods.Search(times=2)] = 0.1
    """alpha, the chance that the walk returns to its own node."""


@methods.register
class APPNP(NodeMethod):
    name = "appnp"
    info = methods.Info(
        title="APPNP",
        family="graph",
        idea="Classify each node on its own, and spread the logits by personalised PageRank.",
        assumption="homophily: linked nodes share a class",
        departures=(
            LAST_STEP_NOTE,
            "paper: their recipe is for other splits, of each graph's largest component.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Gasteiger, Johannes; Bojchevski, Aleksandar; Günnemann, Stephan",
            "Predict then Propagate: Graph Neural Networks meet Personalized PageRank",
            "ICLR",
            2019,
        ),
    )
    settings: APPNPSettings
    supported_inputs = ("graph",)
    budgets = {"smoke": {"steps": 60}, "paper": {"steps": 1000, "weight_decay": 5e-3, "decay": 0.0}}
    controls = NO_EDGES

    def __init__(
        self, settings: APPNPSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.w0 = glorot(task.shape[0], settings.hidden)
        self.w1 = glorot(settings.hidden, task.classes)

    def build_optimiser(self, network: nn.Module) -> methods.Optimiser:
        return self.decaying_only(self.w0)

    def forward(self, graph: Graph) -> Tensor:
        s = self.settings
        h = F.dropout(graph.project(self.w0, self.dropout).relu(), self.dropout) @ self.w1
        z = h
        for _ in range(s.iterations):
            z = (1 - s.teleport) * graph.a_hat.times(z, self.dropout) + s.teleport * h
        return z
