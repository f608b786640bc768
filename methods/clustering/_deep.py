"""The base of the methods that pretrain an autoencoder, and then cluster its latents."""

from typing import Annotated

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

import methods
from methods.clustering._constraints import NO_PAIRS, PairSampler, has_pairs
from methods.networks.layers import Pixels
from methods.settings import MIN_SD, OptimiserSettings
from methods.training.scikit import random_state

START_RATE = 0.1  # in sds of the latents
START_BATCH = 256
START_SAMPLE = 10_000
"""Examples whose latents place the clusters at the start."""
START_NOTE = (
    "quick: the pairs also choose where the clusters start, among the frozen latents. A short run "
    "seldom recovers from the authors' start, which the control kmeans_start has."
)
KMEANS_START = {"start_steps": 0}
PAIR_NOTE = (
    "Each step has a batch of examples, one of must-links and one of cannot-links, where the "
    "authors pass over the examples and the pairs in turn."
)


class DeepSettings(OptimiserSettings):
    pretrain_steps: PositiveInt = 3000
    """Updates of the autoencoder alone."""
    pretrain_lr: Annotated[PositiveFloat, methods.Search(times=3)] = 4e-3
    """Peak learning rate of pretraining."""
    starts: PositiveInt = 16
    """k-means solutions, among which the pairs choose where the clusters start."""
    start_steps: NonNegativeInt = 300
    """Updates of each by the pairs' terms, before that choice. At 0 the pairs have no say, and
    the solution with the least sum of squares is taken."""
    lr: Annotated[PositiveFloat, methods.Search(times=3)] = 2e-3
    """Peak learning rate of the main stage."""
    widths: methods.Widths = (256, 256)
    """Hidden layers of the encoder; the decoder mirrors them."""
    z: PositiveInt = 16
    """Size of the latent."""
    min_sd: Annotated[NonNegativeFloat, methods.Only("images")] = MIN_SD
    """The networks leave out pixels whose sd over the training set is below this."""
    activation: methods.Activation = "silu"
    """Hidden units of the encoder and decoder."""
    batch: methods.Batch = 128
    """Examples per step."""
    must_link_batch: PositiveInt = 16
    """Must-links per step."""
    cannot_link_batch: PositiveInt = 48
    """Cannot-links per step."""


def soft_assignments(z: Tensor, centres: Tensor) -> Tensor:
    """q under Gaussians of variance 1 around `centres`, perhaps stacked: (..., clusters, z)."""
    return (z @ centres.mT - 0.5 * centres.square().sum(-1)[..., None, :]).softmax(-1)


def k_means_solutions(z: Tensor, k: int, count: int) -> Tensor:
    """The centres of `count` runs of k-means, the best first: (count, k, size of z)."""
    from sklearn.cluster import KMeans

    # A control may have fewer examples than there are clusters.
    rows = np.resize(z.double().cpu().numpy(), (max(len(z), k), z.shape[1]))
    found = [KMeans(k, n_init=1, random_state=random_state()).fit(rows) for _ in range(count)]
    found.sort(key=lambda solution: solution.inertia_)
    return torch.from_numpy(np.stack([solution.cluster_centers_ for solution in found])).to(z)


class DeepClustering(methods.Method):
    """The base of the deep clusterings. A subclass writes `loss` and the next four methods."""

    settings: DeepSettings
    backbones = ("mlp",)
    encoder: nn.Module
    decoder: nn.Module

    @classmethod
    def declines(cls, task: methods.Task, backbone: methods.Backbone) -> str | None:
        return super().declines(task, backbone) if has_pairs(task) else NO_PAIRS

    def __init__(
        self, settings: DeepSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.pixels = Pixels(task, settings.min_sd)

    def pretraining_loss(self, pixels: Tensor) -> methods.Terms:
        raise NotImplementedError

    def embed(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def pair_terms(self, q_must: Tensor, q_cannot: Tensor) -> methods.Terms:
        """The pairs' terms, from q at the ends of must-links and cannot-links, if any."""
        raise NotImplementedError

    def place_clusters(self, centres: Tensor) -> None:
        raise NotImplementedError

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s = self.settings
        self.sample_pairs = PairSampler(data)
        self.pretrainer = methods.Adam(self.parameters(), s, s.pretrain_lr)

        def pretrain(progress: Tensor) -> methods.Terms:
            terms = self.pretraining_loss(self.pixels(data.unlabelled(s.batch)))
            return self.pretrainer.minimise(terms, progress)

        return [
            methods.Stage("pretrain", s.pretrain_steps, pretrain, predicts=False),
            methods.Stage.once("start", lambda: self.start(data), predicts=True),
            self.minimising("train", self, data),
        ]

    def start(self, data: methods.TrainData) -> None:
        """Places the clusters among the frozen latents.

        k-means often puts two classes in one cluster and one in two, which the main stage seldom
        undoes. So each of several k-means solutions is first moved by the method's own terms for
        the pairs, and the one that they then favour is taken.
        """
        s = self.settings
        assert data.pairs is not None
        with torch.no_grad():
            z = data.mapped(self.embed, data.examples())
            sd = z.var(0).mean().sqrt().clamp(min=1e-6)
            z = z / sd
            sample = z[torch.randperm(len(z), device=z.device)[:START_SAMPLE]]
        centres = nn.Parameter(k_means_solutions(sample, self.task.classes, s.starts))

        def terms(size: int) -> methods.Terms:
            """The pairs' terms, with a value for each start."""
            assert data.pairs is not None
            ends = (z.index_select(0, self.sample_pairs.rows(pairs, size)) for pairs in data.pairs)
            return self.pair_terms(*(soft_assignments(end, centres) for end in ends))

        optimiser = methods.Adam([centres], s, START_RATE)
        for step in range(s.start_steps):
            summed = {name: term.sum() for name, term in terms(START_BATCH).items()}
            optimiser.minimise(summed, z.new_full((), (step + 0.5) / s.start_steps))

        # Each centre goes to the mean of its examples, if it has any.
        with torch.no_grad():
            losses = torch.stack([*terms(START_SAMPLE).values()]).sum(0)
            best = centres[losses.argmin() if s.start_steps else 0]
            members = methods.one_hot(soft_assignments(sample, best).argmax(1), len(best))
            sizes = members.sum(0)[:, None]
            self.place_clusters(sd * torch.where(sizes > 0, members.T @ sample / sizes, best))

    def batches(self, data: methods.TrainData) -> tuple[Tensor, Tensor, Tensor]:
        """The pixels of examples, of the ends of must-links, and of those of cannot-links."""
        s = self.settings
        assert data.pairs is not None
        must = self.sample_pairs(data.pairs.must_link, s.must_link_batch)
        cannot = self.sample_pairs(data.pairs.cannot_link, s.cannot_link_batch)
        return self.pixels(data.unlabelled(s.batch)), self.pixels(must), self.pixels(cannot)
