"""The shared classifiers."""

import copy

import pytest
import torch
from support import blobs, build, training_data
from torch import nn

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
