"""A suite becomes a list of runs. Every refusal happens here, before any training."""

import importlib.util
import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from benchmark.data.dataset import Dataset
from benchmark.data.handover import make_train_data
from benchmark.data.splits import make_split
from benchmark.errors import InputError
from benchmark.plan.datasets import label_budgets, load_datasets
from benchmark.plan.entries import Entry, choose_entries, choose_methods
from benchmark.plan.job import Job
from benchmark.plan.plugins import importable, load_plugins
from benchmark.plan.recipes import shortening
from benchmark.records import Declined, Digests, Spec
from benchmark.suite import Suite

MAX_RUNS = 100_000
log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Grid:
    jobs: list[Job]
    declined: list[Declined]
    notes: list[str]

    def note(self, text: str) -> None:
        self.notes.append(text)
        log.warning("%s", text)


def choose_device(name: str, engine: str = "local") -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f"unknown device {name!r}. Give auto, cpu, cuda or cuda:N.")
    if engine == "ray":
        if ":" in name:
            raise InputError("Ray chooses each run's card. Give --device cuda, cpu or auto.")
        return name  # the cluster's cards count, not this machine's
    cards = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    if name == "auto":
        return "cuda" if cards else "cpu"
    if name != "cpu" and int(name.partition(":")[2] or 0) >= cards:
        raise InputError(
            f"--device {name} needs a GPU, and torch {torch.__version__} sees {cards or 'none'}. "
            "Use --device cpu or auto, or check the driver and that torch is a CUDA build."
        )
    return name


def _require_ray(entries: list[Entry], plugins: tuple[object, ...]) -> None:
    if importlib.util.find_spec("ray") is None:
        raise InputError("--engine ray needs Ray. Install semibench's `ray` extra.")
    for entry in entries:
        if not importable(entry.method, entry.backbone, plugins):
            raise InputError(
                f"{entry.method.name} or its backbone is defined in this program, so Ray cannot "
                "send it. Put it in a file and give that as a plugin."
            )


def build_grid(suite: Suite, progress: bool = False) -> Grid:
    plugins = tuple(path.expanduser().resolve() for path in suite.plugin)
    load_plugins(suite.plugin)
    chosen, device = choose_methods(suite.methods), choose_device(suite.device, suite.engine)
    entries = choose_entries(chosen, suite)  # refuses bad settings before any data is read
    if suite.engine == "ray":
        _require_ray(entries, plugins)
    elif suite.ray_address:
        raise InputError("--ray-address has no effect on the local engine. Add --engine ray.")
    seeds = list(dict.fromkeys(suite.seeds))
    if math.prod(map(len, (entries, suite.datasets or "1", {*suite.labels}, seeds))) > MAX_RUNS:
        raise InputError(f"that is over {MAX_RUNS:,} runs. Split it into several commands.")

    grid = Grid([], [], [])
    for dataset in load_datasets(suite, grid.note, progress):
        shortened = shortening(suite.budget, len(dataset.y_train)) if dataset.intake else 1.0
        if shortened < 1:
            grid.note(
                f"{dataset.name}: quick takes {shortened:g} of its steps on so few rows. "
                "--scale multiplies them."
            )
        entries = choose_entries(chosen, suite, dataset.x_train.ndim == 2, shortened)
        for budget in label_budgets(suite, dataset, grid.note):
            for run in _column(suite, dataset, budget, seeds, entries):
                if isinstance(run, Declined):
                    grid.declined.append(run)
                else:
                    grid.jobs.append(Job(run, dataset, device, plugins, suite.eager))

    refusals = [
        f"{d.method} declines {d.dataset} with {d.labels} labels: {d.reason}" for d in grid.declined
    ]
    if not grid.jobs:
        raise InputError(f"nothing can run. {refusals[0]}. Change that, or choose other methods.")
    for refusal in refusals:
        grid.note(refusal)
    return grid


def _column(
    suite: Suite, dataset: Dataset, budget: int, seeds: list[int], entries: list[Entry]
) -> Iterator[Spec | Declined]:
    split_digests = [make_split(dataset, budget, seed, suite.split).digest for seed in seeds]
    task = make_train_data(dataset, make_split(dataset, budget, seeds[0], suite.split)).task
    in_use: set[str] = set()
    for entry in entries:
        subject = entry.subject(suite, dataset.name, budget)
        if reason := entry.declines(task):
            if not entry.added:
                yield Declined(**subject, reason=reason)
        elif not entry.added or entry.backbone in in_use:
            in_use.add(entry.backbone)
            for seed, split_digest in zip(seeds, split_digests, strict=True):
                yield Spec(
                    **subject,
                    seed=seed,
                    init_seed=seed if suite.init_seed is None else suite.init_seed,
                    settings=entry.settings,
                    overrides=entry.overrides,
                    digests=Digests(data=dataset.digest, split=split_digest, code=entry.code),
                )
