"""The contract flags a term that has a gradient, but one too small to matter."""

import pytest
import torch

import benchmark
from benchmark.contract.shares import gradient_shares, negligible_terms
from methods.registry import registered


def test_a_share_is_of_the_parameter_on_which_the_term_matters_most():
    a, b, unused = (torch.ones(2, requires_grad=True) for _ in range(3))
    terms = {"large": 9 * a.sum(), "small": -a.sum(), "alone": 0.01 * b.sum(), "off": 0 * a.sum()}
    expected = {"large": 0.9, "small": 0.1, "alone": 1, "off": 0}
    assert gradient_shares(terms, [a, b, unused]) == pytest.approx(expected)


def test_a_term_that_is_turned_down_is_flagged_and_fails_nothing(monkeypatch, caplog):
    assert negligible_terms("entropy_min") == {}
    monkeypatch.setitem(registered()["entropy_min"].budgets["smoke"], "weight", 3e-4)
    faults = benchmark.check_method("entropy_min")
    assert not faults["every loss term has a gradient"]
    assert "the entropy term never has more than" in caplog.text
    assert "cross_entropy" not in caplog.text
