"""The pseudo-label losses, recomputed from probabilities."""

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
    ready,
    results_of,
    training_data,
)
from torch.distributions import Categorical
from torch.nn.functional import cosine_similarity


@pytest.mark.parametrize(("progress", "ramp"), [(0.1, 0), (0.4, 0.5), (0.9, 1)])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("backbone", ["mlp", "cnn"])
def test_pseudo_label_with_noiseless_targets(progress, ramp, masked, backbone):
    schedule = {"ramp_start": 0.2, "ramp_end": 0.6, "noiseless_targets": True}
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


def test_entropy_min():
    method, data = ready("entropy_min", weight=3, ramp_end=0.5)
    b = FixedBatches(data, 5, 7)
    terms, p = method.eval().loss(b, ONE / 4), method.predict
    entropy = 1.5 * Categorical(p(b.u)).entropy().mean()
    assert_terms(terms, {"cross_entropy": nll(p(b.x), b.y), "entropy": entropy})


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
    b, strong = (
        FixedBatches(data, 5, method.settings.unlabelled_batch),
        outputs_of(method.strong_augment),
    )
    drawn = results_of(b, "unlabelled_at")
    terms, p = method.loss(b, ONE), method.predict
    soft = -(q[drawn[0][0][0]] * p(strong[0][1]).log()).sum(1).mean()
    assert_terms(terms, {"cross_entropy": nll(p(b.x), b.y), "pseudo_label": 2 * soft})


@pytest.mark.parametrize("threshold", [0, 0.5])
@pytest.mark.parametrize("backbone", ["mlp", "cnn"])
def test_pseudo_label_labels_the_one_pass_that_it_trains(threshold, backbone):
    options = {"weight": 3, "ramp_start": 0.2, "ramp_end": 0.6, "threshold": threshold}
    method, data = ready("pseudo_label", backbone=backbone, **options)
    batches, passes = FixedBatches(data, 6, 40), outputs_of(method.classifier.head)
    terms = method.train().loss(batches, torch.tensor(0.4))
    ((_, logits),) = passes
    p = logits.softmax(1)
    each = [-row.max().log() for row in p[6:] if row.max() >= threshold]
    assert each and (len(each) < 40) == (threshold > 0)
    assert_terms(terms, {"cross_entropy": nll(p, batches.y), "pseudo_label": 1.5 * sum(each) / 40})
    assert method._diagnostics["mask_rate"].item() == pytest.approx(len(each) / 40)


def test_scarf():
    data = training_data("scarf", blobs((10,)))
    method, _ = ready("scarf", data, temperature=0.4, corruption=0.5, input_noise=1)
    b, views = FixedBatches(data, 5, 7), results_of(method.corrupt, "exactly")
    terms = method.train().contrastive_loss(b)
    (((rows, share), corrupted),) = views
    assert rows is b.u and share == 0.5 and not torch.equal(corrupted, b.u)

    def embed(x):
        return method.projection(method.eval().classifier.features(x[None]))[0].detach()

    s = torch.tensor([[cosine_similarity(embed(u), embed(v), 0) for v in corrupted] for u in b.u])
    each = [-((s[i, i] / 0.4).exp() / (s[i] / 0.4).exp().mean()).log() for i in range(7)]
    assert_terms(terms, {"contrastive": sum(each) / 7})
    assert_terms(method.loss(b, ONE), {"cross_entropy": nll(method.predict(b.x), b.y)})
