"""The small layers."""

import pytest
import torch
from support import training_data
from torch import nn

from methods.networks.layers import (
    Noise,
    Pixels,
    Softplus,
    WeightNormLinear,
    fit_weight_norm,
    write_rows,
)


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


def test_softplus_and_its_derivatives():
    x = torch.tensor([-200.0, -30, -5, -0.3, 0, 2, 30, 200])
    torch.testing.assert_close(Softplus()(x), torch.nn.Softplus()(x), atol=1e-5, rtol=1e-6)
    middle = x[1:-1].double().requires_grad_()
    assert torch.autograd.gradcheck(Softplus(), middle)
    assert torch.autograd.gradgradcheck(Softplus(), middle)


def test_a_row_that_is_written_twice_gets_its_first_value():
    table = torch.zeros(4, 1)
    write_rows(table, torch.tensor([2, 0, 2]), torch.tensor([[1.0], [2.0], [3.0]]))
    assert table[:, 0].tolist() == [2, 0, 1, 0]
