"""Strong augmentation: RandAugment and Cutout, batched on the device.

Each image draws its own operations and strengths. All images pass through every operation, with a
strength of zero where it was not drawn, so the order of the operations is fixed.
"""

import math
from typing import Annotated

import torch
from pydantic import NonNegativeInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.augment.mixing import boxes
from methods.augment.weak import POLICIES
from methods.data import Task
from methods.networks.backbones import like
from methods.settings import Backbone, ClassifierSettings, Only, Share

COLOUR = (
    "autocontrast", "equalise", "solarise", "posterise", "brightness", "saturation", "contrast",
    "sharpness",
)  # fmt: skip
GEOMETRY = ("rotate", "shear_x", "shear_y", "shift_x", "shift_y")
OPERATIONS = (*COLOUR, *GEOMETRY, "identity")
LIMITS = (math.radians(30), 0.3, 0.3, 0.6, 0.6)  # an image spans 2, so 0.6 is 30% of its side
STRONG_AUGMENT_NOTE = (
    "RandAugment applies its operations in a fixed order, its geometric ones as one map. On mlp, "
    "which is blind to pixel order, the network's noise stands in for strong augmentation."
)


class StrongSettings(ClassifierSettings):
    """Settings of a method with strong augmentation, which `StrongAugment` reads."""

    operations: Annotated[NonNegativeInt, Only("cnn")] = 1
    """RandAugment operations per image, on a convolutional backbone."""
    geometry: Annotated[Share, Only("cnn")] = 0.2
    """Range of its rotations, shears and shifts, as a share of the usual 30 degrees and 30%."""
    cutout: Annotated[Share, Only("cnn")] = 0.4
    """Largest side of the grey square, as a share of the image's."""


def recolour(x: Tensor, drawn: Tensor, strength: Tensor) -> Tensor:
    """The colour operations. `drawn` (0 or 1) and `strength` (0 to 1) have a column for each."""
    on, amount = (t[:, :, None, None, None].unbind(1) for t in (drawn, drawn * strength))
    low, high = x.amin((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
    x = x.lerp((x - low) / (high - low).clamp(min=1e-6), on[0] * (high > low))
    x = x.lerp(_equalised(x), on[1])
    x = torch.where(on[2] * x > 1 - amount[2], 1 - x, x)
    width = (5 * amount[3]).floor().clamp(max=4).exp2()  # leaves 4 to 8 bits
    x = x.lerp(((255 * x).round() / width).floor() * width / 255, on[3])
    fade = [0.05 * o + 0.9 * a for o, a in zip(on[4:], amount[4:], strict=True)]
    x = x * (1 - fade[0])
    x = x.lerp(_grey(x), fade[1])
    x = x.lerp(_grey(x).mean((2, 3), keepdim=True), fade[2])
    return x.lerp(_blurred(x), fade[3])


def _grey(x: Tensor) -> Tensor:
    if x.shape[1] != 3:
        return x.mean(1, keepdim=True)
    return 0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]


def _blurred(x: Tensor) -> Tensor:
    wide = F.pad(x, (1, 1, 1, 1), "replicate")
    rows = wide[:, :, :-2] + wide[:, :, 1:-1] + wide[:, :, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:] + 4 * x) / 13


def _equalised(x: Tensor) -> Tensor:
    """Each channel through its own cumulative histogram, in whole steps, as Pillow does it."""
    levels = (255 * x.flatten(2)).round().long().clamp(0, 255)
    counts = x.new_zeros(*x.shape[:2], 256).scatter_add_(2, levels, torch.ones_like(x).flatten(2))
    darker = counts.cumsum(2) - counts
    # On a GPU, Inductor checks the index in a kernel's idle lanes too, where a maximum is negative.
    brightest = levels.amax(2, keepdim=True).clamp(min=0)
    step = darker.gather(2, brightest) // 255
    table = ((darker + step // 2) // step.clamp(min=1)).clamp(max=255) / 255
    return torch.where(step > 0, table.gather(2, levels), x.flatten(2)).view_as(x)


class StrongAugment(nn.Module):
    """RandAugment and Cutout, for weakly augmented images. Without `augment` it changes nothing."""

    limits: Tensor
    points: Tensor

    def __init__(self, task: Task, s: StrongSettings, backbone: Backbone) -> None:
        super().__init__()
        self.settings = s
        self.active = like(backbone) == "cnn" and s.augment
        self.padding = POLICIES.get(task.augmentation, POLICIES["none"]).padding
        if self.active:
            size = [1, 1, *task.shape[1:]]
            x, y = F.affine_grid(torch.eye(2, 3)[None], size, align_corners=False).view(-1, 2).T
            self.register_buffer("points", torch.stack([x, y, x * 0 + 1]), persistent=False)
            self.register_buffer("limits", s.geometry * torch.tensor(LIMITS), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if not self.active:
            return x
        s, n, split = self.settings, len(x), len(COLOUR)

        # RandAugment: draw each image's operations, and a strength for each.
        picks = torch.randint(len(OPERATIONS), (n, s.operations), device=x.device)
        drawn = x.new_zeros(n, len(OPERATIONS)).scatter_(1, picks, 1.0)
        strength = torch.rand_like(drawn)
        moves = (drawn * (2 * strength - 1))[:, split:-1] * self.limits
        x = recolour(self.move(x, moves), drawn[:, :split], strength[:, :split])

        # Cutout: a grey square of random size.
        side = s.cutout * torch.rand(n, device=x.device)
        return x + boxes(x, side, inside=False) * (0.5 - x)

    def move(self, x: Tensor, moves: Tensor) -> Tensor:
        angle, shear_x, shear_y, dx, dy = moves.unbind(1)
        cos, sin = angle.cos(), angle.sin()
        maps = torch.stack([cos, shear_x - sin, dx, shear_y + sin, cos, dy], 1).view(-1, 2, 3)
        grid = (maps @ self.points).view(-1, 2, *x.shape[2:]).permute(0, 2, 3, 1)
        return F.grid_sample(x, grid, padding_mode=self.padding, align_corners=False)
