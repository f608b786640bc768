"""A one-against-rest transductive SVM with an RBF kernel, fitted in the primal.

    l2/2 |w|^2 + mean_L max(0, 1 - y f(x)) + weight * mean_U max(0, 1 - |f(u)|)
    subject to mean_U f = mean_L y, for y in {-1, +1}

The kernel is approximated through landmarks (Nyström). The constraint holds by construction:
features are centred on the unlabelled examples and the bias is fixed at the labels' mean.
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.networks.layers import one_hot
from methods.settings import Batch, OptimiserSettings, Search
from methods.training.schedules import ramp

MIN_EIGENVALUE = 1e-3  # of the landmarks' kernel matrix; directions below it are dropped
KERNEL_BATCH = 2000


class SVMSettings(OptimiserSettings):
    lr: Annotated[PositiveFloat, Search(times=3)] = 0.03
    """The classifier's peak learning rate."""
    labelled_batch: Batch = 100
    """Labelled examples per step."""
    l2: Annotated[NonNegativeFloat, Search(times=10)] = 1e-3
    """Penalty on the classifier's weights. Past 100 labels it shrinks in proportion, as with a
    fixed C on the sum of the labels' losses."""
    unlabelled_batch: Batch = 256
    """Unlabelled examples per step of the SVM."""
    unlabelled_weight: Annotated[NonNegativeFloat, Search(times=3)] = 3.0
    """Final weight of the SVM's unlabelled hinge, which rises over the first half of its steps."""
    landmarks: PositiveInt = 600
    """Unlabelled examples that span the SVM's kernel."""
    sharpness: Annotated[PositiveFloat, Search(times=2)] = 2.0
    """The RBF kernel's gamma, times the total variance of the features."""

    def l2_weight(self, n_labelled: int) -> float:
        return self.l2 * min(1.0, 100 / n_labelled)

    def ramped_unlabelled_weight(self, progress: Tensor) -> Tensor:
        return self.unlabelled_weight * ramp(progress, 0, 0.5)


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
        """Fixes all but `weight`, from every unlabelled example's features and every label."""
        # Random landmarks, which repeat if there are too few examples.
        order = torch.randperm(len(unlabelled), device=y.device)
        self.landmarks.copy_(unlabelled[order[torch.arange(len(self.landmarks)) % len(order)]])
        total_variance = unlabelled.var(0, correction=0).sum().clamp(min=1e-12)
        self.gamma.copy_(sharpness / total_variance)

        # Nyström features are k(x, landmarks) times the inverse root of the landmarks' kernel.
        values, vectors = torch.linalg.eigh(self.kernel(self.landmarks).double())
        self.whiten.copy_(vectors * torch.where(values > MIN_EIGENVALUE, values.rsqrt(), 0))

        # The balance constraint, mean_U f = mean_L y.
        sums = torch.stack([self.kernel(part).sum(0) for part in unlabelled.split(KERNEL_BATCH)])
        self.centre.copy_(sums.sum(0) / len(unlabelled))
        self.bias.copy_(self.signs(y).mean(0))

    def signs(self, y: Tensor) -> Tensor:
        """The one-against-rest targets: +1 for an example's class and -1 for the others."""
        return 2 * one_hot(y, len(self.bias)) - 1

    def kernel(self, x: Tensor) -> Tensor:
        """exp(-gamma |x - landmark|^2), with a column per landmark."""
        squared_norms = x.square().sum(1, keepdim=True) + self.landmarks.square().sum(1)
        squared_distances = torch.addmm(squared_norms, x, self.landmarks.T, alpha=-2)
        return (-self.gamma * squared_distances).exp()

    def forward(self, x: Tensor) -> Tensor:
        """f(x), with a column per class."""
        return (self.kernel(x) - self.centre) @ (self.whiten @ self.weight) + self.bias

    def objective(
        self, inputs: Tensor, y: Tensor, l2: float, unlabelled_weight: Tensor
    ) -> dict[str, Tensor]:
        """The terms, summed over classes. The first `inputs` have the labels `y`; the rest none."""
        f_x, f_u = self(inputs).split([len(y), len(inputs) - len(y)])
        return {
            "hinge": (1 - self.signs(y) * f_x).relu().sum(1).mean(),
            "unlabelled_hinge": unlabelled_weight * (1 - f_u.abs()).relu().sum(1).mean(),
            "l2": 0.5 * l2 * self.weight.square().sum(),
        }
