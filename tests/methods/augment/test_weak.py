"""Weak augmentation."""

import pytest
import torch

from benchmark.data.sources import SOURCES
from methods.augment.weak import POLICIES, Policy, RandomWarp


def test_augmentation_with_no_change_is_exact_and_mirrors_half():
    x = torch.rand(200, 3, 6, 10)
    out = RandomWarp(Policy(mirror=True), 6, 10)(x)
    same, flipped = ((out - t).flatten(1).abs().amax(1) < 1e-4 for t in (x, x.flip(3)))
    assert (same ^ flipped).all() and 70 < flipped.sum() < 130


@pytest.mark.parametrize("name", [n for n in SOURCES if SOURCES[n].augmentation != "none"])
def test_only_garments_and_photos_are_mirrored(name):
    x = torch.zeros(200, 1, 28, 28)
    x[..., 12:16, 6:10] = 1
    out = RandomWarp(POLICIES[SOURCES[name].augmentation], 28, 28)(x)
    crossed = out[..., 14:].sum((1, 2, 3)) > out[..., :14].sum((1, 2, 3))
    assert crossed.any() == (name in ("fashion-mnist", "cifar10", "cifar100", "eurosat"))
    assert len(out.unique(dim=0)) == 200
