"""Claims are seldom false, and real gaps are found. The spreads are from the shipped records."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from made_records import shipped_spreads

from benchmark.stats.contrasts import paired, pooled
from benchmark.stats.ranks import Ranking
from benchmark.stats.verdicts import judge

WILD, STEADY = (20, "cnn"), (100, "mlp")
ROW = 0.01
spreads = cache(shipped_spreads)


def columns(sds, seeds, count, ratio=1.0):
    """The gains in each column, whose methods have `ratio` times the errors of its baseline."""
    random = np.random.default_rng(seeds)
    for _ in range(count):
        baseline, *methods = 10 * np.exp(sds[:, None] * random.standard_normal((len(sds), seeds)))
        yield judge([paired((ratio * e).tolist(), baseline.tolist(), ROW) for e in methods])


def share(verdict, gains):
    return np.mean([gain.verdict == verdict for gain in gains])


def test_the_simulations_have_wild_methods():
    assert len(spreads(*WILD)) > 25 and spreads(*WILD).max() > 20 * spreads(*WILD).min()


@pytest.mark.parametrize(("column", "seeds"), [(WILD, 3), (WILD, 5), (WILD, 10), (STEADY, 3)])
def test_where_nothing_differs_few_columns_have_a_better(column, seeds):
    claims = [share("better", gains) > 0 for gains in columns(spreads(*column), seeds, 300)]
    assert np.mean(claims) <= 0.05


@pytest.mark.parametrize("column", [WILD, STEADY])
@pytest.mark.parametrize(("seeds", "power"), [(5, 0.7), (10, 0.9)])
def test_a_halved_error_is_found_and_its_interval_covers_it(column, seeds, power):
    gains = [gain for found in columns(spreads(*column), seeds, 150, 0.5) for gain in found]
    assert share("better", gains) >= power
    assert np.mean([g.removed_low < 50 < g.removed_high for g in gains]) > 0.92


def test_equivalence_is_found_and_is_seldom_false():
    sds = np.full(11, 0.04)
    assert np.mean([share("equivalent", gains) for gains in columns(sds, 10, 50)]) > 0.9
    at_the_margin = columns(2 * sds, 10, 200, 1.1)
    assert np.mean([share("equivalent", gains) > 0 for gains in at_the_margin]) <= 0.05


def test_the_best_of_equal_baselines_is_seldom_shown_to_be_ahead():
    random, claims = np.random.default_rng(0), []
    for _ in range(300):
        errors = 10 * np.exp(0.2 * random.standard_normal((10, 5)))
        best = min(errors[:4].tolist(), key=sum)
        contrasts = [replace(paired(e, best, ROW), chosen_among=4) for e in errors[4:].tolist()]
        claims.append(share("worse", judge(contrasts)) > 0)
    assert np.mean(claims) <= 0.05


def test_the_advised_seeds_mostly_tell():
    pilot = np.array([-1, 0, 1]) * 0.25 + np.log(0.7)
    (gain,) = judge([paired(10 * np.exp(pilot), [10] * 3, ROW)])
    assert gain.verdict == "cannot tell" and gain.seeds_needed <= 10
    later = columns(np.array([0, 0.25]), gain.seeds_needed, 200, 0.7)
    assert share("better", [gains[0] for gains in later]) >= 0.8


@pytest.mark.parametrize(("datasets", "between"), [(2, 0), (4, 0), (8, 0.3)])
def test_a_pooled_verdict_is_calibrated_and_has_power(datasets, between):
    random = np.random.default_rng(datasets)

    def verdict(ratio):
        ours, theirs = 10 * np.exp(0.15 * random.standard_normal((2, datasets, 3)))
        ours *= ratio * np.exp(between * random.standard_normal((datasets, 1)))
        cells = [[paired(a, b, ROW)] for a, b in zip(ours.tolist(), theirs.tolist(), strict=True)]
        return judge([pooled(cells)])[0]

    assert share("better", [verdict(1) for _ in range(300)]) <= 0.05
    assert share("better", [verdict(0.5) for _ in range(50)]) >= 0.9


def test_equal_methods_seldom_differ_in_rank():
    random = np.random.RandomState(0)
    rankings = [Ranking(list("abc"), list("wxyz"), random.randn(4, 3)) for _ in range(100)]
    assert np.mean([ranking.differ for ranking in rankings]) <= 0.05
