"""The losses of the GANs without pairs (x, y), recomputed from probabilities."""

import copy
from itertools import permutations

import pytest
import torch
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    blobs,
    gan_terms,
    nll,
    outputs_of,
    reach,
    ready,
    results_of,
    training_data,
)
from torch.autograd.functional import jacobian
from torch.distributions import Categorical

from methods.gan._base import GANMethod
from methods.registry import registered


def p_fake(logits):
    return torch.cat([logits, torch.zeros(len(logits), 1)], 1).double().softmax(1)[:, -1]


def subset(terms, expected):
    assert_terms({name: terms[name] for name in expected}, expected)


@pytest.mark.parametrize(
    "name", [n for n, kind in registered().items() if issubclass(kind, GANMethod)]
)
def test_each_optimiser_group_follows_its_own_loss_alone(name):
    """After one step, Adam's first moment is a known share of the gradient that it was given."""
    method, data = ready(name, scale=0.02, warmup=0)
    twin, step = copy.deepcopy(method), method.stages(data)[-1].step
    torch.manual_seed(0)
    step(0.6 * ONE)
    torch.manual_seed(0)
    losses = twin.losses(data, 0.6 * ONE)
    assert set(losses) == set(twin.optimiser_groups())
    for key, group in twin.optimiser_groups().items():
        adam = method.optimisers[key]
        assert (adam.lr, adam.settings.beta1) == (group.lr, group.beta1)
        parameters = [p for net in group.networks for p in net.parameters() if p.requires_grad]
        grads = torch.autograd.grad(sum(losses[key].values()), parameters, retain_graph=True)
        torch.testing.assert_close(adam.means, [(1 - adam.settings.beta1) * g for g in grads])


@pytest.mark.parametrize(
    "name",
    [n for n, kind in registered().items() if "shared_pass" in kind.settings_type.model_fields],
)
def test_without_a_shared_pass_g_meets_the_updated_d_on_fresh_batches(name):
    """A twin takes the players' turns one by one, and copies each one's update."""
    method, data = ready(name, scale=0.02, warmup=0, decay=0, shared_pass=False)
    step = method.stages(data)[-1].step
    twin = copy.deepcopy(method)
    torch.manual_seed(0)
    step(0.6 * ONE)

    torch.manual_seed(0)
    groups = twin.optimiser_groups()
    assert list(groups).index("C") > list(groups).index("G")
    for key, group in reversed(groups.items()):
        parameters = [p for net in group.networks for p in net.parameters() if p.requires_grad]
        twin.zero_grad()
        sum(twin.turn(key, data, 0.6 * ONE).values()).backward(inputs=parameters)
        expected = [(1 - group.beta1) * p.grad for p in parameters]
        torch.testing.assert_close(method.optimisers[key].means, expected)
        for parameter, updated in zip(parameters, method.optimisers[key].params, strict=True):
            parameter.data = updated.detach()


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize(("shape", "weight"), [((1, 5, 5), 1.5), ((3, 8, 8), 0.3), ((6,), 1.5)])
def test_improved_gan_is_a_softmax_over_one_more_class(shape, weight, absolute):
    data = training_data("improved_gan", blobs(shape, 5), 10)
    options = {"unlabelled_weight": 3, "colour_weight": 0.2, "absolute_matching": absolute}
    method, _ = ready("improved_gan", data, **options)
    b, fakes = FixedBatches(data, 5, 7), outputs_of(method.generator)
    terms, net, fake = gan_terms(method.eval(), b), method.classifier, fakes[0][1]
    gap = net.features(b.u).mean(0) - net.features(fake).mean(0)
    expected = {
        "cross_entropy": nll(net(b.x).softmax(1), b.y),
        "real": -weight * (1 - p_fake(net(b.u))).log().mean(),
        "fake": -weight * p_fake(net(fake)).log().mean(),
        "feature_matching": (gap.abs() if absolute else gap**2).mean(),
    }
    assert_terms(terms, expected)


def test_catgan():
    method, data = ready("catgan", weight=2, fake_weight=3)
    b, fakes = FixedBatches(data, 5, 7), outputs_of(method.generator)
    terms = gan_terms(method.eval(), b)
    x, real, fake = (method.classifier(rows).softmax(1) for rows in (b.x, b.u, fakes[0][1]))
    expected = {
        "cross_entropy": nll(x, b.y),
        "entropy": 2 * Categorical(real).entropy().mean(),
        "marginal": -2 * Categorical(real.mean(0)).entropy(),
        "fake_entropy": -3 * Categorical(fake).entropy().mean(),
        "g_entropy": Categorical(fake).entropy().mean(),
        "g_marginal": -Categorical(fake.mean(0)).entropy(),
    }
    assert_terms(terms, expected)


