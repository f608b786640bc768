"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from benchmark.storage.records import Point
from methods import Method, Stage, Task, TrainData, eval_mode

CURVE_POINTS = 20
READ_EVERY = 25  # steps between reads of the losses, each of which makes a GPU wait
READ_SECONDS = 1.0  # unless steps are slow
PREDICT_BATCH = 250


class StepOutput(NamedTuple):
    """`values` has a step's loss terms and then its diagnostics, still on the device."""

    terms: tuple[str, ...]
    values: Tensor
    diagnostics: tuple[str, ...] = ()


Step = Callable[[float], StepOutput]
"""Takes one step of a stage at this progress."""
StepFunction = Callable[[Tensor], StepOutput]
"""Takes one step, with the progress as a tensor on the device."""


class DivergedError(ArithmeticError):
    """A loss or a prediction is not finite."""


class TrainState(BaseModel):
    """Where training stands. A run resumes from this, the method's state and the random state."""

    step: int = 0
    curve: list[Point] = []
    sums: dict[str, float] = {}
    summed: int = 0
    """Steps whose terms are in `sums`: those since the curve's last point."""
    diagnostic_sums: dict[str, float] = {}
    diagnostic_counts: dict[str, int] = {}


@contextmanager
def seeded(seed: int, device: torch.device, tf32: bool = True) -> Iterator[None]:
    """A run's own random state and one thread, so that its result does not depend on `--jobs`.

    On a GPU it also has a stream of its own, as recording a graph requires.
    """
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_flush_denormal, False)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
            stack.callback(torch.cuda.synchronize, device)
            stack.enter_context(torch.cuda.stream(torch.cuda.Stream(device)))
            stack.enter_context(_cuda_flags(tf32))
        stack.enter_context(forked(device))

        # torch.manual_seed would also reseed the GPUs that this run does not use.
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        yield


@contextmanager
def _cuda_flags(tf32: bool) -> Iterator[None]:
    """Sets TF32 by `fp32_precision`. The older `allow_tf32` raises once a program has set that."""
    cudnn: Any = torch.backends.cudnn
    precision = "tf32" if tf32 else "ieee"
    flags = [
        (torch.backends.cuda.matmul, "fp32_precision", precision),
        (cudnn.conv, "fp32_precision", precision),
        (cudnn.rnn, "fp32_precision", precision),
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
    ]
    with ExitStack() as stack:
        for owner, name, value in flags:
            if (before := getattr(owner, name)) != value:  # once set, it no longer inherits
                stack.callback(_put_back, owner, name, before)
                setattr(owner, name, value)
        yield


def _put_back(owner: object, name: str, value: object) -> None:
    if name == "fp32_precision":
        setattr(owner, name, "none")  # the value may have been inherited
    if getattr(owner, name) != value:
        setattr(owner, name, value)


@contextmanager
def forked(device: torch.device) -> Iterator[None]:
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        yield


@contextmanager
def evaluating(method: Method) -> Iterator[None]:
    """Eval mode under a forked random state: evaluating a run does not change it."""
    with eval_mode(method), torch.no_grad(), forked(method.task.mean.device):
        yield


def predict_rows(method: Method, stored: np.ndarray) -> np.ndarray:
    """The probabilities or, in regression, one column of values in the target's own units."""
    task = method.task
    with evaluating(method):
        batches = torch.tensor(stored).split(PREDICT_BATCH)
        parts = [method.predict(task.scale(batch.to(task.mean.device))).cpu() for batch in batches]
    return _checked(torch.cat(parts), len(stored), task)


def predict_examples(method: Method, data: TrainData) -> np.ndarray | None:
    """The method's own predictions for its training examples, if it has any."""
    with evaluating(method):
        found = method.predict_examples(data)
    return None if found is None else _checked(found.cpu(), data.task.n_examples, method.task)


def _checked(predicted: Tensor, rows: int, task: Task) -> np.ndarray:
    result = predicted.numpy()
    if result.shape != (rows, task.classes):
        columns = "one column" if task.is_regression else "one column per class"
        raise ValueError(f"predict gave shape {result.shape}, not {columns} for each row")
    if not np.isfinite(result).all():
        raise DivergedError("the predictions are not finite")
    return task.y_mean + task.y_sd * result.astype(float) if task.is_regression else result


