"""The shared classifiers."""

import copy

import pytest
import torch
from support import blobs, build, training_data
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from benchmark.recipes.resolve import resolve
from benchmark.train.loop import TrainState, train
from methods import ClassifierSettings, build_classifier, register_backbone
from methods.augment.weak import RandomWarp
from methods.networks import backbones
from methods.registry import registered


def test_wrn_is_wrn_28_2():
    task = training_data("m2", blobs((3, 32, 32), 10), 10).task
    network = build_classifier(task, ClassifierSettings(), "wrn")
    assert sum(isinstance(m, nn.Conv2d) for m in network.modules()) == 28
    assert sum(p.numel() for p in network.parameters()) == 1_467_610


def test_cnn6_has_34_million_multiply_adds_for_a_small_photo():
    task = training_data("m2", blobs((3, 32, 32), 10), 10).task
    network = build_classifier(task, ClassifierSettings(), "cnn6").eval()
    with FlopCounterMode(display=False) as counter:
        network(torch.rand(1, 3, 32, 32))
    at_each_side = {
        16: 4 * 4 * 3 * 48 + 9 * 48 * (48 + 96), 8: 9 * 96 * (96 + 160), 4: 9 * 160 * 160,
        1: 160 * 10,
    }  # fmt: skip
    by_hand = sum(side**2 * count for side, count in at_each_side.items())
    assert counter.get_total_flops() / 2 == by_hand == pytest.approx(34e6, rel=0.02)


@pytest.mark.parametrize("shape", [(1, 6, 6), (3, 1, 1), (2, 1, 9), (5, 7, 12)])
def test_cnn6_sees_every_pixel_of_any_image(shape):
    task = training_data("m2", blobs(shape), 6).task
    network = build_classifier(task, ClassifierSettings(augment=False), "cnn6")
    x = torch.rand(2, *shape, requires_grad=True)
    network(x)[0, 0].backward()
    assert x.grad.all()


@pytest.mark.parametrize("backbone", ["mlp", "cnn", "wrn"])
@pytest.mark.parametrize("budget", ["quick", "paper"])
def test_a_named_backbone_is_the_same_network_for_every_method(backbone, budget):
    data, found = training_data("m2"), set()
    for kind in registered().values():
        if len(kind.backbones) == 3:
            settings = resolve(kind, budget, backbone, shared=True)
            method = kind(settings, data.task, backbone)
            classifier = method.encoder if kind.name == "ccvae" else method.classifier
            top = classifier.top[0] if kind.name == "simclr_v2" else classifier.top
            below_the_heads = [*classifier.trunk.parameters(), *top.parameters()]
            shapes = [p.shape for p in below_the_heads if p.ndim > 1 and p.shape[1] > 1]
            policies = [m.policy for m in classifier.modules() if isinstance(m, RandomWarp)]
            found.add((*shapes, *policies))
    assert len(found) == 1


@pytest.mark.parametrize("name", ["fixmatch", "mixmatch", "vat", "noisy_student", "margin_gan"])
def test_a_frozen_backbone_stays_frozen(name, monkeypatch):
    monkeypatch.setattr(backbones, "_added", {})

    @register_backbone("frozen", like="mlp")
    def frozen(task):
        encoder = nn.Sequential(nn.Linear(64, 8), nn.BatchNorm1d(8)).eval().requires_grad_(False)
        return nn.Sequential(nn.Flatten(), encoder), 8

    data = training_data(name)
    method = build(name, data, "frozen", scale=0.05, weight_decay=0.1)
    encoder = method.classifier.trunk[1][1]
    before = copy.deepcopy(encoder.state_dict())
    list(train(method, method.stages(data), TrainState()))
    assert not encoder[1].training and method.classifier.top.training
    torch.testing.assert_close(encoder.state_dict(), before, rtol=0, atol=0)
