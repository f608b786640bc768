"""The losses of TripleGAN and its descendants, recomputed from probabilities."""

import pytest
import torch
from scipy.spatial.distance import jensenshannon
from sklearn.linear_model import LogisticRegression
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    digits,
    fit,
    gan_terms,
    nll,
    outputs_of,
    reach,
    ready,
    results_of,
    training_data,
)
from torch.distributions import Categorical

from methods.gan._pairs import within_class_variance


class Step:
    """One step's terms, in eval mode: 5 labelled examples, 8 unlabelled and 12 generated."""

    def __init__(self, name, **weights):
        sizes = {"true_labelled": 2, "generated_batch": 3, "fake_batch": 12, "generated": 0.2}
        self.method, data = ready(name, strong=0, **sizes | weights)
        self.batches = b = FixedBatches(data, 5, 8)
        self.x, self.y, self.u = b.x, b.y, b.u
        self.drawn = outputs_of(self.method.generator)

    def run(self):
        self.terms = gan_terms(self.method.eval(), self.batches)
        (self.z, self.y_g), self.x_g = self.drawn[0]
        self.pseudo_label = self.c(self.u).argmax(1)
        assert len(self.pseudo_label.unique()) > 1
        return self.method, self

    def c(self, x):
        return self.method.classifier(x).softmax(1)

    def d(self, discriminator):
        """For the true pairs, C's pairs and G's."""
        true = torch.cat([self.x[:2], self.u[:4]]), torch.cat([self.y[:2], self.pseudo_label[:4]])
        pairs = true, (self.u[4:], self.pseudo_label[4:]), (self.x_g, self.y_g)
        return [discriminator(*pair).double().sigmoid() for pair in pairs]

    def reinforce(self, d):
        return (self.c(self.u[4:]).max(1).values * -d.log()).mean()

    def check(self, **expected):
        assert_terms({name: self.terms[name] for name in expected}, expected)


CONVOLUTIONAL = {"discriminator_channels": 2}


@pytest.mark.parametrize("form", [{}, {"projection": False}, CONVOLUTIONAL])
def test_triple_gan(form):
    m, t = Step("triple_gan", **form, adversarial=0.7, entropy=0.3, balance=0.4).run()
    true, by_c, by_g = t.d(m.discriminator)
    t.check(
        cross_entropy=nll(t.c(t.x), t.y),
        entropy=0.3 * Categorical(t.c(t.u)).entropy().mean(),
        balance=0.4 * -(t.c(t.u).mean(0).log() / 10).sum(),
        c_adversarial=0.35 * t.reinforce(by_c),
        c_generated=0.2 * nll(t.c(t.x_g[:3]), t.y_g[:3]),
        d_true=-true.log().mean(),
        d_classified=-0.5 * (1 - by_c).log().mean(),
        d_generated=-0.5 * (1 - by_g).log().mean(),
        g_adversarial=-0.5 * by_g.log().mean(),
    )
    found = reach(t.terms, {"C": m.classifier, "D": m.discriminator, "G": m.generator})
    assert len(found) == 10 and found["c_adversarial"] == found["c_generated"] == {"C"}
    assert gan_terms(m, t.batches, 0 * ONE)["c_generated"] == 0


PAIR_GANS = ["triple_gan", "enhanced_tgan", "triangle_gan", "r3_cgan", "structured_gan"]


@pytest.mark.parametrize(
    ("name", "form"), [*((name, {}) for name in PAIR_GANS), ("triple_gan", CONVOLUTIONAL)]
)
def test_the_gradient_penalty_example_by_example(name, form):
    m, t = Step(name, **form, gradient_penalty=3).run()
    pairs = [*zip(t.u, t.pseudo_label, strict=True), *zip(t.x_g.detach(), t.y_g, strict=True)]
    discriminators = [m.discriminator, *filter(None, [getattr(m, "second_discriminator", None)])]
    squared_norms = [
        torch.func.grad(lambda x, d=d, y=y: d(x[None], y[None])[0])(x).square().sum()
        for d in discriminators
        for x, y in pairs
    ]
    t.check(d_penalty=3 * sum(squared_norms) / len(pairs))
    parts = {"C": m.classifier, "D": m.discriminator, "G": m.generator}
    assert reach(t.terms, parts)["d_penalty"] == {"D"}


