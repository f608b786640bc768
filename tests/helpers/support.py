"""Shared by the tests: brief training, fixed batches and spies."""

import copy
import re
from pathlib import Path

import numpy as np
import torch
from torch.optim.swa_utils import update_bn

from benchmark.contract.trials import CPU, blobs, build, digits, fit, training_data
from benchmark.recipes.scope import problems_of
from methods import Classifier
from methods.registry import registered
from methods.training.scikit import training_inputs

__all__ = ["CPU", "blobs", "build", "digits", "fit", "training_data"]

ROOT = Path(__file__).parents[2]
EVERY_METHOD = list(registered())
METHODS = [name for name in EVERY_METHOD if "classification" in problems_of(registered()[name])]
"""The classifiers of images and vectors."""
ONE = torch.tensor(1.0)


def doc_example(naming):
    """The one example that has this text: a plugin of the docs, or a block of own-method.md."""
    page = (ROOT / "docs/own-method.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    examples += [file.read_text("utf-8") for file in ROOT.glob("docs/examples/plugins/*.py")]
    (example,) = [example for example in examples if naming in example]
    return example


def ready(name, data=None, **options):
    """A briefly trained method and its data, to take losses from.

    So few steps leave batch normalisation's running statistics near their start. A classifier would
    then give every example the same answer, and hide a loss that mixes up examples or labels.
    """
    data = data or training_data(name)
    method = fit(name, data, **{"scale": 0.1} | options)
    for module in method.modules():
        if isinstance(module, Classifier):
            update_bn([data.labelled(64)], module)
    return method, data


def solved(name, dataset=None, labels=50, **options):
    """A fitted method, all its training inputs, and their labels with -1 for none."""
    data = training_data(name, dataset, labels)
    method = fit(name, data, **options)
    y = np.concatenate([data.y_labelled, np.full(data.task.n_unlabelled, -1)])
    return method, data.task.scale(training_inputs(data)), y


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

    def labelled_rows(self, size):
        return torch.arange(len(self.x))

    def unlabelled(self, size):
        return self.u

    def unlabelled_rows(self, size):
        return torch.arange(len(self.u))

    def unlabelled_at(self, rows):
        return self.u


def nll(p, y):
    return -p[range(len(y)), y].log().mean()


def soft_nll(p, targets):
    return -(targets * p.log()).sum(1).mean()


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
from benchmark.train import execute
execute.CHECKPOINT_SECONDS = 0.1
"""
"""A plugin that makes a worker's checkpoints frequent."""


def gan_terms(method, batches, progress=ONE):
    """The loss terms of all a GAN's optimiser groups."""
    losses = method.losses(batches, progress).values()
    return {name: term for terms in losses for name, term in terms.items()}


def by_batch_statistics(classifier, x):
    """The probabilities of a copy in which only batch normalisation is in training mode."""
    twin = copy.deepcopy(classifier).eval()
    for layer in twin.modules():
        if isinstance(layer, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
            layer.train()
    return twin(x).softmax(1).detach()


def squared_gap(p, q):
    return ((p - q) ** 2).sum(1).mean() / 10
