"""Sparse nearest-neighbour graphs, and the base of the methods that solve once on one."""

import math
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

import methods
from methods.networks.components import Components, ComponentSettings
from methods.vae._autoencoder import AUTOENCODER_PAPER_RECIPE, Autoencoder, AutoencoderSettings

MAX_NODES = 100_000
NEIGHBOUR_BLOCK = 512  # rows of distances: 400 MB at MAX_NODES
GRAPH_SMOKE_RECIPE = {"features": "pca", "steps": 100}
GIVEN_EDGES_RECIPE = {"features": "pca"}
GRAPH_PAPER_RECIPE = AUTOENCODER_PAPER_RECIPE | {
    "steps": 10_000, "m1_steps": 47_000, "m1_lr": 1e-3, "m1_batch": 128, "m1_z": 20,
    "m1_widths": (400,), "m1_activation": "relu", "m1_binarise": False, "weight_decay": 0.0,
}  # fmt: skip
GRAPH_NOTES = (
    "The graph has the training examples alone, and a new example takes the weighted mean of its "
    "neighbours' scores. --score unlabelled scores the graph's own nodes, as the paper does.",
    "The graph is that of Calder and others (2020), on the latents of a VAE; quick has M1's VAE, "
    "and smoke takes principal components, as quick does on vectors. Where a dataset has edges, "
    "those are the graph, each with the weight 1.",
)


class GraphSettings(AutoencoderSettings, ComponentSettings):
    steps: PositiveInt = 1000
    """Most iterations of the solver."""
    features: Annotated[Literal["vae", "pca"], methods.Only("no_edges")] = "vae"
    """The space in which neighbours are found: a VAE's latents, or principal components."""
    neighbours: Annotated[PositiveInt, methods.Search(times=2), methods.Only("no_edges")] = 10
    """Edges from each example."""


