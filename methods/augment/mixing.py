"""Random boxes and mixing shares, one per image."""

import torch
from torch import Tensor, nn

POOL = 2**14


def boxes(x: Tensor, side: Tensor | float, inside: bool = True) -> Tensor:
    """A mask (rows, 1, height, width) of ones in a box whose sides are `side` times the image's.

    The box lies wholly `inside` the image, or else only its centre does.
    """
    side = (side * x.new_ones(len(x)))[:, None]
    spans = []
    for size in x.shape[2:]:
        place = torch.rand(len(x), 1, device=x.device)
        start = place * (1 - side) if inside else place - side / 2
        centres = (torch.arange(size, device=x.device) + 0.5) / size
        spans.append((centres >= start) & (centres < start + side))
    return (spans[0][:, None, :, None] & spans[1][:, None, None, :]).to(x.dtype)


class Beta(nn.Module):
    """Draws from Beta(alpha, alpha), picked from a pool so that a step needs no sampler."""

    pool: Tensor

    def __init__(self, alpha: float) -> None:
        super().__init__()
        pool = torch.distributions.Beta(alpha, alpha).sample((POOL,))
        self.register_buffer("pool", pool, persistent=False)

    def forward(self, size: int) -> Tensor:
        return self.pool.index_select(0, torch.randint(POOL, (size,), device=self.pool.device))


def random_permutation(x: Tensor) -> Tensor:
    """A random order of the batch."""
    return torch.rand(len(x), device=x.device).argsort()
