"""Roughly how long the long runs of a command will take, from a few of their steps."""

import json
import time
from collections.abc import Iterable

from benchmark.planning.job import Job
from benchmark.plugins.loading import is_built_in
from benchmark.train.build import conditions, set_up
from benchmark.train.inductor import has_compiler
from benchmark.train.loop import eager_stepper
from benchmark.train.precision import in_bf16
from benchmark.util.text import duration
from methods import Method, Stage

LONG_RUN = 40_000  # steps
TIMED_SECONDS = 0.3  # for each stage


def forecast(jobs: Iterable[Job]) -> list[str]:
    """A line for each long recipe on the CPU. Runs that differ by the seed alone share one."""
    alike: dict[str, list[Job]] = {}
    for job in jobs:
        spec = job.spec
        if job.device == "cpu" and spec.total_steps >= LONG_RUN and is_built_in(job.method):
            recipe = [spec.title, spec.backbone, spec.dataset, spec.labels, spec.settings]
            alike.setdefault(json.dumps(recipe), []).append(job)

    lines = []
    for first, *others in alike.values():
        try:
            seconds = core_seconds(first)
        except Exception:  # the run itself fails likewise, and its record says why
            continue
        spec, runs = first.spec, 1 + len(others)
        in_all = f", and {duration(runs * seconds)} for its {runs} runs" if others else ""
        is_compiled = first.compile is not False and has_compiler(first.device)
        lines.append(
            f"{spec.title} ({spec.backbone}) {spec.dataset}/{spec.supervision} takes roughly "
            f"{duration(seconds)} of one core a run{in_all}."
            + (" That is before compiling, which may halve it." if is_compiled else "")
        )
    return lines


def core_seconds(job: Job) -> float:
    """The time of a job's static stages, at the pace of eager steps on a throwaway method."""
    with conditions(job):
        method, data = set_up(job)
        stages = [stage for stage in method.stages(data) if stage.static]
        if job.spec.precision == "bf16" and method.tf32:
            stages = [in_bf16(stage) for stage in stages]
        return sum(stage.steps * _step_seconds(method, stage) for stage in stages)


def _step_seconds(method: Method, stage: Stage) -> float:
    step = eager_stepper(method, stage)
    step(0.5)  # the first one allocates memory
    began, steps = time.thread_time(), 0
    while (spent := time.thread_time() - began) < TIMED_SECONDS:
        step(0.5)
        steps += 1
    return spent / steps
