"""What the `paper` recipes take from their authors' code, against independent calculations."""

import copy

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from support import (
    ONE,
    FixedBatches,
    assert_terms,
    blobs,
    build,
    digits,
    nll,
    outputs_of,
    reach,
    ready,
    results_of,
    training_data,
)
from torch import nn
from torch.distributions import Categorical, kl_divergence
from torch.optim.swa_utils import update_bn

import benchmark
from benchmark.planning.grid import build_grid
from benchmark.train.build import set_up
from benchmark.train.static import static_faults
from docs.experiments.adgm_batches import mixed
from methods import Adam, Settings, TrainData
from methods.networks.layers import Noise
from methods.registry import registered

SMALL = {
    "widths": (12, 8), "encoder": (8,), "decoder": (8,), "auxiliary": (8,), "m1_widths": (8,),
    "generator_widths": (8, 8), "discriminator_widths": (8,), "density_width": 8, "z": 4, "a": 4,
    "labelled_batch": 6, "unlabelled_batch": 8, "fake_batch": 8, "generated_batch": 8,
    "pretrain_batch": 10, "true_unlabelled": 5, "m1_batch": 8, "predict_draws": 2,
}  # fmt: skip


def paper(name, data=None, small=True, **changes):
    """The method under `paper`, untrained, and its data."""
    kind, data = registered()[name], data or training_data(name)
    sizes = {k: v for k, v in SMALL.items() if small and k in kind.settings_type.model_fields}
    settings = kind.settings_type(**kind.budgets["paper"] | sizes | changes)
    return kind(settings, data.task, kind.backbones[0]), data


def running_statistics(network):
    return {k: v.clone() for k, v in network.state_dict().items() if "running" in k}


@pytest.mark.parametrize("size", [3, 7, 14, 17])
def test_without_replacement_no_label_comes_again_before_the_others(size):
    data = training_data("supervised")
    few = TrainData(data.task, data.x_labelled[:7], data.y_labelled[:7], data.x_unlabelled,
                    every_label=True)  # fmt: skip
    draws = torch.stack([few.labelled_rows(size) for _ in range(300)])
    counts = torch.nn.functional.one_hot(draws, 7).sum(1)
    assert draws.shape[1] == size and (counts.amax(1) - counts.amin(1)).max() == (size % 7 > 0)
    assert draws[:, 0].bincount().min() > 20


@pytest.mark.parametrize("name", ["ladder", "vat", "improved_gan", "triple_gan", "adgm"])
def test_a_paper_run_has_every_label_in_every_step(name):
    suite = benchmark.load_suite(
        methods=name, datasets="digits", budget="paper", no_supervised=True, device="cpu"
    )
    method, data = set_up(*build_grid(suite, False).jobs)
    assert sorted(data.labelled_rows(method.settings.labelled_batch)) == list(range(100))


@pytest.mark.parametrize(
    "name", ["ladder", "vat", "improved_gan", "goodbad_gan", "triple_gan", "m1m2", "adgm"]
)
def test_the_paper_steps_are_static(name):
    data = training_data(name)
    data = TrainData(data.task, data.x_labelled, data.y_labelled, data.x_unlabelled,
                     every_label=True)  # fmt: skip
    method, _ = paper(name, data)
    stages = [stage for stage in method.stages(data) if stage.static]
    assert stages and not any(static_faults(method, stage) for stage in stages)


def test_adam_with_epsilon_inside_the_root():
    weight = nn.Parameter(torch.zeros(4))
    adam = Adam([weight], Settings(lr=0.1, beta1=0.5, beta2=0.9, root_epsilon=1e-8, warmup=0))
    expected, m, v = np.zeros((3, 4))
    gradients = np.random.RandomState(0).randn(6, 4) * [1, 1e-3, 1e-4, 1e-6]
    for t, g in enumerate(gradients, 1):
        adam.minimise({"loss": weight @ torch.tensor(g).float()}, 0 * ONE)
        m, v = 0.5 * m + 0.5 * g, 0.9 * v + 0.1 * g**2
        expected = expected - 0.1 * m / (1 - 0.5**t) / np.sqrt(v / (1 - 0.9**t) + 1e-8)
    np.testing.assert_allclose(weight.detach(), expected, rtol=1e-3)


@pytest.mark.parametrize(("epoch", "times"), [(100, 0), (300, 0), (650, 350), (1000, 700)])
def test_triple_gans_rate_falls_by_half_a_per_cent_an_epoch(epoch, times):
    weight = nn.Parameter(torch.zeros(()))
    Adam([weight], paper("triple_gan")[0].settings).minimise({"a": -weight}, epoch / 1000 * ONE)
    assert weight.item() == pytest.approx(1e-3 * 0.995**times, rel=0.01)


