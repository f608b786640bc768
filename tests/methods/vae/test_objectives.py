"""The VAEs' losses against slow, obvious calculations through torch.distributions."""

import numpy as np
import pytest
import torch
from sklearn.metrics.pairwise import rbf_kernel
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    blobs,
    digits,
    fit,
    nll,
    reach,
    ready,
    training_data,
)
from torch import distributions as D

from benchmark.data.handover import make_train_data
from benchmark.data.splits import make_split
from benchmark.train.loop import predict_rows
from methods.networks.likelihoods import Bernoulli, Normal
from methods.networks.svm import TransductiveSVM

HALF = torch.tensor(0.5)


def normal(output):
    mean, log_var = output.chunk(2, -1)
    return D.Normal(mean, (log_var.clamp(-8, 8) / 2).exp())


def log_likelihood(model, kind, output, x):
    if kind == "grey":
        return D.Bernoulli(logits=output, validate_args=False).log_prob(x).sum(-1)
    if kind == "colour":
        return D.Normal(output.sigmoid(), (model.likelihood.log_var / 2).exp()).log_prob(x).sum(-1)
    if model.task.columns:  # test_columns.py checks that likelihood
        return -model.likelihood.nll(output[None], x[None])[0]
    return normal(output).log_prob(x)[..., model.likelihood.mask > 0].sum(-1)


def slow_terms(m, x, y, z_noise, a_noise=None):
    """One example and one class at a time, halfway through a run. With `a_noise`, it is ADGM."""
    s, classes = m.settings, m.task.classes
    alpha = s.alpha * s.colour_alpha if x.shape[1:2] == (3,) else s.alpha
    labelled, unlabelled, cross_entropy = [], [], []
    for i in range(len(x)):
        pixels = m.pixels(x[i : i + 1])[0]
        auxiliary = a_noise is not None
        trunk, hidden = m.classifier.trunk(x[i : i + 1]), m.encode_x(pixels)
        features = m.classifier.top(trunk)[0]
        if auxiliary:
            q_a = normal(m.q_a(features if s.a_from_features else pixels))
            a = q_a.mean + q_a.stddev * a_noise[i]
            hidden, features = hidden + m.encode_a(a), m.classify_a(a)
            if not s.a_from_features:
                features = m.classifier.top(trunk + features)[0]
        elif hasattr(m, "q_a"):  # ADGM's control
            features = m.classify_a(normal(m.q_a(features)).mean)
        q_y = D.Categorical(logits=m.classifier.head(features))
        bounds = []
        for label in torch.eye(classes):
            q_z = normal(m.encoder(hidden + m.encode_y(label)))
            zy = torch.cat([q_z.mean + q_z.stddev * z_noise[i], label])
            elbo = log_likelihood(m, m.task.kind, m.decoder(zy), pixels) + np.log(1 / classes)
            elbo -= (
                (s.kl_weight * s.early_kl + s.kl_weight)
                / 2
                * D.kl_divergence(q_z, D.Normal(0, 1)).sum()
            )
            if auxiliary:
                p_a = normal(m.p_a(m.p_a_x(pixels) + m.p_a_zy(zy)))
                weight = np.interp(0.5, [s.a_ramp_start, s.a_ramp_end], [0, 1])
                elbo += weight * (p_a.log_prob(a).sum() - q_a.log_prob(a).sum())
            bounds.append(-elbo)
        if i < len(y):
            labelled.append(bounds[y[i]])
            cross_entropy.append(-q_y.log_prob(y[i]))
            continue
        kept = q_y.probs.argsort(descending=True)[: s.top_classes]
        q_kept = D.Categorical(probs=q_y.probs[kept])
        expected = sum(p * bounds[k] for p, k in zip(q_kept.probs, kept, strict=True))
        unlabelled.append(expected - q_kept.entropy())
    return {
        "labelled_bound": s.labelled_weight * sum(labelled) / len(labelled),
        "unlabelled_bound": sum(unlabelled) / len(unlabelled),
        "cross_entropy": alpha * sum(cross_entropy) / len(cross_entropy),
    }


