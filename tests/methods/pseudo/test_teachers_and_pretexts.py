"""Deep Co-Training, S4L, SimCLRv2 and Meta Pseudo Labels, recomputed another way."""

import copy

import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    build,
    fit,
    nll,
    outputs_of,
    reach,
    ready,
    results_of,
    soft_nll,
    training_data,
)


def test_deep_co_training():
    method, data = ready("deep_co_training", scale=0.4, weight=3, difference=2, epsilon=0.1)
    b, nets = FixedBatches(data, 4, 6), [method.eval().classifier, method.partner]
    batches = [data.labelled(4), data.labelled(4)]
    b.labelled = lambda _, dealt=iter(batches): next(dealt)  # noqa: B008
    terms = method.loss(b, ONE)

    p, attacked = [], []
    for net, (x, y) in zip(nets, batches, strict=True):
        v = torch.cat([x, b.u]).requires_grad_()
        p.append(net(v).softmax(1))
        nll(p[-1], torch.cat([y, p[-1][4:].argmax(1)])).backward()
        attacked.append(v + 0.1 * v.grad.sign())
    divergence = jensenshannon(p[0][4:].detach(), p[1][4:].detach(), axis=1) ** 2
    resisted = [soft_nll(nets[1 - i](attacked[i]).softmax(1), p[i]) for i in (0, 1)]
    expected = {
        "cross_entropy": nll(p[0][:4], batches[0][1]) + nll(p[1][:4], batches[1][1]),
        "agreement": 3 * divergence.mean(),
        "view_difference": 2 * sum(resisted),
    }
    assert_terms(terms, expected)


@pytest.mark.parametrize("turned_labels", [False, True])
def test_s4l(turned_labels):
    method, data = ready("s4l", scale=0.4, weight=3, turned_labels=turned_labels)
    b, net = FixedBatches(data, 3, 5), method.eval().classifier

    def turned(x, j):
        return torch.from_numpy(np.rot90(x.numpy(), j, (2, 3)).copy())

    def rotation_loss(x):
        r = [net.heads["rotation"](net.features(turned(x, j))).softmax(1) for j in range(4)]
        return sum(nll(r[j], [j] * len(x)) for j in range(4)) / 4

    labelled = [nll(net(turned(b.x, j)).softmax(1), b.y) for j in range(4 if turned_labels else 1)]
    expected = {
        "cross_entropy": sum(labelled) / len(labelled),
        "rotation": 3 * (rotation_loss(b.x) + rotation_loss(b.u)) / 2,
    }
    assert_terms(method.loss(b, ONE), expected)


def test_simclr_v2s_contrastive_loss():
    method, data = ready("simclr_v2", distil_steps=0, temperature=0.3)
    b, net, views = (
        FixedBatches(data, 3, 5),
        method.eval().classifier,
        outputs_of(method.strong_augment),
    )
    terms = method.contrastive_loss(b)
    z = net.heads["projection"](net.features(views[0][1]))
    s = (torch.cosine_similarity(z[:, None], z[None], dim=2) / 0.3).exp()
    each = [-(s[i, (i + 5) % 10] / (s[i].sum() - s[i, i])).log() for i in range(10)]
    assert_terms(terms, {"contrastive": sum(each) / 10})
    assert torch.equal(views[0][0][0], torch.cat([b.u, b.u]))
    assert reach(terms, {"trunk": net.trunk, "head": net.head}) == {"contrastive": {"trunk"}}


def test_simclr_v2_distils_its_fine_tuned_network_into_a_fresh_one():
    data = training_data("simclr_v2")
    method = build("simclr_v2", data)
    start = copy.deepcopy(method.classifier.state_dict())
    pretrain, fine_tune, restart, _ = method.stages(data)
    for stage in (pretrain, fine_tune, fine_tune):
        stage.step(ONE / 2)
    tuned = copy.deepcopy(method.classifier).eval()
    restart.step(ONE)
    torch.testing.assert_close(method.classifier.state_dict(), start, rtol=0, atol=0)

    b = FixedBatches(data, 3, 5)
    terms, p = method.eval().distillation_loss(b), method.classifier(b.u).softmax(1)
    assert not torch.allclose(p, tuned(b.u).softmax(1), atol=1e-3)
    assert_terms(terms, {"distillation": soft_nll(p, tuned(b.u).softmax(1))})


def test_meta_pseudo_labels():
    """With plain SGD, the student's step can be taken by hand."""
    plain_sgd = {"optimiser": "sgd", "beta1": 0.0, "weight_decay": 0.0, "lr": 0.1, "warmup": 0.0}
    options = {"weight": 2, "feedback": 50, "threshold": 0.3, "temperature": 0.5, "strong": 0}
    method, data = ready("meta_pseudo_labels", scale=0.5, ramp_end=0, **plain_sgd, **options)
    b, teacher, mean_h = FixedBatches(data, 8, 60), method.eval().classifier, method.mean_h.item()
    student, lessons = copy.deepcopy(method.student), results_of(method, "teach")
    terms = method.loss(b, 0 * ONE)
    (view, sampled, *_), _ = lessons[0]

    before = nll(student(b.x).softmax(1), b.y).item()
    nll(student(view).softmax(1), sampled).backward()
    torch.optim.SGD(student.parameters(), 0.1).step()
    torch.testing.assert_close([*method.student.parameters()], [*student.parameters()])
    h = before - nll(student(b.x).softmax(1), b.y).item()
    reward = h - (0.99 * mean_h + 0.01 * h)

    q, p = teacher(b.u).softmax(1), teacher(view).softmax(1)
    kept = [
        -(a**2 / (a**2).sum() * r.log()).sum() for a, r in zip(q, p, strict=True) if a.max() >= 0.3
    ]
    assert 0 < len(kept) < 60 and not torch.equal(sampled, p.argmax(1)) and abs(reward) > 1e-3
    expected = {
        "feedback": 50 * reward * nll(p, sampled),
        "cross_entropy": nll(teacher(b.x).softmax(1), b.y),
        "consistency": 2 * sum(kept) / 60,
    }
    assert_terms(terms, expected)
    assert reach(terms, {"teacher": teacher, "student": method.student})["feedback"] == {"teacher"}


def test_without_view_difference_no_adversarial_example_is_seen():
    name = "deep_co_training"
    small, large = (
        fit(name, training_data(name), scale=0.1, difference=0, epsilon=epsilon)
        for epsilon in (1e-6, 0.5)
    )
    torch.testing.assert_close(small.state_dict(), large.state_dict(), rtol=0, atol=0)