def test_a_geometric_decay_to_zero_is_refused():
    with pytest.raises(ValidationError, match="final_lr"):
        Settings(geometric_decay=True)


def test_ladder_normalises_labelled_and_unlabelled_examples_apart():
    m, data = ready("ladder", widths=[12, 8], noise=0.0, separate_statistics=True)
    b = FixedBatches(data, 5, 9)
    terms, alone = m.loss(b, ONE), m.encode(b.x, noisy=False).logits
    torch.testing.assert_close(terms["cross_entropy"], nll(alone.softmax(1), b.y))

    b.x = 1 - b.x
    torch.testing.assert_close(m.loss(b, ONE)["denoise_input"], terms["denoise_input"])


def test_ladder_predicts_with_the_statistics_of_its_labelled_examples():
    m, data = paper("ladder")
    b = FixedBatches(data, 20, 9)
    m.stages(b)[-1].step(ONE)
    h = m.pixels(b.x) @ m.up[0].weight.T
    torch.testing.assert_close(m.norms[0].running_mean, h.mean(0))
    torch.testing.assert_close(m.norms[0].running_var, h.var(0))


def test_vats_three_passes_share_their_noise_and_only_the_target_keeps_statistics():
    m, data = paper("vat", epsilon=0.7)
    b, twin = FixedBatches(data, 5, 7), copy.deepcopy(m.classifier)
    noises = [outputs_of(layer) for layer in m.modules() if isinstance(layer, Noise) and layer.sd]
    directions = results_of(m, "direction")
    terms = m.loss(b, ONE)

    added = [[output - inputs[0] for inputs, output in calls] for calls in noises]
    for target, probe, perturbed, labelled in added:
        torch.testing.assert_close([probe, perturbed], [target, target], atol=1e-5, rtol=0)
        assert target.std() > 0.3 and not torch.allclose(labelled, target[:5], atol=0.1)

    def by_hand(x, pass_index):
        h, noise = x.flatten(1), iter(added)
        linears = [layer for layer in twin.modules() if isinstance(layer, nn.Linear)]
        for layer in linears:
            h = layer(h)
            h = (h - h.mean(0)) / (h.var(0, correction=0) + 1e-5).sqrt()
            h = h if layer is linears[-1] else h.relu() + next(noise)[pass_index]
        return Categorical(logits=h)

    change = kl_divergence(by_hand(b.u, 0), by_hand(b.u + 0.7 * directions[0][1], 0)).mean()
    assert_terms(terms, {"cross_entropy": nll(by_hand(b.x, 3).probs, b.y), "smoothness": change})
    first_mean = m.classifier.top[0].running_mean
    torch.testing.assert_close(first_mean, 0.1 * twin.trunk(b.u).mean(0))

    m.loss(b, ONE)
    inputs, output = noises[0][4]
    assert not torch.allclose(output - inputs[0], added[0][0], atol=0.1)


@pytest.mark.parametrize("name", ["improved_gan", "goodbad_gan"])
def test_gs_turn_matches_features_before_their_noise(name):
    m, data = paper(name)
    calls = outputs_of(m.classifier.top[-1])
    terms = m.turn("G", FixedBatches(data, 5, 7), ONE)
    (((hidden,), noisy),) = calls
    gap = (hidden[:7].mean(0) - hidden[7:].mean(0)).square().mean()
    assert hidden.min() == 0 and noisy.min() < 0 and len(hidden) == 7 + 8
    torch.testing.assert_close(terms["feature_matching"], gap)
    assert set(terms) == set(m.losses(data, ONE)["G"])


def test_improved_gans_generator_has_no_scales_but_its_outputs():
    network = paper("improved_gan")[0].generator.network
    trained = {name for name, p in network.named_parameters() if p.requires_grad}
    assert trained == {"0.weight", "1.bias", "3.weight", "4.bias", "6.direction", "6.scale",
                       "6.bias"}  # fmt: skip
    h, output = torch.randn(3, 8), network[6]
    torch.testing.assert_close(output(h), h @ nn.functional.normalize(output.direction).T)


def test_goodbad_gans_optimisers():
    m, data = paper("goodbad_gan")
    m.stages(data)
    found = {k: (o.lr, o.settings.beta1, o.settings.beta2) for k, o in m.optimisers.items()}
    assert found == {"G": (1e-3, 0.0, 0.9999), "C": (3e-3, 0.5, 0.9999)}


