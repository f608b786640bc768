"""Tables: scaling by kind, swap noise and the likelihood, against scipy and by enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import blobs, training_data

from methods.augment.swap import ColumnSwap
from methods.columns import QUANTILES, Columns
from methods.networks.likelihoods import ByColumn


def table(rows=QUANTILES):
    """An even number, a mostly zero one, three categories, a rare flag and a constant."""
    random = np.random.RandomState(0)
    even = random.uniform(20, 60, rows)
    gains = random.lognormal(7, 2, rows) * (random.rand(rows) < 0.3)
    category = np.eye(3)[random.randint(3, size=rows)]
    rare = 5 + 2.0 * (np.arange(rows) < 2)
    return torch.tensor(np.column_stack([even, gains, category, rare, np.full(rows, 9)])).float()


def test_each_column_is_scaled_by_its_kind():
    x = table()
    columns = Columns.fit(x)
    assert columns.is_flag.tolist() == [False, False, True, True, True, True, True]
    assert columns.group.tolist()[:6] == [0, 1, 2, 2, 2, 5]
    flags = x[:, 2:].numpy() > x[:, 2:].numpy().min(0)
    expected = [
        stats.zscore(x[:, 0].numpy()),
        stats.zscore(stats.rankdata(x[:, 1])),
        2 * (flags - flags.mean(0)),
    ]
    np.testing.assert_allclose(columns.scale(x), np.column_stack(expected), atol=1e-5)


def test_the_units_do_not_matter():
    x = table(500)
    other = 1024 * x - 2048
    torch.testing.assert_close(
        Columns.fit(other).scale(other), Columns.fit(x).scale(x), atol=1e-3, rtol=0
    )


FLOATS = st.floats(-(2.0**100), 2.0**100, width=32)


@given(st.lists(FLOATS, min_size=1, max_size=80), st.lists(FLOATS, min_size=2, max_size=20))
def test_scaling_keeps_the_order_and_stays_bounded(seen, new):
    scaled = Columns.fit(torch.tensor(seen)[:, None]).scale(torch.tensor(sorted(new))[:, None])
    assert scaled.abs().max() <= 10 and scaled[:, 0].diff().min() >= -1e-6


def test_the_likelihood_is_a_distribution_over_the_possible_rows():
    columns = Columns.fit(table()[:, 1:6])
    likelihood = ByColumn(columns)
    off, on = columns.scaled[:, 0], columns.scaled[:, -1]
    categories = [torch.where(torch.arange(3) == k, on[1:4], off[1:4]) for k in range(4)]
    rows = product(columns.scaled[0].unique(), categories, (off[4], on[4]))
    x = torch.stack([torch.tensor([number, *flags, rare]) for number, flags, rare in rows])

    output = torch.randn(likelihood.outputs)
    p = (-likelihood.nll(output.expand(len(x), -1), x)).exp()
    assert p.sum().item() == pytest.approx(1, abs=1e-4)
    torch.testing.assert_close(likelihood.mean(output[None])[0, 1:], (p @ x)[1:], atol=1e-4, rtol=0)


def test_a_number_has_the_logistic_mass_between_its_ranks():
    x = table()[:, 1:2]
    columns = Columns.fit(x)
    output = torch.tensor([0.7, np.log(1.5)]).float().expand(len(x), -1)
    ends = [stats.rankdata(x[:, 0], "min") - 1, stats.rankdata(x[:, 0], "max")]
    low, high = (stats.logistic.cdf(stats.logistic.ppf(e / len(x)), 0.7, 1.5) for e in ends)
    found = ByColumn(columns).nll(output, columns.scale(x))
    np.testing.assert_allclose(found, -np.log(high - low), rtol=1e-4)


def test_the_likelihood_stays_finite_for_a_wild_decoder():
    columns = Columns.fit(x := table())
    likelihood = ByColumn(columns)
    output = (200 * torch.randn(len(x), likelihood.outputs)).requires_grad_()
    nll = likelihood.nll(output, columns.scale(x))
    assert nll.isfinite().all() and (nll >= 0).all()
    assert torch.autograd.grad(nll.sum(), output)[0].isfinite().all()


def swap_for(x):
    task = replace(training_data("vat", blobs((5,))).task, columns=Columns.fit(x))
    return ColumnSwap(task, x.shape[1])


def test_a_swap_draws_from_the_same_column_and_keeps_one_category():
    x = table(4000)
    swapped = swap_for(x)(x, 0.3)
    assert all(np.isin(swapped[:, j], x[:, j]).all() for j in range(x.shape[1]))
    assert (swapped[:, 2:5].sum(1) == 1).all()
    assert (swapped[:, 0] != x[:, 0]).float().mean().item() == pytest.approx(0.3, abs=0.03)


def test_each_column_has_a_donor_of_its_own_and_a_share_is_exact():
    x = torch.arange(5000.0)[:, None].expand(-1, 10)
    swapped = swap_for(x).exactly(x, 0.6)
    assert (swapped != x).sum(1).max() == 6 and (swapped != x).sum(1).float().mean() > 5.98
    assert np.mean([len(row.unique()) for row in swapped]) > 6.9