def test_ccgan_paints_only_a_hole_that_it_cannot_see():
    method, data = ready("ccgan", weight=2)
    b, net = FixedBatches(data, 5, 7), method.classifier
    painted, given = results_of(method, "inpaint"), outputs_of(method.generator)
    terms, fake = gan_terms(method.eval(), b), painted[0][1]
    context, hole = given[0][0][0].view(7, 2, 1, 8, 8).unbind(1)
    assert hole.sum((1, 2, 3)).tolist() == [16] * 7 and not (context * hole).any()
    assert torch.equal(fake != b.u, hole.bool())
    d_real, d_fake = (
        method.discriminator_head(net.features(rows)).sigmoid() for rows in (b.u, fake)
    )
    expected = {
        "cross_entropy": nll(net(b.x).softmax(1), b.y),
        "real": -2 * d_real.log().mean(),
        "fake": -2 * (1 - d_fake).log().mean(),
        "g_adversarial": -d_fake.log().mean(),
    }
    assert_terms(terms, expected)
    assert reach(terms, {"shared": net.trunk, "classes": net.head})["fake"] == {"shared"}


def test_ct_gan():
    method, data = ready("ct_gan", consistency=3, kappa=0.5, margin=0.3)
    b, passes = FixedBatches(data, 5, 30), results_of(method.classifier, "last_hidden_layer")
    terms, first, second = gan_terms(method, b), passes[0][1][1][5:35], passes[1][1][1]
    p, q = (method.classifier.head(f).softmax(1) for f in (first, second))
    gaps = [
        3 * (((p[i] - q[i]) ** 2).mean() + ((first[i] - second[i]) ** 2).mean() / 2)
        for i in range(30)
    ]
    assert torch.equal(passes[1][0][0], b.u) and max(gaps) > 0.3
    subset(terms, {"consistency": sum(max(gap - 0.3, 0) for gap in gaps) / 60})


def test_goodbad_gan():
    method, data = ready("goodbad_gan", fake_batch=6, pull_away=2, density=3, entropy=4)
    real = method.density(data.task.scale(data.x_unlabelled))
    assert (real < method.epsilon).float().mean() == pytest.approx(0.1, abs=0.03)
    method.epsilon -= 20
    b, fakes, net = FixedBatches(data, 5, 7), outputs_of(method.generator), method.classifier
    terms, fake = gan_terms(method.eval(), b), fakes[0][1]
    cosines = [
        torch.cosine_similarity(f, g, 0) ** 2 for f, g in permutations(net.features(fake), 2)
    ]
    x = method.density.pixels(fake)
    p = method.density.conditionals(x).sigmoid()
    log_p = (x * p.log() + (1 - x) * (1 - p).log()).sum(1)
    expected = {
        "pull_away": 2 * sum(cosines) / 30,
        "density": 3 * (log_p - method.epsilon).clamp(min=0).mean(),
        "entropy": 4 * Categorical(logits=net(b.u)).entropy().mean(),
    }
    subset(terms, expected)
    depends = torch.autograd.functional.jacobian(method.density.conditionals, x[0].detach())
    assert not depends.triu().any() and depends.tril(-1).any()


def test_localized_gan_against_exact_jacobians():
    weights = {"locality": 2, "orthonormality": 3, "label_keeping": 4, "smoothness": 5}
    method, data = ready("localized_gan", z=3, directions=3, delta=1e-5, **weights)
    b, net = FixedBatches(data, 2, 2), method.double().eval().classifier
    b.x, b.u, zero = b.x.double(), b.u.double(), torch.zeros(3)
    torch.set_default_dtype(torch.float64)
    try:
        terms = gan_terms(method, b)
    finally:
        torch.set_default_dtype(torch.float32)

    def chart(row, z):
        return method.generator(row[None], z[None, None].double())[0]

    def slopes(row):
        return jacobian(lambda z: net(chart(row, z)).log_softmax(1)[0], zero)  # (classes, 3)

    expected = dict.fromkeys([*weights, "labelled_smoothness"], 0)
    for x, y, u in zip(b.x, b.y, b.u, strict=True):
        j = jacobian(lambda z, u=u: chart(u, z), zero).view(-1, 3)
        expected["locality"] += 2 * ((chart(u, zero) - u) ** 2).sum() / 64 / 2
        expected["orthonormality"] += 3 * (j.T @ j - torch.eye(3)).abs().sum() / 9 / 2
        expected["label_keeping"] -= 4 * net(chart(x, zero)).softmax(1)[0, y].log() / 2
        expected["smoothness"] += 5 * slopes(u).abs().sum() / 30 / 2
        expected["labelled_smoothness"] += 5 * slopes(x)[y].abs().sum() / 3 / 2
    subset(terms, expected)
    groups = method.float().losses(FixedBatches(data, 2, 2), ONE)
    assert {"smoothness", "labelled_smoothness"} <= groups["C"].keys()
    assert {"locality", "orthonormality", "label_keeping"} <= groups["G"].keys()


