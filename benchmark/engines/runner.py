"""A suite from end to end: plan it, reuse what is finished, train the rest."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import cache
from typing import Any

from benchmark.data.dataset import Dataset
from benchmark.engines.cluster import cluster_device, ray_cluster, ray_workers
from benchmark.engines.local import ThisProcess, local_workers
from benchmark.engines.progress import Progress
from benchmark.engines.scheduler import Scheduler
from benchmark.engines.watching import Callback, Watcher, require_tensorboard
from benchmark.errors import InputError
from benchmark.planning.grid import Grid, build_grid
from benchmark.planning.job import Job
from benchmark.planning.reference_lookup import (
    as_copy,
    finished_here,
    reference_records,
    takes_reference,
)
from benchmark.planning.unused_flags import note_idle_flags
from benchmark.plugins.history import remember_plugins
from benchmark.plugins.loading import is_built_in
from benchmark.report.leaderboard import Leaderboard, leaderboard
from benchmark.storage.reading import load_declined, load_records
from benchmark.storage.records import Record, Spec
from benchmark.storage.store import Store
from benchmark.suite.model import Suite
from benchmark.train.cost import forecast
from benchmark.train.environment import other_versions
from benchmark.train.reuse import is_current
from benchmark.util.files import Outputs, require_writable

LEADERBOARD_OPENING = (
    rb"dataset,labels,method,family,|\n\Z"
    rb"|(Leaderboard version \w+\.\n\n)?## .*\n\n\| method \| backbone \|"
)
log = logging.getLogger("benchmark")


def run_suite(
    suite: Suite, progress: bool, checkpoints: bool = True, callback: Callback | None = None
) -> tuple[list[Record], Leaderboard]:
    """A record per run, and their leaderboard. That of all that is in `out` is written there."""
    grid = build_grid(suite, progress)
    note_idle_flags(suite, grid)
    users_code = {job.spec.digests.code for job in grid.jobs if not is_built_in(job.method)}
    remember_plugins(users_code, grid.jobs[0].plugins)
    with Runner(suite, progress, checkpoints, callback) as runner:
        grid = runner.placed(grid)
        records = runner.run(grid)

    # A reused record may have been stored by a command that named its settings otherwise.
    asked = [
        record.model_copy(update={"overrides": job.spec.overrides, "draw": job.spec.draw})
        for record, job in zip(records, grid.jobs, strict=True)
    ]
    return records, leaderboard(asked, grid.declined)


class Runner(ExitStack):
    """Runs grids of one suite. Ray starts when it is first needed, and stops on leaving."""

    def __init__(
        self,
        suite: Suite,
        progress: bool,
        checkpoints: bool = True,
        callback: Callback | None = None,
    ) -> None:
        super().__init__()
        if suite.log:
            require_tensorboard()
        self.suite, self.progress, self.checkpoints = suite, progress, checkpoints
        self.store, self.began = Store(suite.out), datetime.now(UTC)
        self.reference = False
        self.datasets: dict[tuple[str, str], Dataset] = {}
        self.watcher = self.enter_context(closing(Watcher(self.store, bool(suite.log), callback)))
        self.cluster: Callable[[], dict[str, float]] = cache(
            lambda: self.enter_context(ray_cluster(suite))
        )

    def placed(self, grid: Grid) -> Grid:
        """Only the cluster knows what `auto` means there."""
        if self.suite.engine == "ray" and self.suite.device == "auto":
            return grid.on(cluster_device(self.suite, self.cluster()), self.suite.precision)
        return grid

    def reusable(self, spec: Spec) -> Record | None:
        record = finished_here(self.store, spec, self.reference)
        if not record or (self.suite.force and record.finished <= self.began):
            return None
        return (
            record if is_current(record, self.datasets[spec.dataset, spec.digests.data]) else None
        )

    def sends(self, job: Job) -> bool:
        """Whether the job goes to a worker, rather than training in this process."""
        return job.portable

    def run(self, grid: Grid) -> list[Record]:
        """A record for each job, in order."""
        self.reference = takes_reference(self.suite, grid.jobs)
        self.datasets = {(j.spec.dataset, j.spec.digests.data): j.dataset for j in grid.jobs}
        records = {
            i: found for i, job in enumerate(grid.jobs) if (found := self.reusable(job.spec))
        }
        try:
            require_writable(self.store.root, "--out")
        except InputError:
            if len(records) < len(grid.jobs):
                raise
            log.warning("%s cannot be written to, so its files are left alone.", self.store.root)
            return list(records.values())

        for declined in grid.declined:
            self.store.save_declined(declined)
        reused = len(records)
        if others := other_versions(record.versions for record in records.values()):
            log.warning("reused runs were trained with %s. --force trains them again.", others)
        for index, record in reference_records(self.suite, grid.jobs).items():
            if index not in records:
                records[index] = as_copy(record)
                self.store.save(records[index], {})
        for index, record in records.items():
            self.watcher.finish(grid.jobs[index].spec, record)

        jobs = {index: job for index, job in enumerate(grid.jobs) if index not in records}
        with Progress({index: job.spec for index, job in jobs.items()}, self.progress) as display:
            display.announce(reused, len(records) - reused)
            if self.progress and self.suite.engine != "ray":
                for line in forecast(jobs.values()):
                    display.say(line)
            scheduler = Scheduler(
                self.store, display, self.reusable, self.watcher, self.checkpoints, records
            )
            self._train(jobs, scheduler)
        self.write_leaderboard()
        return [records[index] for index in sorted(records)]

    def write_leaderboard(self) -> None:
        root = self.store.root
        with self.store.lock("leaderboard"):
            board = leaderboard(load_records(root), load_declined(root))
            outputs = Outputs("run", "--out", opening=LEADERBOARD_OPENING, shared=True)
            for format in ("md", "csv"):
                if outputs.may_replace(path := root / f"leaderboard.{format}"):
                    outputs.write(path, board.render(format).encode())
                else:
                    log.warning("%s is no leaderboard, so it is left alone.", path)

    def _train(self, jobs: dict[int, Job], scheduler: Scheduler) -> None:
        # Runs without unlabelled data are short, so they go last, to fill the gaps.
        order = sorted(jobs, key=lambda index: not jobs[index].method.uses_unlabelled)
        sent = {index: jobs[index] for index in order if self.sends(jobs[index])}
        kept = {index: job for index, job in jobs.items() if index not in sent}
        if sent:
            device = next(iter(sent.values())).device
            workers: list[Any] = (
                ray_workers(self.suite, self.cluster(), len(sent))
                if self.suite.engine == "ray"
                else local_workers(device, self.suite.jobs, sent.values())
            )
            scheduler.run(sent, workers)
        if kept:
            scheduler.run(kept, [ThisProcess(next(iter(kept.values())).device)])
