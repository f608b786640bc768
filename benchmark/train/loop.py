"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import accumulate

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from benchmark.records import Point
from methods import Method, Stage

CURVE_POINTS = 20
READ_EVERY = 25  # steps between reads of the losses, each of which makes a GPU wait
READ_SECONDS = 1.0  # unless steps are slow
PREDICT_BATCH = 250

Taken = tuple[tuple[str, ...], Tensor]
"""The names of a step's terms, and their values, still on the device."""
Step = Callable[[float], Taken]
"""Takes one step of a stage at this progress."""


class DivergedError(ArithmeticError):
    """A loss or a prediction is not finite."""


class Position(BaseModel):
    """Where training stands. With the method's state and the random state, it is all there is."""

    step: int = 0
    curve: list[Point] = []
    sums: dict[str, float] = {}
    summed: int = 0
    """Steps whose terms are in `sums`: those since the curve's last point."""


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
            flags = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=tf32)
            stack.enter_context(flags)
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("high" if tf32 else "highest")
        stack.enter_context(forked(device))
        torch.manual_seed(seed)
        yield


@contextmanager
def forked(device: torch.device) -> Iterator[None]:
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        yield


@contextmanager
def evaluating(method: Method) -> Iterator[None]:
    """Eval mode under a forked random state: looking at a run does not change it."""
    modes = [(module, module.training) for module in method.modules()]
    method.eval()
    try:
        with torch.no_grad(), forked(method.task.mean.device):
            yield
    finally:
        for module, training in modes:
            module.training = training


def probabilities(method: Method, stored: np.ndarray) -> np.ndarray:
    task = method.task
    with evaluating(method):
        batches = torch.tensor(stored).split(PREDICT_BATCH)
        parts = [method.predict(task.scale(batch.to(task.mean.device))).cpu() for batch in batches]
    result = torch.cat(parts).numpy()
    if result.shape != (len(stored), task.classes):
        raise ValueError(
            f"predict gave shape {result.shape}, not one column per class for each row"
        )
    if not np.isfinite(result).all():
        raise DivergedError("the predictions are not finite")
    return result


def take(stage: Stage, progress: Tensor) -> Taken:
    terms = stage.step(progress)
    values = [term.detach() for term in terms.values()]
    return tuple(terms), torch.stack(values).flatten() if terms else progress.new_zeros(0)


def eager_stepper(method: Method, stage: Stage) -> Step:
    progress = torch.zeros((), device=method.task.mean.device)
    return lambda at: take(stage, progress.fill_(at))


def ends(stages: list[Stage]) -> list[int]:
    """The step with which each stage ends, counted over the whole run."""
    return list(accumulate(stage.steps for stage in stages))


def train(
    method: Method,
    stages: list[Stage],
    position: Position,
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
        unread: list[Taken] = []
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


def _read(logs: list[Taken], stage: Stage, position: Position) -> None:
    """Adds up one step at a time, so that the sums do not depend on when they are read."""
    values = iter(torch.cat([taken for _, taken in logs]).tolist())
    sums = position.sums
    for step, (names, _) in enumerate(logs, position.step + 1):
        for name in names:
            if not math.isfinite(value := next(values)):
                raise DivergedError(
                    f"the {name} term is not finite at step {step}, in stage {stage.name!r}"
                )
            sums[name] = sums.get(name, 0.0) + value
    position.step += len(logs)
    position.summed += len(logs)


def _add_point(stage: Stage, position: Position, measure: Callable[[], float | None]) -> None:
    if position.sums or stage.predicts:
        losses = {name: total / position.summed for name, total in position.sums.items()}
        error = measure() if stage.predicts else None
        position.curve.append(
            Point(step=position.step, stage=stage.name, losses=losses, error=error)
        )
    position.sums, position.summed = {}, 0
