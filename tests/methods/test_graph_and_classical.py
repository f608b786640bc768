"""The graph and classical methods against scikit-learn and dense linear algebra."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    blobs,
    fit,
    nll,
    ready,
    results_of,
    training_data,
)

from methods.classical.co_training import surest
from methods.graph.deep_label_propagation import diffuse
from methods.networks.components import training_rows
from methods.registry import registered


def solved(name, dataset=None, labels=50, **options):
    data = training_data(name, dataset, labels)
    method = fit(name, data, **options)
    y = np.concatenate([data.y_labelled, np.full(data.task.n_unlabelled, -1)])
    return method, data.task.scale(training_rows(data)), y


def dense_graph(z, k, weigh):
    apart = np.linalg.norm(z[:, None] - z, axis=2) + np.diag(np.full(len(z), np.inf))
    reach = np.sort(apart)[:, k - 1 : k]
    w = np.where(apart <= reach, weigh(np.minimum(apart, reach), reach), 0)
    return (w + w.T) / 2


def calder(method, k):
    return dense_graph(method.nodes.double().numpy(), k, lambda d, far: np.exp(-4 * d**2 / far**2))


CONNECTED = {"dataset": blobs((6,)), "labels": 7, "neighbours": 25, "steps": 2000}


def test_label_propagation_is_scikit_learns():
    method, _, y = solved("label_propagation", class_mass=False, **CONNECTED)
    w = calder(method, 25)
    theirs = LabelPropagation(
        lambda a, b: (w / w.sum(1, keepdims=True)).copy(), tol=1e-9, max_iter=10**5
    )
    theirs._build_graph = lambda: theirs.kernel(None, None)
    np.testing.assert_allclose(method.scores, theirs.fit(w, y).label_distributions_, atol=1e-3)
    scaled, _, _ = solved("label_propagation", **CONNECTED)
    np.testing.assert_allclose(scaled.scores[7:].mean(0), np.bincount(y[:7]) / 7, atol=1e-5)


def test_poisson_solves_its_equation(monkeypatch):
    monkeypatch.setattr("methods.graph.poisson.MIN_ITERATIONS", 2000)
    method, _, y = solved("poisson", **CONNECTED)
    w, labels = calder(method, 25), np.eye(3)[y[:7]]
    sources = np.pad(labels - labels.mean(0), ((0, len(w) - 7), (0, 0)))
    found = (np.diag(w.sum(1)) - w) @ method.scores.double().numpy()
    np.testing.assert_allclose(found / found.max(), sources / sources.max(), atol=1e-3)


def test_a_new_row_takes_its_neighbours_scores():
    method, x, _ = solved("poisson", blobs((6,)), 7, neighbours=3)
    new = x[:1] + 0.3
    apart = (method.nodes - method.embed(new)).norm(dim=1)
    near = apart.argsort()[:3]
    weights = (-4 * (apart[near] / apart[near[-1]]) ** 2).exp().float()
    torch.testing.assert_close(
        method.extended(new)[0], weights @ method.scores[near] / weights.sum()
    )


def test_diffusion_is_scikit_learns_label_spreading():
    v = np.random.RandomState(0).rand(40, 5)
    v /= np.linalg.norm(v, axis=1, keepdims=True)
    y = np.array([0, 1, 2] * 2 + [-1] * 34)
    w = dense_graph(v, 8, lambda d, far: (v @ v.T) ** 3)
    theirs = LabelSpreading(lambda a, b: w, alpha=0.8, tol=1e-9, max_iter=1000).fit(v, y)
    ours = diffuse(v, np.eye(3)[y[:6]], 8, 0.8)
    np.testing.assert_allclose(ours, theirs.label_distributions_, atol=1e-3)


def test_deep_label_propagation_weighs_by_certainty_and_class(monkeypatch):
    method, data = ready("deep_label_propagation", graph_rows=3, unlabelled_batch=6, weight=2)
    z = np.full((53, 10), 0.02)
    z[50, 1] = z[51, 1] = 0.82
    z[52] = [0.46, 0.46, *[0.01] * 8]
    monkeypatch.setattr("methods.graph.deep_label_propagation.diffuse", lambda *graph: z)
    method.label(data)
    certainty = 1 - stats.entropy(z[50:], axis=1, base=10)
    weights = certainty / certainty.max() * 0.3 / np.array([2, 2, 1])
    b = FixedBatches(data, 5, 6)
    drawn = results_of(b, "unlabelled_at")
    terms, p = method.eval().terms(b, True), method.predict
    picks = [method.rows.tolist().index(row) for row in drawn[0][0][0].tolist()]
    each = [-weights[i] * row[[1, 1, 0][i]].log() for i, row in zip(picks, p(b.u), strict=True)]
    assert_terms(terms, {"cross_entropy": nll(p(b.x), b.y), "propagated": 2 * sum(each) / 6})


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
    first, second = (set(part.columns.tolist()) for part in method.parts)
    assert first | second == set(range(64)) and not first & second
    views = [part(x).numpy() for part in method.parts]
    for z in views:
        p = LogisticRegression().fit(z[:50], y[:50]).predict_proba(z[50:])
        for k in range(10):
            y[50 + np.argsort(np.where(p.argmax(1) == k, p[:, k], 0))[-2:]] = k
    product = np.prod(
        [LogisticRegression().fit(z[y >= 0], y[y >= 0]).predict_proba(z) for z in views], 0
    )
    expected = product / product.sum(1, keepdims=True)
    np.testing.assert_allclose(method.predict(x).detach(), expected, atol=5e-3)
    assert surest(np.array([[0.6, 0.4], [0.9, 0.1]]), 1).tolist() == [1]


def test_an_em_step_is_scikit_learns():
    method, x, _ = solved("gmm_em", components=5, per_class=1, ridge=0.1)
    z, precisions = method.features(x), (method.whiten @ method.whiten.mT).numpy()
    start = {"weights_init": method.log_pi.exp().numpy(), "means_init": method.means.numpy().copy()}
    theirs = GaussianMixture(10, reg_covar=0.1, max_iter=1, precisions_init=precisions, **start)
    with pytest.warns(match="did not converge"):
        theirs.fit(z)
    method.maximise(z, method.log_joint(z).softmax(1))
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


@pytest.mark.parametrize("name", ["poisson", "label_propagation"])
def test_graphs_decline_more_rows_than_they_can_pair(name):
    task, kind = training_data(name).task, registered()[name]
    assert kind.declines(replace(task, n_unlabelled=99_950), "mlp") is None
    assert "at most 100,000" in kind.declines(replace(task, n_unlabelled=99_951), "mlp")
