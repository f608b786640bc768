"""A long run is announced with its cost, which is found without changing it."""

import itertools
from types import SimpleNamespace

import torch

import benchmark
from benchmark.planning.grid import build_grid
from benchmark.train import cost

LONG = {"m1m2.m1_steps": 30_000, "m1m2.steps": 60_000}


def jobs(**options):
    suite = benchmark.load_suite(
        methods="m1m2", datasets="digits", no_supervised=True, device="cpu", **options
    )
    return build_grid(suite, False).jobs


def test_the_forecast_adds_up_the_stages_and_the_seeds(monkeypatch):
    ticks = itertools.count()  # by this clock, a stage takes two steps in 0.36 s
    monkeypatch.setattr(cost, "time", SimpleNamespace(thread_time=lambda: 0.12 * next(ticks)))
    planned, random_state = jobs(seeds="0-2", set=LONG, compile=False), torch.get_rng_state()
    assert cost.forecast(planned) == [
        "m1m2 (mlp) digits/100 takes roughly 4.5 h of one core a run, and 13.5 h for its 3 runs."
    ]
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_dry_run_gives_the_forecast_and_says_that_it_is_of_eager_steps(bench, monkeypatch):
    monkeypatch.setattr(cost, "core_seconds", lambda job: 7200)
    monkeypatch.setattr(cost, "has_compiler", lambda device: True)
    request = ("--methods=m2", "--datasets=digits", "--set=m2.steps=50000", "--device=cpu")
    status, _, notes = bench("run", *request, "--dry-run")
    assert status == 0
    assert "roughly 2.0 h of one core a run. That is before compiling," in notes


def test_a_quick_run_is_not_timed():
    assert cost.forecast(jobs()) == []
