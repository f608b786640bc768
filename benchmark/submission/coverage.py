"""The runs that a suite asks of a plugin's method, and which of them its records lack."""

import logging
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmark.data.sources import SOURCES
from benchmark.errors import InputError
from benchmark.planning.grid import build_grid
from benchmark.planning.job import Job
from benchmark.report.tables.commands import value_text
from benchmark.storage.records import Record, Spec
from benchmark.storage.store import run_key
from benchmark.submission.protocol import (
    arena,
    baselines_of,
    cell_title,
    requests_of,
    require_like_rivals,
    rivals_of,
)
from benchmark.suite.fields import FLAGS, flag_of
from benchmark.suite.model import Suite, Tuned
from methods.registry import registered

PROTOCOL = ("split", "budget", "scale", "backbone", "init_seed", "device_kind", "precision")
log = logging.getLogger("benchmark")


class Wanted(NamedTuple):
    """A run of the suite, with a request for its dataset and the newest record of it, if any."""

    job: Job
    request: Suite
    record: Record | None

    @property
    def is_missing(self) -> bool:
        return not self.record or self.record.status != "ok"


@dataclass(frozen=True)
class Coverage:
    """A suite's runs of one method. Making one runs the plugins, and trains nothing."""

    runs: list[Wanted]
    records: Sequence[Record]

    @classmethod
    def of(
        cls, suite: str, records: Sequence[Record], plugins: Sequence[Path], data_dir: Path | None
    ) -> "Coverage":
        """The coverage by one method's records, oldest first, in the form of the newest."""
        newest = records[-1]
        own = {
            "methods": (newest.method,), "plugin": tuple(plugins), "no_supervised": True,
            "device": "cpu", "data_dir": data_dir, "controls": (), "ablate": False, "sweep": {},
            "file_set": {}, "tuned": (),
        }  # fmt: skip
        requests = [
            request.model_copy(
                update=own | {"datasets": (dataset,)} | _backbone(request, dataset, records)
            )
            for request in requests_of(suite)
            for dataset in request.datasets or ("mnist",)
        ]
        planned = list(_planned(requests))
        if tuned := _tuned([job.spec for job, _ in planned], records):
            planned = list(_planned([r.model_copy(update={"tuned": tuned}) for r in requests]))

        # A run counts if the reference records have a baseline for it, and must be like that.
        rivals, runs = rivals_of([job.spec for job, _ in planned]), {}
        stored = {run_key(record, Spec): record for record in records}
        for job, request in planned:
            if job.spec.seed in baselines_of(job.spec, rivals):
                require_like_rivals(job.spec, rivals)
                key = run_key(job.spec, Spec)
                runs[key] = Wanted(job, request, stored.get(key))
        if not runs:
            raise InputError(
                f"the reference records have no rival for the suite {suite} on the "
                f"{planned[0][0].spec.backbone} backbone. Give another --suite, or use another."
            )
        if idle := len({run_key(job.spec, Spec) for job, _ in planned}) - len(runs):
            log.warning("%d runs of %s are left out: they have no reference baseline.", idle, suite)
        return cls(list(runs.values()), records)

    @property
    def missing(self) -> list[Wanted]:
        return [run for run in self.runs if run.is_missing]

    def gaps(self) -> list[str]:
        """A line for each cell and cause, with the seeds that it lacks."""
        seeds = defaultdict(list)
        for job, _, record in self.missing:
            why = record.status if record else _why_not(job.spec, self.records)
            seeds[cell_title(job.spec), why].append(job.spec.seed)
        return [f"{cell}, seed {value_text(found)}: {why}" for (cell, why), found in seeds.items()]

    def commands(self, out: Path, tuned_suite: Path | None) -> list[str]:
        """The commands that train the missing runs. Datasets that lack the same ones share one."""
        seeds = defaultdict(set)
        for job, request, _ in self.missing:
            seeds[_flags(request, job.spec), request.named_datasets[0]].add(job.spec.seed)
        datasets = defaultdict(list)
        for (flags, dataset), lacking in seeds.items():
            datasets[flags, value_text(sorted(lacking))].append(dataset)
        start = ["bench", "run", *[str(tuned_suite)] * bool(tuned_suite)]
        return [
            shlex.join(
                [
                    *start,
                    *flags,
                    "--datasets",
                    ",".join(names),
                    "--seeds",
                    lacking,
                    "--out",
                    str(out),
                ]
            )
            for (flags, lacking), names in datasets.items()
        ]


