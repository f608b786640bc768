"""Small layers: pixel selection, cheap noise and normalised dense layers."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.data import Task
from methods.settings import Activation


class Softplus(nn.Module):
    """x - log sigmoid(x). On a CPU torch's own spends several times as long, in log1p."""

    def forward(self, x: Tensor) -> Tensor:
        return _Softplus.apply(x)[0] if x.device.type == "cpu" else F.softplus(x)


class _Softplus(torch.autograd.Function):
    """Softplus with its slope as a second output, so that it can be differentiated twice."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        floored = x.clamp(min=-80)  # the sigmoid underflows a little below this
        slope = floored.sigmoid()
        ctx.save_for_backward(slope)
        ctx.set_materialize_grads(False)
        return floored.sub_(slope.log()), slope

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, of_slope: Tensor | None) -> Tensor:
        (slope,) = ctx.saved_tensors
        first = torch.zeros_like(slope) if grad is None else grad * slope
        return first if of_slope is None else first + of_slope * slope * (1 - slope)


ACTIVATIONS: dict[Activation, type[nn.Module]] = {
    "relu": nn.ReLU,
    "silu": nn.SiLU,
    "softplus": Softplus,
}
NOISE_WINDOWS = 2**15
CALIBRATION_BATCH = 500  # examples from which `fit_weight_norm` sets the scales


class Pixels(nn.Module):
    """Flattens an input and keeps the pixels that vary in training. A vector keeps all."""

    kept: Tensor
    background: Tensor

    def __init__(self, task: Task, min_sd: float) -> None:
        super().__init__()
        varies = (task.sd / 255 >= min_sd).flatten()
        if task.kind == "vector" or not varies.any():
            varies = torch.ones_like(varies)
        self.shape, self.size = task.shape, int(varies.sum())
        self.register_buffer("kept", varies.nonzero().flatten())
        self.register_buffer("background", task.scale(task.mean).flatten())

    def forward(self, x: Tensor) -> Tensor:
        x = x.flatten(1)
        return x if self.size == x.shape[1] else x.index_select(1, self.kept)

    def restore(self, kept: Tensor) -> Tensor:
        """Whole inputs again, with the training mean where a pixel was left out."""
        if self.size != len(self.background):
            kept = self.background.expand(len(kept), -1).index_copy(1, self.kept, kept)
        return kept.view(-1, *self.shape)


class Noise(nn.Module):
    """Dropout, then Gaussian noise, in training only.

    Each example takes a random window of a long sequence drawn once. Within it the values
    are independent, as usual, and a CPU copies a window far faster than it draws fresh values.
    """

    mask: Tensor
    normal: Tensor

    def __init__(self, size: int, sd: float = 0.0, dropout: float = 0.0) -> None:
        super().__init__()
        self.size, self.sd, self.dropout = size, sd, dropout
        self.held: dict[str, Tensor] | None = None  # the draws to use again, within `same_noise`
        if dropout:
            mask = F.dropout(torch.ones(NOISE_WINDOWS + size), dropout)
            self.register_buffer("mask", mask, persistent=False)
        if sd:
            normal = sd * torch.randn(NOISE_WINDOWS + size)
            self.register_buffer("normal", normal, persistent=False)

    def _windows(self, name: str, x: Tensor) -> Tensor:
        draws = {} if self.held is None else self.held
        if name not in draws:
            starts = torch.randint(NOISE_WINDOWS, (len(x),), device=x.device)
            windows = getattr(self, name).unfold(0, self.size, 1)
            draws[name] = windows.index_select(0, starts).view(x.shape)
        return draws[name]

    def forward(self, x: Tensor) -> Tensor:
        if self.training and self.dropout:
            x = x * self._windows("mask", x)
        if self.training and self.sd:
            x = x + self._windows("normal", x)
        return x


@contextmanager
def same_noise(network: nn.Module) -> Iterator[None]:
    """Every pass within has the first one's noise and dropout masks, so give them one batch."""
    layers = [layer for layer in network.modules() if isinstance(layer, Noise)]
    for layer in layers:
        layer.held = {}
    try:
        yield
    finally:
        for layer in layers:
            layer.held = None


class WeightNormLinear(nn.Module):
    """y = scale * (v / |v|) x + bias. A frozen scale stops a network from outgrowing its noise."""

    def __init__(self, inputs: int, outputs: int, train_scale: bool = False) -> None:
        super().__init__()
        self.direction = nn.Parameter(0.1 * torch.randn(outputs, inputs))
        self.scale = nn.Parameter(torch.ones(outputs, 1), requires_grad=train_scale)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, torch._weight_norm(self.direction, self.scale, 0), self.bias)


def weight_norm_layers(network: nn.Module) -> list[WeightNormLinear]:
    return [layer for layer in network.modules() if isinstance(layer, WeightNormLinear)]


@torch.no_grad()
def fit_weight_norm(network: nn.Module, *inputs: Tensor) -> None:
    """Gives each WeightNormLinear zero-mean, unit-variance outputs on this batch."""

    def standardise(layer: nn.Module, _: object, output: Tensor) -> Tensor:
        assert isinstance(layer, WeightNormLinear)
        mean, sd = output.mean(0), output.std(0).clamp(min=1e-3)
        layer.scale.div_(sd[:, None])
        layer.bias.sub_(mean).div_(sd)
        return (output - mean) / sd

    hooks = [layer.register_forward_hook(standardise) for layer in weight_norm_layers(network)]
    network(*inputs)
    for hook in hooks:
        hook.remove()


def after_first_layer(widths: Sequence[int], outputs: int, activation: Activation) -> nn.Sequential:
    """An MLP from its first pre-activation on, so that callers can sum several inputs into it."""
    layers: list[nn.Module] = []
    for inputs, width in pairwise([*widths, outputs]):
        layers += [ACTIVATIONS[activation](), nn.Linear(inputs, width)]
    return nn.Sequential(*layers)


def mlp(inputs: int, widths: Sequence[int], outputs: int, activation: Activation) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, widths[0]), *after_first_layer(widths, outputs, activation)
    )


def one_hot(y: Tensor, classes: int) -> Tensor:
    """One-hot floats, without F.one_hot's range check, which reads back to the host."""
    return (y[..., None] == torch.arange(classes, device=y.device)).float()


def halved(size: Sequence[int], times: int) -> list[int]:
    """An image's sides after `times` padded convolutions of stride 2."""
    return [math.ceil(side / 2**times) for side in size]


def unit_norm(x: Tensor) -> Tensor:
    """Each example scaled to length 1."""
    return F.normalize(x.flatten(1), eps=1e-20).view_as(x)


def write_rows(table: Tensor, rows: Tensor, values: Tensor) -> None:
    """Writes rows in place. One that is named twice gets its first value, on a GPU too."""
    first = (rows[:, None] == rows).int().argmax(1)
    table.index_copy_(0, rows, values[first])