def test_bigan_and_its_encoder_never_meet_a_label():
    m, data = ready("bigan", l2=3)
    b, drawn = FixedBatches(data, 5, 7), outputs_of(m.generator)
    terms, ((z,), fake) = gan_terms(m.eval(), b), drawn[0]
    real = m.discriminator(b.u, 4 * m.encoder(b.u).sigmoid() - 2).double().sigmoid()
    fake = m.discriminator(fake, 4 * z - 2).double().sigmoid()
    expected = {
        "d_real": -real.log().mean(),
        "d_fake": -(1 - fake).log().mean(),
        "e_adversarial": -(1 - real).log().mean(),
        "g_adversarial": -fake.log().mean(),
        "cross_entropy": nll(m.classifier(m.encoder.features(b.x)).softmax(1), b.y),
        "l2": 1.5 * m.classifier.head.weight.double().norm() ** 2 / len(data.y_labelled),
    }
    assert_terms(terms, expected)
    found = reach(terms, {"E": m.encoder, "G": m.generator})
    assert (found["cross_entropy"], found["e_adversarial"]) == (set(), {"E"})


def test_ali(draws):
    m, data = ready("ali", weight=2)
    b, net = FixedBatches(data, 5, 7), m.classifier
    draws.clear()
    terms, (z, noise), rows = gan_terms(m.eval(), b), draws, torch.cat([b.x, b.u])
    mean, log_var = m.encoder(rows).chunk(2, 1)

    def d(x, z):
        return net.head(net.top(net.trunk(x) + z @ m.embed_latent.weight.T))

    logits = d(rows, mean + (log_var / 2).exp() * noise)
    real, fake = p_fake(logits[5:]), p_fake(d(m.generator(z), z))
    expected = {
        "cross_entropy": nll(logits.softmax(1), b.y),
        "real": -2 * (1 - real).log().mean(),
        "fake": -2 * fake.log().mean(),
        "e_adversarial": -real.log().mean(),
        "g_adversarial": -(1 - fake).log().mean(),
    }
    assert_terms(terms, expected)
    assert reach(terms, {"E": m.encoder, "G": m.generator})["e_adversarial"] == {"E"}


def test_augmented_bigan():
    m, data = ready("augmented_bigan", z=4, tangent=2, jacobian=3, delta=0.5)
    b, noise, shown = (
        FixedBatches(data, 5, 6),
        results_of(m.decoder, "sample_latent"),
        outputs_of(m.classifier),
    )
    terms, z, z_u = gan_terms(m.eval(), b), noise[0][1], m.encoder(b.u).sigmoid()
    pairs = (b.u, z_u), (m.decoder(z), z), (m.decoder(z_u), z_u)
    scores, f = zip(
        *(m.discriminator.logits_and_features(x, 4 * z - 2) for x, z in pairs), strict=True
    )
    (rows,), logits = shown[0]
    p, along, off = logits.softmax(1).chunk(3)
    expected = {
        "d_true": -scores[0].sigmoid().log().mean(),
        "d_drawn": -(-scores[1]).sigmoid().log().mean() / 2,
        "d_rebuilt": -(-scores[2]).sigmoid().log().mean() / 2,
        "pair_matching": ((f[0].mean(0) - (f[1] + f[2]).mean(0) / 2) ** 2).mean(),
        "tangent": 2 * ((along - p) ** 2).sum() / 6,
        "jacobian": 3 * ((off - p) ** 2).sum() / 6,
    }
    subset(terms, expected)
    steps = (rows[6:] - b.u.repeat(2, 1, 1, 1)).flatten(1)
    torch.testing.assert_close(steps.norm(dim=1), torch.full((12,), 0.5))
    j = torch.autograd.functional.jacobian(m.decoder, z_u[:1].detach()).view(-1, 4)
    on_manifold = (steps[[0, 6]] @ torch.linalg.qr(j).Q).norm(dim=1) / 0.5
    assert on_manifold[0] > 0.95 and on_manifold[1] < 0.7
    assert reach(terms, {"E": m.encoder, "G": m.decoder})["pair_matching"] == {"E", "G"}


def test_margin_gan():
    m, data = ready("margin_gan", weight=2, fake_weight=3, margin=4, generated_batch=64, strong=0)
    b, fakes = FixedBatches(data, 5, 7), outputs_of(m.generator)
    terms, rows = gan_terms(m.eval(), b), (b.x, b.u, fakes[0][1])
    d_x, d_u, d_g = (m.discriminator(x).double().sigmoid() for x in rows)
    c_x, c_u, c_g = (m.classifier(x).softmax(1) for x in rows)
    expected = {
        "d_real": -d_x.log().mean() - d_u.log().mean(),
        "d_fake": -(1 - d_g).log().mean(),
        "g_adversarial": -d_g.log().mean(),
        "g_margin": 4 * nll(c_g, c_g.argmax(1)),
        "cross_entropy": nll(c_x, b.y),
        "pseudo_label": 2 * nll(c_u, c_u.argmax(1)),
        "inverse": 3 * nll(1 - c_g + 1e-6, c_g.argmax(1)),
    }
    assert_terms(terms, expected)