def _backbone(request: Suite, dataset: object, records: Sequence[Record]) -> dict[str, str]:
    """For built-in images, the --backbone of the newest run on any, if it was given one."""
    images = {name for name, source in SOURCES.items() if source.augmentation != "none"}
    usual = registered()[records[-1].method].backbones[0]
    used = next((run.backbone for run in reversed(records) if run.dataset in images), usual)
    is_free = dataset in images and not (request.backbone or request.encoder)
    return {"backbone": used} if is_free and used != usual else {}


def _planned(requests: Sequence[Suite]) -> Iterator[tuple[Job, Suite]]:
    for request in requests:
        grid = build_grid(request)
        for declined in grid.declined:
            raise InputError(
                f"{declined.method} declines {cell_title(declined)}: {declined.reason}. Give a "
                "--suite that it can run whole."
            )
        yield from ((job, request) for job in grid.jobs)


def _tuned(untuned: Sequence[Spec], records: Sequence[Record]) -> tuple[Tuned, ...]:
    """The values of `bench tune` in the newest records: those that the plugin would not give."""
    if not (effort := records[-1].tuning):
        return ()
    recipes = {arena(spec): spec.settings for spec in untuned}
    values: dict[str, dict[str, object]] = defaultdict(dict)
    for run in (run for run in records if run.tuning == effort and not run.overrides):
        if recipe := recipes.get(arena(run)):
            changed = {name: v for name, v in run.settings.items() if recipe.get(name, v) != v}
            values[run.backbone] |= changed
    return tuple(
        Tuned(**dict(effort), method=records[-1].method, backbone=backbone, settings=settings)
        for backbone, settings in values.items()
    )


def _why_not(spec: Spec, records: Sequence[Record]) -> str:
    """How the nearest record of a run's data and seed differs from it."""

    def differences(run: Record) -> list[str]:
        pairs = {name: (getattr(run, name), getattr(spec, name)) for name in PROTOCOL}
        if found := [f"{name} {a}, not {b}" for name, (a, b) in pairs.items() if a != b]:
            return found
        if run.digests.code != spec.digests.code or run.family != spec.family:
            return ["another version of the plugin or of semibench"]
        if run.digests != spec.digests:
            return ["other data or another split"]
        if run.overrides:
            return [f"--set or --sweep {', '.join(run.overrides)}, which is no part of its recipe"]
        if run.tuning != spec.tuning:
            return ["other tuning than its newest run"]
        changed = [name for name, value in spec.settings.items() if run.settings.get(name) != value]
        return [f"other values of {', '.join(changed)}" if changed else "other flags"]

    def place(run: Spec) -> tuple[object, ...]:
        return arena(run)[0], run.seed

    newest_first = sorted(records, key=lambda run: run.finished, reverse=True)
    alike = [differences(run) for run in newest_first if place(run) == place(spec)]
    nearest = min(alike, key=len, default=None)
    return f"it ran with {'; '.join(nearest)}" if nearest else "not run"


def _flags(request: Suite, spec: Spec) -> tuple[str, ...]:
    """A request's flags for one label budget, apart from its data and seeds."""
    words = [word for path in request.plugin for word in ("--plugin", str(path))]
    given = request.model_fields_set - {"plugin", "datasets", "seeds"}
    given |= {"labels"} if request.backbone_labels else set()
    for name in (name for name in FLAGS if name in given):
        if value := spec.labels if name == "labels" else getattr(request, name):
            words += [flag_of(name)] if value is True else [flag_of(name), value_text(value)]
    return tuple(words)
