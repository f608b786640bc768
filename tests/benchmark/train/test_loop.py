"""Diagnostics are recorded beside the loss terms, and change nothing."""

import csv
import io

import pytest
import torch
from support import CPU, build, training_data

import benchmark
from benchmark.planning.grid import build_grid
from benchmark.train.execute import execute
from benchmark.train.loop import TrainState, seeded, train
from methods.baselines.supervised import Supervised


def trained():
    with seeded(0, CPU):
        data, position = training_data("supervised"), TrainState()
        method = build("supervised", data, steps=40)
        list(train(method, method.stages(data), position))
    return method.state_dict(), position.curve


def test_logged_values_are_averaged_and_never_minimised(monkeypatch):
    (state, curve), loss = trained(), Supervised.loss

    def logging(method, data, progress):
        method.log("progress", progress)
        method.log("weights", 1e6 * method.classifier.head.weight)
        method.log("share", torch.arange(4) < 1)
        method.log("number", 7)
        method.log("undefined at first", (progress - 0.025).sqrt())
        return loss(method, data, progress)

    monkeypatch.setattr(Supervised, "loss", logging)
    logged_state, logged_curve = trained()
    torch.testing.assert_close(logged_state, state, rtol=0, atol=0)
    assert [point.losses for point in logged_curve] == [point.losses for point in curve]
    first = logged_curve[0].diagnostics  # of two steps, at the progress 0.0125 and 0.0375
    assert [first[name] for name in ("progress", "share", "number", "undefined at first")] == (
        pytest.approx([0.025, 0.25, 7, 0.0125**0.5])
    )


def test_fixmatch_records_its_mask_rate():
    suite = benchmark.load_suite(methods="fixmatch", datasets="digits", budget="smoke")
    *_, outcome = execute(build_grid(suite).jobs[0])
    rates = [point.diagnostics["mask_rate"] for point in outcome.record.curve]
    assert rates[0] < 0.1 < rates[-1] <= 1
    rows = csv.DictReader(io.StringIO(outcome.files["curve.csv"].decode()))
    assert [float(row["diagnostics.mask_rate"]) for row in rows] == rates
