"""`bench speed`: each method's steps against the matrix-product rate of the same device."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import psutil
import torch
from torch.utils.flop_counter import flop_registry

from benchmark.engines.local import Process
from benchmark.planning.grid import build_grid
from benchmark.planning.job import Job
from benchmark.speed.clock import core_seconds, matrix_product, rates
from benchmark.suite.model import Suite
from benchmark.train.build import conditions, set_up
from benchmark.train.compilation import CompileError
from benchmark.train.environment import device_name
from benchmark.train.loop import Step, eager_stepper
from benchmark.train.messages import Lost
from benchmark.train.static import EagerMode
from benchmark.train.steppers import Stepper, uses_graphs
from methods import Method, Stage


class _FlopCounter(EagerMode):
    """torch's own counter also tracks modules, which fails on a gradient in the inputs."""

    flop = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if formula := flop_registry.get(func.overloadpacket):
            self.flop += formula(*args, **kwargs, out_val=result)
        return result


def measure_suite(suite: Suite, seconds: float) -> list[dict[str, Any]]:
    """A row for each stage. Each method has a fresh process, so that peak memory is its own."""
    rows: list[dict[str, Any]] = []
    for job in build_grid(suite).jobs:
        subject = job.spec.model_dump(
            include={"method", "backbone", "dataset", "budget", "precision"}
        )
        job = replace(job, compile=bool(job.compile))  # only if asked, however long the stage
        with closing(Process(job.device, partial(_measure, seconds=seconds))) as worker:
            found = next(worker.run(job))
        found = [{"failure": found.reason}] if isinstance(found, Lost) else found
        rows += [subject | row for row in found]
    return rows


def _measure(job: Job, seconds: float) -> Iterator[list[dict[str, Any]]]:
    try:
        with conditions(job):
            method, data = set_up(job)
            rows: dict[str, dict[str, Any]] = {}
            for stage in method.stages(data):
                if stage.name not in rows:  # later rounds of a stage cost as the first does
                    rows[stage.name] = _stage(job, method, stage, seconds) | {"steps": 0}
                rows[stage.name]["steps"] += stage.steps
    except Exception as error:
        yield [{"failure": f"{type(error).__name__}: {error}"}]
    else:
        yield list(rows.values())


def step_to_time(job: Job, method: Method, stage: Stage) -> tuple[Step, bool, list[str]]:
    """The step that a run would take, whether it is compiled, and why not if compiling failed."""
    stepper = Stepper(job)
    try:
        return stepper(method, stage), stepper.compiled, []
    except CompileError as error:
        return Stepper(replace(job, compile=False))(method, stage), False, [str(error)]


def _stage(job: Job, method: Method, stage: Stage, seconds: float) -> dict[str, Any]:
    device = torch.device(job.device)
    graphs = uses_graphs(job) and stage.static
    row: dict[str, Any] = {"stage": stage.name, "device": device_name(job.device), "graphs": graphs}
    row |= {"compiled": False, "notes": []}
    if stage.steps == 1 and not stage.static:
        start = time.perf_counter()
        eager_stepper(method, stage)(0.5).values.tolist()
        row["steps_per_second"] = 1 / (time.perf_counter() - start)
        return row | {"peak_bytes": peak_bytes(device)}
    with _FlopCounter() as counter:
        eager_stepper(method, stage)(0.5)
    start = core_seconds()
    step, row["compiled"], row["notes"] = step_to_time(job, method, stage)
    row["preparing_seconds"] = core_seconds() - start
    actions: dict[str, Callable[[], object]] = {"step": partial(step, 0.5)}
    if graphs or row["compiled"] or job.spec.precision == "bf16":
        actions["eager"] = partial(eager_stepper(method, stage), 0.5)
    row["peak_bytes"] = peak_bytes(device)  # before the matrices are made
    product, product_flop = matrix_product(device)
    found = rates(actions | {"product": product}, device, seconds)
    if "eager" in found:
        row["speedup"] = found["step"] / found["eager"]
    ours, best = counter.flop * found["step"], product_flop * found["product"]
    del product
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    return row | {
        "steps_per_second": found["step"],
        "flop_per_second": ours,
        "matrix_flop_per_second": best,
        "share": ours / best,
    }


def peak_bytes(device: torch.device) -> int:
    """The peak memory of the tensors on a GPU, or of the whole process on a CPU."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if sys.platform == "linux":  # getrusage would count the parent's memory too
        with open("/proc/self/status") as status:
            return next(1024 * int(line.split()[1]) for line in status if "VmHWM" in line)
    memory = psutil.Process().memory_info()
    return getattr(memory, "peak_wset", memory.rss)
