"""Zhang, Basu and Davidson (2019), deep constrained clustering: IDEC with a loss for each pair.

q_k(x)  is proportional to 1 / (1 + |z(x) - centre_k|^2)
p_k(x)  is proportional to q_k(x)^2 / sum over the examples of q_k, and has no gradient
loss    = mean (x - decode(z(x)))^2 + gamma * KL(p || q)
          - must_link_weight * mean log (q_a . q_b) - cannot_link_weight * mean log (1 - q_a . q_b)
The autoencoder is pretrained to denoise, and the centres start at k-means of its latents.
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.clustering._constraints import agreement
from methods.clustering._deep import (
    KMEANS_START,
    PAIR_NOTE,
    START_NOTE,
    DeepClustering,
    DeepSettings,
)
from methods.info import AUTHORS_CODE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.layers import Noise, mlp
from methods.settings import AS_PUBLISHED

TINY = 1e-7  # keeps a logarithm finite


class DCCSettings(DeepSettings):
    steps: PositiveInt = 2000
    corruption: Annotated[methods.Rate, methods.Search(times=2, high=0.6)] = 0.2
    """Dropout on the input, in pretraining."""
    gamma: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.1
    """Weight of the clustering term."""
    must_link_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.1
    """Weight of the must-links' term."""
    cannot_link_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of the cannot-links' term."""


@methods.register
class DCC(DeepClustering):
    name = "dcc"
    info = methods.Info(
        title="DCC",
        family="pseudo",
        idea="Sharpen an autoencoder's soft clusters, while pairs pull examples together or apart.",
        assumption="cluster: the classes form clusters among an autoencoder's latents",
        components=("encoder", "decoder", "centres"),
        departures=(
            SHORT_RUN_NOTE,
            PAIR_NOTE,
            START_NOTE,
            "p comes from the batch at each step, where the authors renew it once an epoch. The "
            "autoencoder is pretrained whole, not a layer at a time.",
            "paper: the pairs' weights are theirs, times the pairs' share of an epoch's updates on "
            "MNIST with 6,000 pairs. They stop when few examples move; this takes 100 epochs.",
            SAMPLING_NOTE,
            AUTHORS_CODE_NOTE,
        ),
        **methods.cite(
            "Zhang, Hongjing; Basu, Sugato; Davidson, Ian",
            "A Framework for Deep Constrained Clustering - Algorithms and Advances",
            "ECML PKDD",
            2019,
        ),
    )
    settings: DCCSettings
    supported_tasks = ("clustering",)
    budgets = {
        "smoke": {"pretrain_steps": 150, "start_steps": 60, "starts": 4, "steps": 100},
        "paper": AS_PUBLISHED | KMEANS_START | {
            "z": 10, "activation": "relu",
            "pretrain_steps": 100_000, "steps": 23_500, "widths": (500, 500, 2000), "batch": 256,
            "must_link_batch": 256, "cannot_link_batch": 256, "pretrain_lr": 1e-3, "lr": 1e-3,
            "gamma": 0.1, "must_link_weight": 0.0013, "cannot_link_weight": 0.094,
            "corruption": 0.2,
        },
    }  # fmt: skip
    paper_recipes = {"mnist": {}}
    controls = {
        "no_constraints": {"must_link_weight": 0.0, "cannot_link_weight": 0.0},
        "kmeans_start": KMEANS_START,
    }

    def __init__(
        self, settings: DCCSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s, size = settings, self.pixels.size
        self.corrupt = Noise(size, dropout=s.corruption)
        self.encoder = mlp(size, s.widths, s.z, s.activation)
        self.decoder = mlp(s.z, s.widths[::-1], size, s.activation)
        self.centres = nn.Parameter(torch.zeros(task.classes, s.z))

    def embed(self, x: Tensor) -> Tensor:
        return self.encoder(self.pixels(x))

    def pretraining_loss(self, pixels: Tensor) -> methods.Terms:
        restored = self.decoder(self.encoder(self.corrupt(pixels)))
        return {"denoising": F.mse_loss(restored, pixels)}

    def place_clusters(self, centres: Tensor) -> None:
        self.centres.copy_(centres)

    def q(self, z: Tensor) -> Tensor:
        """Student's t with one degree of freedom."""
        kernel = 1 / (1 + (z[:, None] - self.centres).square().sum(2))
        return kernel / kernel.sum(-1, keepdim=True)

    def pair_terms(self, q_must: Tensor, q_cannot: Tensor) -> methods.Terms:
        s, terms = self.settings, {}
        if q_must.numel():
            together = agreement(q_must).clamp(min=TINY)
            terms["must_link"] = -s.must_link_weight * together.log().mean(-1)
        if q_cannot.numel():
            apart = (1 - agreement(q_cannot)).clamp(min=TINY)
            terms["cannot_link"] = -s.cannot_link_weight * apart.log().mean(-1)
        return terms

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        x, must, cannot = self.batches(data)
        latents = methods.forward_concat(self.encoder, x, must, cannot)
        q, q_must, q_cannot = map(self.q, latents)

        # The target sharpens q, and makes up for the clusters' sizes.
        p = F.normalize(q.detach().square() / q.detach().sum(0), p=1)
        return {
            "reconstruction": F.mse_loss(self.decoder(latents[0]), x),
            "clustering": self.settings.gamma * F.kl_div(q.log(), p, reduction="batchmean"),
            **self.pair_terms(q_must, q_cannot),
        }

    def predict(self, x: Tensor) -> Tensor:
        return self.q(self.embed(x))
