"""The sum over classes that M2 and its descendants share.

    U(x) = sum_y q(y|x) L(x,y) - H(q(y|x))

L is computed once for all (row, class) pairs: each labelled row with its label, then each
unlabelled row with its `k` likeliest classes. For k < K the sum is over q restricted to those
classes and renormalised, entropy included, so U is still a variational bound.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from methods.losses import entropy
from methods.networks.layers import one_hot

BLOCK_PAIRS = 512


class Block(NamedTuple):
    """`n` labelled rows and then `m` unlabelled ones; `y` has the one-hot class of each pair."""

    n: int
    m: int
    k: int
    y: Tensor

    def spread(self, per_row: Tensor) -> Tensor:
        """One copy of each row for each of its pairs."""
        labelled, unlabelled = per_row.split([self.n, self.m])
        copies = unlabelled[:, None].expand(-1, self.k, -1).flatten(0, 1)
        return torch.cat([labelled, copies]) if self.n else copies

    def noise(self, size: int) -> Tensor:
        """A row's classes share one draw, so that their bounds differ by the class alone."""
        return self.spread(torch.randn(self.n + self.m, size, device=self.y.device))


class Pairs:
    """`logits` are q(y|x) for the labelled rows, whose labels are `y`, and then the unlabelled."""

    def __init__(self, logits: Tensor, y: Tensor, k: int | None) -> None:
        classes = logits.shape[1]
        self.n, self.k = len(y), min(k or classes, classes)
        labelled, unlabelled = logits.split([self.n, len(logits) - self.n])
        self.cross_entropy = F.cross_entropy(labelled, y)
        top, likeliest = unlabelled.topk(self.k)
        self.entropy = entropy(top).mean()
        self.q = top.softmax(1)
        self.y = one_hot(torch.cat([y, likeliest.flatten()]), classes)

    def each(self, function: Callable[..., tuple[Tensor, ...]], *per_row: Tensor) -> list[Tensor]:
        """The per-pair results of `function(block, *its rows)`.

        A CPU takes a large batch in blocks that fit its cache, or else it waits on memory.
        """
        n, m, k = self.n, len(self.q), self.k
        if len(self.y) <= 2 * BLOCK_PAIRS or self.y.device.type != "cpu":
            return list(function(Block(n, m, k, self.y), *per_row))
        most = max(1, BLOCK_PAIRS // k)
        counts = [(n, 0), *((0, min(most, m - start)) for start in range(0, m, most))]
        ys = self.y.split([a + k * b for a, b in counts])
        rows = (tensor.split([a + b for a, b in counts]) for tensor in per_row)
        results = [
            function(Block(a, b, k, y), *parts)
            for (a, b), y, *parts in zip(counts, ys, *rows, strict=True)
        ]
        return [torch.cat(parts) for parts in zip(*results, strict=True)]

    def bounds(self, per_pair: Tensor) -> tuple[Tensor, Tensor]:
        """The batch means of L and of U."""
        labelled, unlabelled = per_pair.split([self.n, len(per_pair) - self.n])
        return labelled.mean(), (self.q * unlabelled.view_as(self.q)).sum(1).mean() - self.entropy
