"""A static step as one CUDA graph. No graph trains before it has matched eager steps.

A CUDA error sticks to its process. So after a failed capture the run goes on in a fresh process,
and a method that trains in the caller's own process never uses graphs.
"""

import torch

from benchmark.train.loop import Step, StepFunction, StepOutput, eager_stepper, step_function
from benchmark.train.static import static_faults
from benchmark.train.step_check import restoring_state, try_steps
from methods import Method, Stage


class CaptureError(RuntimeError):
    """A graph cannot be trusted. Nor can the process's CUDA state after a failed capture."""


def graph_stepper(method: Method, stage: Stage, compiled: StepFunction | None = None) -> Step:
    """The steps that it takes to warm up, record and compare are all undone."""
    if not stage.static:
        return eager_stepper(method, stage)
    with restoring_state(method):
        if faults := static_faults(method, stage):
            raise CaptureError(f"stage {stage.name!r} is not static: {'; '.join(sorted(faults))}")
    expected = try_steps(method, eager_stepper(method, stage))

    function = compiled or step_function(method, stage)
    progress = torch.zeros((), device=method.task.mean.device)
    graph = torch.cuda.CUDAGraph()
    try:
        with restoring_state(method), torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            output = function(progress)

        def step(at: float) -> StepOutput:
            progress.fill_(at)
            graph.replay()
            return output._replace(values=output.values.clone())  # each replay overwrites them

        replayed = try_steps(method, step)
    except RuntimeError as error:
        raise CaptureError(f"stage {stage.name!r} could not be recorded: {error}") from error
    if not replayed.matches(expected):
        raise CaptureError(f"the graph of stage {stage.name!r} does not match its eager steps")
    return step