RAMPING = {"a_ramp_start": 0.2, "a_ramp_end": 0.7}
AS_IN_THE_PAPER = {"a_from_features": False, "a_ramp_start": 0, "a_ramp_end": 0}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("m2", {}),
        ("adgm", RAMPING),
        ("adgm", AS_IN_THE_PAPER),
        ("adgm", RAMPING | {"latent_a": False}),
    ],
)
@pytest.mark.parametrize(
    ("shape", "by_column"), [((1, 5, 5), False), ((3, 4, 4), False), ((6,), False), ((6,), True)]
)
@pytest.mark.parametrize("options", [{}, {"top_classes": None, "kl_weight": 1, "early_kl": 1}])
def test_bounds_and_their_gradients(name, form, shape, by_column, options, draws):
    dataset = blobs(shape, 5)
    data = make_train_data(dataset, make_split(dataset, 10, 0, "test"), by_column=by_column)
    method, data = ready(name, data, **form | options)
    batches = FixedBatches(data, 3, 4)
    draws.clear()
    terms = method.eval().loss(batches, HALF)
    expected = slow_terms(method, torch.cat([batches.x, batches.u]), batches.y, *draws[::-1])
    assert_terms(terms, expected)
    parameters = [p for p in method.parameters() if p.requires_grad]
    ours, theirs = (
        torch.autograd.grad(sum(t.values()), parameters, materialize_grads=True)
        for t in (terms, expected)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize(("name", "form"), [("m2", {}), ("adgm", RAMPING)])
@pytest.mark.parametrize("shape", [(1, 5, 5), (3, 6, 9)])
def test_bounds_with_convolutional_networks(name, form, shape, draws):
    data = training_data(name, blobs(shape, 5), 10)
    method, data = ready(name, data, vae_channels=2, **form)
    batches = FixedBatches(data, 3, 4)
    draws.clear()
    terms = method.eval().loss(batches, HALF)
    x = torch.cat([batches.x, batches.u])
    assert_terms(terms, slow_terms(method, x, batches.y, *draws[::-1]))
    first, last = method.encode_x[0].layers[0], method.decoder[-1].layers[-1]
    assert reach(terms, {"q": first, "p": last})["unlabelled_bound"] == {"q", "p"}


def test_adgm_averages_several_draws(draws):
    method, data = ready("adgm", train_draws=2, **RAMPING)
    batches = FixedBatches(data, 2, 2)
    draws.clear()
    terms = method.eval().loss(batches, HALF)
    x, y = torch.cat([batches.x, batches.u]).repeat_interleave(2, 0), batches.y.repeat_interleave(2)
    assert_terms(terms, slow_terms(method, x, y, *draws[::-1]))


def test_where_m2_sends_gradient():
    m, data = ready("m2")
    parts = {"q(y)": m.classifier, "q(z)": m.encoder, "p(x)": m.decoder}
    assert reach(m.loss(data, HALF), parts) == {
        "labelled_bound": {"q(z)", "p(x)"},
        "unlabelled_bound": set(parts),
        "cross_entropy": {"q(y)"},
    }


def test_where_adgm_sends_gradient():
    m, data = ready("adgm", **AS_IN_THE_PAPER)
    parts = {
        "q(a)": m.q_a,
        "q(y)": m.classifier,
        "q(z)": m.encoder,
        "p(x)": m.decoder,
        "p(a)": m.p_a,
    }
    assert reach(m.loss(data, HALF), parts) == {
        "labelled_bound": set(parts) - {"q(y)"},
        "unlabelled_bound": set(parts),
        "cross_entropy": {"q(a)", "q(y)"},
    }


def test_adgms_auxiliary_variable_is_used():
    method = fit("adgm", data := training_data("adgm")).eval()
    x, y = data.task.scale(torch.tensor(digits().x_test)), torch.tensor(digits().y_test)
    trunk = method.classifier.trunk(x)
    a = method.infer_a(trunk, method.pixels(x)).mean
    assert (a.var(0) > 0.01).sum() >= 9
    assert (method.logits(trunk, a).argmax(1) == y).float().mean() > 0.7
    assert (method.logits(trunk, a.roll(1, 0)).argmax(1) == y).float().mean() < 0.3


def test_m1_elbo(draws):
    method, data = ready("m1")
    vae, x = method.vae, data.unlabelled(5)
    terms = vae.loss(x, lambda name, value: None)
    q_z = normal(vae.encoder(vae.pixels(x)))
    output = vae.decoder(q_z.mean + q_z.stddev * draws[-1])
    kl = D.kl_divergence(q_z, D.Normal(0, 1)).sum(1).mean()
    reconstruction = -log_likelihood(vae, "grey", output, vae.pixels(x)).mean()
    assert_terms(terms, {"reconstruction": reconstruction, "kl": vae.settings.m1_kl_weight * kl})
    parts = {"q": vae.encoder, "p": vae.decoder}
    assert reach(terms, parts) == {"reconstruction": {"q", "p"}, "kl": {"q"}}


@pytest.mark.parametrize(
    ("name", "options"), [("m1", {}), ("m1", {"classifier": "logistic"}), ("m1m2", {})]
)
def test_labels_never_reach_the_first_vae(name, options):
    method, data = ready(name, **options)
    assert not any(reach(method.loss(data, HALF), {"vae": method.vae}).values())


def test_m1_offers_multinomial_regression():
    method = fit("m1", data := training_data("m1"), classifier="logistic", labelled_batch=4)
    assert (predict_rows(method, digits().x_test).argmax(1) == digits().y_test).mean() > 0.6
    torch.manual_seed(0)
    terms = method.loss(data, HALF)
    torch.manual_seed(0)
    x, y = data.labelled(4)
    nll = -D.Categorical(probs=method.predict(x)).log_prob(y).mean()
    l2 = method.settings.l2 / 2 * method.classifier.weight.norm() ** 2
    assert_terms(terms, {"cross_entropy": nll, "l2": l2})


def test_m1m2_is_m2_on_fresh_draws_of_the_active_latent(draws):
    method, data = ready("m1m2", labelled_batch=2, unlabelled_batch=3)
    vae, batches = method.eval().vae, FixedBatches(data, 2, 3)
    assert torch.equal(method.m2.likelihood.mask, vae.active)
    vae.active[0] = method.m2.likelihood.mask[0] = 0
    q_z1 = [vae.encoder(vae.pixels(x)) for x in (batches.x, batches.u)]

    vae.labelled = lambda data, size: (Normal.from_output(q_z1[0]), batches.y)
    vae.unlabelled = lambda size: Normal.from_output(q_z1[1])
    draws.clear()
    terms = method.loss(data, HALF)
    q = normal(torch.cat(q_z1))
    z1 = (q.mean + q.stddev * torch.cat(draws[:2])) * vae.active
    assert_terms(terms, slow_terms(method.m2, z1, batches.y, draws[2]))


def test_the_transductive_svm():
    torch.manual_seed(0)
    u, x, y = torch.randn(30, 4), torch.randn(5, 4), torch.tensor([0, 0, 1, 2, 2])
    svm = TransductiveSVM(4, 3, landmarks=30)
    svm.prepare(u, y, sharpness=2.0)
    svm.weight.data.normal_()
    # With every example a landmark, f is a kernel expansion, and |w| is its RKHS norm.
    gamma = 2.0 / u.numpy().var(0).sum()
    alpha = (svm.whiten @ svm.weight).detach().numpy()
    kernel = rbf_kernel(torch.cat([x, u]), svm.landmarks, gamma)
    signs = np.where(np.arange(3) == y.numpy()[:, None], 1, -1)
    f = kernel @ alpha
    f += signs.mean(0) - f[5:].mean(0)
    norm = np.trace(alpha.T @ rbf_kernel(svm.landmarks, gamma=gamma) @ alpha)
    expected = {
        "hinge": np.maximum(0, 1 - signs * f[:5]).sum() / 5,
        "unlabelled_hinge": 0.5 * np.maximum(0, 1 - abs(f[5:])).sum() / 30,
        "l2": 0.1 / 2 * norm,
    }
    assert_terms(svm.objective(torch.cat([x, u]), y, 0.1, HALF), expected)


def test_bernoulli_likelihood_at_extreme_logits():
    logits = torch.tensor([[-500.0], [-90.0], [-20.0], [0.0], [3.0], [500.0]], requires_grad=True)
    for x in (torch.zeros(6, 1), torch.full((6, 1), 0.3), torch.ones(6, 1)):
        ours = Bernoulli(1, False).nll(logits, x)
        theirs = -D.Bernoulli(logits=logits, validate_args=False).log_prob(x).sum(1)
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(v.sum(), logits) for v in (ours, theirs)))


