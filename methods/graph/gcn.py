"""Kipf and Welling (2017), GCN: each layer averages a node with its neighbours.

A_hat = D^-1/2 (A + I) D^-1/2
p     = softmax(A_hat relu(A_hat X W0) W1)
loss  = mean over the labelled nodes of -log p(y), with weight decay on W0 alone
"""

from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.graph._nodes import LAST_STEP_NOTE, NO_EDGES, NodeMethod, NodeSettings, glorot
from methods.graph._sparse import Graph
from methods.info import AUTHORS_CODE_NOTE


@methods.register
class GCN(NodeMethod):
    name = "gcn"
    info = methods.Info(
        title="GCN",
        family="graph",
        idea="Average each node's features with its neighbours' in every layer of a network.",
        assumption="homophily: linked nodes share a class",
        departures=(
            LAST_STEP_NOTE,
            "quick is the authors' recipe, and so the same as paper.",
            AUTHORS_CODE_NOTE,
        ),
        **methods.cite(
            "Kipf, Thomas N.; Welling, Max",
            "Semi-Supervised Classification with Graph Convolutional Networks",
            "ICLR",
            2017,
        ),
    )
    settings: NodeSettings
    supported_inputs = ("graph",)
    budgets = {"smoke": {"steps": 60}, "paper": {"steps": 200}}
    paper_recipes = {"cora": {}, "citeseer": {}, "pubmed": {}}
    controls = NO_EDGES

    def __init__(
        self, settings: NodeSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.w0 = glorot(task.shape[0], settings.hidden)
        self.w1 = glorot(settings.hidden, task.classes)

    def build_optimiser(self, network: nn.Module) -> methods.Optimiser:
        return self.decaying_only(self.w0)

    def forward(self, graph: Graph) -> Tensor:
        h = graph.a_hat.times(graph.project(self.w0, self.dropout)).relu()
        return graph.a_hat.times(F.dropout(h, self.dropout) @ self.w1)
