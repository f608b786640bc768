"""The base of the methods that pretrain an autoencoder, and then cluster its latents."""

from typing import Annotated

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.base import Method, Stage, Terms
from methods.clustering._constraints import NO_PAIRS, PairSampler, has_pairs
from methods.data import Task, TrainData
from methods.networks.layers import Pixels
from methods.optim import Adam
from methods.search import Search
from methods.settings import MIN_SD, Backbone, Batch, OptimiserSettings, Widths

START_SAMPLE = 10_000
"""Examples whose latents place the clusters at the start."""
PAIR_NOTE = (
    "Each step has a batch of examples, one of must-links and one of cannot-links, where the "
    "authors pass over the examples and the pairs in turn."
)


class DeepSettings(OptimiserSettings):
    pretrain_steps: PositiveInt = 4000
    """Updates of the autoencoder alone."""
    pretrain_lr: Annotated[PositiveFloat, Search(times=3)] = 2e-3
    """Its peak learning rate there."""
    lr: Annotated[PositiveFloat, Search(times=3)] = 1e-3
    """Peak learning rate of the main stage."""
    widths: Widths = (256, 256)
    """Hidden layers of the encoder; the decoder mirrors them."""
    z: PositiveInt = 10
    """Size of the latent."""
    min_sd: NonNegativeFloat = MIN_SD
    """The networks leave out pixels whose sd over the training set is below this."""
    batch: Batch = 128
    """Examples per step."""
    must_link_batch: PositiveInt = 16
    """Must-links per step."""
    cannot_link_batch: PositiveInt = 48
    """Cannot-links per step."""


class DeepClustering(Method):
    """A subclass has an `encoder` and a `decoder`, and writes `loss` and the three methods below."""

    settings: DeepSettings
    backbones = ("mlp",)
    encoder: nn.Module
    decoder: nn.Module

    @classmethod
    def declines(cls, task: Task, backbone: Backbone) -> str | None:
        return super().declines(task, backbone) if has_pairs(task) else NO_PAIRS

    def __init__(self, settings: DeepSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.pixels = Pixels(task, settings.min_sd)

    def pretraining_loss(self, pixels: Tensor) -> Terms:
        raise NotImplementedError

    def embed(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def place_clusters(self, z: np.ndarray) -> None:
        raise NotImplementedError

    def stages(self, data: TrainData) -> list[Stage]:
        s = self.settings
        self.sample_pairs = PairSampler(data)
        self.pretrainer = Adam(self.parameters(), s, s.pretrain_lr)

        def pretrain(progress: Tensor) -> Terms:
            terms = self.pretraining_loss(self.pixels(data.unlabelled(s.batch)))
            return self.pretrainer.minimise(terms, progress)

        @torch.no_grad()
        def start() -> None:
            rows = torch.randperm(len(data.x_unlabelled), device=data.device)[:START_SAMPLE]
            z = data.mapped(self.embed, data.x_unlabelled[rows]).double().cpu().numpy()
            # A control may have fewer examples than there are clusters.
            self.place_clusters(np.resize(z, (max(len(z), self.task.classes), z.shape[1])))

        return [
            Stage("pretrain", s.pretrain_steps, pretrain, predicts=False),
            Stage.once("start", start, predicts=True),
            self.minimising("train", self, data),
        ]

    def batches(self, data: TrainData) -> tuple[Tensor, Tensor, Tensor]:
        """Examples, the ends of must-links, and those of cannot-links."""
        s = self.settings
        assert data.pairs is not None
        must = self.sample_pairs(data.pairs.must_link, s.must_link_batch)
        cannot = self.sample_pairs(data.pairs.cannot_link, s.cannot_link_batch)
        return data.unlabelled(s.batch), must, cannot
