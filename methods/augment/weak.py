"""Weak augmentation: one random smooth map per image, batched on the device."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.data import Task
from methods.origins import origin, record_origin, running_module

WAVES = 4  # per axis, in the field that warps an image


@dataclass(frozen=True)
class Policy:
    """The largest change of each kind. `shift` and `warp` are shares of the image's side.

    `warp` bounds each of the cosine waves that add up to an elastic distortion.
    """

    shift: float = 0.0
    degrees: float = 0.0
    stretch: float = 0.0
    shear: float = 0.0
    warp: float = 0.0
    mirror: bool = False
    padding: str = "zeros"


POLICIES = {
    "none": Policy(),
    "handwriting": Policy(shift=0.08, degrees=18, stretch=0.25, shear=0.3, warp=0.035),
    "garments": Policy(shift=0.05, stretch=0.05, mirror=True),
    "house-numbers": Policy(shift=0.125, padding="reflection"),
    "photos": Policy(shift=0.125, mirror=True, padding="reflection"),
}


Build = Callable[[Task], nn.Module]
_added: dict[str, Build] = {}


def register_augmentation(name: str) -> Callable[[Build], Build]:
    """Decorates `build(task)`, which gives a module from a batch of images to an augmented one.

    With `--augmentation NAME` it is the weak augmentation of every method, the baseline included.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError(
            f"an augmentation's name has lower-case letters, digits and _, not {name!r}"
        )

    def add(build: Build) -> Build:
        redefined = name in _added and origin("augmentation", name) == running_module()
        if name in (*POLICIES, *_added) and not redefined:
            raise ValueError(f"the augmentation name {name!r} is taken; choose another")
        _added[name] = build
        record_origin("augmentation", name, [build])
        return build

    return add


def added_augmentations() -> dict[str, Build]:
    return dict(_added)


def forget_augmentations(module: str) -> None:
    for name in [name for name in _added if origin("augmentation", name) == module]:
        del _added[name]


class WeakAugment(nn.Module):
    """The task's weak augmentation, in training mode only. Vectors have none."""

    def __init__(self, task: Task, enabled: bool = True) -> None:
        super().__init__()
        self.transform: nn.Module
        if not enabled or task.kind == "vector" or task.augmentation == "none":
            self.transform = nn.Identity()
        elif task.augmentation in _added:
            self.transform = _added[task.augmentation](task)
        else:
            self.transform = RandomWarp(POLICIES[task.augmentation], *task.shape[1:])

    def forward(self, x: Tensor) -> Tensor:
        return self.transform(x) if self.training else x


class RandomWarp(nn.Module):
    """A random affine map and elastic distortion of each image, within a policy's limits."""

    basis: Tensor
    limits: Tensor

    def __init__(self, policy: Policy, height: int, width: int) -> None:
        super().__init__()
        self.policy = p = policy
        centres = F.affine_grid(torch.eye(2, 3)[None], [1, 1, height, width], align_corners=False)
        x, y = centres.view(-1, 2).T
        phases = math.pi / 2 * torch.arange(1, WAVES + 1)[:, None]
        waves = ((phases * (x + 1)).cos()[:, None] * (phases * (y + 1)).cos()).flatten(0, 1)
        basis = torch.stack([x, y, torch.ones_like(x), *(2 * p.warp * waves)])
        self.register_buffer("basis", basis, persistent=False)
        affine = [math.radians(p.degrees), p.stretch, p.stretch, p.shear, 2 * p.shift, 2 * p.shift]
        limits = torch.tensor([*affine, 1, *[1] * 2 * len(waves)])
        self.register_buffer("limits", limits, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        n = len(x)
        draws = (2 * torch.rand(n, len(self.limits), device=x.device) - 1) * self.limits
        angle, log_sx, log_sy, shear, dx, dy, coin = draws[:, :7].unbind(1)
        cos, sin, sx, sy = angle.cos(), angle.sin(), log_sx.exp(), log_sy.exp()
        if self.policy.mirror:
            sx = sx.copysign(coin)
        affine = torch.stack([sx * cos, sy * (shear - sin), dx, sx * sin, sy * cos, dy], 1)
        maps = torch.cat([affine.view(n, 2, 3), draws[:, 7:].view(n, 2, -1)], 2)
        # One matrix product for the whole batch; F.affine_grid takes a small one per image.
        grid = (maps @ self.basis).view(n, 2, *x.shape[2:]).permute(0, 2, 3, 1)
        return F.grid_sample(x, grid, padding_mode=self.policy.padding, align_corners=False)
