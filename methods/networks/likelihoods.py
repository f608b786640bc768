"""Densities for the VAEs. Each is summed over dimensions and leaves the batch alone."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from methods.data import Task

LOG_2PI = math.log(2 * math.pi)
LOG_VAR_RANGE = (-8.0, 8.0)
ACTIVE_VARIANCE = 0.01


class Normal(NamedTuple):
    """A diagonal Gaussian."""

    mean: Tensor
    log_var: Tensor

    @classmethod
    def from_output(cls, output: Tensor) -> "Normal":
        """From a network's output: the means, then the log-variances."""
        mean, log_var = output.chunk(2, -1)
        return cls(mean, log_var.clamp(*LOG_VAR_RANGE))

    def at(self, noise: Tensor) -> Tensor:
        """The reparameterised sample, mean + sd * noise."""
        return torch.addcmul(self.mean, (0.5 * self.log_var).exp(), noise)

    def sample(self) -> Tensor:
        return self.at(torch.randn(self.mean.shape, device=self.mean.device))

    def nll(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """-log N(x), over the dimensions that `mask` keeps."""
        each = (x - self.mean).square() * (-self.log_var).exp() + self.log_var + LOG_2PI
        return 0.5 * (each if mask is None else each * mask).sum(-1)

    def kl(self) -> Tensor:
        """KL(self || N(0, I))."""
        return 0.5 * (self.mean.square() + self.log_var.exp() - self.log_var - 1).sum(-1)


def active_units(posterior: Normal) -> Tensor:
    """How many dimensions' means vary over the batch, by the bar of Burda and others (2016)."""
    return (posterior.mean.detach().var(0) > ACTIVE_VARIANCE).sum()


class Likelihood(nn.Module):
    """p(x | output of a decoder), where the decoder has `outputs` units."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs

    def observe(self, x: Tensor) -> Tensor:
        """The values that are modelled, given a batch of inputs."""
        return x

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        """-log p(x | output) of each example: its reconstruction loss."""
        raise NotImplementedError

    def mean(self, output: Tensor) -> Tensor:
        raise NotImplementedError


class _BernoulliNLL(torch.autograd.Function):
    """Cross-entropy from logits with one sigmoid for both passes, the costliest part on a CPU."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, x: Tensor) -> Tensor:
        floored = logits.clamp(min=-80)  # the sigmoid underflows a little below this
        p = floored.sigmoid()
        softplus = floored.sub_(p.log())
        ctx.save_for_backward(p.sub_(x))
        return softplus.addcmul_(logits, x, value=-1).sum(-1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.saved_tensors[0] * grad[..., None], None


class Bernoulli(Likelihood):
    """Grey pixels, either as probabilities or sampled afresh from {0, 1} for every batch."""

    def __init__(self, size: int, binarise: bool) -> None:
        super().__init__(size)
        self.binarise = binarise

    def observe(self, x: Tensor) -> Tensor:
        return (torch.rand_like(x) < x).float() if self.binarise and self.training else x

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        return _BernoulliNLL.apply(output, x)

    def mean(self, output: Tensor) -> Tensor:
        return output.sigmoid()


class PixelGaussian(Likelihood):
    """Colour pixels: a mean in [0, 1] from the decoder, and one learned variance per pixel."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.log_var = nn.Parameter(torch.full((size,), -3.0))

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        return Normal(self.mean(output), self.log_var.clamp(*LOG_VAR_RANGE)).nll(x)

    def mean(self, output: Tensor) -> Tensor:
        return output.sigmoid()


class Gaussian(Likelihood):
    """Real-valued vectors: the decoder gives each feature's mean and variance.

    Features whose entry in `mask` is zero are not modelled.
    """

    mask: Tensor

    def __init__(self, size: int) -> None:
        super().__init__(2 * size)
        self.register_buffer("mask", torch.ones(size))

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        return Normal.from_output(output).nll(x, self.mask)

    def mean(self, output: Tensor) -> Tensor:
        return Normal.from_output(output).mean


def likelihood_for(task: Task, size: int, binarise: bool) -> Likelihood:
    if task.kind == "grey":
        return Bernoulli(size, binarise)
    if task.kind == "colour":
        return PixelGaussian(size)
    gaussian = Gaussian(size)
    gaussian.mask.copy_(task.sd > 0)  # a constant feature would have unbounded density
    return gaussian
