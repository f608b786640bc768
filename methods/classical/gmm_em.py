"""Nigam, McCallum, Thrun and Mitchell (2000): EM on a mixture whose components belong to classes.

maximise sum_L log p(x, y) + weight * sum_U log p(u), with p(x, y) = sum_j pi_yj N(x | m_yj, S_yj)
E step: responsibilities, which for a labelled example are confined to its class's components
M step: pi, m and S are the moments weighted by them, with ridge * I added to S
"""

import math
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import methods
from methods.info import SECONDARY_SOURCE_NOTE
from methods.networks.components import PCA_NOTE, Components, ComponentSettings, score_table_bytes


class GMMSettings(ComponentSettings):
    steps: PositiveInt = 20
    """Iterations of EM."""
    per_class: Annotated[PositiveInt, methods.Search(times=3)] = 4
    """Gaussians in each class."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=10, high=1)] = 0.01
    """Weight of an unlabelled example; a labelled one has 1."""
    ridge: Annotated[PositiveFloat, methods.Search(times=5)] = 0.1
    """The constant added to each variance; the features' mean variance is 1."""


@methods.register
class GMM(methods.Method):
    name = "gmm_em"
    info = methods.Info(
        title="Gaussian mixture by EM",
        family="classical",
        idea="Fit Gaussians to all examples by EM, with the labelled ones held to their class.",
        assumption="generative: each class is a few Gaussians",
        departures=(
            "The components are Gaussians, where the paper, on text, has multinomials. They start "
            "from random responsibilities for their class's labelled examples.",
            PCA_NOTE,
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Nigam, Kamal; McCallum, Andrew; Thrun, Sebastian; Mitchell, Tom",
            "Text Classification from Labeled and Unlabeled Documents using EM",
            "Machine Learning",
            2000,
            journal=True,
        ),
    )
    settings: GMMSettings
    backbones = ("mlp",)
    budgets = {"smoke": {"steps": 3}, "paper": {"steps": 200}}
    controls = {"no_unlabelled": {"weight": 0.0}}
    log_pi: Tensor
    means: Tensor
    whiten: Tensor
    """Each component's triangular W with W W^T = S^-1."""

    def __init__(
        self, settings: GMMSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.features = Components(torch.arange(math.prod(task.shape)), settings.components)
        count = task.classes * settings.per_class
        size = self.features.size
        self.register_buffer("log_pi", torch.zeros(count, dtype=torch.float64))
        self.register_buffer("means", torch.zeros(count, size, dtype=torch.float64))
        self.register_buffer("whiten", torch.zeros(count, size, size, dtype=torch.float64))

    def working_bytes(self) -> int:
        e_step = 8 * self.settings.per_class * score_table_bytes(self.task)
        return max(self.features.working_bytes(self.task), e_step)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        return [methods.Stage.once("fit", lambda: self.fit(data), predicts=True)]

    def fit(self, data: methods.TrainData) -> None:
        s = self.settings
        z = self.features.fit(data)
        y = data.y_labelled
        # 0 for the components of a labelled example's class, and -inf for the others.
        class_mask = methods.one_hot(y, self.task.classes).repeat_interleave(s.per_class, 1).log()

        # Start from the labelled examples, with random responsibilities within their class.
        random_logits = class_mask + 3 * torch.randn_like(class_mask)
        self.m_step(z[: len(y)], random_logits.double().softmax(1))

        for _ in range(s.steps):
            # The E step, in which an unlabelled example counts for `weight`.
            log_joint_x, log_joint_u = self.log_joint(z).split([len(y), len(z) - len(y)])
            responsibilities_x = (log_joint_x + class_mask).softmax(1)
            responsibilities_u = s.weight * log_joint_u.softmax(1)
            self.m_step(z, torch.cat([responsibilities_x, responsibilities_u]))

    def m_step(self, z: Tensor, responsibilities: Tensor) -> None:
        mass = responsibilities.sum(0) + 1e-9
        self.log_pi.copy_((mass / mass.sum()).log())
        self.means.copy_(responsibilities.T @ z / mass[:, None])

        ridge = self.settings.ridge * torch.eye(z.shape[1], dtype=z.dtype, device=z.device)
        for j, mean in enumerate(self.means):
            kept = responsibilities[:, j] > 1e-12 * mass[j]  # the others would only cost time
            centred = z[kept] - mean
            covariance = (centred.T * responsibilities[kept, j]) @ centred / mass[j] + ridge
            self.whiten[j] = torch.linalg.cholesky(covariance).inverse().T

    def log_joint(self, z: Tensor) -> Tensor:
        """log pi_j N(z | m_j, S_j), a column per component."""
        gaussians = zip(self.means, self.whiten, strict=True)
        # |(z - m) W| is the Mahalanobis distance, and log det W = -1/2 log det S.
        distances = torch.stack([torch.addmm(-m @ w, z, w).norm(dim=1) for m, w in gaussians], 1)
        log_det = self.whiten.diagonal(dim1=1, dim2=2).log().sum(1)
        return self.log_pi + log_det - (distances.square() + z.shape[1] * math.log(2 * math.pi)) / 2

    def predict(self, x: Tensor) -> Tensor:
        responsibilities = self.log_joint(self.features(x)).softmax(1)
        return responsibilities.unflatten(1, (self.task.classes, -1)).sum(2).float()
