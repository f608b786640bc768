"""A static step as one CUDA graph. No graph trains before it has matched eager steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from benchmark.train.loop import Step, StepOutput, eager_stepper, forked, step_function
from benchmark.train.static import static_faults
from methods import Method, Stage

TRIAL = (0.2, 0.55, 0.9)  # progress in the steps that are compared
TERMS_TOLERANCE = 0.01
CHANGE_TOLERANCE = 0.1  # Adam turns rounding in a gradient near zero into a full step

Capture = Callable[[Callable[[], StepOutput]], tuple[Callable[[], None], StepOutput]]
"""Records a function. Gives what replays it, and the result that each replay overwrites."""


class CaptureError(RuntimeError):
    """A graph cannot be trusted. Nor can the process's CUDA state after a failed capture."""


def cuda_graph(function: Callable[[], StepOutput]) -> tuple[Callable[[], None], StepOutput]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        result = function()
    return graph.replay, result


def graph_stepper(method: Method, stage: Stage, capture: Capture = cuda_graph) -> Step:
    """The steps that it takes to warm up, record and compare are all undone."""
    if not stage.static:
        return eager_stepper(method, stage)
    progress = torch.zeros((), device=method.task.mean.device)
    with _undone(method):
        if faults := static_faults(method, stage):
            raise CaptureError(f"stage {stage.name!r} is not static: {'; '.join(sorted(faults))}")
    expected = _trial(method, eager_stepper(method, stage))
    try:
        with _undone(method):
            replay, output = capture(partial(step_function(method, stage), progress))

        def step(at: float) -> StepOutput:
            progress.fill_(at)
            replay()
            return output._replace(values=output.values.clone())

        replayed = _trial(method, step)
    except RuntimeError as error:
        raise CaptureError(f"stage {stage.name!r} could not be recorded: {error}") from error
    if not _agree(replayed, expected):
        raise CaptureError(f"the graph of stage {stage.name!r} does not match its eager steps")
    return step


@contextmanager
def _undone(method: Method) -> Iterator[list[tuple[Tensor, Tensor]]]:
    """Gives each tensor of the state with a copy, to which it is set back afterwards."""
    state = [(t, t.detach().clone()) for t in method.state_dict(keep_vars=True).values()]
    with forked(method.task.mean.device):
        yield state
    for tensor, before in state:
        tensor.detach().copy_(before)


def _trial(method: Method, step: Step) -> list[Tensor]:
    """The terms of a few steps, which tensors they change, and how: parameters, then buffers."""
    with _undone(method) as state:
        terms = torch.cat([step(at).values for at in TRIAL])
        changes = [(t, (t.detach().double() - before.double()).flatten()) for t, before in state]
    changed = torch.tensor([bool(change.any()) for _, change in changes])
    kinds = (
        [change for t, change in changes if isinstance(t, nn.Parameter) == trained]
        for trained in (True, False)
    )
    return [terms, changed, *(torch.cat(kind) for kind in kinds if kind)]


def _agree(replayed: list[Tensor], eager: list[Tensor]) -> bool:
    changes = zip(replayed[2:], eager[2:], strict=True)
    return (
        torch.allclose(replayed[0], eager[0], rtol=TERMS_TOLERANCE, atol=1e-4)
        and torch.equal(replayed[1], eager[1])
        and all((a - b).norm() <= CHANGE_TOLERANCE * b.norm() for a, b in changes)
    )
