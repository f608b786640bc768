"""Cora, CiteSeer and PubMed, from the files of Yang, Cohen and Salakhutdinov (2016)."""

import pickle
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.data.dataset import UNLABELLED, Dataset, PublicSplit
from benchmark.data.graphs import renumbered, undirected

URL = "https://github.com/kimiyoung/planetoid/raw/master/data/"
PICKLES = ("y", "tx", "ty", "allx", "ally", "graph")
VALIDATION_NODES = 500


def files(name: str) -> tuple[str, ...]:
    return tuple(f"graph/planetoid/ind.{name}.{part}" for part in (*PICKLES, "test.index"))


class _SparseRows:
    """Takes the attributes of a pickled CSR matrix, and has no code for them to reach."""

    def dense(self) -> np.ndarray:
        from scipy.sparse import csr_array

        stored = vars(self)
        matrix = csr_array((stored["data"], stored["indices"], stored["indptr"]), stored["_shape"])
        matrix.check_format()
        return matrix.toarray().astype(np.float32)


class _Unpickler(pickle.Unpickler):
    """A pickle can call any function that it names. This one knows only these."""

    allowed = {
        "numpy.ndarray": np.ndarray,
        "numpy.dtype": np.dtype,
        "numpy.core.multiarray._reconstruct": np.zeros(0).__reduce__()[0],
        "scipy.sparse.csr.csr_matrix": _SparseRows,
        "collections.defaultdict": defaultdict,
        "__builtin__.list": list,
    }

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self.allowed:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which Planetoid's never do")
        return self.allowed[f"{module}.{name}"]


def _unpickled(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            found = _Unpickler(file, encoding="latin1").load()
        return found.dense() if isinstance(found, _SparseRows) else found
    except (pickle.UnpicklingError, AttributeError, EOFError, LookupError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}); replace it") from None


def _classes(one_hot: np.ndarray) -> np.ndarray:
    return np.where(one_hot.any(1), one_hot.argmax(1), UNLABELLED)


def read(name: str, root: Path) -> Dataset:
    try:
        return _assemble(name, root)
    except (AttributeError, IndexError, TypeError) as error:
        raise ValueError(f"its files do not fit together ({error}); replace them") from None


def _assemble(name: str, root: Path) -> Dataset:
    *pickles, index = (root / file for file in files(name))
    y, tx, ty, allx, ally, graph = map(_unpickled, pickles)
    listed = np.loadtxt(index, np.int64)

    # The test nodes come last, in a shuffled order. Some of CiteSeer's between them are empty.
    nodes = np.arange(listed.max() + 1)
    x = np.zeros((len(nodes), allx.shape[1]), np.float32)
    labels = np.full(len(nodes), UNLABELLED)
    x[: len(allx)], labels[: len(ally)] = allx, _classes(ally)
    x[listed], labels[listed] = tx, _classes(ty)

    train, test = np.setdiff1d(nodes, listed), np.sort(listed)
    ends = np.array([(node, other) for node, others in graph.items() for other in others])
    return Dataset(
        name, x[train], labels[train], x[test], labels[test], train, test, y.shape[1],
        edges=undirected(renumbered(ends, train, test)),
        public=PublicSplit(np.arange(len(y)), len(y) + np.arange(VALIDATION_NODES)),
    )  # fmt: skip
