"""Several seeds' steps at once on a GPU: python -m docs.experiments.seeds_on_streams METHOD...

Each seed's step is a CUDA graph with a stream of its own, so their small kernels can overlap. Runs
in separate processes, as the runner has them, take turns instead.
"""

import sys
from contextlib import ExitStack
from functools import partial

import torch

from benchmark import load_suite
from benchmark.planning.grid import build_grid
from benchmark.speed.clock import rates
from benchmark.train.build import conditions, set_up
from benchmark.train.cuda_graphs import graph_stepper
from benchmark.train.loop import Step

COUNTS = (1, 2, 4, 8)
SECONDS = 0.5


def step_all(seeds: list[tuple[torch.cuda.Stream, Step]]) -> None:
    for stream, step in seeds:
        with torch.cuda.stream(stream):
            step(0.5)


def steps_per_second(name: str) -> list[float]:
    """The steps of all seeds together, for each count of seeds."""
    suite = load_suite(methods=name, seeds=f"1-{max(COUNTS)}", no_supervised=True, device="cuda")
    with ExitStack() as stack:
        seeds = []
        for job in build_grid(suite).jobs:
            stack.enter_context(conditions(job))
            method, data = set_up(job)
            stage = method.stages(data)[-1]
            seeds.append((torch.cuda.current_stream(), graph_stepper(method, stage)))
        actions = {str(count): partial(step_all, seeds[:count]) for count in COUNTS}
        found = rates(actions, torch.device("cuda"), SECONDS)
    return [count * found[str(count)] for count in COUNTS]


if __name__ == "__main__":
    print(f"{'seeds':16}", *(f"{count:8}" for count in COUNTS))
    for name in sys.argv[1:]:
        print(f"{name:16}", *(f"{rate:8.0f}" for rate in steps_per_second(name)), flush=True)
