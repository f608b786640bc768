"""A graph that needs no files: a stochastic block model whose nodes have words.

Edges mostly join nodes of one class, and each class favours some words. Neither tells the class
alone, so a method needs both.
"""

from pathlib import Path

import numpy as np

from benchmark.data.dataset import Dataset
from benchmark.data.graphs import undirected

NODES, TEST_NODES, CLASSES, WORDS = 2000, 1000, 4, 100
EDGE_WITHIN, EDGE_BETWEEN = 0.008, 0.0008
OWN_WORD, OTHER_WORD = 0.12, 0.04


def generate(root: Path) -> Dataset:
    random = np.random.RandomState(0)  # whose stream no release of numpy may change
    y = np.arange(NODES) % CLASSES
    is_own_word = y[:, None] == np.arange(WORDS) % CLASSES
    x = random.rand(NODES, WORDS) < np.where(is_own_word, OWN_WORD, OTHER_WORD)
    linked = random.rand(NODES, NODES) < np.where(y[:, None] == y, EDGE_WITHIN, EDGE_BETWEEN)

    train, test = np.split(np.arange(NODES), [NODES - TEST_NODES])
    return Dataset(
        "sbm", x[train].astype(np.float32), y[train], x[test].astype(np.float32), y[test], train,
        test, CLASSES, edges=undirected(np.argwhere(np.triu(linked))),
    )  # fmt: skip
