"""Graph replay, as far as a CPU can show it. test_cuda.py has the rest."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from support import CPU, build, digits, fit, training_data
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmark.train import static
from benchmark.train.cuda_graphs import CaptureError, graph_stepper
from benchmark.train.loop import Position, probabilities, seeded, train


class Recorder(TorchDispatchMode):
    """Like a CUDA graph, repeats the same operations on the same memory, with no Python."""

    def __init__(self, skip=lambda operation: False):
        super().__init__()
        self.calls, self.skip = [], skip

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view and not self.skip(operation):
            self.calls.append((partial(operation, *args, **(kwargs or {})), result))
        return result

    def capture(self, function):
        with self:
            result = function()
        return self.replay, result

    @torch.no_grad()
    def replay(self):
        for call, result in self.calls:
            for old, new in zip(tree_leaves(result), tree_leaves(call()), strict=True):
                if torch.is_tensor(old) and old is not new:
                    old.copy_(new)


@pytest.mark.parametrize("name", ["m1m2", "improved_gan", "triple_gan"])
def test_a_replayed_run_ends_as_an_eager_one(name):
    data, x, recorders = training_data(name), digits().x_test, []

    def capture(function):
        recorders.append(Recorder())
        return recorders[-1].capture(function)

    with seeded(0, CPU):
        method = build(name, data, scale=0.05)
        stages = method.stages(data)
        list(train(method, stages, Position(), stepper=partial(graph_stepper, capture=capture)))
    assert len(recorders) == sum(stage.static for stage in stages)
    eager = fit(name, data, scale=0.05)
    np.testing.assert_allclose(probabilities(method, x), probabilities(eager, x), atol=1e-3)


def test_a_replayed_step_logs_anew():
    method, stage = supervised()
    logging = replace(stage, step=lambda at: (method.log("twice", 2 * at), stage.step(at))[1])
    step = graph_stepper(method, logging, Recorder().capture)
    outputs = [step(at) for at in (0.25, 0.5)]
    assert [(o.diagnostics, o.values[-1].item()) for o in outputs] == [
        (("twice",), 0.5),
        (("twice",), 1),
    ]


def supervised():
    data = training_data("supervised")
    method = build("supervised", data)
    method.register_buffer("counter", torch.zeros(()))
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
def test_a_step_that_is_not_static_is_refused(fault, found):
    method, stage = supervised()
    method.ramp, method.loose = iter([0.1, 0.2, 0.3]), torch.zeros(())
    faulty = replace(
        stage, step=lambda progress: (fault(method, progress), stage.step(progress))[1]
    )
    with pytest.raises(CaptureError, match=found):
        graph_stepper(method, faulty, Recorder().capture)


@pytest.mark.parametrize("frozen", ["randint", "adam", "clamp"])
def test_a_graph_that_freezes_its_draws_updates_or_schedule_is_refused(frozen):
    recorder = Recorder(skip=lambda operation: frozen in str(operation))
    with seeded(0, CPU), pytest.raises(CaptureError, match="does not match"):
        graph_stepper(*supervised(), recorder.capture)


def test_a_failed_capture_is_reported():
    def capture(function):
        raise RuntimeError("operation not permitted")

    with pytest.raises(CaptureError, match="could not be recorded: operation not permitted"):
        graph_stepper(*supervised(), capture)