def test_the_projection_discriminator_adds_a_vector_for_the_label():
    m, t = Step("triple_gan").run()
    d = m.discriminator
    f = d.features(d.pixels(t.x - m.task.scale(m.task.mean)))
    weights, biases = d.shared.weight + d.per_class.weight, d.shared.bias + d.per_class.bias
    torch.testing.assert_close(d(t.x, t.y), (f * weights[t.y]).sum(1) + biases[t.y])


def test_every_layer_of_the_generator_sees_the_label():
    m, t = Step("triple_gan", label_scale=2, generator_widths=(7, 9)).run()
    label = 2 * torch.eye(10)[t.y_g]
    first, norm1, _, second, norm2, _, last, _ = m.generator.network.layers
    to_second, to_last = m.generator.network.label_weights.values()

    def concatenated(layer, label_weight, h):
        assert label_weight.abs().min() > 0
        weight = torch.cat([layer.weight, label_weight.T], 1)
        return torch.nn.functional.linear(torch.cat([h, label], 1), weight, layer.bias)

    h = norm1(first(torch.cat([4 * t.z - 2, label], 1))).relu()
    h = norm2(concatenated(second, to_second, h)).relu()
    h = concatenated(last, to_last, h).sigmoid()
    torch.testing.assert_close(m.generator.pixels(t.x_g), h)


@pytest.mark.slow
def test_the_generator_learns_varied_digits_of_each_class():
    """Judged by a logistic regression that has all the labels."""
    method = fit("triple_gan", training_data("triple_gan"), backbone="mlp", steps=800).eval()
    x = method.task.scale(torch.tensor(digits().x_train))
    judge = LogisticRegression(max_iter=500).fit(x.flatten(1), digits().y_train)
    y = torch.arange(1000) % 10
    samples = method.generator.sample(len(y), y).detach()
    assert judge.score(samples.flatten(1).numpy(), y.numpy()) > 0.7
    real_variance = within_class_variance(x, torch.tensor(digits().y_train), 10)
    assert within_class_variance(samples, y, 10) > 0.4 * real_variance


@pytest.mark.parametrize("name", ["triple_gan", "triangle_gan", "structured_gan"])
def test_consistency_compares_two_passes(name):
    m, t = Step(name, consistency=5).run()
    passes = outputs_of(m.classifier)
    term = gan_terms(m.train(), t.batches)["consistency"]
    gap = ((passes[0][1][5:13].softmax(1) - passes[-1][1].softmax(1)) ** 2).sum() / 80
    assert term.item() == pytest.approx(5 * gap.item(), 1e-4) and gap > 1e-6


def test_enhanced_tgan():
    m, t = Step("enhanced_tgan", agreement=2, matching=3, semantic=4, entropy=1, balance=0).run()
    f, partner = m.classifier.features, lambda x: m.partner(x).softmax(1)
    gaps = [
        ((f(t.x[t.y == k]).mean(0) - f(t.x_g[t.y_g == k]).mean(0)) ** 2).mean()
        for k in set(t.y.tolist()) & set(t.y_g.tolist())
    ]
    js = jensenshannon(t.c(t.u).detach(), partner(t.u).detach(), axis=1) ** 2
    t.check(
        matching=3 * sum(gaps) / len(gaps),
        semantic=4 * nll(t.c(t.x_g), t.y_g),
        agreement=2 * js.mean(),
        partner=nll(partner(t.x), t.y) + Categorical(partner(t.u)).entropy().mean(),
        partner_generated=0.2 * nll(partner(t.x_g[:3]), t.y_g[:3]),
    )
    assert reach(t.terms, {"C": m.classifier, "C'": m.partner})["agreement"] == {"C", "C'"}


