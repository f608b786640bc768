"""Schedules are tensor functions of progress in [0, 1], so they stretch with `--scale`."""

import math

import torch
from torch import Tensor


def ramp(progress: Tensor, start: float, end: float) -> Tensor:
    """A weight that is 0 before `start`, 1 from `end` on, and linear between."""
    if end <= start:
        return (progress >= start).to(progress.dtype)
    return ((progress - start) / (end - start)).clamp(0, 1)


def trapezoid(progress: Tensor, warmup: float, decay: float, final: float) -> Tensor:
    """Rises to 1 over the first `warmup`, and falls to `final` over the last `decay`."""
    return torch.minimum(ramp(progress, 0, warmup), 1 - (1 - final) * ramp(progress, 1 - decay, 1))


def geometric(progress: Tensor, warmup: float, decay: float, final: float) -> Tensor:
    """A `trapezoid` that falls by a constant factor a step."""
    return torch.minimum(ramp(progress, 0, warmup), final ** ramp(progress, 1 - decay, 1))


def half_cosine(progress: Tensor, span: float) -> Tensor:
    """(1 + cos(pi * span * t)) / 2, which ends at 0 if `span` is 1."""
    return (1 + (math.pi * span * progress).cos()) / 2


def fixmatch_cosine(progress: Tensor) -> Tensor:
    """cos(7 pi t / 16), which ends at about 0.2."""
    return (7 * math.pi / 16 * progress).cos()


def gaussian_ramp(progress: Tensor, end: float) -> Tensor:
    """The weight exp(-5 (1 - t)^2), for t from 0 to 1 at `end`."""
    return (-5 * (1 - ramp(progress, 0, end)).square()).exp()


def in_rounds(steps: int, rounds: int) -> list[int]:
    """Each round's even share of `steps`. With too few steps, there are fewer rounds."""
    return [share for turn in range(rounds) if (share := len(range(turn, steps, rounds)))]
