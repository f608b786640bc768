"""A suite becomes a list of runs. Every refusal happens here, before any training."""

import importlib.util
import logging
import math
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import torch

from benchmark.data.dataset import Dataset
from benchmark.data.sources import SOURCES, load_dataset
from benchmark.data.splits import make_split
from benchmark.errors import InputError
from benchmark.names import look_up
from benchmark.records import BASELINE, About, Declined, Digests, Spec
from benchmark.run.handover import hand_over
from benchmark.run.messages import Job
from benchmark.run.plugins import importable, load_plugins
from benchmark.run.provenance import code_digest
from benchmark.run.recipes import assign, resolve
from benchmark.suite import Suite
from methods import Method, Task
from methods.registry import FAMILIES, registered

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


def choose_methods(names: Iterable[str]) -> list[type[Method]]:
    methods, chosen = registered(), []
    for given in names:
        name = look_up(given, [*methods, *FAMILIES, "all"], "method")
        matches = [m for m in methods.values() if name in (m.name, m.info.family, "all")]
        if not matches:
            raise InputError(f"the {name} family has no methods yet. See `bench list methods`.")
        chosen += matches
    return list(dict.fromkeys(chosen))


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


def _require_ray(methods: list[type[Method]], plugins: tuple[object, ...]) -> None:
    if importlib.util.find_spec("ray") is None:
        raise InputError("--engine ray needs Ray. Install semibench's `ray` extra.")
    for method in methods:
        if not importable(method, plugins):
            raise InputError(
                f"{method.name} is defined in this program, so Ray cannot send it. "
                "Put it in a file and give that as a plugin."
            )


def build_grid(suite: Suite) -> Grid:
    plugins = tuple(path.expanduser().resolve() for path in suite.plugin)
    load_plugins(suite.plugin)
    chosen, device = choose_methods(suite.methods), choose_device(suite.device, suite.engine)
    if suite.engine == "ray":
        _require_ray(chosen, plugins)
    elif suite.ray_address:
        raise InputError("--ray-address has no effect on the local engine. Add --engine ray.")
    entries = _entries(chosen, suite)
    labels, seeds = list(dict.fromkeys(suite.labels)), list(dict.fromkeys(suite.seeds))
    if math.prod(map(len, (entries, suite.datasets or "1", labels, seeds))) > MAX_RUNS:
        raise InputError(f"that is over {MAX_RUNS:,} runs. Split it into several commands.")

    grid = Grid([], [], [])
    for dataset, budget in product(_datasets(suite, grid), labels):
        splits = (make_split(dataset, budget, seed, suite.split) for seed in seeds)
        split_digests = [split.digest for split in splits]
        task = hand_over(dataset, make_split(dataset, budget, seeds[0], suite.split)).task
        in_use: set[str] = set()
        for entry in entries:
            subject = entry.subject(suite, dataset.name, budget)
            if reason := entry.declines(task):
                if not entry.added:
                    grid.declined.append(Declined(**subject, reason=reason))
                continue
            if entry.added and entry.backbone not in in_use:
                continue
            in_use.add(entry.backbone)
            for seed, split_digest in zip(seeds, split_digests, strict=True):
                spec = Spec(
                    **subject,
                    seed=seed,
                    init_seed=seed if suite.init_seed is None else suite.init_seed,
                    settings=entry.settings,
                    overrides=entry.overrides,
                    digests=Digests(data=dataset.digest, split=split_digest, code=entry.code),
                )
                grid.jobs.append(Job(spec, dataset, device, plugins, suite.eager))

    refusals = [
        f"{d.method} declines {d.dataset} with {d.labels} labels: {d.reason}" for d in grid.declined
    ]
    if not grid.jobs:
        raise InputError(f"nothing can run. {refusals[0]}. Change that, or choose other methods.")
    for refusal in refusals:
        grid.note(refusal)
    return grid


@dataclass(frozen=True)
class _Entry:
    """A method on a backbone. `added` marks a baseline that is there for the others' sake."""

    method: type[Method]
    backbone: Any
    settings: dict[str, Any]
    overrides: tuple[str, ...]
    added: bool
    code: str

    def subject(self, suite: Suite, dataset: str, labels: int) -> dict[str, Any]:
        info = self.method.info
        return {
            "method": self.method.name,
            "family": info.family,
            "about": About.model_validate(asdict(info)),
            "backbone": self.backbone,
            "dataset": dataset,
            "labels": labels,
            **suite.model_dump(include={"budget", "scale", "split"}),
        }

    def declines(self, task: Task) -> str | None:
        if self.backbone not in self.method.backbones:
            return f"it runs on the {' or '.join(self.method.backbones)} backbone only"
        return self.method.declines(task, self.backbone)


def _entries(chosen: list[type[Method]], suite: Suite) -> list[_Entry]:
    """The chosen methods, then a baseline for each backbone that lacks one."""
    asked = [(method, suite.backbone or method.backbones[0]) for method in chosen]
    baselines = [] if suite.no_supervised else [(registered()[BASELINE], b) for _, b in asked]
    pairs = list(dict.fromkeys(asked + baselines))
    names = list(dict.fromkeys(method.name for method, _ in pairs))
    from_file, from_flags = assign(suite._file_set, names, False), assign(suite.set, names, True)
    entries = []
    for method, backbone in pairs:
        overrides = from_file[method.name] | from_flags[method.name]
        settings = resolve(
            method, suite.budget, backbone, suite.scale, overrides, bool(suite.backbone)
        )
        values, added = settings.model_dump(mode="json"), (method, backbone) not in asked
        changed, code = tuple(sorted(overrides)), code_digest(method)
        entries.append(_Entry(method, backbone, values, changed, added, code))
    return entries


def _datasets(suite: Suite, grid: Grid) -> list[Dataset]:
    names = [look_up(name, SOURCES, "dataset") for name in suite.datasets or ["mnist"]]
    try:
        datasets = [load_dataset(name, suite.data_dir) for name in dict.fromkeys(names)]
    except InputError as error:
        if suite.datasets:
            raise
        grid.note(f"{str(error).splitlines()[0]} Running mnist-5k instead.")
        return [load_dataset("mnist-5k")]
    for dataset in datasets:
        if SOURCES[dataset.name].published not in ("", dataset.digest):
            grid.note(f"these {dataset.name} files differ from the published data.")
    return datasets
