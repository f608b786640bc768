"""The hybrid losses, recomputed from probabilities."""

import numpy as np
import pytest
import torch
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    nll,
    outputs_of,
    reach,
    ready,
    squared_gap,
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


def test_mixmatch(monkeypatch):
    method, data = ready("mixmatch", weight=7, temperature=0.25)
    b, net, shares = FixedBatches(data, 3, 4), method.eval().classifier, outputs_of(method.beta)
    monkeypatch.setattr(
        "methods.hybrid.mixmatch.random_permutation", lambda x: torch.arange(11).roll(4)
    )
    net.augment = lambda x: x * torch.linspace(0.5, 1, len(x))[:, None, None, None]
    terms, rows = method.loss(b, ONE), net.augment(torch.cat([b.x, b.u, b.u]))
    q = ((net(rows[3:7]).softmax(1) + net(rows[7:]).softmax(1)) / 2).detach() ** 4
    labels = torch.cat([torch.eye(10)[b.y], *[q / q.sum(1, keepdim=True)] * 2])
    own = [max(m, 1 - m) for m in shares[0][1]]
    x, y = (
        torch.stack([m * t[i] + (1 - m) * t[i - 4] for i, m in enumerate(own)])
        for t in (rows, labels)
    )
    p = net(x).softmax(1)
    cross_entropy = -(y[:3] * p[:3].log()).sum(1).mean()
    assert_terms(terms, {"cross_entropy": cross_entropy, "guessed": 7 * squared_gap(p[3:], y[3:])})
