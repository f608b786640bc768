"""The losses of ICT, ReMixMatch and FixMatch's later relatives, recomputed row by row."""

from dataclasses import replace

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
    results_of,
    soft_nll,
    squared_gap,
    training_data,
)

from methods.augment.rotation import turn

N = 60


def skewed(name):
    """Data whose classes have from 1 to 19 labels."""
    data = training_data(name, labels=200)
    rows = torch.cat([(data.y_labelled == k).nonzero()[: 1 + 2 * k, 0] for k in range(10)])
    task = replace(data.task, n_labelled=len(rows))
    return replace(
        data, task=task, x_labelled=data.x_labelled[rows], y_labelled=data.y_labelled[rows]
    )


class Pass:
    """One loss in eval mode, with the state before it and the strong views that it drew."""

    def __init__(self, name, data=None, progress=ONE, labelled=5, **options):
        settings = {"scale": 0.5, "weight": 2, "strong": 0} | options
        self.method, self.data = ready(name, data, **settings)
        self.batch, strong = (
            FixedBatches(self.data, labelled, N),
            outputs_of(self.method.strong_augment),
        )
        self.before = {key: tensor.clone() for key, tensor in self.method.named_buffers()}
        self.net = self.method.eval().classifier
        self.prepare()
        self.terms = self.method.loss(self.batch, progress)
        self.strong = strong[0][1]
        self.p_x, self.p = self.net(self.batch.x).softmax(1), self.net(self.strong).softmax(1)
        self.q = self.net(self.batch.u).softmax(1).detach()

    def prepare(self):
        pass

    def running(self, name, value):
        keep = 1 - 1 / (self.method.settings.memory * self.method.settings.steps)
        return keep * self.before[f"{name}.mean"] + (1 - keep) * value

    def aligned(self, target=1):
        g = self.q * target / self.running("mean_q", self.q.mean(0))
        assert not torch.allclose(normalised(g), self.q, atol=0.01)
        return normalised(g)


def normalised(rows):
    return rows / rows.sum(1, keepdim=True)


def on_kept(p, targets, kept):
    """Summed over the kept rows, and divided by all."""
    assert 0 < sum(kept) < len(p)
    return sum(
        -(t * row.log()).sum() for row, t, k in zip(p, targets, kept, strict=True) if k
    ) / len(p)


def hard(q):
    return torch.eye(q.shape[1])[q.argmax(1)]


def test_softmatch():
    run = Pass("softmatch", memory=0.1)
    g = run.aligned().amax(1)
    mean, variance = run.running("mean_g", g.mean()), run.running("variance_g", g.var())
    bell = torch.distributions.Normal(mean, variance.sqrt() / 2)
    w = torch.where(g < mean, (bell.log_prob(g) - bell.log_prob(mean)).exp(), 1)
    assert w.min() < 0.5 and w.max() == 1
    unlabelled = -(w * run.p[range(N), run.q.argmax(1)].log()).mean()
    assert_terms(
        run.terms, {"cross_entropy": nll(run.p_x, run.batch.y), "pseudo_label": 2 * unlabelled}
    )


@pytest.mark.parametrize(
    ("name", "control"),
    [("softmatch", {"fixed_threshold": 0.6}), ("adamatch", {"relative": False, "threshold": 0.6})],
)
def test_without_their_additions_they_have_fixmatchs_term(name, control):
    run = Pass(name, align=False, **control)
    expected = 2 * on_kept(run.p, hard(run.q), run.q.amax(1) >= 0.6)
    assert run.terms["pseudo_label"].item() == pytest.approx(expected.item(), 1e-3)


def test_adamatch():
    run = Pass("adamatch", memory=0.1, threshold=0.9, labelled=30)
    g = run.aligned(run.running("mean_labelled", run.p_x.mean(0))).detach()
    kept = g.amax(1) >= 0.9 * run.p_x.amax(1).mean()
    assert kept.sum() > (g.amax(1) >= 0.9).sum()
    unlabelled = on_kept(run.p, hard(g), kept)
    assert_terms(
        run.terms, {"cross_entropy": nll(run.p_x, run.batch.y), "pseudo_label": 2 * unlabelled}
    )


