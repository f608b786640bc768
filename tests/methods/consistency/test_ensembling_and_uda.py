"""Temporal Ensembling, UDA, fast-SWA and Dual Student, recomputed row by row."""

import copy
import math

import pytest
import torch
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    build,
    nll,
    outputs_of,
    reach,
    ready,
    squared_gap,
    training_data,
)

from methods.consistency.uda import annealed_cross_entropy
from methods.training.annealing import annealed_optimiser


def test_temporal_ensembling(monkeypatch):
    """A target is the mean of the earlier predictions, each weighted 0.6 times the next."""
    data = training_data("temporal_ensembling")
    method = build("temporal_ensembling", data, weight=7, alpha=0.6, labelled_batch=3).eval()
    method.stages(data)
    b, earlier = FixedBatches(data, 3, 4), []
    monkeypatch.setattr(
        "methods.consistency.temporal_ensembling.labelled_at", lambda *_: (b.x, b.y)
    )
    for visit in range(4):
        torch.nn.init.normal_(method.classifier.head.weight, std=30)
        terms, p = method.loss(b, ONE), method.classifier(torch.cat([b.x, b.u])).softmax(1)
        weights = [0.6**age for age in reversed(range(visit))]
        target = (
            sum(w * q for w, q in zip(weights, earlier, strict=True)) / sum(weights) if visit else p
        )
        assert_terms(
            terms, {"cross_entropy": nll(p[:3], b.y), "consistency": 7 * squared_gap(p, target)}
        )
        assert (terms["consistency"] > 1e-3) == (visit > 0)
        earlier.append(p.detach())
    assert method.visits.nonzero()[:, 0].tolist() == [0, 1, 2, 50, 51, 52, 53]


def test_uda():
    method, data = ready("uda", scale=0.5, weight=2, strong=0, threshold=0.6, temperature=0.25)
    b, strong = FixedBatches(data, 5, 60), outputs_of(method.strong_augment)
    terms, net = method.eval().loss(b, ONE), method.classifier
    q, p = net(b.u).softmax(1), net(strong[0][1]).softmax(1)
    kept = [
        -(a**4 / (a**4).sum() * r.log()).sum() for a, r in zip(q, p, strict=True) if a.max() >= 0.6
    ]
    assert 0 < len(kept) < 60
    assert_terms(
        terms, {"cross_entropy": nll(net(b.x).softmax(1), b.y), "consistency": 2 * sum(kept) / 60}
    )


@pytest.mark.parametrize(("schedule", "kept"), [("exp", 2), ("linear", 3), ("log", 4), ("none", 5)])
def test_annealing_leaves_out_the_labels_that_are_learned(schedule, kept):
    """Halfway, with two classes, the ceilings are 0.54, 0.75 and 0.96."""
    right = torch.tensor([0.01, 0.53, 0.74, 0.95, 0.97])
    logits = torch.stack([right, 1 - right], 1).log()
    loss = annealed_cross_entropy(logits, torch.zeros(5, dtype=torch.long), schedule, ONE / 2)
    assert loss.item() == pytest.approx(-right[:kept].log().mean().item(), 1e-4)


def test_fast_swa_averages_the_student_along_its_cycles():
    data = training_data("fast_swa")
    cycles = {"first_cycle": 0.5, "cycle": 0.25, "interval": 0.125, "schedule_end": 0.8}
    method = build("fast_swa", data, steps=16, labelled_batch=8, unlabelled_batch=8, **cycles)
    train, statistics = method.stages(data)
    saved, points = [], []
    for step in range(16):
        train.step(progress := step / 16 * ONE)
        points.append(method.in_schedule(progress).item())
        if step >= 4 and step % 2:
            saved.append([p.detach().clone() for p in method.classifier.parameters()])
    assert points == pytest.approx([n / 10 for n in [*range(8), 4, 5, 6, 7, 4, 5, 6, 7]])
    means = [torch.stack(each).mean(0) for each in zip(*saved, strict=True)]
    torch.testing.assert_close([*method.mean_network.parameters()], means)

    norm = next(m for m in method.mean_network.modules() if isinstance(m, torch.nn.BatchNorm2d))
    seen = outputs_of(norm)
    statistics.step(ONE)
    torch.testing.assert_close(
        norm.running_mean, torch.cat([x for (x,), _ in seen]).mean((0, 2, 3))
    )
    x = data.unlabelled(4)
    torch.testing.assert_close(method.eval().predict(x), method.mean_network(x).softmax(1))


def test_the_annealed_optimiser_is_torchs_nesterov_sgd_on_a_cosine():
    data = training_data("ict")
    method = build("ict", data, budget="paper")
    ours = method.classifier.eval()
    theirs, (x, y) = copy.deepcopy(ours), data.labelled(6)
    optimiser = annealed_optimiser(ours, method.settings, span=0.8)
    reference = torch.optim.SGD(theirs.parameters(), 0.1, 0.9, weight_decay=1e-4, nesterov=True)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(reference, 5)
    for step in range(4):
        optimiser.minimise({"loss": nll(ours(x).softmax(1), y)}, step / 4 * ONE)
        reference.zero_grad()
        nll(theirs(x).softmax(1), y).backward()
        reference.step()
        cosine.step()
    torch.testing.assert_close([*ours.parameters()], [*theirs.parameters()], rtol=0, atol=1e-5)


def test_dual_student():
    method, data = ready("dual_student", scale=0.7, weight=3, stabilisation=7, threshold=0.5)
    b, students = FixedBatches(data, 4, 60), [method.eval().classifier, method.partner]
    clean = torch.cat([b.x, b.u])
    views = [clean + 0.15 * torch.randn_like(clean) for _ in range(2)]
    method.classifier.augment = lambda _: torch.cat(views)
    terms = method.loss(b, ONE / 2)
    p = [[student(view).softmax(1) for view in views] for student in students]

    def stable(i, row):
        a, c = p[i][0][row], p[i][1][row]
        return a.argmax() == c.argmax() and (a.max() > 0.5 or c.max() > 0.5)

    def e(i, row):
        return torch.dist(p[i][0][row], p[i][1][row])

    lessons, reasons = [], set()
    for i, j in ((0, 1), (1, 0)):
        for row in range(4, 64):
            if stable(j, row) and (not stable(i, row) or e(j, row) < e(i, row)):
                lessons.append(torch.dist(p[i][0][row], p[j][0][row]) ** 2 / 10)
                reasons.add(bool(stable(i, row)))
    assert reasons == {True, False} and len(lessons) < 60
    rise = math.exp(-5 * max(0, 1 - 0.5 / method.settings.ramp_end) ** 2)
    expected = {
        "cross_entropy": nll(p[0][0][:4], b.y) + nll(p[1][0][:4], b.y),
        "consistency": 3 * rise * (squared_gap(*p[0]) + squared_gap(*p[1])),
        "stabilisation": 7 * rise * sum(lessons) / 60,
    }
    assert_terms(terms, expected)
    assert reach(terms, dict(enumerate(students)))["stabilisation"] == {0, 1}
    assert not torch.allclose(p[0][0], p[1][0], atol=0.05)
