"""Many small VAEs of one shape, evaluated and trained side by side."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.networks.likelihoods import Likelihood, Normal


class Stacked(nn.Module):
    """An MLP for each of `count` members: (members, rows, inputs) to (members, rows, outputs)."""

    def __init__(self, count: int, sizes: list[int]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(
            (2 * torch.rand(count, a, b) - 1) / math.sqrt(a) for a, b in pairwise(sizes)
        )
        self.biases = nn.ParameterList(torch.zeros(count, 1, size) for size in sizes[1:])

    def forward(self, x: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, F.silu(x) if depth else x, weight)
        return x


class Bank(nn.Module):
    def __init__(
        self, count: int, inputs: int, widths: tuple[int, ...], z: int, likelihood: Likelihood
    ) -> None:
        super().__init__()
        self.count, self.likelihood = count, likelihood
        self.encoders = Stacked(count, [inputs, *widths, 2 * z])
        self.decoders = Stacked(count, [z, *widths[::-1], likelihood.outputs])

    def bounds(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Each member's ELBO and posterior mean. Out of training, z is that mean."""
        x = x.expand(self.count, -1, -1)
        q_z = Normal.from_output(self.encoders(x))
        z = q_z.sample() if self.training else q_z.mean
        return -self.likelihood.nll(self.decoders(z), x) - q_z.kl(), q_z.mean

    @torch.no_grad()
    def copy_first(self, into: Tensor) -> None:
        for parameter in (*self.encoders.parameters(), *self.decoders.parameters()):
            parameter[into] = parameter[0].clone()
