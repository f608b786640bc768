"""The convolutional encoders, decoders and generators."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import blobs, build, fit, training_data
from torch import nn
from torch.nn import functional as F

import benchmark
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.resolve import resolve
from benchmark.train.drawing import log_likelihood
from methods.gan._networks import Generator
from methods.networks.convolutions import FeaturesToImage, ImageToFeatures
from methods.registry import registered

SHAPES = [(3, 16, 16), (1, 1, 9), (2, 7, 5)]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_features_of_an_image_depend_on_all_its_pixels_and_on_no_other_image(shape):
    network = ImageToFeatures(shape, 2, nn.SiLU)
    pixels = torch.rand(2, 3, np.prod(shape), requires_grad=True)
    features = network(pixels)
    assert features.shape == (2, 3, network.size)
    torch.testing.assert_close(features[1, 2], network.layers(pixels[1, 2].view(shape)).flatten())
    features[1, 2].sum().backward()
    assert pixels.grad[1, 2].all() and pixels.grad.count_nonzero() == np.prod(shape)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_decoded_image_is_the_corner_of_three_doublings(shape):
    network = FeaturesToImage(shape, 2, nn.SiLU)
    features = torch.randn(2, 3, network.size)
    image = features[1, 2].view(8, -1, -(-shape[2] // 8))
    for layer in network.layers[1::2]:
        image = F.conv_transpose2d(F.silu(image), layer.weight, layer.bias, stride=2, padding=1)
    torch.testing.assert_close(
        network(features)[1, 2].view(shape), image[:, : shape[1], : shape[2]]
    )


@pytest.mark.parametrize("name", ["m2", "adgm", "sdgm"])
def test_a_convolutional_vae_gives_all_binary_images_a_probability_of_one(name):
    x = np.where(np.random.RandomState(0).rand(60, 1, 1, 3) < 0.5, 255, 0).astype(np.uint8)
    x[:, 0, 0, 0] = 0  # a dense decoder would leave this pixel out
    data = training_data(name, replace(blobs((1, 1, 3)), x_train=x), labels=9)
    method = fit(name, data, scale=0.05, vae_channels=1, z=2, encoder=[8], decoder=[8])
    every = np.array(list(itertools.product([0, 255], repeat=3)), np.uint8).reshape(-1, 1, 1, 3)
    assert method.pixels.size == 3
    assert np.exp(log_likelihood(method, every, draws=1000)).sum() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("upsamples", [True, False])
def test_only_a_generator_that_upsamples_makes_a_flat_image_of_flat_features(upsamples):
    data = training_data("improved_gan", blobs((3, 32, 32)), 6)
    generator = build("improved_gan", data, generator_upsamples=upsamples).generator.eval()
    nn.init.zeros_(generator.network[0].weight)
    nn.init.ones_(generator.network[0].bias)
    centre = generator.sample(1)[0, :, 12:20, 12:20]  # which the padding does not reach
    assert bool(centre.std((1, 2)).max() < 1e-6) == upsamples


@pytest.mark.parametrize("budget", ["smoke", "quick", "standard", "paper"])
def test_a_colour_generator_does_not_start_from_one_image(budget):
    """Feature matching would keep it there."""
    data = training_data("improved_gan", blobs((3, 32, 32)), 6)
    on_photos = RunContext("cifar10", 4000, colour=True)
    settings = resolve(registered()["improved_gan"], budget, "cnn", 1.0, {}, target=on_photos)
    with torch.no_grad():
        features = Generator(data.task, settings).network[:3](torch.rand(200, settings.z))
    assert features.std(0).min() > 0.95


def test_describe_lists_what_a_generator_gets_on_colour_images():
    def on_colour(name):
        recipes = benchmark.describe(name)["recipes"]
        return [recipe["set"] for recipe in recipes if recipe["when"] == "on colour images"]

    assert on_colour("improved_gan") == [{"generator_unit_norm": True}]
    assert on_colour("fixmatch") == []
