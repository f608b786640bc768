"""A static step as one CUDA graph. No graph trains before it has matched the step itself.

A CUDA error sticks to its process. So after a failed capture the run goes on in a fresh process,
and a method that trains in the caller's own process never uses graphs.
"""

import torch

from benchmark.train.loop import (
    Step,
    StepFunction,
    StepOutput,
    as_step,
    eager_stepper,
    step_function,
)
from benchmark.train.static import static_faults
from benchmark.train.step_check import restoring_state, try_steps
from methods import Method, Stage


class CaptureError(RuntimeError):
    """A graph cannot be trusted. Nor can the process's CUDA state after a failed capture."""


class _Recorded:
    """A function's graph. It keeps the function alive, whose tensors the graph reads by address."""

    def __init__(self, function: StepFunction, device: torch.device) -> None:
        self.function, self.progress = function, torch.zeros((), device=device)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=torch.cuda.current_stream()):
            self.output = function(self.progress)

    def __call__(self, at: float) -> StepOutput:
        self.progress.fill_(at)
        self.graph.replay()
        values = self.output.values.clone()  # the next replay overwrites them
        return self.output._replace(values=values)


def graph_stepper(method: Method, stage: Stage, compiled: StepFunction | None = None) -> Step:
    """The steps that it takes to warm up, record and compare are all undone."""
    if not stage.static:
        return eager_stepper(method, stage)
    with restoring_state(method):
        if faults := static_faults(method, stage):
            raise CaptureError(f"stage {stage.name!r} is not static: {'; '.join(sorted(faults))}")

    # A compiled step has had its own check. The graph must do what it does, rounding included.
    function = compiled or step_function(method, stage)
    expected = try_steps(method, as_step(method, function))

    try:
        with restoring_state(method):
            step = _Recorded(function, method.task.mean.device)
        replayed = try_steps(method, step)
    except RuntimeError as error:
        raise CaptureError(f"stage {stage.name!r} could not be recorded: {error}") from error
    if not replayed.matches(expected):
        raise CaptureError(
            f"the graph of stage {stage.name!r} does not match the steps it recorded"
        )
    return step
