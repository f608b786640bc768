"""Strong augmentation against Pillow's operations."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps
from support import blobs, training_data

from methods.augment.mixing import Beta
from methods.augment.strong import COLOUR, StrongAugment, StrongSettings, recolour

PILLOW = {  # each at a strength of 0.5
    "autocontrast": ImageOps.autocontrast,
    "equalise": ImageOps.equalize,
    "solarise": lambda image: ImageOps.solarize(image, 128),
    "posterise": lambda image: ImageOps.posterize(image, 6),
    "brightness": lambda image: ImageEnhance.Brightness(image).enhance(0.5),
    "saturation": lambda image: ImageEnhance.Color(image).enhance(0.5),
    "contrast": lambda image: ImageEnhance.Contrast(image).enhance(0.5),
    "sharpness": lambda image: ImageEnhance.Sharpness(image).enhance(0.5),
}


@pytest.mark.parametrize("name", COLOUR)
def test_a_colour_operation_is_pillows_and_touches_only_the_image_that_drew_it(name):
    pixels = (30 + 180 * np.random.RandomState(0).rand(40, 30, 3) ** 2).astype(np.uint8)
    x = torch.from_numpy(pixels).permute(2, 0, 1).expand(2, -1, -1, -1) / 255
    drawn = torch.zeros(2, len(COLOUR))
    drawn[0, COLOUR.index(name)] = 1
    changed, same = recolour(x, drawn, torch.full_like(drawn, 0.5))
    theirs = np.array(PILLOW[name](Image.fromarray(pixels)), float)
    gap = np.abs(255 * changed.permute(1, 2, 0).numpy() - theirs)[1:-1, 1:-1]
    assert torch.equal(same, x[1])
    assert gap.max() <= (0.01 if name in ("equalise", "posterise", "solarise") else 1.5)


def test_each_image_gets_its_own_changes_but_none_on_mlp():
    data = training_data("fixmatch", blobs((3, 12, 10)), 3)
    x = data.unlabelled(1).expand(200, -1, -1, -1)
    torch.manual_seed(0)
    changed = StrongAugment(data.task, StrongSettings(operations=3), "cnn")(x)
    assert len(changed.flatten(1).unique(dim=0)) > 190 and 0 <= changed.min() <= changed.max() <= 1
    assert StrongAugment(data.task, StrongSettings(), "mlp")(x) is x
    only_cutout = StrongAugment(data.task, StrongSettings(operations=0, cutout=0.5), "cnn")(x)
    cut = (only_cutout - x).abs() > 1e-4
    assert only_cutout[cut].sub(0.5).abs().max() < 1e-6 and 0.03 < cut.float().mean() < 0.09


def test_mixing_shares_follow_their_beta():
    torch.manual_seed(0)
    assert Beta(0.75)(20_000).var().item() == pytest.approx(0.1, abs=0.005)
