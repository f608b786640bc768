"""Jean, Xie and Ermon (2018), SSDKL: a deep kernel that is also sure of the unlabelled examples.

k(x, x') = signal^2 * exp(-|h(x) - h(x')|^2 / (2 length^2)), where h is a network
K        = k(X, X) + noise^2 I, over the n labelled examples
Var f(u) = k(u, u) - k(u, X) K^-1 k(X, u)
loss     = -log N(y; 0, K) / n + alpha * mean Var f(u)
predict: the posterior mean, k(x, X) K^-1 y
"""

import math
from typing import Annotated, Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

import methods
from methods.info import AUTHORS_CODE_NOTE
from methods.networks.layers import mlp
from methods.settings import OptimiserSettings

MAX_LABELS = 1000
JITTER = 1e-4  # on K's diagonal, so that it can be factorised


class SSDKLSettings(OptimiserSettings):
    steps: PositiveInt = 100
    lr: Annotated[PositiveFloat, methods.Search(times=3)] = 5e-4
    """Peak learning rate of the network."""
    kernel_lr: Annotated[PositiveFloat, methods.Search(times=5)] = 0.004
    """Peak learning rate of the logarithms of the kernel's signal, length and noise."""
    weight_decay: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.5
    decoupled: bool = False
    widths: methods.Widths = (100, 50, 50)
    """Hidden layers of the network."""
    embedding: PositiveInt = 2
    """Size of its output, on which the kernel works."""
    first_length: Annotated[PositiveFloat, methods.Search(times=3)] = 6.0
    """The kernel's length at the start, in sds of the labelled examples' embeddings."""
    alpha: Annotated[NonNegativeFloat, methods.Search(times=5)] = 10.0
    """Weight of the unlabelled examples' variance. At 0 this is deep kernel learning."""
    unlabelled_batch: methods.Batch = 256
    """Unlabelled examples per step. Every step has all the labelled ones."""


class Kernel(nn.Module):
    """The squared exponential, in double precision."""

    def __init__(self) -> None:
        super().__init__()
        self.log_signal = nn.Parameter(torch.zeros(()))
        self.log_length = nn.Parameter(torch.zeros(()))
        self.log_noise = nn.Parameter(torch.zeros(()))

    def prior_variance(self) -> Tensor:
        return (2 * self.log_signal.double()).exp()

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        a, b = (z.double() / self.log_length.double().exp() for z in (a, b))
        squared_distances = a.square().sum(1)[:, None] - 2 * a @ b.T + b.square().sum(1)
        return self.prior_variance() * (-0.5 * squared_distances).exp()

    def cholesky(self, z: Tensor) -> Tensor:
        """The Cholesky factor L, where L L^T = K."""
        noise = (2 * self.log_noise.double()).exp() + JITTER
        identity = torch.eye(len(z), device=z.device)
        return torch.linalg.cholesky_ex(self(z, z) + noise * identity).L


def whitened(lower: Tensor, columns: Tensor) -> Tensor:
    """L^-1 times the columns, so that a^T K^-1 b is the dot product of two of the results."""
    return torch.linalg.solve_triangular(lower, columns.double(), upper=False)


@methods.register
class SSDKL(methods.Method):
    name = "ssdkl"
    info = methods.Info(
        title="SSDKL",
        family="pseudo",
        idea="Learn a Gaussian process's features so that it is sure of the unlabelled examples.",
        assumption="manifold: unlabelled examples lie near labelled ones in a good embedding",
        components=("encoder", "regressor"),
        departures=(
            "The authors stop, and choose alpha from 0.1, 1 and 10, by further validation labels. "
            "Here the last step counts, and alpha is the recipe's. paper takes 1, and 1,000 steps.",
            "quick: few steps and a strong weight decay stand in for their early stopping.",
            "The kernel's parameters are learned as logarithms. Its length starts from the data.",
            AUTHORS_CODE_NOTE,
        ),
        **methods.cite(
            "Jean, Neal; Xie, Sang Michael; Ermon, Stefano",
            "Semi-supervised Deep Kernel Learning: Regression with Unlabeled Data by Minimizing "
            "Predictive Variance",
            "NeurIPS",
            2018,
        ),
    )
    settings: SSDKLSettings
    backbones = ("mlp",)
    supported_tasks = ("regression",)
    budgets = {
        "smoke": {"steps": 60},
        "paper": {
            "steps": 1000, "lr": 1e-3, "kernel_lr": 0.1, "alpha": 1.0, "unlabelled_batch": 1000,
            "warmup": 0.0, "decay": 0.0, "weight_decay": 0.0,
        },
    }  # fmt: skip
    paper_recipes = {"protein": {}, "parkinsons": {}, "skillcraft": {}}
    controls = {"no_unlabelled": {"alpha": 0.0}}
    tf32 = False
    x: Tensor
    y: Tensor
    """The labelled examples, which a Gaussian process needs in order to predict."""

    @classmethod
    def declines(cls, task: methods.Task, backbone: methods.Backbone) -> str | None:
        if task.n_labelled > MAX_LABELS:
            return f"a step's cost is the cube of the labels, so it takes at most {MAX_LABELS:,}"
        return super().declines(task, backbone)

    def __init__(
        self, settings: SSDKLSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        network = mlp(math.prod(task.shape), settings.widths, settings.embedding, "relu")
        self.embed = nn.Sequential(nn.Flatten(), *network)
        self.kernel = Kernel()
        self.register_buffer("x", torch.zeros(task.n_labelled, *task.shape))
        self.register_buffer("y", torch.zeros(task.n_labelled, 1))

    def build_optimiser(self, network: nn.Module) -> methods.Optimiser:
        s = self.settings
        kernel: dict[str, Any] = {
            "params": self.kernel.parameters(),
            "lr": s.kernel_lr,
            "weight_decay": 0.0,
        }
        return methods.Adam([{"params": self.embed.parameters()}, kernel], s, s.lr)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        @torch.no_grad()
        def remember() -> None:
            self.x.copy_(data.task.scale(data.x_labelled))
            self.y.copy_(data.y_labelled[:, None])

            # A kernel that is flat over the first embeddings would give the network no gradient.
            spread = self.embed(self.x).var(0).sum().sqrt().clamp(min=1e-3)
            self.kernel.log_length.copy_((self.settings.first_length * spread).log())

        return [methods.Stage.once("remember", remember), self.minimising("train", self, data)]

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        z = self.embed(self.x)
        z_u = self.embed(data.unlabelled(s.unlabelled_batch))
        lower = self.kernel.cholesky(z)

        # -log N(y; 0, K) = (y^T K^-1 y + log det K + n log 2 pi) / 2
        fit = whitened(lower, self.y).square().sum()
        log_det = 2 * lower.diagonal().log().sum()
        nll = 0.5 * (fit + log_det + len(z) * math.log(2 * math.pi))

        # The posterior variance at each unlabelled example.
        explained = whitened(lower, self.kernel(z, z_u)).square().sum(0)
        variance = self.kernel.prior_variance() - explained
        self.log("noise", self.kernel.log_noise.exp())
        return {
            "marginal_likelihood": (nll / len(z)).float(),
            "variance": s.alpha * variance.mean().float(),
        }

    def predict(self, x: Tensor) -> Tensor:
        z = self.embed(self.x)
        lower = self.kernel.cholesky(z)
        mean = whitened(lower, self.kernel(z, self.embed(x))).T @ whitened(lower, self.y)
        return mean.float()
