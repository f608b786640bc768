"""What the runner itself costs on a CPU: python -m benchmark.speed.runner [METHOD] [SCALE]"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from benchmark.planning.grid import build_grid
from benchmark.suite.model import load_suite
from benchmark.train import execute
from benchmark.train.loop import eager_stepper
from benchmark.train.steppers import Stepper
from methods import Method, Stage


def overhead(method: str, scale: str) -> float:
    """The share of a run's core time that is spent outside the method's own steps."""
    request = load_suite(methods=method, scale=scale, no_supervised=True, device="cpu")
    (job,) = build_grid(request).jobs
    inside = 0.0

    def timing(model: Method, stage: Stage) -> Callable[[float], Any]:
        def step(progress: Any) -> Any:
            nonlocal inside
            start = time.process_time()
            terms = stage.step(progress)
            inside += time.process_time() - start
            return terms

        return eager_stepper(model, replace(stage, step=step))

    start = time.process_time()
    with patch.object(Stepper, "__call__", staticmethod(timing)):
        for _ in execute.execute(job):
            pass
    return 1 - inside / (time.process_time() - start)


def command_seconds(*flags: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "benchmark", "run", "--no-supervised", "--device=cpu", *flags]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main(method: str = "m2", scale: str = "1") -> None:
    print(f"{method} at --scale {scale}")
    print(f"core time outside its steps: {overhead(method, scale):.1%}")
    with tempfile.TemporaryDirectory() as out:
        flags = ("--methods", method, "--scale", scale, "--out", out)
        one = command_seconds(*flags, "--seeds=0")
        two = command_seconds(*flags, "--seeds=1-2", "--jobs=2")
        print(f"one run: {one:.0f} s; two at once: {two:.0f} s; throughput {2 * one / two:.2f}x")
        cached = sorted(command_seconds(*flags, "--seeds=1-2") for _ in range(3))[1]
        print(f"the second command again, cached: {cached:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