def test_triple_gans_turns():
    m, data = paper("triple_gan")
    b, d = FixedBatches(data, 5, 7), m.eval().discriminator
    update_bn([b.u], m.classifier)  # or it would give every example the same answer
    drawn = outputs_of(m.generator)
    confidence, pseudo_label = m.classifier(b.u).softmax(1).max(1)
    true = d(torch.cat([b.x[:1], b.u]), torch.cat([b.y[:1], pseudo_label])).sigmoid()
    by_c = d(b.u, pseudo_label).sigmoid()

    def by_g():
        (_, y_g), x_g = drawn[-1]
        return d(x_g, y_g).sigmoid()

    terms = m.turn("D", b, ONE)
    expected = {
        "d_true": -true.log().mean(),
        "d_classified": -0.5 * (1 - by_c).log().mean(),
        "d_generated": -0.5 * (1 - by_g()).log().mean(),
    }
    assert_terms(terms, expected)
    terms = m.turn("G", b, ONE)
    assert_terms(terms, {"g_adversarial": -0.5 * by_g().log().mean()})
    assert reach(terms, {"G": m.generator})["g_adversarial"] == {"G"}

    terms = m.turn("C", b, ONE)
    torch.testing.assert_close(terms["c_adversarial"], -0.5 * (confidence * by_c.log()).mean())
    torch.testing.assert_close(terms["head_l2"], 1e-4 * m.classifier.head.weight.norm() ** 2)


def test_generated_examples_leave_triple_gans_statistics_alone():
    m, data = paper("triple_gan")
    twin, b = copy.deepcopy(m), FixedBatches(data, 5, 7)
    nn.init.constant_(twin.generator.network.layers[-2].bias, 5)
    for method in m, twin:
        torch.manual_seed(0)
        method.losses(b, ONE)
    found = running_statistics(m.classifier)
    torch.testing.assert_close(found, running_statistics(twin.classifier))
    assert next(iter(found.values())).abs().sum() > 0


def test_triple_gan_pretrains_with_its_own_adam_and_never_scales_d():
    m, data = paper("triple_gan")
    pretrain, calibrate, _ = m.stages(data)
    calls, before = outputs_of(m.classifier), m.classifier.head.bias.clone()
    pretrain.step(0.99 * ONE)
    calibrate.step(ONE)
    assert [len(logits) for _, logits in calls] == [6, 10]
    torch.testing.assert_close((m.classifier.head.bias - before).abs(), torch.full((10,), 3e-4))
    assert m.pretrainer.settings.beta1 == 0.9 and m.optimisers["C"].counts[0] == 0
    for layer in m.discriminator.layers:
        assert (layer.scale == 1).all() and not layer.scale.requires_grad


def test_triple_gans_convnet_has_the_authors_sizes():
    m, data = paper("triple_gan", training_data("triple_gan", blobs((1, 28, 28)), labels=9))
    convolutions = [layer for layer in m.classifier.modules() if isinstance(layer, nn.Conv2d)]
    calls = [outputs_of(layer) for layer in convolutions]
    m.classifier(data.unlabelled(2))
    assert [found[0][1].shape[-1] for found in calls] == [24, 12, 10, 5, 5]
    assert convolutions[-1].weight.std().item() == pytest.approx(0.05, rel=0.05)


@pytest.mark.parametrize(
    ("name", "layer", "sd"),
    [
        ("ladder", "up.1", 1000**-0.5),
        ("ladder", "down.1", 500**-0.5),
        ("vat", "classifier.top.3", 1200**-0.5),
        ("m1m2", "vae.encoder.2", 500**-0.5),
        ("m1m2", "m2.decoder.0", 1e-3),
        ("m2", "classifier.head", 1e-3),
        ("sdgm", "decoder.2", (4 / 1000) ** 0.5),
        ("adgm", "q_a.4", 1e-3),
        ("improved_gan", "generator.network.3", (2 / 1000) ** 0.5),
    ],
)
def test_initial_weights(name, layer, sd):
    weight = paper(name, small=False)[0].get_submodule(layer).weight
    assert weight.std().item() == pytest.approx(sd, rel=0.05)


def test_the_authors_initial_weights_spare_a_convolutional_classifier():
    m = build("m2", training_data("m2", digits()), "cnn", authors_init=True)
    assert m.classifier.head.weight.std() > 0.02 > m.encode_x.weight.std()


@pytest.mark.parametrize("shared", [True, False])
def test_each_class_may_have_its_own_noise(shared):
    m, data = paper("m2", shared_noise=shared)
    calls = outputs_of(m.decoder)
    m.loss(FixedBatches(data, 1, 2), ONE)
    z = calls[0][0][0][1:11, :4]  # of one example. q(z|x,y) starts as N(0, I), whatever the class
    assert (z.std(0).max() < 0.01) == shared


def test_the_experiment_mixes_bounds_as_adgms_first_script_does():
    bounds = torch.randn(100, 10)
    for example in (0, 37, 99):
        tenths = bounds[example // 10 :: 10]
        torch.testing.assert_close(mixed(bounds)[example], tenths.mean(0))
