"""The GANs', Pseudo-Label's and the baseline's losses, recomputed from probabilities."""

import copy

import pytest
import torch
from support import FixedBatches, assert_terms, reach, ready, training_data
from torch.distributions import Categorical

ONE = torch.tensor(1.0)


def nll(p, y):
    return -p[range(len(y)), y].log().mean()


def outputs_of(module):
    """Each call's inputs and output, from here on."""
    calls = []
    module.register_forward_hook(lambda _, inputs, output: calls.append((inputs, output)))
    return calls


def test_supervised():
    method, _ = ready("supervised")
    batches = FixedBatches(training_data("m2"), 6, 2)
    terms = method.eval().loss(batches, ONE)
    assert_terms(terms, {"cross_entropy": nll(method.predict(batches.x), batches.y)})


@pytest.mark.parametrize(("progress", "ramp"), [(0.1, 0), (0.4, 0.5), (0.9, 1)])
@pytest.mark.parametrize("masked", [False, True])
def test_pseudo_label(progress, ramp, masked):
    method, data = ready("pseudo_label", weight=3, ramp_start=0.2, ramp_end=0.6, threshold=0)
    batches = FixedBatches(data, 6, 40)
    clean = method.eval().predict(batches.u).detach()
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


def test_improved_gan_is_a_softmax_over_one_more_class():
    method, data = ready("improved_gan", unlabelled_weight=3)
    batches, fakes = FixedBatches(data, 5, 7), outputs_of(method.generator)
    d_terms, g_terms = method.eval().losses(batches)
    net, fake = method.classifier, fakes[0][1]

    def p_fake(x):
        return torch.cat([net(x), torch.zeros(len(x), 1)], 1).double().softmax(1)[:, -1]

    gap = net.features(batches.u).mean(0) - net.features(fake).mean(0)
    assert_terms(
        d_terms | g_terms,
        {
            "cross_entropy": nll(net(batches.x).softmax(1), batches.y),
            "real": -1.5 * (1 - p_fake(batches.u)).log().mean(),
            "fake": -1.5 * p_fake(fake).log().mean(),
            "feature_matching": (gap**2).mean(),
        },
    )


def test_triple_gan():
    weights = {"adversarial": 0.7, "generated": 0.2, "entropy": 0.3, "balance": 0.4}
    method, data = ready("triple_gan", true_labelled=2, generated_batch=3, **weights)
    batches, fakes = FixedBatches(data, 5, 8), outputs_of(method.generator)
    c_terms, d_terms, g_terms = method.eval().losses(batches, ONE, ONE)
    (_, y_g), x_g = fakes[0]
    x, y, u = batches.x, batches.y, batches.u

    def c(x):
        return method.classifier(x).softmax(1)

    def d(x, y):
        return method.discriminator(x, y).double().sigmoid()

    guess = c(u).argmax(1)
    true = torch.cat([d(x[:2], y[:2]), d(u[:4], guess[:4])])
    expected = {
        "cross_entropy": nll(c(x), y),
        "entropy": 0.3 * Categorical(c(u)).entropy().mean(),
        "balance": 0.4 * -(c(u).mean(0).log() / 10).sum(),
        "c_adversarial": 0.35 * (c(u[4:]).max(1).values * -d(u[4:], guess[4:]).log()).mean(),
        "c_generated": 0.2 * nll(c(x_g[:3]), y_g[:3]),
        "d_true": -true.log().mean(),
        "d_classified": -0.5 * (1 - d(u[4:], guess[4:])).log().mean(),
        "d_generated": -0.5 * (1 - d(x_g, y_g)).log().mean(),
        "g_adversarial": -0.5 * d(x_g, y_g).log().mean(),
    }
    assert_terms(c_terms | d_terms | g_terms, expected)
    parts = {"C": method.classifier, "D": method.discriminator, "G": method.generator}
    assert all(found == {"C"} for found in reach(c_terms, parts).values())
    assert "G" in reach(g_terms, parts)["g_adversarial"]
    assert method.losses(batches, torch.tensor(0.0), ONE)[0]["c_generated"] == 0


@pytest.mark.parametrize(
    ("name", "players"),
    [
        ("improved_gan", {"d_optimiser": "classifier", "g_optimiser": "generator"}),
        (
            "triple_gan",
            {
                "c_optimiser": "classifier",
                "d_optimiser": "discriminator",
                "g_optimiser": "generator",
            },
        ),
    ],
)
def test_each_player_follows_its_own_loss_alone(name, players):
    """After one step, Adam's first moment is a known share of the gradient that it was given."""
    method, data = ready(name)
    twin, step = copy.deepcopy(method), method.stages(data)[-1].step
    torch.manual_seed(0)
    step(ONE)
    torch.manual_seed(0)
    losses = twin.losses(data, ONE, ONE) if name == "triple_gan" else twin.losses(data)
    for (optimiser, network), terms in zip(players.items(), losses, strict=True):
        adam = getattr(method, optimiser)
        parameters = [p for p in getattr(twin, network).parameters() if p.requires_grad]
        grads = torch.autograd.grad(sum(terms.values()), parameters, retain_graph=True)
        torch.testing.assert_close(adam.means, [(1 - adam.settings.beta1) * g for g in grads])
