"""The consistency, pseudo-label and hybrid losses, recomputed from probabilities."""

import copy
import math

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    digits,
    nll,
    outputs_of,
    reach,
    ready,
    results_of,
    training_data,
)
from torch.distributions import Categorical, kl_divergence


@pytest.mark.parametrize(("backbone", "count"), [("mlp", 0), ("cnn", 3)])
def test_supervised_sees_half_its_rows_strongly_augmented_on_cnn(backbone, count):
    method, _ = ready("supervised", backbone=backbone)
    batches, strong = FixedBatches(training_data("m2"), 6, 2), outputs_of(method.strong)
    terms = method.eval().loss(batches, ONE)
    x = torch.cat([*(views for _, views in strong), batches.x[count:]])
    assert torch.equal(x, batches.x) == (count == 0)
    assert_terms(terms, {"cross_entropy": nll(method.predict(x), batches.y)})


def test_the_baseline_keeps_up_with_a_linear_model_on_small_rows():
    method, data = ready("supervised", budget="quick", scale=1)
    x, y = data.task.scale(torch.from_numpy(digits().x_test)), digits().y_test
    linear = LogisticRegression().fit(data.task.scale(data.x_labelled).flatten(1), data.y_labelled)
    ours = (method.eval().predict(x).argmax(1).numpy() == y).mean()
    assert ours > linear.score(x.flatten(1), y) - 0.05