def test_simmatch(monkeypatch):
    class Fixed(Pass):
        def prepare(self):
            self.rows = []

            def labelled_at(data, rows):
                self.rows += rows.tolist()
                return self.batch.x, self.batch.y

            monkeypatch.setattr("methods.hybrid.simmatch.labelled_at", labelled_at)

    run = Fixed("simmatch", memory=0.1, instance=3, smoothing=0.7, threshold=0.5, labelled_batch=5)
    bank, labels, g = run.before["bank"], run.data.y_labelled, run.aligned()

    def embedding(x):
        z = run.net.heads["projection"](run.net.features(x))
        return z / z.norm(dim=1, keepdim=True)

    weak, strong = (
        normalised((embedding(v) @ bank.T / 0.1).exp()) for v in (run.batch.u, run.strong)
    )
    neighbours = torch.stack([weak[:, labels == k].sum(1) for k in range(10)], 1)
    t = 0.7 * g + 0.3 * neighbours
    expected = {
        "cross_entropy": nll(run.p_x, run.batch.y),
        "pseudo_label": 2 * on_kept(run.p, t, t.amax(1) >= 0.5),
        "instance": 3 * soft_nll(strong, normalised(weak * g[:, labels])),
    }
    assert_terms(run.terms, expected)

    entry = 0.7 * bank[run.rows[0]] + 0.3 * embedding(run.batch.x)[0]
    torch.testing.assert_close(run.method.bank[run.rows[0]], entry / entry.norm())
    assert set((run.method.bank != bank).any(1).nonzero()[:, 0].tolist()) == set(run.rows)


@pytest.mark.parametrize("progress", [0.3, 1.0])
def test_abc(progress, monkeypatch):
    class Coins(Pass):
        def prepare(self):
            """Each example's coin is its place in the batch. The augmentation draws its own."""
            self.strong = self.method.strong_augment(self.batch.u)
            self.method.strong_augment.forward = lambda _: self.strong
            monkeypatch.setattr(torch, "rand", lambda n, device: (torch.arange(n) + 0.5) / n)

    run = Coins("abc", skewed("abc"), progress * ONE, N, threshold=0.3, balanced_weight=3)
    b, coins, chance = run.batch, (torch.arange(N) + 0.5) / N, 1 / (1 + 2 * torch.arange(10))
    b_x, b_weak, b_strong = (
        run.net.heads["balanced"](run.net.features(v)).softmax(1) for v in (b.x, b.u, run.strong)
    )
    chance_u = (1 - progress) + progress * chance[b_weak.argmax(1)]
    kept = (coins < chance_u) & (b_weak.amax(1) >= 0.3)
    fixmatch = -((run.q.amax(1) >= 0.3) * run.p[range(N), run.q.argmax(1)].log()).mean()
    expected = {
        "cross_entropy": nll(run.p_x, b.y),
        "pseudo_label": 2 * fixmatch,
        "balanced_cross_entropy": 3 * on_kept(b_x, torch.eye(10)[b.y], coins < chance[b.y]),
        "balanced_pseudo_label": 3 * on_kept(b_strong, hard(b_weak), kept),
    }
    assert_terms(run.terms, expected)

    averaged = run.method.ema.network
    torch.testing.assert_close(
        run.method.predict(b.u), averaged.heads["balanced"](averaged.features(b.u)).softmax(1)
    )


