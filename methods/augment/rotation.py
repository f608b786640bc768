"""Quarter turns, whose number a self-supervised head predicts."""

import torch
from torch import Tensor
from torch.nn import functional as F

TURNS = 4


def turn(x: Tensor, quarters: int) -> Tensor:
    """An image that is not square is stretched back to its shape."""
    turned = x.rot90(quarters, (2, 3))
    return turned if turned.shape == x.shape else F.interpolate(turned, x.shape[2:])


def turn_quarters(x: Tensor) -> tuple[Tensor, Tensor]:
    """Turns the j-th quarter of the batch j times. Gives the images, and j for each."""
    parts = x.tensor_split(TURNS)
    turns = [torch.full((len(part),), j, device=x.device) for j, part in enumerate(parts)]
    return torch.cat([turn(part, j) for j, part in enumerate(parts) if len(part)]), torch.cat(turns)
