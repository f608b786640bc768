"""The sum over classes that M2 and its descendants share.

    U(x) = sum_y q(y|x) L(x,y) - H(q(y|x))

L is computed once for all (row, class) pairs: each labelled row with its label, then each
unlabelled row with its `k` likeliest classes. For k < K the sum is over q restricted to those
classes and renormalised, entropy included, so U is still a variational bound.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from methods.parts.layers import one_hot
from methods.parts.losses import entropy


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

    def spread(self, per_row: Tensor) -> Tensor:
        """One copy of each row for each of its pairs."""
        labelled, unlabelled = per_row.split([self.n, len(per_row) - self.n])
        return torch.cat([labelled, unlabelled[:, None].expand(-1, self.k, -1).flatten(0, 1)])

    def noise(self, size: int) -> Tensor:
        """A row's classes share one draw, so that their bounds differ by the class alone."""
        return self.spread(torch.randn(self.n + len(self.q), size, device=self.q.device))

    def bounds(self, per_pair: Tensor) -> tuple[Tensor, Tensor]:
        """The batch means of L and of U."""
        labelled, unlabelled = per_pair.split([self.n, len(per_pair) - self.n])
        return labelled.mean(), (self.q * unlabelled.view_as(self.q)).sum(1).mean() - self.entropy
