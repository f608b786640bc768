"""What the labels' class frequencies change, where a setting asks for them."""

import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from support import ONE, assert_terms, build, nll, training_data


def skewed(name):
    """Class 0 has 41 of the 50 labels, and each other class has one."""
    return replace(training_data(name), y_labelled=(torch.arange(50) - 40).clamp(min=0))


def test_logit_adjustment_trains_on_the_posterior_under_the_labels_prior():
    data = skewed("supervised")
    method = build("supervised", data, logit_adjustment=0.5).eval()
    method.stages(data)
    x, y = data.labelled(30)
    b = SimpleNamespace(labelled=lambda _: (x, y))
    p = method.predict(x) * torch.tensor([41.0, *[1] * 9]).sqrt()
    assert_terms(method.loss(b, ONE), {"cross_entropy": nll(p / p.sum(1, keepdim=True), y)})


@pytest.mark.parametrize("name", ["m2", "m1m2", "adgm", "sdgm", "disentangled_vae", "ccvae"])
def test_the_prior_of_the_labels_enters_both_bounds(name):
    """Every label is of class 0, whose share is then 50 of 59."""
    data = replace(training_data(name), y_labelled=torch.zeros(50, dtype=torch.long))
    terms = {}
    for prior in ("uniform", "labels"):
        torch.manual_seed(0)
        method = build(name, data, class_prior=prior, labelled_weight=1)
        method.stages(data)
        terms[prior] = method.loss(data, ONE)
    change = {key: (terms["labels"][key] - terms["uniform"][key]).item() for key in terms["labels"]}
    assert change["labelled_bound"] == pytest.approx(math.log(1 / 10) - math.log(50 / 59), abs=1e-3)
    assert abs(change["unlabelled_bound"]) > 0.05
