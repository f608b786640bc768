"""Corruption for tables: some of a row's columns take their values from other rows."""

import torch
from torch import Tensor, nn

from methods.data import Task

SWAP_NOTE = (
    "A swapped value comes from a random row of the same batch, and a categorical column is "
    "swapped whole. On images each pixel is a column."
)


class ColumnSwap(nn.Module):
    """Each swapped value is a fresh draw from its own column of the batch.

    Where the task knows its columns, the flags of a categorical column are swapped together.
    """

    group: Tensor

    def __init__(self, task: Task, size: int) -> None:
        super().__init__()
        group = task.columns.group.cpu() if task.columns else torch.arange(size)
        firsts, index = group.unique(return_inverse=True)
        self.count = len(firsts)
        self.register_buffer("group", index, persistent=False)

    def forward(self, x: Tensor, rate: float) -> Tensor:
        """Each column of each row is swapped with the probability `rate`."""
        return self.where(x, torch.rand(len(x), self.count, device=x.device) < rate)

    def exactly(self, x: Tensor, share: float) -> Tensor:
        """Swaps that `share` of each row's columns, rounded down but at least one."""
        order = torch.rand(len(x), self.count, device=x.device).argsort(1)
        return self.where(x, order < max(int(share * self.count), share > 0))

    def where(self, x: Tensor, swapped: Tensor) -> Tensor:
        own_row = torch.arange(len(x), device=x.device)[:, None]
        other_row = torch.randint(len(x), swapped.shape, device=x.device)
        source = torch.where(swapped, other_row, own_row).index_select(1, self.group)
        return x.flatten(1).gather(0, source).view(x.shape)