def step_function(method: Method, stage: Stage) -> StepFunction:
    """The stage's step, which also gathers what the method, or one within it, logged."""
    logs = [module._diagnostics for module in method.modules() if isinstance(module, Method)]

    def step(progress: Tensor) -> StepOutput:
        for logged in logs:
            logged.clear()
        terms = stage.step(progress)
        diagnostics = {name: value for logged in logs for name, value in logged.items()}
        values = [value.detach().reshape(()) for value in (*terms.values(), *diagnostics.values())]
        stacked = torch.stack(values) if values else progress.new_zeros(0)
        return StepOutput(tuple(terms), stacked, tuple(diagnostics))

    return step


def as_step(method: Method, function: StepFunction) -> Step:
    progress = torch.zeros((), device=method.task.mean.device)
    return lambda at: function(progress.fill_(at))


def eager_stepper(method: Method, stage: Stage) -> Step:
    return as_step(method, step_function(method, stage))


def ends(stages: list[Stage]) -> list[int]:
    """The step with which each stage ends, counted over the whole run."""
    return list(accumulate(stage.steps for stage in stages))


def train(
    method: Method,
    stages: list[Stage],
    position: TrainState,
    measure: Callable[[], float | None] = lambda: None,
    stepper: Callable[[Method, Stage], Step] = eager_stepper,
    read_every: int = READ_EVERY,
) -> Iterator[bool]:
    """Takes the steps that remain, and yields whenever `position` has caught up with them.

    It yields whether a run could resume from there: not from inside a stage that is not static.
    `measure` gives the curve its error.
    """
    interval = math.ceil(sum(stage.steps for stage in stages) / CURVE_POINTS)
    for stage, end in zip(stages, ends(stages), strict=True):
        if position.step >= end:
            continue
        step, before = stepper(method, stage), end - stage.steps
        unread: list[StepOutput] = []
        read_at = time.monotonic()
        for done in range(position.step + 1, end + 1):
            unread.append(step((done - before - 0.5) / stage.steps))
            on_curve = done % interval == 0 or done == end
            if on_curve or len(unread) == read_every or time.monotonic() - read_at > READ_SECONDS:
                _read(unread, stage, position)
                if on_curve:
                    _add_point(stage, position, measure)
                yield stage.static or done == end
                unread, read_at = [], time.monotonic()

        # Destroying a CUDA graph frees its stream's cuBLAS workspace, so it must go before the
        # next stage's graph is recorded there.
        del step


def _read(outputs: list[StepOutput], stage: Stage, position: TrainState) -> None:
    """Adds up one step at a time, so that the sums do not depend on when they are read."""
    values = iter(torch.cat([output.values for output in outputs]).tolist())
    for step, output in enumerate(outputs, position.step + 1):
        for name in output.terms:
            if not math.isfinite(value := next(values)):
                raise DivergedError(
                    f"the {name} term is not finite at step {step}, in stage {stage.name!r}"
                )
            position.sums[name] = position.sums.get(name, 0.0) + value
        for name in output.diagnostics:
            if math.isfinite(value := next(values)):  # a mean over no examples is not
                position.diagnostic_sums[name] = position.diagnostic_sums.get(name, 0.0) + value
                position.diagnostic_counts[name] = position.diagnostic_counts.get(name, 0) + 1
    position.step += len(outputs)
    position.summed += len(outputs)


def _add_point(stage: Stage, position: TrainState, measure: Callable[[], float | None]) -> None:
    sums, counts = position.diagnostic_sums, position.diagnostic_counts
    if position.sums or sums or stage.predicts:
        position.curve.append(
            Point(
                step=position.step,
                stage=stage.name,
                losses={name: total / position.summed for name, total in position.sums.items()},
                error=measure() if stage.predicts else None,
                diagnostics={name: total / counts[name] for name, total in sums.items()},
            )
        )
    position.sums, position.summed = {}, 0
    position.diagnostic_sums, position.diagnostic_counts = {}, {}