def test_sdgm_has_a_between_z_and_x(draws):
    m, data = ready("sdgm", top_classes=None, kl_weight=2, early_kl=1)
    b = FixedBatches(data, 1, 1)
    draws.clear()
    terms, (a_noise, z_noise) = m.eval().loss(b, HALF), draws
    pixels = m.pixels(b.u)[0]
    q_a = normal(m.q_a(pixels))
    a, bounds = q_a.mean + q_a.stddev * a_noise[1], []
    for label in torch.eye(10):
        q_z = normal(m.encoder(m.encode_x(pixels) + m.encode_a(a) + m.encode_y(label)))
        zy = torch.cat([q_z.mean + q_z.stddev * z_noise[1], label])
        kl = D.kl_divergence(q_z, D.Normal(0, 1)).sum()
        kl += (q_a.log_prob(a) - normal(m.p_a(m.p_a_zy(zy))).log_prob(a)).sum()
        bounds.append(
            2 * kl + np.log(10) - log_likelihood(m, "grey", m.decoder(torch.cat([a, zy])), pixels)
        )
    q_y = D.Categorical(logits=m.logits(m.classifier.trunk(b.u), a)[0])
    expected = q_y.probs @ torch.stack(bounds) - q_y.entropy()
    assert terms["unlabelled_bound"].item() == pytest.approx(expected.item(), 1e-4)
    parts = {"q(a)": m.q_a, "p(a)": m.p_a, "q(y)": m.classifier, "p(x)": m.decoder}
    assert reach(terms, parts)["unlabelled_bound"] == set(parts)


