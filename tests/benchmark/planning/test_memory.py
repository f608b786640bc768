"""A run on large data fits in memory, or declines."""

import importlib
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from own_data import folder
from support import METHODS

from benchmark import InputError, load_suite
from benchmark.engines.local import local_workers
from benchmark.planning.grid import build_grid
from benchmark.train.build import set_up

memory = importlib.import_module("benchmark.planning.memory")


def free(monkeypatch, gigabytes):
    monkeypatch.setattr(memory, "available_bytes", lambda: int(gigabytes * 10**9))


def jobs(**options):
    return build_grid(load_suite(**{"device": "cpu", "no_supervised": True} | options)).jobs


def test_large_images_decline_with_a_cure_that_works(monkeypatch):
    free(monkeypatch, 4)
    with pytest.raises(InputError, match=r"needs about \d+\.\d GB.*smaller --image-size"):
        jobs(datasets=folder("pets"), methods="m2", image_size=256, set="min_sd=0")
    assert jobs(datasets="pets", methods="m2", image_size=64, set="min_sd=0")


def test_many_classes_decline_only_the_methods_that_would_not_fit(monkeypatch, caplog):
    free(monkeypatch, 4)
    np.savez("many.npz", x=np.random.RandomState(0).randn(20_000, 3), y=np.arange(20_000) % 1000)
    assert [job.spec.method for job in jobs(datasets="many.npz", methods="gmm_em,m2")] == ["m2"]
    assert "gmm_em declines" in caplog.text and "fewer rows or classes" in caplog.text


def test_fewer_large_runs_go_at_a_time(monkeypatch, caplog):
    planned = jobs(
        datasets=folder("pets"), methods="m2", image_size=256, set="min_sd=0", seeds="0-3"
    )
    free(monkeypatch, 1.5 * planned[0].memory / 1e9)
    assert len(local_workers("cpu", None, planned)) == len(local_workers("cpu", 4, planned)) == 1
    assert "--jobs is lowered to 1" in caplog.text
    assert len(local_workers("cpu", 3, jobs(datasets="digits", methods="m2", seeds="0-3"))) == 3


def test_the_estimate_holds_a_real_steps_tensors():
    (job,) = jobs(datasets=folder("pets"), methods="fixmatch", image_size=64, budget="smoke")
    method, data = set_up(job)
    stage = method.stages(data)[-1]
    with memory._Memory() as real:
        stage.step(torch.zeros(()))
    assert real.peak < job.memory - memory.INTERPRETER_BYTES < 2 * real.peak + 10**8


@pytest.mark.slow
def test_every_method_can_be_followed_on_the_meta_device(monkeypatch):
    followed = []
    monkeypatch.setattr(
        memory, "contextlib", SimpleNamespace(suppress=lambda *kinds: nullcontext())
    )
    free(monkeypatch, 100)
    folder("pets")
    for job in jobs(datasets="pets", image_size=64, budget="smoke"):
        followed += [job.spec.method] if job.memory > memory.INTERPRETER_BYTES else []
    assert followed == METHODS
