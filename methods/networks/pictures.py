"""The layout of sample grids."""

import torch
from torch import Tensor

COLUMNS = 10
MAX_ROWS = 20


def class_rows(classes: int, device: torch.device) -> Tensor:
    """The labels of a grid with one row per class, flattened."""
    return torch.arange(min(classes, MAX_ROWS), device=device).repeat_interleave(COLUMNS)


def grid(images: Tensor) -> Tensor:
    return images.unflatten(0, (-1, COLUMNS))