def by_batch_statistics(classifier, x):
    """The probabilities of a copy in which only batch normalisation is in training mode."""
    twin = copy.deepcopy(classifier).eval()
    for layer in twin.modules():
        if isinstance(layer, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
            layer.train()
    return twin(x).softmax(1).detach()


@pytest.mark.parametrize(("progress", "ramp"), [(0.1, 0), (0.4, 0.5), (0.9, 1)])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("backbone", ["mlp", "cnn"])
def test_pseudo_label(progress, ramp, masked, backbone):
    schedule = {"ramp_start": 0.2, "ramp_end": 0.6}
    method, data = ready("pseudo_label", backbone=backbone, weight=3, threshold=0, **schedule)
    batches = FixedBatches(data, 6, 40)
    clean = by_batch_statistics(method.classifier, batches.u)
    threshold = float(clean.max(1).values.median()) - 1e-6 if masked else 0
    method.settings = method.settings.model_copy(update={"threshold": threshold})
    calls = outputs_of(method.classifier)
    terms = method.train().loss(batches, torch.tensor(progress))
    noisy = calls[-1][1].softmax(1)
    assert not torch.allclose(noisy[6:], clean, atol=1e-3)
    each = [
        -p[q.argmax()].log() for p, q in zip(noisy[6:], clean, strict=True) if q.max() >= threshold
    ]
    expected = {"cross_entropy": nll(noisy, batches.y), "pseudo_label": 3 * ramp * sum(each) / 40}
    assert_terms(terms, expected)


def squared_gap(p, q):
    return ((p - q) ** 2).sum(1).mean() / 10


def test_entropy_min():
    method, data = ready("entropy_min", weight=3, ramp_end=0.5)
    b = FixedBatches(data, 5, 7)
    terms, p = method.eval().loss(b, ONE / 4), method.predict
    entropy = 1.5 * Categorical(p(b.u)).entropy().mean()
    assert_terms(terms, {"cross_entropy": nll(p(b.x), b.y), "entropy": entropy})


def test_pi_model_compares_two_different_passes():
    method, data = ready("pi_model", weight=7, ramp_end=0.5)
    b, calls = FixedBatches(data, 5, 7), outputs_of(method.classifier)
    terms = method.loss(b, ONE / 4)
    (rows,), logits = calls[0]
    first, second = logits.softmax(1).chunk(2)
    gap = 7 * math.exp(-5 / 4) * squared_gap(first, second)
    assert torch.equal(rows, torch.cat([b.x, b.u, b.x, b.u])) and gap > 1e-4
    assert_terms(terms, {"cross_entropy": nll(first, b.y), "consistency": gap})


def test_mean_teacher_compares_with_a_teacher_that_lags():
    method, data = ready("mean_teacher", weight=7000, average=1)
    b = FixedBatches(data, 5, 7)
    terms, rows = method.eval().loss(b, ONE), torch.cat([b.x, b.u])
    student, teacher = method.classifier(rows).softmax(1), method.predict(rows)
    gap = 7000 * squared_gap(student, teacher)
    assert_terms(terms, {"cross_entropy": nll(student, b.y), "consistency": gap})
    assert gap > 1e-3 and not teacher.requires_grad
    assert reach(terms, {"student": method.classifier})["consistency"] == {"student"}


def test_vat_perturbs_by_epsilon_along_the_curvature():
    method, data = ready("vat", weight=2, epsilon=0.7, activation="softplus")
    b, net = FixedBatches(data, 5, 7), method.eval().classifier
    found = results_of(method, "direction")
    terms = method.loss(b, ONE)
    (u, target), r = found[0]
    clean = Categorical(logits=net(u).detach())

    def change(step):
        return kl_divergence(clean, Categorical(logits=net(u + step))).mean()

    expected = {"cross_entropy": nll(method.predict(b.x), b.y), "smoothness": 2 * change(0.7 * r)}
    assert_terms(terms, expected)
    torch.testing.assert_close(r.flatten(1).norm(dim=1), torch.ones(7))
    torch.manual_seed(0)
    r = method.direction(u, target)
    torch.manual_seed(0)
    _, curved = torch.autograd.functional.hvp(change, torch.zeros_like(u), torch.randn_like(u))
    assert torch.cosine_similarity(r.flatten(1), curved.flatten(1)).min() > 0.98


@pytest.mark.parametrize("backbone", ["mlp", "cnn"])
def test_vat_finds_its_target_without_noise_by_the_batchs_own_statistics(backbone):
    method, data = ready("vat", backbone=backbone)
    found = results_of(method, "direction")
    method.train().loss(data, ONE)
    (u, target), _ = found[0]
    assert all(module.training for module in method.modules())
    torch.testing.assert_close(target.exp(), by_batch_statistics(method.classifier, u))
    assert not torch.allclose(target.exp(), method.eval().predict(u), atol=1e-3)


def test_ladder():
    m, data = ready("ladder", widths=[12, 8], input_weight=5, first_weight=3, upper_weight=2)
    b, noises = FixedBatches(data, 5, 9), [outputs_of(noise) for noise in m.noises]
    terms = m.loss(b, ONE)
    added = [output - inputs[0] for ((inputs, output),) in noises]
    assert all(0.2 < noise.std() < 0.4 for noise in added)

    def standard(z, by):
        return (z - by.mean(0)) / (by.var(0, correction=0) + 1e-5).sqrt()

    def up(x, noise):
        zs, raws = [h := m.pixels(x) + noise[0]], [None]
        for layer, shift, more in zip(m.up, m.shifts, noise[1:], strict=True):
            raws.append(h @ layer.weight.T)
            zs.append(standard(raws[-1], raws[-1]) + more)
            h = (zs[-1] + shift).relu()
        return (m.scale * (zs[-1] + shift)).softmax(1), zs, raws

    (p, noisy, _), (_, clean, raws) = up(torch.cat([b.x, b.u]), added), up(b.u, [0] * 4)
    t, cost = p[5:], {}
    for level in (3, 2, 1, 0):
        a, t = m.denoisers[level].a, standard(t, t)
        mu, v = (c[0] * (c[1] * t + c[2]).sigmoid() + c[3] * t + c[4] for c in (a[:5], a[5:]))
        guess = (noisy[level][5:] - mu) * v + mu
        cost[level] = (
            ((standard(guess, raws[level]) if level else guess) - clean[level]) ** 2
        ).mean()
        t = guess @ m.down[level - 1].weight.T if level else None
    expected = {
        "cross_entropy": nll(p, b.y),
        "denoise_input": 5 * cost[0],
        "denoise_first": 3 * cost[1],
        "denoise_upper": 2 * (cost[2] + cost[3]),
    }
    assert_terms(terms, expected)
    found = reach(terms, {"top": m.up[-1], "decoder": m.down})
    assert found["denoise_input"] == {"top", "decoder"} and found["cross_entropy"] == {"top"}


def test_noisy_student_balances_sure_rows_and_starts_afresh():
    method, data = ready("noisy_student", scale=0.5, threshold=0.4, weight=2, students=2)
    start, stages = method.classifier.head.weight.clone(), method.stages(data)
    assert [s.name for s in stages] == ["teacher", "label", "student", "label", "student"]
    stages[0].step(ONE / 2)
    q = method.eval().predict(data.task.scale(data.x_unlabelled)).detach()
    stages[1].step(ONE)
    assert torch.equal(method.classifier.head.weight, start) and not method.optimiser.counts[0]
    torch.testing.assert_close(method.soft_labels, q)
    for k, chosen in enumerate(method.chosen.tolist()):
        sure = sorted((-p[k], i) for i, p in enumerate(q) if p.argmax() == k and p[k] >= 0.4)
        assert set(chosen) == ({i for _, i in sure[: len(chosen)]} or {int(q[:, k].argmax())})
    b, strong = FixedBatches(data, 5, method.settings.unlabelled_batch), outputs_of(method.strong)
    drawn = results_of(b, "unlabelled_at")
    terms, p = method.loss(b, ONE), method.predict
    soft = -(q[drawn[0][0][0]] * p(strong[0][1]).log()).sum(1).mean()
    assert_terms(terms, {"cross_entropy": nll(p(b.x), b.y), "pseudo_label": 2 * soft})


def matched(name, **options):
    """One loss, with the guesses and the predictions for the strong views behind it."""
    method, data = ready(name, scale=0.4, weight=2, **options)
    b, strong = FixedBatches(data, 5, 60), outputs_of(method.strong)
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
    mask = method.accepted(q, rows)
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