def test_disentangled_vae_samples_a_relaxed_class(draws):
    m, data = ready("disentangled_vae", temperature=0.5, kl_weight=2, early_kl=1)
    b = FixedBatches(data, 2, 3)
    draws.clear()
    torch.manual_seed(0)
    terms = m.eval().loss(b, HALF)
    torch.manual_seed(0)
    gumbel, q_y = -torch.empty(3, 10).exponential_().log(), D.Categorical(m.predict(b.u))
    y = torch.cat([torch.eye(10)[b.y], (2 * (q_y.logits + gumbel)).softmax(1)])
    x = m.pixels(torch.cat([b.x, b.u]))
    q_z = normal(m.encoder(m.encode_x(x) + m.encode_y(y)))
    decoded = m.decoder(torch.cat([q_z.mean + q_z.stddev * draws[0], y], 1))
    kl = D.kl_divergence(q_z, D.Normal(0, 1)).sum(1)
    bound = 2 * kl + np.log(10) - log_likelihood(m, "grey", decoded, x)
    expected = {
        "labelled_bound": m.settings.labelled_weight * bound[:2].mean(),
        "unlabelled_bound": (bound[2:] - q_y.entropy()).mean(),
        "cross_entropy": m.settings.alpha * nll(m.predict(b.x), b.y),
    }
    assert_terms(terms, expected)
    ours, theirs = (
        torch.autograd.grad(t["unlabelled_bound"], m.classifier.head.bias)
        for t in (terms, expected)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


def test_infinite_vae_assigns_by_counts_and_bounds_and_gates_its_experts():
    m, data = ready(
        "infinite_vae", capacity=4, initial=3, sweeps=1, concentration=7, gate_temperature=2
    )
    x, (enc, dec) = data.unlabelled(5), (m.eval().bank.encoders, m.bank.decoders)
    bounds, experts = [], []
    for k in range(5):

        def through(net, h, k=k):
            h = torch.nn.functional.silu(h @ net.weights[0][k] + net.biases[0][k])
            return h @ net.weights[1][k] + net.biases[1][k]

        q_z = normal(through(enc, m.pixels(x)))
        kl = D.kl_divergence(q_z, D.Normal(0, 1)).sum(1)
        bounds.append(log_likelihood(m, "grey", through(dec, q_z.mean), m.pixels(x)) - kl)
        experts.append(
            (q_z.mean @ m.experts.weights[0][k - 1] + m.experts.biases[0][k - 1]).softmax(1)
        )
    assert m.counts[0] == m.counts[1:4].sum() == data.task.n_unlabelled and not m.counts[4]
    weights = torch.tensor([7, *m.counts[1:]]) * torch.stack(bounds, 1).double().exp()
    torch.testing.assert_close(
        m.assignment_logits(x).softmax(1),
        (weights / weights.sum(1, keepdim=True)).float(),
        atol=1e-4,
        rtol=0,
    )
    gate = weights[:, 1:].sqrt() / weights[:, 1:].sqrt().sum(1, keepdim=True)
    mixed = sum(gate[:, k : k + 1] * experts[k + 1] for k in range(4)).float()
    torch.testing.assert_close(m.predict(x), mixed, atol=1e-4, rtol=0)


def test_infinite_vae_opens_and_closes_components():
    m, data = ready("infinite_vae", capacity=4, initial=3, sweeps=1, concentration=1e30)
    m.sweep(data)
    assert m.counts[1:].tolist() == [0, 0, 0, data.task.n_unlabelled]
    assert torch.equal(m.bank.decoders.weights[0][4], m.bank.decoders.weights[0][0])
    (grad,) = torch.autograd.grad(m.vae_loss(data)["bound"], m.bank.encoders.weights[0])
    assert grad.flatten(1).any(1).tolist() == [True, False, False, False, True]


@pytest.mark.parametrize("name", ["adgm", "sdgm"])
def test_active_units_count_the_means_that_follow_the_input(name):
    method, data = ready(name)

    def means_that_vary(outputs, count):
        means = torch.zeros_like(outputs)
        means[:, :count] = 0.2 * torch.randn(len(outputs), count)
        means[:, count] = 3 + 0.05 * torch.randn(len(outputs))  # large, but nearly constant
        return means

    method.q_a.register_forward_hook(lambda *call: means_that_vary(call[2], 2))
    method.encoder.register_forward_hook(lambda *call: means_that_vary(call[2], 5))
    method.loss(data, ONE)
    assert (method._diagnostics["active_a"], method._diagnostics["active_z"]) == (2, 5)
