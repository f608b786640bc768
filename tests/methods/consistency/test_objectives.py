"""The consistency losses, recomputed from probabilities."""

import math

import pytest
import torch
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    blobs,
    by_batch_statistics,
    nll,
    outputs_of,
    reach,
    reached,
    ready,
    results_of,
    squared_gap,
    training_data,
)
from torch.distributions import Categorical, kl_divergence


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


def test_vats_control_takes_a_random_direction():
    method, data = ready("vat", adversarial=False)
    u = data.unlabelled(7)
    target = method.predict(u).log()
    torch.manual_seed(0)
    r = method.direction(u, target)
    torch.manual_seed(0)
    noise = torch.randn_like(u).flatten(1)
    torch.testing.assert_close(r.flatten(1), noise / noise.norm(dim=1, keepdim=True))


@pytest.mark.parametrize("backbone", ["mlp", "cnn"])
def test_vat_finds_its_target_without_noise_by_the_batchs_own_statistics(backbone):
    method, data = ready("vat", backbone=backbone)
    found = results_of(method, "direction")
    method.train().loss(data, ONE)
    (u, target), _ = found[0]
    assert all(module.training for module in method.modules())
    torch.testing.assert_close(target.softmax(1), by_batch_statistics(method.classifier, u))
    assert not torch.allclose(target.softmax(1), method.eval().predict(u), atol=1e-3)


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


def test_vime():
    data = training_data("vime", blobs((10,)))
    method, _ = ready("vime", data, alpha=3, weight=5, copies=4)
    b, corruptions = FixedBatches(data, 5, 7), outputs_of(method.corrupt)
    b.u = data.unlabelled_at(torch.arange(7))
    terms, corrupted = method.eval().pretext_loss(b), corruptions[-1][1]
    encoded = method.classifier.trunk[-1](corrupted).clamp(min=0)
    p = method.mask_estimator(encoded).sigmoid()
    expected = {
        "mask": -torch.where(corrupted == b.u, 1 - p, p).log().mean(),
        "reconstruction": 3 * ((method.feature_estimator(encoded) - b.u) ** 2).mean(),
    }
    assert_terms(terms, expected)

    terms, ((rows, _), copies) = method.loss(b, ONE), corruptions[-1]
    own_logits = [method.classifier(copies[(rows == u).all(1)]) for u in b.u.unique(dim=0)]
    assert [len(logits) for logits in own_logits] == [4] * 7
    variance = sum(((logits - logits.mean(0)) ** 2).mean() for logits in own_logits) / 7
    assert_terms(
        terms, {"cross_entropy": nll(method.predict(b.x), b.y), "consistency": 5 * variance}
    )
    assert not any(reached(term, method.classifier.trunk) for term in terms.values())
