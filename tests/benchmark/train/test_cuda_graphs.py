"""Graph replay, as far as a CPU can show it. test_cuda.py has the rest."""

import gc
import weakref
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np
import pytest
import torch
from support import build, digits, fit, training_data

import benchmark
from benchmark.contract import fake_cuda
from benchmark.contract.fake_cuda import fake_gpu
from benchmark.planning.grid import build_grid
from benchmark.train import static
from benchmark.train.build import conditions
from benchmark.train.compilation import CompileError
from benchmark.train.cuda_graphs import CaptureError, graph_stepper
from benchmark.train.execute import execute
from benchmark.train.loop import (
    TrainState,
    eager_stepper,
    predict_rows,
    seeded,
    step_function,
    train,
)
from benchmark.train.messages import Uncompiled
from benchmark.train.step_check import try_steps
from benchmark.train.steppers import Stepper


@pytest.fixture
def gpu():
    with fake_gpu() as device, seeded(0, device):
        yield device


@pytest.mark.parametrize("name", ["m1m2", "improved_gan", "triple_gan", "infinite_vae"])
def test_a_replayed_run_ends_as_an_eager_one(name):
    """infinite_vae has two static stages in a row, whose graphs must not overlap."""
    with fake_gpu() as gpu, seeded(0, gpu):
        data = training_data(name, device=str(gpu))
        method = build(name, data, scale=0.05)
        list(train(method, method.stages(data), TrainState(), stepper=graph_stepper))
        replayed = predict_rows(method, digits().x_test)
    eager = fit(name, training_data(name), scale=0.05)
    np.testing.assert_allclose(replayed, predict_rows(eager, digits().x_test), atol=1e-3)


def gpu_job(method="m2", precision="auto", **options):
    suite = benchmark.load_suite(
        methods=method, datasets="digits", budget="smoke", no_supervised=True, **options
    )
    return build_grid(suite).on("cuda:0", precision).jobs[0]


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
def test_a_whole_run_on_the_gpu(precision):
    job = gpu_job(precision=precision)
    with fake_gpu():
        *_, outcome = execute(job)
    record = outcome.record
    assert (record.failure, record.graphs, record.device_kind) == (None, True, "cuda")
    assert record.error < 30 and "samples.png" in outcome.files and record.precision == precision


@pytest.mark.parametrize(
    ("method", "precision", "flag"),
    [("m2", "auto", "tf32"), ("m2", "fp32", "ieee"), ("vat", "auto", "ieee")],
)
def test_products_are_in_the_precision_that_was_named(method, precision, flag):
    job = gpu_job(method, precision)
    with fake_gpu(), conditions(job):
        assert torch.backends.cuda.matmul.fp32_precision == flag
        assert torch.backends.cudnn.conv.fp32_precision == flag


def test_a_failed_compile_asks_for_a_fresh_process(monkeypatch):
    def refuse(*arguments):
        raise CompileError("an illegal memory access")

    job = gpu_job(compile=True)
    monkeypatch.setattr(Stepper, "__call__", refuse)
    with fake_gpu():
        *_, ending = execute(job)
    assert ending == Uncompiled("an illegal memory access")


@pytest.mark.parametrize("owner", ["cuda.matmul", "cudnn.conv", "cudnn"])
def test_a_programs_own_precision_flags_are_put_back(request, owner):
    flags = attrgetter(owner)(torch.backends)
    request.addfinalizer(partial(setattr, flags, "fp32_precision", flags.fp32_precision))
    flags.fp32_precision = "tf32"
    with fake_gpu() as gpu, seeded(0, gpu, tf32=False):
        assert torch.backends.cuda.matmul.fp32_precision == "ieee"
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
    assert flags.fp32_precision == "tf32" and not torch.backends.cudnn.deterministic


def test_a_replayed_step_logs_anew(gpu):
    method, stage = supervised()
    logging = replace(stage, step=lambda at: (method.log("twice", 2 * at), stage.step(at))[1])
    step = graph_stepper(method, logging)
    outputs = [step(at) for at in (0.25, 0.5)]
    assert [(o.diagnostics, o.values[-1].item()) for o in outputs] == [
        (("twice",), 0.5),
        (("twice",), 1),
    ]


def supervised():
    data = training_data("supervised", device="cuda:0")
    method = build("supervised", data)
    method.register_buffer("counter", torch.zeros((), device="cuda:0"))
    return method, method.stages(data)[-1]


def rebind(method, progress):
    method.counter = method.counter + 1


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        (lambda method, progress: progress.item(), static.READS_THE_HOST),
        (lambda method, progress: progress[progress > 0], static.READS_THE_HOST),
        (lambda method, progress: progress * next(method.ramp), static.STEPS_DIFFER),
        (lambda method, progress: method.loose.add_(1), static.STATE_OUTSIDE),
        (rebind, static.STATE_REBOUND),
    ],
)
def test_a_step_that_is_not_static_is_refused(gpu, fault, found):
    method, stage = supervised()
    method.ramp, method.loose = iter([0.1, 0.2, 0.3]), torch.zeros(())
    faulty = replace(
        stage, step=lambda progress: (fault(method, progress), stage.step(progress))[1]
    )
    with pytest.raises(CaptureError, match=found):
        graph_stepper(method, faulty)


@pytest.mark.parametrize("frozen", ["randint", "adam", "clamp"])
def test_a_graph_that_freezes_its_draws_updates_or_schedule_is_refused(gpu, monkeypatch, frozen):
    def replay(graph, whole=fake_cuda.FakeGraph.replay):
        graph.recorder.calls = [call for call in graph.recorder.calls if frozen not in str(call[0])]
        whole(graph)

    monkeypatch.setattr(fake_cuda.FakeGraph, "replay", replay)
    with pytest.raises(CaptureError, match="does not match"):
        graph_stepper(*supervised())


def test_a_small_wrong_buffer_is_not_hidden_by_large_right_ones(gpu):
    method, stage = supervised()

    def step(progress):
        method.counter.add_(1e-3)
        return stage.step(progress)

    def wrong(at):
        method.counter.add_(1e-3)
        return right(at)

    right = eager_stepper(method, replace(stage, step=step))
    assert try_steps(method, right).matches(try_steps(method, right))
    assert not try_steps(method, wrong).matches(try_steps(method, right))


def test_a_graph_is_compared_with_the_compiled_step_that_it_records(gpu):
    """Over several steps, a compiled step's rounding takes it far from the eager ones."""
    method, stage = supervised()

    def compiled(progress):
        method.counter.add_(1)
        return step_function(method, stage)(progress)

    graph_stepper(method, stage, compiled)(0.5)
    assert method.counter.item() == 1


def test_a_graph_keeps_its_compiled_step_alive(gpu):
    """A real graph would go on reading the freed memory of that step's numbers."""
    method, stage = supervised()
    compiled = partial(step_function(method, stage))
    step, watched = graph_stepper(method, stage, compiled), weakref.ref(compiled)
    del compiled
    gc.collect()
    assert watched() and step(0.5).terms == ("cross_entropy",)


def test_precision_flags_still_inherit_after_a_run(request):
    with fake_gpu() as gpu, seeded(0, gpu):
        pass
    request.addfinalizer(partial(setattr, torch.backends, "fp32_precision", "none"))
    torch.backends.fp32_precision = "ieee"
    assert torch.backends.cuda.matmul.fp32_precision == "ieee"
