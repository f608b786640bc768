"""The hybrid losses, recomputed from probabilities."""

import copy
import math

import numpy as np
import pytest
import torch
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    fit,
    nll,
    outputs_of,
    reach,
    ready,
    results_of,
    squared_gap,
    training_data,
)


def matched(name, **options):
    """One loss, with the guesses and the predictions for the strong views behind it."""
    method, data = ready(name, scale=0.4, weight=2, **options)
    b, strong = FixedBatches(data, 5, 60), outputs_of(method.strong_augment)
    before = {key: tensor.clone() for key, tensor in method.named_buffers()}
    terms, net = method.eval().loss(b, ONE), method.classifier
    x, u = strong[0][1].split([2, 60])
    assert not torch.allclose(u, b.u, atol=0.1)
    labelled = nll(net(torch.cat([b.x[:3], x])).softmax(1), b.y)
    assert terms["cross_entropy"].item() == pytest.approx(labelled.item(), 1e-3)
    return method, before, terms, net(b.u).softmax(1).detach(), net(u).softmax(1)


def assert_masked(term, q, p, thresholds):
    kept = [i for i, row in enumerate(q) if row.max() >= thresholds[row.argmax()]]
    assert 0 < len(kept) < len(q)
    assert term.item() == pytest.approx(
        -2 * sum(p[i, q[i].argmax()].log().item() for i in kept) / 60, 1e-3
    )
    return kept


def test_fixmatch():
    _, _, terms, q, p = matched("fixmatch", threshold=0.6)
    assert_masked(terms["pseudo_label"], q, p, [0.6] * 10)


def test_flexmatch():
    method, before, terms, q, _ = matched("flexmatch", threshold=0.6)
    before["latest"][:] = method.latest[:] = torch.arange(len(method.latest)) % 14 % 11
    rows, beta = (
        torch.arange(60),
        np.bincount(before["latest"]) / np.bincount(before["latest"]).max(),
    )
    mask = method.curriculum_mask(q, rows)
    assert mask.tolist() == [r.max() >= (0.6 * beta / (2 - beta))[r.argmax()] for r in q]
    assert mask.sum() > (sure := q.amax(1) >= 0.6).sum() > 0
    assert torch.equal(method.latest[:60], torch.where(sure, q.argmax(1), before["latest"][:60]))
    assert reach(terms, {"net": method.classifier})["pseudo_label"] == {"net"}


def test_freematch():
    method, before, terms, q, p = matched("freematch", memory=0.125, fairness=0.5)
    keep = 1 - 8 / method.settings.steps

    def histogram(probabilities):
        return probabilities.argmax(1).bincount(minlength=10) / len(probabilities)

    now = {"tau": q.amax(1).mean(), "mean_q": q.mean(0), "histogram": histogram(q)}
    tau, mean_q, counts = (keep * before[key] + (1 - keep) * value for key, value in now.items())
    kept = assert_masked(terms["pseudo_label"], q, p, tau * mean_q / mean_q.max())
    a, b = mean_q / counts, (p[kept].mean(0) / histogram(p[kept])).nan_to_num(posinf=0)
    fairness = 0.5 * (a / a.sum() * (b / b.sum() + 1e-12).log()).sum()
    assert terms["fairness"].item() == pytest.approx(fairness.item(), 1e-3)


@pytest.mark.parametrize(
    ("name", "control"),
    [
        ("flexmatch", {"threshold": 0.6, "curriculum": False}),
        ("freematch", {"fixed_threshold": 0.6}),
    ],
)
def test_a_fixed_threshold_gives_fixmatchs_term(name, control):
    _, _, terms, q, p = matched(name, **control)
    assert_masked(terms["pseudo_label"], q, p, [0.6] * 10)


@pytest.mark.parametrize("name", ["fixmatch", "flexmatch", "freematch"])
def test_weak_targets_come_from_their_own_weak_view(name):
    """In training mode, where the views differ, and with a mask that keeps every label."""
    unmasked = {"fixed_threshold" if name == "freematch" else "threshold": 0.0}
    method, data = ready(name, scale=0.6, weak_targets=True, strong=0, weight=2, **unmasked)
    b, before = FixedBatches(data, 5, 40), copy.deepcopy(method.classifier).eval()
    views = results_of(method.classifier, "augment")
    strong = outputs_of(method.strong_augment)
    passes = results_of(method.classifier, "forward_preaugmented")
    terms = method.train().loss(b, ONE)

    (u,), weak = views[0]
    assert torch.equal(u, b.u) and not torch.allclose(weak, b.u, atol=0.1)
    assert len(strong[0][1]) == 40 and not torch.allclose(weak, strong[0][0][0], atol=0.1)
    pseudo_label, p = before(weak).argmax(1), passes[-1][1].softmax(1)
    assert not torch.equal(pseudo_label, before(b.u).argmax(1))
    expected = {"cross_entropy": nll(p[:5], b.y), "pseudo_label": 2 * nll(p[5:], pseudo_label)}
    assert_terms({name: terms[name] for name in expected}, expected)


def test_the_authors_optimiser_is_torchs_nesterov_sgd_on_a_cosine():
    data = training_data("fixmatch")
    method = fit("fixmatch", data, budget="paper", scale=1e-6, unlabelled_batch=4)
    ours = method.classifier.eval()
    theirs, (x, y) = copy.deepcopy(ours), data.labelled(6)
    optimiser = method.build_optimiser(ours)
    groups = [{"params": [p], "weight_decay": 5e-4 * (p.ndim > 1)} for p in theirs.parameters()]
    reference = torch.optim.SGD(groups, momentum=0.9, nesterov=True)
    for progress in (0.0, 0.5, 0.99):
        optimiser.minimise({"loss": nll(ours(x).softmax(1), y)}, progress * ONE)
        for group in reference.param_groups:
            group["lr"] = 0.03 * math.cos(7 * math.pi * progress / 16)
        reference.zero_grad()
        nll(theirs(x).softmax(1), y).backward()
        reference.step()
    torch.testing.assert_close([*ours.parameters()], [*theirs.parameters()], rtol=0, atol=1e-6)


@pytest.mark.parametrize("mixup", [True, False])
def test_mixmatch(mixup, monkeypatch):
    method, data = ready("mixmatch", weight=7, temperature=0.25, mixup=mixup)
    b, net, shares = FixedBatches(data, 3, 4), method.eval().classifier, outputs_of(method.beta)
    monkeypatch.setattr(
        "methods.hybrid.mixmatch.random_permutation", lambda x: torch.arange(11).roll(4)
    )
    net.augment = lambda x: x * torch.linspace(0.5, 1, len(x))[:, None, None, None]
    terms, rows = method.loss(b, ONE), net.augment(torch.cat([b.x, b.u, b.u]))
    q = ((net(rows[3:7]).softmax(1) + net(rows[7:]).softmax(1)) / 2).detach() ** 4
    labels = torch.cat([torch.eye(10)[b.y], *[q / q.sum(1, keepdim=True)] * 2])
    own = [max(m, 1 - m) if mixup else 1 for m in shares[0][1]]
    x, y = (
        torch.stack([m * t[i] + (1 - m) * t[i - 4] for i, m in enumerate(own)])
        for t in (rows, labels)
    )
    p = net(x).softmax(1)
    cross_entropy = -(y[:3] * p[:3].log()).sum(1).mean()
    assert_terms(terms, {"cross_entropy": cross_entropy, "guessed": 7 * squared_gap(p[3:], y[3:])})
