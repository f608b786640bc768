"""A table's columns by their kind, found from the training rows alone.

A flag has at most two values, and neighbouring flags that exclude each other are one categorical
column, as one-hot encoding leaves them. Any other column is a number, which may be skewed.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

QUANTILES = 64
SKEWED = 1.0  # the skewness, of either sign, beyond which a column is replaced by its ranks
FLAG_GAP = 2.0  # between a flag's scaled values: what standardising gives an even flag


@dataclass(frozen=True)
class Columns:
    """Each tensor has a row for each column."""

    quantiles: Tensor
    """Values that it takes, as stored, at even ranks from the least to the greatest."""
    scaled: Tensor
    """What networks see for each of those."""
    is_flag: Tensor
    group: Tensor
    """The first column of the categorical column that it is part of, or else itself."""

    @classmethod
    def fit(cls, rows: Tensor) -> "Columns":
        quantiles, scaled = map(torch.stack, zip(*map(_scaled_quantiles, rows.T), strict=True))
        is_high = rows > quantiles[:, 0]
        is_flag = (~is_high | (rows == quantiles[:, -1])).all(0)
        return cls(quantiles, scaled, is_flag, _groups(is_flag, is_high))

    def to(self, device: torch.device | str) -> "Columns":
        return Columns(**{name: tensor.to(device) for name, tensor in vars(self).items()})

    def scale(self, stored: Tensor) -> Tensor:
        """Scaled rows: linear between the quantiles, and constant beyond the first and last."""
        x = stored.float().reshape(-1, len(self.group)).T.contiguous()
        upper = torch.searchsorted(self.quantiles, x).clamp(1, self.quantiles.shape[1] - 1)
        low, high = self.quantiles.gather(1, upper - 1), self.quantiles.gather(1, upper)
        share = ((x - low) / torch.where(high > low, high - low, 1)).clamp(0, 1)
        scaled = self.scaled.gather(1, upper - 1).lerp(self.scaled.gather(1, upper), share)
        return scaled.T.reshape(stored.shape).contiguous()


def _scaled_quantiles(column: Tensor) -> tuple[Tensor, Tensor]:
    values = column.float().sort().values.double()
    picked = torch.linspace(0, len(values) - 1, QUANTILES, dtype=torch.float64).round().long()
    quantiles, least, greatest = values[picked].float(), values[0], values[-1]

    # Standardising a rare flag would give it huge values.
    if ((values == least) | (values == greatest)).all():
        is_high = (values > least).double()
        return quantiles, FLAG_GAP * (is_high - is_high.mean())[picked].float()

    # Tied values share their mean rank.
    if _standardised(values).pow(3).mean().abs() > SKEWED:
        below = torch.searchsorted(values, values)
        values = (below + torch.searchsorted(values, values, right=True)).double()
    return quantiles, _standardised(values)[picked].float()


def _standardised(values: Tensor) -> Tensor:
    return (values - values.mean()) / values.std(correction=0)


def _groups(is_flag: Tensor, is_high: Tensor) -> Tensor:
    group = torch.arange(len(is_flag))
    taken = is_high[:, 0]  # the rows that have a category of the current group
    for column in range(1, len(group)):
        here = is_high[:, column]
        if is_flag[column - 1] and is_flag[column] and not (taken & here).any():
            group[column], taken = group[column - 1], taken | here
        else:
            taken = here
    return group