def nearest_neighbours(z: Tensor, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances and indices of each example's `k` nearest other examples."""
    k = min(k, len(z) - 1)
    if z.device.type == "cpu":
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(n_neighbors=k, algorithm="brute").fit(z.numpy()).kneighbors()

    # On a GPU, a block of rows at a time, and in float64, as scikit-learn does it.
    z = z.double()
    distances, indices = [], []
    for start in range(0, len(z), NEIGHBOUR_BLOCK):
        block = torch.cdist(z[start : start + NEIGHBOUR_BLOCK], z)
        block.diagonal(start).fill_(math.inf)  # no example is its own neighbour
        nearest = block.topk(k, largest=False)
        distances.append(nearest.values)
        indices.append(nearest.indices)
    return torch.cat(distances).cpu().numpy(), torch.cat(indices).cpu().numpy()


def symmetric_graph(weights: np.ndarray, indices: np.ndarray) -> Any:
    """(W + W^T) / 2 as a sparse matrix, from each node's edge weights and neighbours."""
    from scipy import sparse

    n, k = indices.shape
    w = sparse.csr_array((weights.ravel(), indices.ravel(), np.arange(0, n * k + 1, k)), (n, n))
    return ((w + w.T) / 2).astype(np.float64)


def adjacency(edges: Tensor, n_nodes: int) -> Any:
    """W as a sparse matrix. A node without an edge gets a loop, so that it has a degree."""
    from scipy import sparse

    ends = tuple(edges.cpu().numpy())
    w = sparse.csr_array((np.ones(edges.shape[1]), ends), (n_nodes, n_nodes))
    return sparse.csr_array(w + sparse.diags_array(1.0 * (w.sum(1) == 0)))


def conjugate_gradients(matrix: Any, targets: np.ndarray, iterations: int) -> np.ndarray:
    """Solves matrix @ X = targets, a column at a time."""
    from scipy.sparse.linalg import cg

    return np.stack([cg(matrix, b, rtol=1e-6, maxiter=iterations)[0] for b in targets.T], 1)


def gaussian_weights(distances: Tensor) -> Tensor:
    """exp(-4 d^2 / d_k^2), where d_k is the last and largest of an example's distances."""
    return (-4 * distances.square() / distances[:, -1:].square().clamp(min=1e-12)).exp()


class GraphMethod(methods.Method):
    """A method on the given edges, or else on a nearest-neighbour graph of its embedding.

    A subclass writes `propagate` and `probabilities`.
    """

    settings: GraphSettings
    backbones = ("mlp",)
    nodes: Tensor
    """The training examples' features, the labelled ones first."""
    scores: Tensor
    """Each node's score for each class."""

    @classmethod
    def declines(cls, task: methods.Task, backbone: methods.Backbone) -> str | None:
        if task.n_examples > MAX_NODES and not task.is_graph:
            return f"its graph compares all pairs of examples, so it takes at most {MAX_NODES:,}"
        return super().declines(task, backbone)

    def __init__(
        self, settings: GraphSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        n_nodes = task.n_examples
        self.embedding: Autoencoder | Components = (
            Autoencoder(task, s)
            if s.features == "vae"
            else Components(torch.arange(math.prod(task.shape)), s.components)
        )
        size = self.embedding.size if isinstance(self.embedding, Components) else s.m1_z
        self.register_buffer("nodes", torch.zeros(n_nodes, size))
        self.register_buffer("scores", torch.zeros(n_nodes, task.classes))

    def propagate(self, w: Any, y: np.ndarray) -> np.ndarray:
        """Every node's scores, from the weights W and the one-hot labels of the first nodes."""
        raise NotImplementedError

    def probabilities(self, scores: Tensor) -> Tensor:
        raise NotImplementedError

    def working_bytes(self) -> int:
        pca = self.embedding
        embedding = pca.working_bytes(self.task) if isinstance(pca, Components) else 0
        return max(embedding, 5 * 8 * self.scores.numel())

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        vae = self.embedding
        vae_stages = vae.stages(data, self.log) if isinstance(vae, Autoencoder) else []
        return [*vae_stages, methods.Stage.once("propagate", lambda: self.fit(data), predicts=True)]

    @torch.no_grad()
    def fit(self, data: methods.TrainData) -> None:
        if data.edges is None:
            w = self.neighbour_graph(data)
        else:
            w = adjacency(data.edges, len(self.scores))
        y = np.eye(self.task.classes)[data.y_labelled.cpu().numpy()]
        self.scores.copy_(torch.from_numpy(self.propagate(w, y)))

    def neighbour_graph(self, data: methods.TrainData) -> Any:
        if isinstance(self.embedding, Components):
            self.embedding.fit(data)
        self.nodes.copy_(data.mapped(self.embed, data.examples()))
        distances, indices = nearest_neighbours(self.nodes, self.settings.neighbours)
        return symmetric_graph(gaussian_weights(torch.from_numpy(distances)).numpy(), indices)

    def embed(self, x: Tensor) -> Tensor:
        if isinstance(self.embedding, Autoencoder):
            return self.embedding.features(x)
        return self.embedding(x)

    def interpolate_scores(self, x: Tensor) -> Tensor:
        """The scores of examples outside the graph: a weighted mean of their nearest nodes'."""
        k = min(self.settings.neighbours, len(self.nodes))
        all_distances = torch.cdist(self.embed(x).double(), self.nodes.double())
        distances, indices = all_distances.topk(k, largest=False)
        weights = gaussian_weights(distances).float()
        return (weights[..., None] * self.scores[indices]).sum(1) / weights.sum(1, keepdim=True)

    def predict(self, x: Tensor) -> Tensor:
        if self.task.is_graph:  # no label reaches a node without edges
            return self.probabilities(x.new_zeros(len(x), self.task.classes))
        return self.probabilities(self.interpolate_scores(x))

    def predict_examples(self, data: methods.TrainData) -> Tensor:
        return self.probabilities(self.scores)
