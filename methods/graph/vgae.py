"""Kipf and Welling (2016), VGAE: latents that reconstruct the edges, and a classifier on them.

q(z_i)     = a Gaussian, whose mean and variance come from a two-layer GCN
p(A_ij = 1) = sigmoid(z_i . z_j)
loss       = -mean log p over the edges and loops / 2 - mean log (1 - p) over random pairs / 2
             + mean KL(q(z_i) || N(0, I)) / N
Then, with the encoder frozen, logistic regression on the labelled nodes' means.
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.graph._nodes import NO_EDGES, NodeMethod, NodeSettings, glorot
from methods.graph._sparse import Graph
from methods.info import SECONDARY_SOURCE_NOTE
from methods.networks.likelihoods import Normal


class VGAESettings(NodeSettings):
    steps: PositiveInt = 200
    """Updates of the classifier."""
    weight_decay: NonNegativeFloat = 5e-3
    """Weight decay of the classifier; the autoencoder has none."""
    lr: PositiveFloat = 0.02
    hidden: PositiveInt = 32
    dropout: methods.Rate = 0.3
    autoencoder_steps: PositiveInt = 500
    """Updates of the autoencoder, each of which sees the whole graph."""
    z: Annotated[PositiveInt, methods.Search(times=2)] = 32
    """Size of the latent."""


@methods.register
class VGAE(NodeMethod):
    name = "vgae"
    info = methods.Info(
        title="VGAE",
        family="graph",
        idea="Learn latents that reconstruct the graph, and classify the nodes by them.",
        assumption="homophily: linked nodes share a class",
        components=("encoder", "decoder", "classifier"),
        departures=(
            "The authors predict links, not classes. The classifier is ours.",
            "Random pairs, as many as the edges, stand in for all the pairs that are no edge, so "
            "that the graph stays sparse.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Kipf, Thomas N.; Welling, Max",
            "Variational Graph Auto-Encoders",
            "NeurIPS Workshop on Bayesian Deep Learning",
            2016,
        ),
    )
    settings: VGAESettings
    supported_inputs = ("graph",)
    budgets = {
        "smoke": {"autoencoder_steps": 40, "steps": 100},
        "paper": {
            "autoencoder_steps": 200,
            "steps": 500,
            "hidden": 32,
            "z": 16,
            "dropout": 0.0,
            "lr": 0.01,
        },
    }
    controls = NO_EDGES
    means: Tensor
    """The means of the labelled nodes' latents."""

    def __init__(
        self, settings: VGAESettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.w0 = glorot(task.shape[0], settings.hidden)
        self.w1 = glorot(settings.hidden, 2 * settings.z)
        self.head = nn.Linear(settings.z, task.classes)

    def q_z(self, graph: Graph) -> Normal:
        h = graph.a_hat.times(graph.project(self.w0, self.dropout)).relu()
        return Normal.from_output(graph.a_hat.times(F.dropout(h, self.dropout) @ self.w1))

    def forward(self, graph: Graph) -> Tensor:
        return self.head(self.q_z(graph).mean)

    def autoencoder_loss(self) -> methods.Terms:
        graph = self.graph
        q_z = self.q_z(graph)
        z = q_z.sample()

        def logits(pairs: Tensor) -> Tensor:
            return (z.index_select(0, pairs[0]) * z.index_select(0, pairs[1])).sum(1)

        random_pairs = torch.randint_like(graph.with_loops, graph.size)
        return {
            "edges": methods.bce_real(logits(graph.with_loops)) / 2,
            "non_edges": methods.bce_fake(logits(random_pairs)) / 2,
            "kl": q_z.kl().mean() / graph.size,
        }

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s = self.settings
        self.take_graph(data)
        self.register_buffer("means", torch.zeros(self.task.n_labelled, s.z, device=data.device))
        self.autoencoder = methods.Adam(
            [{"params": [self.w0, self.w1], "weight_decay": 0.0}], s, s.lr
        )

        def autoencode(progress: Tensor) -> methods.Terms:
            return self.autoencoder.minimise(self.autoencoder_loss(), progress)

        def encode() -> None:
            with methods.eval_no_grad(self):
                self.means.copy_(self.q_z(self.graph).mean[: len(self.means)])

        return [
            methods.Stage("autoencode", s.autoencoder_steps, autoencode, predicts=False),
            methods.Stage.once("encode", encode),
            self.minimising("classify", self.head, data),
        ]

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        return {"cross_entropy": F.cross_entropy(self.head(self.means), data.y_labelled)}
