"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from benchmark.records import Point
from methods import Method, Stage, Terms, TrainData

CURVE_POINTS = 20
READ_EVERY = 25  # steps between reads of the losses, each of which makes a GPU wait
PREDICT_BATCH = 250


class DivergedError(ArithmeticError):
    """A loss or a prediction is not finite."""


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """A run's own random state and one thread, so that its result does not depend on `--jobs`."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with _forked(device), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


@contextmanager
def _forked(device: torch.device) -> Iterator[None]:
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        yield


@contextmanager
def looking(method: Method) -> Iterator[None]:
    """Eval mode under a forked random state: looking at a run does not change it."""
    modes = [(module, module.training) for module in method.modules()]
    method.eval()
    try:
        with torch.no_grad(), _forked(method.task.mean.device):
            yield
    finally:
        for module, training in modes:
            module.training = training


def probabilities(method: Method, stored: np.ndarray) -> np.ndarray:
    task = method.task
    with looking(method):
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


def train(
    method: Method,
    data: TrainData,
    measure: Callable[[], float | None] = lambda: None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Point]:
    """Takes every step of every stage, and yields the learning curve on the way.

    `measure` gives the curve its error, and `report` hears the steps done and their total.
    """
    stages = method.stages(data)
    total, before = sum(stage.steps for stage in stages), 0
    interval = math.ceil(total / CURVE_POINTS)
    progress = torch.zeros((), device=data.device)
    for stage in stages:
        unread: list[Terms] = []
        read: list[Tensor] = []
        for step in range(1, stage.steps + 1):
            progress.fill_((step - 0.5) / stage.steps)
            unread.append(terms := stage.step(progress))
            done = before + step
            on_curve = done % interval == 0 or step == stage.steps
            if on_curve or len(unread) == READ_EVERY:
                read.append(_read(unread, stage, done))
                unread = []
                report(done, total)
            if on_curve and (terms or stage.predicts):
                losses = dict(zip(terms, torch.cat(read).double().mean(0).tolist(), strict=True))
                error = measure() if stage.predicts else None
                yield Point(step=done, stage=stage.name, losses=losses, error=error)
                read = []
        before += stage.steps


def _read(logs: list[Terms], stage: Stage, done: int) -> Tensor:
    """The terms of the latest steps, one row each."""
    if not logs[0]:
        return torch.zeros(len(logs), 0)
    values = torch.stack([term.detach() for terms in logs for term in terms.values()])
    values = values.view(len(logs), -1).cpu()
    if bad := (~values.isfinite()).nonzero().tolist():
        row, column = bad[0]
        raise DivergedError(
            f"the {list(logs[row])[column]} term is not finite "
            f"at step {done - len(logs) + row + 1}, in stage {stage.name!r}"
        )
    return values