def test_triangle_gan():
    m, t = Step("triangle_gan", adversarial=0.7, consistency=5).run()
    (true, by_c, by_g), (_, second_c, second_g) = t.d(m.discriminator), t.d(m.second_discriminator)
    t.check(
        d_true=-true.log().mean(),
        d_classified=-(1 - by_c).log().mean(),
        d_generated=-(1 - by_g).log().mean(),
        d_second=-second_g.log().mean() - (1 - second_c).log().mean(),
        g_first=-by_g.log().mean(),
        g_second=-(1 - second_g).log().mean(),
        c_first=0.7 * t.reinforce(by_c),
        c_second=0.7 * t.reinforce(second_c),
    )
    assert reach(t.terms, {"D1": m.discriminator, "D2": m.second_discriminator})["d_second"] == {
        "D2"
    }


def test_r3_cgan(monkeypatch):
    monkeypatch.setattr(
        "methods.gan.r3_cgan.random_permutation", lambda x: torch.arange(len(x)).roll(1)
    )
    t = Step("r3_cgan", mixing=2, real_fake=3, alpha=4)
    mixes = results_of(t.method, "mix")
    m, _ = t.run()
    (_, (across, share)), (_, (faked, fake_share)) = mixes
    labels = torch.eye(10)[torch.cat([t.y, t.pseudo_label[:5]])]
    target = (1 - share[:, None]) * labels + share[:, None] * labels.roll(1, 0)
    d = m.discriminator(faked, t.y).double().sigmoid()
    t.check(
        mixed=-2 * (target * t.c(across).log()).sum(1).mean(),
        d_mixed=-3 * ((1 - fake_share) * d.log() + fake_share * (1 - d).log()).mean(),
    )
    assert torch.equal(t.drawn[1][0][1], t.y)
    mixed, share = m.mix(torch.zeros(500, 1, 8, 8), torch.ones(500, 1, 8, 8))
    assert torch.equal(mixed.mean((1, 2, 3)), share) and abs(share.mean() - 0.5) < 0.05


def test_structured_gan():
    m, t = Step("structured_gan", recover_y=2, recover_z=3).run()
    *true, by_g = t.d(m.discriminator)
    real = m.latent_discriminator(t.u, 4 * m.encoder(t.u).sigmoid() - 2).double().sigmoid()
    fake = m.latent_discriminator(t.x_g, 4 * t.z - 2).double().sigmoid()
    r_z = 3 * ((m.encoder(t.x_g).sigmoid() - t.z) ** 2).mean()
    t.check(
        d_pair=-torch.cat(true).log().mean() - (1 - by_g).log().mean(),
        d_code=-real.log().mean() - (1 - fake).log().mean(),
        g_pair=-by_g.log().mean(),
        g_code=-fake.log().mean(),
        g_recover_y=2 * nll(t.c(t.x_g[:6]), t.y_g[:6]),
        g_recover_z=r_z,
        i_code=-(1 - real).log().mean(),
        i_recover_z=r_z,
    )
    assert set(m.losses(t.batches, ONE)["C"]) == {"cross_entropy", "consistency", "c_generated"}


@pytest.mark.parametrize("name", PAIR_GANS)
def test_the_generators_variance_and_agreement_are_logged(name, monkeypatch):
    method, data = ready(name)
    drawn = []
    draw = method.draw_batch
    monkeypatch.setattr(method, "draw_batch", lambda *a: drawn.append(draw(*a)) or drawn[0])
    method.losses(data, ONE)
    (batch,) = drawn

    def pooled(x, y):
        groups = [x[y == k].flatten(1) for k in y.unique() if (y == k).sum() > 1]
        return sum((len(g) - 1) * g.var(0).sum() for g in groups) / sum(len(g) - 1 for g in groups)

    right = [logits.argmax() == y for logits, y in zip(batch.logits_g, batch.y_g, strict=False)]
    expected = {
        "sample_variance": pooled(batch.x_g, batch.y_g),
        "real_variance": pooled(batch.x, batch.y),
        "sample_agreement": sum(right) / len(right),
    }
    assert_terms(method._diagnostics, expected)