def test_iomatch():
    run = Pass("iomatch", memory=0.1, threshold=0.3, binary_weight=3, open_weight=0.5)
    b, heads, g = run.batch, run.net.heads, run.aligned()
    z_x, z_weak, z_strong = (
        heads["projection"](run.net.features(v)) for v in (b.x, b.u, run.strong)
    )
    o_x, o = heads["binary"](z_x).sigmoid(), heads["binary"](z_weak).sigmoid()
    binary = [
        -row[y].log() - (1 - max(row[k] for k in range(10) if k != y)).log()
        for row, y in zip(o_x, b.y, strict=True)
    ]
    known = g * o
    t = torch.cat([known, 1 - known.sum(1, keepdim=True)], 1)
    confident, inlier = g.amax(1) >= 0.3, t[:, -1] < 0.5
    assert (confident & ~inlier).any()
    expected = {
        "cross_entropy": nll(run.p_x, b.y),
        "multi_binary": 3 * sum(binary) / 5,
        "pseudo_label": 2 * on_kept(run.p, g, confident & inlier),
        "open_set": 0.5 * on_kept(heads["open"](z_strong).softmax(1), t, t.amax(1) >= 0.5),
    }
    assert_terms(run.terms, expected)
    assert reach(run.terms, dict(heads))["open_set"] == {"projection", "open"}


def test_remixmatch(monkeypatch):
    class Mixed(Pass):
        def prepare(self):
            self.shares = outputs_of(self.method.beta)
            order = torch.arange(5 + 3 * N).roll(7)
            monkeypatch.setattr("methods.hybrid.remixmatch.random_permutation", lambda x: order)

    options = {"memory": 0.1, "views": 2, "temperature": 0.25, "premix": 3, "rotation": 5}
    run = Mixed("remixmatch", skewed("remixmatch"), **options)
    b, net = run.batch, run.net
    guess = normalised(run.aligned(1 + 2 * torch.arange(10)) ** 4)
    rows = torch.cat([b.x, run.strong, b.u])
    labels = torch.cat([torch.eye(10)[b.y], guess, guess, guess])
    own = [max(m, 1 - m) for m in run.shares[0][1]]
    x, y = (
        torch.stack([m * t[i] + (1 - m) * t[i - 7] for i, m in enumerate(own)])
        for t in (rows, labels)
    )
    p, turns = net(x).softmax(1), torch.arange(N) // (N // 4)
    turned = np.stack(
        [
            np.rot90(v, j, (1, 2))
            for v, j in zip(run.strong[:N].numpy(), turns.tolist(), strict=True)
        ]
    )
    r = net.heads["rotation"](net.features(torch.from_numpy(turned))).softmax(1)
    expected = {
        "cross_entropy": soft_nll(p[:5], y[:5]),
        "guessed": 2 * soft_nll(p[5:], y[5:]),
        "premix": 3 * soft_nll(run.p[:N], guess),
        "rotation": 5 * nll(r, turns),
    }
    assert_terms(run.terms, expected)


def test_a_turned_image_keeps_its_shape():
    x = torch.zeros(1, 1, 4, 8)
    x[..., :2, 4:] = 1  # the top right quarter, which a turn takes to the top left
    assert torch.equal(turn(x, 1), x.flip(3))


@pytest.mark.parametrize("mixup", [True, False])
def test_ict(mixup):
    method, data = ready("ict", scale=0.3, weight=7, alpha=2, average=0.5, mixup=mixup)
    b, shares = FixedBatches(data, 3, 4), results_of(method.eval().beta, "forward")
    terms = method.loss(b, ONE)
    m_x, m_u = (shares[0][1] if mixup else torch.ones(7)).split([3, 4])

    def mix(rows, shares):
        return torch.stack([m * rows[i] + (1 - m) * rows[i - 1] for i, m in enumerate(shares)])

    p_x, p_u = (method.classifier(mix(*pair)).softmax(1) for pair in ((b.x, m_x), (b.u, m_u)))
    expected = {
        "cross_entropy": soft_nll(p_x, mix(torch.eye(10)[b.y], m_x)),
        "consistency": 7 * squared_gap(p_u, mix(method.ema(b.u).softmax(1), m_u)),
    }
    assert_terms(terms, expected)
