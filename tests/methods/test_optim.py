"""The optimisers against torch's, their schedule, and the EMA."""

import copy
from functools import partial

import pytest
import torch
from torch import nn

from methods import SGD, Adam, Settings
from methods.training.ema import EMA
from methods.training.schedules import trapezoid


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


@pytest.mark.parametrize(
    ("ours", "theirs", "decoupled"),
    [
        (Adam, partial(torch.optim.AdamW, betas=(0.8, 0.999)), True),
        (SGD, partial(torch.optim.SGD, momentum=0.8), False),
        (partial(SGD, nesterov=True), partial(torch.optim.SGD, momentum=0.8, nesterov=True), False),
    ],
)
def test_parameter_groups_move_as_in_torch(ours, theirs, decoupled):
    network = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 4).requires_grad_(False), nn.Linear(4, 2))
    twin = copy.deepcopy(network)

    def groups(layers):
        return [
            {"params": layers[0].parameters(), "lr": 0.1},
            {"params": layers[1].parameters()},
            {"params": layers[2].weight},
            {"params": [layers[2].bias], "weight_decay": 0.0},
        ]

    settings = Settings(
        lr=0.02, beta1=0.8, weight_decay=0.3, warmup=0, decay=1, decoupled=decoupled
    )
    optimiser = ours(groups(network), settings)
    reference = theirs(groups(twin), lr=0.02, weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.LambdaLR(reference, lambda step: 1 - step / 5)
    for step, x in enumerate(torch.randn(5, 8, 3)):
        optimiser.minimise({"loss": network(x).square().mean()}, torch.tensor(step / 5))
        reference.zero_grad()
        twin(x).square().mean().backward()
        reference.step()
        schedule.step()
    torch.testing.assert_close(network.state_dict(), twin.state_dict())


def test_sgd_can_decay_weights_apart_from_its_momentum():
    weight = nn.Parameter(torch.tensor(2.0))
    sgd = SGD([weight], Settings(lr=0.1, beta1=0.5, weight_decay=1, warmup=0, decay=0))
    for _ in range(2):
        sgd.minimise({"loss": 3 * weight}, torch.tensor(0.5))
    assert weight.item() == pytest.approx((2 * 0.9 - 0.1 * 3) * 0.9 - 0.1 * 4.5)


def test_a_schedule_multiplies_the_settings_own():
    weight = nn.Parameter(torch.tensor(2.0))
    sgd = SGD([weight], Settings(lr=0.1, warmup=0, decay=1), schedule=lambda t: t**2)
    sgd.minimise({"loss": 3 * weight}, torch.tensor(0.25))
    assert weight.item() == pytest.approx(2 - 0.1 * 0.75 * 0.25**2 * 3)


def test_a_parameter_in_two_groups_is_refused():
    weight = nn.Parameter(torch.ones(1))
    with pytest.raises(ValueError, match="group"):
        Adam([{"params": [weight]}, {"params": [weight], "lr": 1}], Settings())
