"""A graph and its nodes' features, in forms whose cost follows their nonzero entries."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


class SparseMatrix:
    """A sparse matrix whose entries' places are fixed, though dropout may change their values.

    torch's sparse tensors would sort the entries again in each backward pass.
    """

    def __init__(
        self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]
    ) -> None:
        by_row = rows.argsort(stable=True)
        self.rows, self.columns, self.values = rows[by_row], columns[by_row], values[by_row]
        self.row_starts = _starts(self.rows, shape[0])

        # The same entries by column, for the transpose.
        self.by_column = self.columns.argsort(stable=True)
        self.rows_by_column = self.rows[self.by_column]
        self.column_starts = _starts(self.columns[self.by_column], shape[1])

    def times(self, dense: Tensor, dropout: float = 0.0) -> Tensor:
        return self.with_values_times(F.dropout(self.values, dropout), dense)

    def with_values_times(self, values: Tensor, dense: Tensor) -> Tensor:
        """The product, with `values` in place of the matrix's own. They get no gradient."""
        return _Product.apply(dense, values, self)


def _starts(indices: Tensor, count: int) -> Tensor:
    return torch.searchsorted(indices, torch.arange(count, device=indices.device))


def _weighted_sums(dense: Tensor, indices: Tensor, starts: Tensor, values: Tensor) -> Tensor:
    dense = dense.detach().contiguous()
    return F.embedding_bag(indices, dense, starts, mode="sum", per_sample_weights=values)


class _Product(torch.autograd.Function):
    """The gradient of `dense` is the product with the transpose."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, values: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.save_for_backward(values)
        ctx.matrix = matrix
        return _weighted_sums(dense, matrix.columns, matrix.row_starts, values)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        matrix = ctx.matrix
        values = ctx.saved_tensors[0].index_select(0, matrix.by_column)
        return _weighted_sums(grad, matrix.rows_by_column, matrix.column_starts, values), None, None


class Graph:
    """A graph's features and matrices. `edges` is (2, edges), in both directions, without loops."""

    def __init__(self, x: Tensor, edges: Tensor, sparse: bool) -> None:
        self.size, self.edges = len(x), edges
        self.x: Tensor | SparseMatrix = x
        if sparse:
            rows, columns = x.nonzero().T
            self.x = SparseMatrix(rows, columns, x[rows, columns], (len(x), x.shape[1]))

        nodes = torch.arange(self.size, device=x.device)
        self.with_loops = torch.cat([edges, nodes.expand(2, -1)], 1)
        self.degree = torch.bincount(edges[0], minlength=self.size)

        # D^-1/2 (A + I) D^-1/2, where D has the degrees with the loops.
        rows, columns = self.with_loops
        scale = (self.degree + 1).rsqrt()
        self.a_hat = SparseMatrix(rows, columns, scale[rows] * scale[columns], (self.size,) * 2)

        # D^-1 A, which takes the mean of each node's neighbours.
        self.mean = SparseMatrix(edges[0], edges[1], 1 / self.degree[edges[0]], (self.size,) * 2)

    def project(self, weight: Tensor, dropout: float = 0.0) -> Tensor:
        """dropout(X) W."""
        if isinstance(self.x, SparseMatrix):
            return self.x.times(weight, dropout)
        return F.dropout(self.x, dropout) @ weight
