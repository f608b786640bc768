import copy

import pytest
import torch
from support import blobs, build, training_data
from torch import nn

from benchmark.data.sources import SOURCES
from benchmark.plan.recipes import resolve
from methods import Adam, ClassifierSettings, Settings, build_classifier
from methods.augment.weak import POLICIES, Policy, RandomWarp
from methods.ema import EMA
from methods.networks.layers import Noise, Pixels, Softplus, WeightNormLinear, fit_weight_norm
from methods.registry import registered
from methods.schedules import trapezoid


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("max_norm", [None, 0.1])
def test_adam_is_torchs_even_on_channels_last_weights(max_norm):
    ours = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(16, 2))
    theirs = copy.deepcopy(ours)
    ours.to(memory_format=torch.channels_last)
    settings = Settings(
        lr=0.01, beta1=0.5, weight_decay=0.1, warmup=0, decay=0, decoupled=False, max_norm=max_norm
    )
    adam = Adam(ours.parameters(), settings)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, (0.5, 0.999), weight_decay=0.1)
    for x in torch.randn(5, 8, 3, 4, 4):
        adam.minimise({"a": ours(x).square().mean(), "b": ours(x).mean()}, torch.tensor(0.5))
        reference.zero_grad()
        (theirs(x).square().mean() + theirs(x).mean()).backward()
        if max_norm:
            nn.utils.clip_grad_norm_(theirs.parameters(), max_norm)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_rate_rises_holds_and_falls():
    rates = trapezoid(torch.tensor([0.05, 0.1, 0.5, 0.75, 1]), warmup=0.1, decay=0.5, final=0.2)
    assert rates.tolist() == pytest.approx([0.5, 1, 1, 0.6, 0.2])


def test_the_average_is_a_mean_and_then_exponential():
    network = nn.Linear(1, 1, bias=False)
    averaged, seen = EMA(network, horizon=2), []
    for value in (4, 8, 2):
        nn.init.constant_(network.weight, value)
        averaged.updater(network)()
        seen.append(averaged.network.weight.item())
    assert seen == [4, 6, 4]


def test_noise_has_the_stated_distribution_and_differs_by_row():
    x = torch.ones(2000, 50)
    noisy, dropped = Noise(50, sd=0.3)(x), Noise(50, dropout=0.2)(x)
    assert [noisy.mean(), noisy.std()] == pytest.approx([1, 0.3], abs=0.01)
    assert [dropped.mean(), (dropped == 0).float().mean()] == pytest.approx([1, 0.2], abs=0.01)
    assert (noisy.T.corrcoef() - torch.eye(50)).abs().max() < 0.1
    assert len(noisy.unique(dim=0)) > 1900
    assert torch.equal(Noise(50, 0.3, 0.2).eval()(x), x)


def test_weight_norm_starts_standardised_with_frozen_scales():
    network = nn.Sequential(WeightNormLinear(5, 7), nn.ReLU(), WeightNormLinear(7, 3))
    x = 3 + 2 * torch.randn(200, 5)
    fit_weight_norm(network, x)
    for output in (network[0](x), network(x)):
        assert output.mean(0).abs().max() < 1e-4 and (output.std(0) - 1).abs().max() < 1e-4
    assert not network[0].scale.requires_grad


def test_pixels_that_never_vary_are_left_out_and_restored():
    data = training_data("m2")
    pixels, x = Pixels(data.task, 0.1), data.unlabelled(4)
    varies = data.task.sd / 255 >= 0.1
    assert 0 < pixels.size == varies.sum() < 64
    torch.testing.assert_close(
        pixels.restore(pixels(x)), torch.where(varies, x, data.task.mean / 255)
    )


def test_augmentation_with_no_change_is_exact_and_mirrors_half():
    x = torch.rand(200, 3, 6, 10)
    out = RandomWarp(Policy(mirror=True), 6, 10)(x)
    same, flipped = ((out - t).flatten(1).abs().amax(1) < 1e-4 for t in (x, x.flip(3)))
    assert (same ^ flipped).all() and 70 < flipped.sum() < 130


@pytest.mark.parametrize("name", SOURCES)
def test_only_garments_and_photos_are_mirrored(name):
    x = torch.zeros(200, 1, 28, 28)
    x[..., 12:16, 6:10] = 1
    out = RandomWarp(POLICIES[SOURCES[name].augmentation], 28, 28)(x)
    crossed = out[..., 14:].sum((1, 2, 3)) > out[..., :14].sum((1, 2, 3))
    assert crossed.any() == (name in ("fashion-mnist", "cifar10", "cifar100"))
    assert len(out.unique(dim=0)) == 200


def test_wrn_is_wrn_28_2():
    task = training_data("m2", blobs((3, 32, 32), 10), 10).task
    network = build_classifier(task, ClassifierSettings(), "wrn")
    assert sum(isinstance(m, nn.Conv2d) for m in network.modules()) == 28
    assert sum(p.numel() for p in network.parameters()) == 1_467_610


@pytest.mark.parametrize("backbone", ["mlp", "cnn", "wrn"])
@pytest.mark.parametrize("budget", ["quick", "paper"])
def test_a_named_backbone_is_the_same_network_for_every_method(backbone, budget):
    data, found = training_data("m2"), set()
    for kind in registered().values():
        if len(kind.backbones) == 3:
            settings = resolve(kind, budget, backbone, shared=True)
            classifier = kind(settings, data.task, backbone).classifier
            shapes = [p.shape for p in classifier.parameters() if p.ndim > 1 and p.shape[1] > 1]
            policies = [m.policy for m in classifier.modules() if isinstance(m, RandomWarp)]
            found.add((*shapes, *policies))
    assert len(found) == 1


def test_scale_multiplies_every_stage():
    data = training_data("m1m2")
    one, three = (build("m1m2", data, scale=scale).stages(data) for scale in (1, 3))
    assert [s.steps for s in three] == [3 * s.steps if s.static else 1 for s in one]


def test_softplus_and_its_derivatives():
    x = torch.tensor([-200.0, -30, -5, -0.3, 0, 2, 30, 200])
    torch.testing.assert_close(Softplus()(x), torch.nn.Softplus()(x), atol=1e-5, rtol=1e-6)
    middle = x[1:-1].double().requires_grad_()
    assert torch.autograd.gradcheck(Softplus(), middle)
    assert torch.autograd.gradgradcheck(Softplus(), middle)
