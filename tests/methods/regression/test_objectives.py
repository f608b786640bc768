"""Each regressor's objective, worked out another way."""

from itertools import product

import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    blobs,
    fit,
    outputs_of,
    reach,
    ready,
    results_of,
    training_data,
)

from methods.baselines import boosting
from methods.networks import trees
from methods.regression.ssdkl import JITTER


def table(name, labels=20):
    return training_data(name, blobs((6,), rows=150), labels, problem="regression")


def test_ssdkl_is_a_gaussian_process_on_its_embedding():
    method, data = ready("ssdkl", table("ssdkl"), alpha=3.0)
    batches = FixedBatches(data, 2, 15)
    signal, length, noise = (p.exp().item() for p in method.kernel.parameters())
    kernel = ConstantKernel(signal**2) * RBF(length)
    z, z_u = (
        method.embed(x).detach().double() for x in (data.task.scale(data.x_labelled), batches.u)
    )
    gp = GaussianProcessRegressor(kernel, alpha=noise**2 + JITTER, optimizer=None)
    mean, sd = gp.fit(z, data.y_labelled).predict(z_u, return_std=True)

    terms = method.loss(batches, ONE)
    nll, variance = -gp.log_marginal_likelihood_value_ / 20, 3 * np.square(sd).mean()
    assert_terms(terms, {"marginal_likelihood": nll, "variance": variance})
    np.testing.assert_allclose(method.predict(batches.u).detach()[:, 0], mean, atol=1e-4)
    parts = {"network": method.embed, "kernel": method.kernel}
    assert reach(terms, parts) == {name: set(parts) for name in terms}


def refitted_delta(x, y, u, order):
    """As the paper has it: fit again with the example."""
    h = KNeighborsRegressor(3, p=order).fit(x, y)
    again = KNeighborsRegressor(3, p=order).fit(np.vstack([x, u]), np.append(y, h.predict(u)))
    omega = h.kneighbors(u, return_distance=False)[0]
    before, after = (np.square(y[omega] - model.predict(x[omega])).sum() for model in (h, again))
    return before - after


def test_coregs_regressors_hand_each_other_the_example_with_the_largest_delta():
    method, data = ready("coreg", table("coreg"), exchange=False)
    x, y, u = (
        data.task.scale(data.x_labelled),
        data.y_labelled,
        data.unlabelled_at(torch.arange(30)),
    )
    deltas = [
        np.array([refitted_delta(x.numpy(), y.numpy(), row[None].numpy(), order) for row in u])
        for order in (2, 5)
    ]
    for h, expected in zip((method.first, method.second), deltas, strict=True):
        np.testing.assert_allclose(h.deltas(u), expected, atol=1e-5)

    deltas[1][deltas[0].argmax()] = 0
    guesses = method.first(u), method.second(u)
    taken = method.exchange(u)
    assert taken == [found.argmax() for found in deltas]
    for learner, row, guess in zip((method.second, method.first), taken, guesses, strict=True):
        assert learner.count == 21 and learner.x[20].equal(u[row]) and learner.y[20] == guess[row]

    each = [
        KNeighborsRegressor(3, p=h.order).fit(h.x[:21], h.y[:21]).predict(u)
        for h in (method.first, method.second)
    ]
    np.testing.assert_allclose(method.predict(u)[:, 0], np.mean(each, 0), atol=1e-5)


def test_rankup():
    settings = {"rank_weight": 0.3, "weight": 2.0, "threshold": 0.7}
    method, data = ready("rankup", table("rankup"), scale=0.5, **settings)
    batches = FixedBatches(data, 7, 6)
    batches.y[1] = batches.y[0]  # a tie
    calls = results_of(method.classifier, "forward_preaugmented")
    terms = method.train().loss(batches, ONE)
    ((weak_inputs,), weak), ((inputs,), outputs) = calls
    assert weak_inputs.equal(batches.u) and not inputs[7:].equal(batches.u)
    assert not weak.requires_grad

    def cross_entropy(r, i, j, above):
        p = torch.sigmoid(r[i] - r[j])
        return -(above * p.log() + (1 - above) * (1 - p).log())

    y, ranking, pseudo, passed = batches.y, 0, 0, 0
    for i, j in product(range(7), repeat=2):
        above = 0.5 if y[i] == y[j] else float(y[i] > y[j])
        ranking += cross_entropy(outputs[:7, 1], i, j, above) / 49
    for i, j in product(range(6), repeat=2):
        p = torch.sigmoid(weak[i, 1] - weak[j, 1])
        if max(p, 1 - p) >= 0.7:
            pseudo, passed = (
                pseudo + cross_entropy(outputs[7:, 1], i, j, float(p > 0.5)) / 36,
                passed + 1,
            )
    assert 0 < passed < 30
    error = (outputs[:7, 0] - y).abs().mean()
    assert_terms(
        terms, {"absolute_error": error, "ranking": 0.3 * ranking, "pseudo_rank": 0.6 * pseudo}
    )


@pytest.mark.parametrize("name", ["pi_model", "mean_teacher"])
def test_consistency_is_between_the_values_themselves(name):
    method, data = ready(name, table(name), backbone="mlp", weight=2.0)
    batches, student = FixedBatches(data, 5, 8), outputs_of(method.classifier)
    teacher = outputs_of(method.ema) if name == "mean_teacher" else None
    terms = method.train().loss(batches, ONE)
    first, second = (student[0][1], teacher[0][1]) if teacher else student[0][1].split(13)
    assert_terms(
        terms,
        {
            "squared_error": ((first[:5, 0] - batches.y) ** 2).mean(),
            "consistency": 2 * ((first - second) ** 2).mean(),
        },
    )
    assert terms["consistency"] > 0


def test_vat_perturbs_along_the_gradient_of_the_value():
    plain = {"norm": "none", "input_noise": 0.0, "hidden_noise": 0.0, "activation": "silu"}
    method, data = ready("vat", table("vat"), epsilon=0.4, weight=2.0, **plain)
    batches, directions = FixedBatches(data, 5, 8), results_of(method, "direction")
    terms, f, u = method.train().loss(batches, ONE), method.classifier, batches.u
    (gradient,) = torch.autograd.grad(f(u.requires_grad_()).sum(), u)
    assert torch.cosine_similarity(directions[0][1], gradient).abs().min() > 0.99
    assert_terms(
        terms,
        {
            "squared_error": ((f(batches.x)[:, 0] - batches.y) ** 2).mean(),
            "smoothness": 2 * ((f(u + 0.4 * directions[0][1]) - f(u)) ** 2).mean(),
        },
    )


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("ridge", RidgeCV(np.geomspace(1e-3, 1e5, 9))),
        ("extra_trees", ExtraTreesRegressor(50, max_features=2, random_state=5)),
        (
            "boosting",
            GradientBoostingRegressor(
                n_estimators=20,
                max_leaf_nodes=8,
                max_depth=None,
                max_features="sqrt",
                random_state=5,
            ),
        ),
    ],
)
def test_a_baseline_predicts_as_scikit_learn_does(name, model, monkeypatch):
    for module in (trees, boosting):
        monkeypatch.setattr(module, "random_state", lambda: 5)
    data = table(name)
    x, new = data.task.scale(data.x_labelled), torch.randn(30, 6)
    expected = model.fit(x, data.y_labelled).predict(new)
    np.testing.assert_allclose(fit(name, data).predict(new).detach()[:, 0], expected, atol=1e-4)
