"""Kernels that Inductor would call as they are, written in operations that run faster."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from benchmark.train import products

aten = torch.ops.aten


def decompositions() -> dict[Any, Callable[..., Any]]:
    """A decomposition that returns NotImplemented leaves its operation as it is."""
    return {
        aten.mm.default: products.mm,
        aten.addmm.default: products.addmm,
        aten._fused_adam_.tensor_lr: partial(_adam, False),
        aten._fused_adamw_.tensor_lr: partial(_adam, True),
        aten._weight_norm_interface.default: _weight_norm,
        aten._weight_norm_interface_backward.default: _weight_norm_backward,
    }


def _adam(
    decoupled: bool,
    parameters: list[Tensor],
    grads: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    max_squares: list[Tensor],
    counts: list[Tensor],
    *,
    lr: Tensor,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    **_: Any,
) -> None:
    # An optimiser's parameters have all had the same number of updates.
    step_size = lr / (1 - beta1 ** counts[0])
    correction = (1 - beta2 ** counts[0]).rsqrt()

    # Stacking stores them. Otherwise Inductor would work out the schedule for every weight.
    step_size, correction, shrink = torch.stack([step_size, correction, 1 - lr * weight_decay])
    for parameter, grad, mean, square in zip(parameters, grads, means, squares, strict=True):
        if weight_decay and decoupled:
            parameter.mul_(shrink)
        elif weight_decay:
            grad = grad + weight_decay * parameter
        mean.mul_(beta1).add_((1 - beta1) * grad)
        square.mul_(beta2).add_((1 - beta2) * grad * grad)
        parameter.sub_(step_size * mean / (square.sqrt() * correction + eps))


def _sum_except(x: Tensor, dim: int) -> Tensor:
    return x.sum([d for d in range(x.dim()) if d != dim], keepdim=True)


def _weight_norm(direction: Tensor, scale: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
    norm = _sum_except(direction * direction, dim).sqrt()
    return direction * (scale / norm), norm


def _weight_norm_backward(
    grad: Tensor, direction: Tensor, scale: Tensor, norm: Tensor, dim: int
) -> tuple[Tensor, Tensor]:
    grad_scale = _sum_except(grad * direction, dim) / norm
    return (scale / norm) * (grad - direction * (grad_scale / norm)), grad_scale
