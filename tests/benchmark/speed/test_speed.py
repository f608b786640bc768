"""That the benchmarks measure the right thing. No test here asserts a time."""

import json

import pytest
import torch
from support import FixedBatches, build, training_data

import benchmark
from benchmark.speed.rivals import Textbook, pyro_step, textbook_step


def test_speed_counts_the_flop_of_a_step(bench):
    flags = ["--datasets=digits", "--set=widths=50", "--set=min_sd=0", "--seconds=0.05"]
    status, printed, _ = bench("speed", "--methods=supervised", *flags, "--format=json")
    (row,) = json.loads(printed)
    # 64 rows of 64 pixels: two products for the first layer, and three for the second
    flop = 2 * 64 * (2 * 64 * 50 + 3 * 50 * 10)
    assert row["flop_per_second"] / row["steps_per_second"] == pytest.approx(flop)
    assert status == 0 and row["steps"] == 4000 and row["peak_bytes"] > 10**7
    assert bench("speed", "--seconds=0")[0] == 2


def test_speed_counts_a_step_with_a_gradient_in_its_inputs():
    rows = benchmark.measure_speed(
        methods="triple_gan", datasets="digits", budget="smoke", seconds=0.05
    )
    assert [row.get("failure") for row in rows] == [None] * 3
    assert rows[-1]["stage"] == "game" and rows[-1]["flop_per_second"] > 0


def test_the_rivals_have_our_networks_and_objective():
    """Each loss is a Monte Carlo estimate, so means are compared. A rate of 0 freezes Pyro's."""
    torch.manual_seed(0)
    data = training_data("m2")
    ours = build("m2", data, budget="paper", alpha=5, labelled_weight=0.5, authors_init=False)
    rival = Textbook(data, ours.settings.model_copy(update={"lr": 0.0}))
    assert sum(map(torch.numel, rival.parameters())) == sum(map(torch.numel, ours.parameters()))
    batches = FixedBatches(data, 4, 30)
    batches.x, batches.u, rival.data = batches.x.round(), batches.u.round(), batches

    def mean(loss):
        return sum(float(loss()) for _ in range(20)) / 20

    with torch.no_grad():
        expected = mean(lambda: sum(ours.loss(batches, torch.tensor(0.5)).values()))
        textbook = mean(rival.loss)
    assert textbook == pytest.approx(expected, rel=0.05)
    assert mean(pyro_step(rival)) == pytest.approx(textbook, rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("step_of", [textbook_step, pyro_step])
def test_a_compiled_rival_trains_every_network(step_of):
    data = training_data("m2")
    settings = build("m2", data, budget="paper", widths=[20], z=4, unlabelled_batch=30).settings
    rival = Textbook(data, settings.model_copy(update={"lr": 0.01}))
    before, loss = [p.detach().clone() for p in rival.parameters()], rival.loss().item()
    step = step_of(rival, compiled=True)
    for _ in range(50):
        step()
    assert rival.loss().item() < 0.8 * loss
    assert not any(map(torch.equal, before, rival.parameters()))
