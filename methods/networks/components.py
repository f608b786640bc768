"""Principal components, the features of the classical methods."""

from typing import Annotated

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from methods.data import Task, TrainData
from methods.settings import BareSettings, Only, Search
from methods.training.scikit import random_state, training_inputs

PCA_SAMPLE = 10_000
PCA_NOTE = (
    "It works on the leading principal components of the training examples, or of a sample of "
    f"{PCA_SAMPLE:,}. There is no published MNIST recipe: `paper` only runs for longer."
)


class ComponentSettings(BareSettings):
    components: Annotated[PositiveInt, Search(times=2), Only("no_edges")] = 50
    """Principal components to keep, if there are that many."""


def score_table_bytes(task: Task) -> int:
    """The size of a table with a double for each training example and class."""
    return 8 * (task.n_labelled + task.n_unlabelled) * task.classes


class Components(nn.Module):
    """Principal components of some `columns` of flattened inputs, scaled to mean variance 1."""

    columns: Tensor
    mean: Tensor
    axes: Tensor

    def __init__(self, columns: Tensor, size: int) -> None:
        super().__init__()
        self.size = min(size, len(columns))
        self.register_buffer("columns", columns.clone())
        self.register_buffer("mean", torch.zeros(len(columns), dtype=torch.float64))
        self.register_buffer("axes", torch.zeros(len(columns), self.size, dtype=torch.float64))

    def forward(self, x: Tensor) -> Tensor:
        """The components, in double precision so that they do not depend on the batch."""
        return (x.flatten(1).index_select(1, self.columns) - self.mean) @ self.axes

    def working_bytes(self, task: Task) -> int:
        """The sample, and the copies that scaling it and the decomposition make."""
        return 32 * min(task.n_labelled + task.n_unlabelled, PCA_SAMPLE) * len(self.columns)

    def fit(self, data: TrainData) -> Tensor:
        """Fits the axes to a sample of `training_inputs`, and returns the features of them all."""
        from sklearn.decomposition import PCA

        stored = training_inputs(data)
        sample = data.task.scale(stored[torch.randperm(len(stored))[:PCA_SAMPLE]])
        pca = PCA(min(self.size, len(sample)), random_state=random_state())
        pca.fit(sample.flatten(1)[:, self.columns].cpu().double().numpy())
        axes = pca.components_.T / max(pca.explained_variance_.mean(), 1e-12) ** 0.5
        self.mean.copy_(torch.from_numpy(pca.mean_))
        self.axes[:, : axes.shape[1]] = torch.from_numpy(axes.copy())
        return data.mapped(self, stored)
