"""Small data and short training for the tests."""

from functools import cache

import numpy as np
import torch

from benchmark.data.dataset import Dataset
from benchmark.data.sources import load_dataset
from benchmark.data.splits import make_split
from benchmark.run.handover import hand_over
from benchmark.run.loop import Position, seeded, train
from benchmark.run.recipes import resolve
from methods.registry import registered

METHODS = list(registered())
ONE = torch.tensor(1.0)
CPU = torch.device("cpu")


@cache
def digits():
    return load_dataset("digits")


@cache
def blobs(shape, classes=3, rows=90):
    """Noisy copies of one pattern per class: images, or vectors far from unit scale."""
    random = np.random.RandomState(0)
    y = np.arange(rows) % classes
    x = random.rand(classes, *shape)[y] + 0.1 * random.randn(rows, *shape)
    if len(shape) == 1:
        x = (1000 + 50 * x).astype(np.float32)
        x[:, 0] = 7
    else:
        x = (255 * x.clip(0, 1)).astype(np.uint8)
    n = 2 * rows // 3
    indices = np.arange(rows)
    return Dataset("blobs", x[:n], y[:n], x[n:], y[n:], indices[:n], indices[n:], classes, "photos")


def training_data(name, dataset=None, labels=50, device="cpu"):
    dataset = dataset or digits()
    split = make_split(dataset, labels, 0, "test")
    return hand_over(dataset, split, registered()[name].uses_unlabelled, device)


def build(name, data, backbone=None, budget="smoke", scale=1.0, **overrides):
    kind = registered()[name]
    backbone = backbone or kind.backbones[0]
    settings = resolve(kind, budget, backbone, scale, overrides)
    return kind(settings, data.task, backbone).to(data.device)


def fit(name, data, seed=0, **options):
    with seeded(seed, data.device):
        method = build(name, data, **options)
        list(train(method, method.stages(data), Position()))
    return method


def ready(name, data=None, **options):
    """A briefly trained method and its data, to take losses from."""
    data = data or training_data(name)
    return fit(name, data, **{"scale": 0.1} | options), data


def reached(term, module):
    """Whether a term sends a non-zero gradient to any of a module's parameters."""
    parameters = [p for p in module.parameters() if p.requires_grad]
    if not term.requires_grad:
        return False
    grads = torch.autograd.grad(term, parameters, retain_graph=True, allow_unused=True)
    return any(g is not None and bool(g.abs().sum() > 0) for g in grads)


def reach(terms, modules):
    """For each term, the names of the modules that it reaches."""
    return {
        name: {label for label, module in modules.items() if reached(term, module)}
        for name, term in terms.items()
    }


class FixedBatches:
    """Stands in for TrainData, and always deals the same rows."""

    def __init__(self, data, labelled, unlabelled):
        self.device = data.device
        self.x, self.y = data.labelled(labelled)
        self.u = data.unlabelled(unlabelled)

    def labelled(self, size):
        return self.x, self.y

    def unlabelled(self, size):
        return self.u

    def unlabelled_rows(self, size):
        return torch.arange(len(self.u))

    def unlabelled_at(self, rows):
        return self.u


def nll(p, y):
    return -p[range(len(y)), y].log().mean()


def outputs_of(module):
    """Each call's inputs and output, from here on."""
    calls = []
    module.register_forward_hook(lambda _, inputs, output: calls.append((inputs, output)))
    return calls


def results_of(owner, name):
    """Likewise for a method of an object."""
    calls, original = [], getattr(owner, name)

    def spy(*inputs):
        calls.append((inputs, original(*inputs)))
        return calls[-1][1]

    setattr(owner, name, spy)
    return calls


def assert_terms(terms, expected):
    assert set(terms) == set(expected)
    for name, value in expected.items():
        torch.testing.assert_close(terms[name].item(), value.item(), rtol=2e-4, atol=1e-5, msg=name)


BRISK = """
from benchmark.run import execute
execute.CHECKPOINT_SECONDS = 0.1
"""
"""A plugin that makes a worker's checkpoints frequent."""


def played(method, batches, progress=ONE):
    """The terms of all a game's players."""
    losses = method.losses(batches, progress).values()
    return {name: term for terms in losses for name, term in terms.items()}
