"""A one-against-rest transductive SVM with an RBF kernel, fitted in the primal.

    l2/2 |w|^2 + mean_L max(0, 1 - y f(x)) + weight * mean_U max(0, 1 - |f(u)|)
    subject to mean_U f = mean_L y, for y in {-1, +1}

The kernel is approximated through landmarks (Nyström). The constraint holds by construction:
features are centred on the unlabelled rows and the bias is fixed at the labels' mean.
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.networks.layers import one_hot
from methods.settings import Batch, Settings


class SVMSettings(Settings):
    l2: NonNegativeFloat = 1e-3
    """Penalty on the classifier's weights. Past 100 labels it shrinks in proportion, as with a
    fixed C on the sum of the labels' losses."""
    unlabelled_batch: Batch = 256
    """Unlabelled rows per step of the SVM."""
    unlabelled_weight: NonNegativeFloat = 3.0
    """Final weight of the SVM's unlabelled hinge, which rises over the first half."""
    landmarks: PositiveInt = 600
    """Unlabelled rows that span the SVM's kernel."""
    sharpness: PositiveFloat = 2.0
    """The RBF kernel's gamma, times the total variance of the features."""

    def penalty(self, labels: int) -> float:
        return self.l2 * min(1.0, 100 / labels)


class TransductiveSVM(nn.Module):
    landmarks: Tensor
    gamma: Tensor
    whiten: Tensor
    centre: Tensor
    bias: Tensor

    def __init__(self, inputs: int, classes: int, landmarks: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(landmarks, classes))
        self.register_buffer("landmarks", torch.zeros(landmarks, inputs))
        self.register_buffer("gamma", torch.ones(()))
        self.register_buffer("whiten", torch.zeros(landmarks, landmarks))
        self.register_buffer("centre", torch.zeros(landmarks))
        self.register_buffer("bias", torch.zeros(classes))

    @torch.no_grad()
    def prepare(self, unlabelled: Tensor, y: Tensor, sharpness: float) -> None:
        """`sharpness` is the kernel's gamma times the total variance of the features."""
        rows = torch.randperm(len(unlabelled), device=y.device)
        self.landmarks.copy_(unlabelled[rows[torch.arange(len(self.landmarks)) % len(rows)]])
        self.gamma.copy_(sharpness / unlabelled.var(0, correction=0).sum().clamp(min=1e-12))
        values, vectors = torch.linalg.eigh(self.kernel(self.landmarks).double())
        self.whiten.copy_(vectors * torch.where(values > 1e-3, values.rsqrt(), 0))
        sums = torch.stack([self.kernel(part).sum(0) for part in unlabelled.split(2000)])
        self.centre.copy_(sums.sum(0) / len(unlabelled))
        self.bias.copy_(self.signs(y).mean(0))

    def signs(self, y: Tensor) -> Tensor:
        return 2 * one_hot(y, len(self.bias)) - 1

    def kernel(self, x: Tensor) -> Tensor:
        squares = x.square().sum(1, keepdim=True) + self.landmarks.square().sum(1)
        return (-self.gamma * torch.addmm(squares, x, self.landmarks.T, alpha=-2)).exp()

    def forward(self, x: Tensor) -> Tensor:
        return (self.kernel(x) - self.centre) @ (self.whiten @ self.weight) + self.bias

    def terms(self, x: Tensor, y: Tensor, l2: float, weight: Tensor) -> dict[str, Tensor]:
        """The objective summed over classes, on rows `x` of which the first have the labels `y`."""
        labelled, unlabelled = self(x).split([len(y), len(x) - len(y)])
        return {
            "hinge": (1 - self.signs(y) * labelled).relu().sum(1).mean(),
            "unlabelled_hinge": weight * (1 - unlabelled.abs()).relu().sum(1).mean(),
            "l2": 0.5 * l2 * self.weight.square().sum(),
        }
