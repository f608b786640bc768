"""Indexing for a sum over classes, so that one pass computes L(x,y) for every pair in a batch."""

import torch
from torch import Tensor

import methods


def top_k(logits: Tensor, k: int | None) -> tuple[Tensor, Tensor]:
    """The logits and indices of each example's `k` likeliest classes. None takes every class."""
    classes = logits.shape[1]
    return logits.topk(min(k or classes, classes))


class ClassPairs:
    """A batch's (example, class) pairs, along one axis.

    First comes each labelled example with its label, then each unlabelled example with each of its
    k `candidates`. `y` holds the one-hot class of every pair.
    """

    def __init__(self, labels: Tensor, candidates: Tensor, classes: int) -> None:
        self.n_labelled = len(labels)
        self.n_unlabelled, self.k = candidates.shape
        self.y = methods.one_hot(torch.cat([labels, candidates.flatten()]), classes)

    def repeat(self, per_example: Tensor) -> Tensor:
        """One copy of an example's values for each of its pairs."""
        labelled, unlabelled = per_example.split([self.n_labelled, self.n_unlabelled])
        copies = unlabelled[:, None].expand(-1, self.k, *unlabelled.shape[1:])
        return torch.cat([labelled, copies.flatten(0, 1)])

    def noise(self, size: int, shared: bool) -> Tensor:
        """N(0,I) for each pair. If `shared`, an example's pairs differ by the class alone."""
        if not shared:
            return torch.randn(len(self.y), size, device=self.y.device)
        examples = self.n_labelled + self.n_unlabelled
        return self.repeat(torch.randn(examples, size, device=self.y.device))

    def split(self, per_pair: Tensor) -> tuple[Tensor, Tensor]:
        """One value per pair, as tensors of shape (n_labelled,) and (n_unlabelled, k)."""
        labelled, unlabelled = per_pair.split([self.n_labelled, self.n_unlabelled * self.k])
        return labelled, unlabelled.view(self.n_unlabelled, self.k)
