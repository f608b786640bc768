"""Timing that is fair on a busy machine: rivals take turns, and the median turn counts."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial

import torch

from benchmark.train import products

ROUNDS = 7
MATRIX_SIDE = {"cpu": 1024, "cuda": 8192}


def core_seconds() -> float:
    """The core time of this process and of its finished children, such as a compiler."""
    return sum(os.times()[:4])


def _turn(action: Callable[[], object], calls: int, device: torch.device) -> float:
    """Seconds per call: of this thread on a CPU, and of the clock on a GPU."""

    def now() -> float:
        if device.type == "cpu":
            return time.thread_time()
        torch.cuda.synchronize(device)
        return time.perf_counter()

    start = now()
    for _ in range(calls):
        action()
    return max(now() - start, 1e-9) / calls


def rates(
    actions: Mapping[str, Callable[[], object]], device: torch.device, seconds: float
) -> dict[str, float]:
    """Calls per second of each action, from about `seconds` of each after a warm-up."""
    calls = {}
    for name, action in actions.items():
        action()
        calls[name] = min(10_000, max(1, round(seconds / ROUNDS / _turn(action, 2, device))))
    turns = [{n: _turn(a, calls[n], device) for n, a in actions.items()} for _ in range(ROUNDS)]
    return {name: 1 / statistics.median(turn[name] for turn in turns) for name in actions}


def matrix_product(device: torch.device) -> tuple[Callable[[], object], int]:
    """A large float32 product, by the kernel that a compiled step would use, and its FLOP."""
    side = MATRIX_SIDE[device.type]
    a, b, out = torch.randn(3, side, side, device=device)  # a GPU is faster on constants
    multiply = products.mm if products.suits_onednn(a, b) else partial(torch.mm, out=out)
    return partial(multiply, a, b), 2 * side**3
