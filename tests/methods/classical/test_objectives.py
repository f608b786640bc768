"""The classical methods against scikit-learn and their equations."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import SelfTrainingClassifier
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    blobs,
    build,
    ready,
    results_of,
    solved,
    training_data,
)

from methods.classical.co_training import most_confident
from methods.classical.self_training_trees import surest_of_each_class


@pytest.mark.parametrize(("dataset", "labels"), [(None, 50), (blobs((4,), 2), 6)])
def test_self_training_is_scikit_learns(dataset, labels):
    method, x, y = solved("self_training", dataset, labels, threshold=0.7, c=1)
    z = method.features(x).numpy()
    theirs = SelfTrainingClassifier(LogisticRegression(tol=1e-3), threshold=0.7, max_iter=2).fit(
        z, y
    )
    assert (theirs.labeled_iter_ > 0).any()
    np.testing.assert_allclose(method.predict(x).detach(), theirs.predict_proba(z), atol=1e-4)


def test_in_co_training_each_view_teaches_both():
    method, x, y = solved("co_training", steps=1, pool=10**6, per_class=2, c=1)
    first, second = (set(part.columns.tolist()) for part in method.pcas)
    assert first | second == set(range(64)) and not first & second
    views = [part(x).numpy() for part in method.pcas]
    for z in views:
        p = LogisticRegression().fit(z[:50], y[:50]).predict_proba(z[50:])
        for k in range(10):
            y[50 + np.argsort(np.where(p.argmax(1) == k, p[:, k], 0))[-2:]] = k
    product = np.prod(
        [LogisticRegression().fit(z[y >= 0], y[y >= 0]).predict_proba(z) for z in views], 0
    )
    expected = product / product.sum(1, keepdims=True)
    np.testing.assert_allclose(method.predict(x).detach(), expected, atol=5e-3)
    assert most_confident(np.array([[0.6, 0.4], [0.9, 0.1]]), 1).tolist() == [1]


def test_an_em_step_is_scikit_learns():
    method, x, _ = solved("gmm_em", components=5, per_class=1, ridge=0.1)
    z, precisions = method.features(x), (method.whiten @ method.whiten.mT).numpy()
    start = {"weights_init": method.log_pi.exp().numpy(), "means_init": method.means.numpy().copy()}
    theirs = GaussianMixture(10, reg_covar=0.1, max_iter=1, precisions_init=precisions, **start)
    with pytest.warns(match="did not converge"):
        theirs.fit(z)
    method.m_step(z, method.log_joint(z).softmax(1))
    np.testing.assert_allclose(method.log_joint(z).logsumexp(1), theirs.score_samples(z), atol=1e-6)


def test_em_never_lowers_its_objective():
    def objective(steps):
        method, x, y = solved(
            "gmm_em", steps=steps, components=2, per_class=1, ridge=1e-6, weight=0.2
        )
        joint = method.log_joint(method.features(x))
        return (joint[range(50), y[:50]].sum() + 0.2 * joint[50:].logsumexp(1).sum()).item()

    assert (np.diff([objective(steps) for steps in range(1, 6)]) > 0).all()


def test_tsvm():
    method, data = ready("tsvm", unlabelled_weight=2, l2=0.1)
    b = FixedBatches(data, 5, 7)
    f_x, f_u, f_all = (
        method.svm(method.features(x).float())
        for x in (b.x, b.u, data.task.scale(data.x_unlabelled))
    )
    expected = {
        "hinge": (1 - (2 * torch.eye(10)[b.y] - 1) * f_x).clamp(min=0).sum() / 5,
        "unlabelled_hinge": (1 - f_u.abs()).clamp(min=0).sum() / 7,
        "l2": 0.05 * (method.svm.weight**2).sum(),
    }
    assert_terms(method.loss(b, ONE / 4), expected)
    torch.testing.assert_close(f_all.mean(0), torch.full((10,), -0.8), atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["tsvm", "m1"])
def test_an_svms_penalty_shrinks_past_100_labels(name):
    method, data = ready(name)
    penalties = []
    for labels in (10, 100, 2500):
        method.task = replace(method.task, n_labelled=labels)
        penalties.append(method.loss(data, ONE)["l2"].item())
    assert penalties[0] == penalties[1] == pytest.approx(25 * penalties[2]) and penalties[2] > 0


def test_self_training_trees_adopts_each_classs_most_confident_in_growing_shares():
    data = training_data("self_training_trees", blobs((5,), rows=300), labels=9)
    method = build("self_training_trees", data, rounds=2, adopted=0.8, pool=100)
    grown = results_of(method.trees, "grow")
    method.fit(data)
    assert len(grown) == 3 and len(grown[0][0][1]) == 9

    for (_, teacher), ((x, y), _) in pairwise(grown):
        assert np.array_equal(y[:9], data.y_labelled) and np.array_equal(
            y[9:], teacher.predict(x[9:])
        )
    first, second = (len(y) - 9 for (_, y), _ in grown[1:])
    assert 37 <= first <= 40 and 77 <= second <= 80

    u = data.unlabelled(50)
    np.testing.assert_allclose(method.predict(u), grown[-1][1].predict_proba(u), atol=1e-6)
    p = np.array([[0.9, 0.1], [0.99, 0.01], [0.4, 0.6], [0.45, 0.55]])
    assert surest_of_each_class(p, 0.5).tolist() == [1, 2]
