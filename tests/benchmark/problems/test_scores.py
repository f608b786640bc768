from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from benchmark.problems import clustering, regression


@given(st.integers(0, 1000), st.sampled_from([1e-8, 1.0, 1e9]))
def test_regression(seed, unit):
    y, p = unit * np.random.RandomState(seed).randn(2, 20)
    assert regression.scores(p[:, None], y)["scores"] == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, p),
            "mae": metrics.mean_absolute_error(y, p),
            "r2": metrics.r2_score(y, p),
        },
        rel=1e-9,
    )


def test_targets_that_are_all_alike_have_no_r2():
    assert regression.scores(np.ones((3, 1)), np.full(3, 0.1))["scores"].keys() == {"rmse", "mae"}


@given(st.integers(0, 1000), st.integers(1, 4))
def test_accuracy_is_under_the_best_matching(seed, classes):
    random = np.random.RandomState(seed)
    y, clusters = random.randint(classes, size=30), random.randint(4, size=30)
    found = clustering.scores(np.eye(4)[clusters], y)
    best = max((np.array(names)[clusters] == y).mean() for names in permutations(range(4)))
    assert found["scores"]["accuracy"] == pytest.approx(100 * best) == 100 - found["error"]
    assert np.trace(found["confusion"]) == round(30 * best)
    assert clustering.scores(np.eye(4)[3 - clusters], y)["scores"] == pytest.approx(found["scores"])


def test_one_cluster_for_all_or_for_each_keeps_half_the_pairs():
    pairs = np.array([[0, 1, 1], [0, 2, 0], [1, 3, 0], [2, 3, 0]])
    errors = [
        clustering.pair_error(np.eye(4)[c], pairs) for c in ([0] * 4, [0, 1, 2, 3], [0, 0, 1, 2])
    ]
    assert errors == [50, 50, 0]
