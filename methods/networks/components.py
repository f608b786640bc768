"""Principal components, the features of the classical methods."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from methods.data import TrainData
from methods.settings import BareSettings

FIT_ROWS = 10_000
DEPARTURE = (
    "It works on the leading principal components of the training rows, or of a sample of "
    f"{FIT_ROWS:,}. There is no published MNIST recipe: `paper` only runs for longer."
)


class ComponentSettings(BareSettings):
    components: PositiveInt = 50
    """Principal components to keep, if there are that many."""


def random_state() -> int:
    """For scikit-learn, from the run's own random state."""
    return int(torch.randint(2**31, ()))


def training_rows(data: TrainData) -> Tensor:
    """As stored, the labelled ones first."""
    return torch.cat([data.x_labelled, data.x_unlabelled])


class Components(nn.Module):
    """Of the given `columns` of flattened rows, scaled to a mean variance of 1."""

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
        """In double precision, so that a row's result does not depend on its batch."""
        return (x.flatten(1).index_select(1, self.columns) - self.mean) @ self.axes

    def fit(self, data: TrainData) -> Tensor:
        """Gives the features of `training_rows`."""
        from sklearn.decomposition import PCA

        rows = training_rows(data)
        sample = data.task.scale(rows[torch.randperm(len(rows))[:FIT_ROWS]])
        pca = PCA(min(self.size, len(sample)), random_state=random_state())
        pca.fit(sample.flatten(1)[:, self.columns].cpu().double().numpy())
        axes = pca.components_.T / max(pca.explained_variance_.mean(), 1e-12) ** 0.5
        self.mean.copy_(torch.from_numpy(pca.mean_))
        self.axes[:, : axes.shape[1]] = torch.from_numpy(axes.copy())
        return data.mapped(self, rows)


def copy_logistic(fitted: object, into: nn.Linear) -> None:
    """From scikit-learn's LogisticRegression, which for two classes has the second's logit only."""
    with torch.no_grad():
        for tensor, name in ((into.weight, "coef_"), (into.bias, "intercept_")):
            values = torch.from_numpy(getattr(fitted, name).copy())
            tensor.zero_()[-len(values) :] = values
