"""Nigam, McCallum, Thrun and Mitchell (2000): EM on a mixture whose components belong to classes.

maximise sum_L log p(x, y) + weight * sum_U log p(u), with p(x, y) = sum_j pi_yj N(x | m_yj, S_yj)
E: responsibilities, confined to its class for a labelled row;  M: weighted moments, S + ridge * I
"""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from methods.base import Method, Stage
from methods.data import Task, TrainData
from methods.info import SECONDARY_SOURCE_NOTE, Info, cite
from methods.networks.components import DEPARTURE, Components, ComponentSettings
from methods.networks.layers import one_hot
from methods.registry import register
from methods.settings import Backbone


class GMMSettings(ComponentSettings):
    steps: PositiveInt = 20
    """Iterations of EM."""
    per_class: PositiveInt = 4
    """Gaussians in each class."""
    weight: NonNegativeFloat = 0.01
    """Weight of an unlabelled row; a labelled one has 1."""
    ridge: PositiveFloat = 0.1
    """Added to each variance; the features' mean variance is 1."""


@register
class GMM(Method):
    name = "gmm_em"
    info = Info(
        title="Gaussian mixture by EM",
        family="classical",
        idea="Fit Gaussians to all rows by EM, with the labelled ones held to their class.",
        assumption="generative: each class is a few Gaussians",
        departures=(
            "The components are Gaussians, where the paper, on text, has multinomials. They start "
            "from a random share of each class's labelled rows.",
            DEPARTURE,
            SECONDARY_SOURCE_NOTE,
        ),
        **cite(
            "Nigam, Kamal; McCallum, Andrew; Thrun, Sebastian; Mitchell, Tom",
            "Text Classification from Labeled and Unlabeled Documents using EM",
            "Machine Learning",
            2000,
            journal=True,
        ),
    )
    settings_type = GMMSettings
    backbones = ("mlp",)
    budgets = {"smoke": {"steps": 3}, "paper": {"steps": 200}}
    log_pi: Tensor
    means: Tensor
    whiten: Tensor

    def __init__(self, settings: GMMSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.features = Components(torch.arange(math.prod(task.shape)), settings.components)
        count, size = task.classes * settings.per_class, self.features.size
        for name, shape in (("log_pi", ()), ("means", (size,)), ("whiten", (size, size))):
            self.register_buffer(name, torch.zeros(count, *shape, dtype=torch.float64))

    def stages(self, data: TrainData) -> list[Stage]:
        return [Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: TrainData) -> None:
        z, y = self.features.fit(data), data.y_labelled
        own = one_hot(y, self.task.classes).repeat_interleave(self.settings.per_class, 1).log()
        self.maximise(z[: len(y)], (own + 3 * torch.randn_like(own)).double().softmax(1))
        for _ in range(self.settings.steps):
            labelled, unlabelled = self.log_joint(z).split([len(y), len(z) - len(y)])
            shares = [(labelled + own).softmax(1), self.settings.weight * unlabelled.softmax(1)]
            self.maximise(z, torch.cat(shares))

    def maximise(self, z: Tensor, shares: Tensor) -> None:
        mass = shares.sum(0) + 1e-9
        self.log_pi.copy_((mass / mass.sum()).log())
        self.means.copy_(shares.T @ z / mass[:, None])
        eye = torch.eye(z.shape[1], dtype=z.dtype, device=z.device)
        for j, mean in enumerate(self.means):
            rows = shares[:, j] > 1e-12 * mass[j]  # the rest would only cost time
            gap = z[rows] - mean
            covariance = (gap.T * shares[rows, j]) @ gap / mass[j] + self.settings.ridge * eye
            self.whiten[j] = torch.linalg.cholesky(covariance).inverse().T

    def log_joint(self, z: Tensor) -> Tensor:
        """log pi_j N(z | m_j, S_j), a column per component."""
        pairs = zip(self.means, self.whiten, strict=True)
        lengths = torch.stack([torch.addmm(-m @ w, z, w).norm(dim=1) for m, w in pairs], 1)
        volume = self.whiten.diagonal(dim1=1, dim2=2).log().sum(1)
        return self.log_pi + volume - (lengths.square() + z.shape[1] * math.log(2 * math.pi)) / 2

    def predict(self, x: Tensor) -> Tensor:
        shares = self.log_joint(self.features(x)).softmax(1)
        return shares.unflatten(1, (self.task.classes, -1)).sum(2).float()
