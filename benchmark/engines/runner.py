"""A suite from end to end: plan it, reuse what is finished, train the rest."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache
from typing import Any

from benchmark.engines.cluster import cluster_device, ray_cluster, ray_workers
from benchmark.engines.local import ThisProcess, local_workers
from benchmark.engines.progress import Progress
from benchmark.engines.scheduler import Scheduler
from benchmark.errors import InputError
from benchmark.files import require_writable, write_atomically
from benchmark.plan.grid import build_grid
from benchmark.plan.idle import note_idle_flags
from benchmark.plan.job import Job
from benchmark.records import Record, Spec, load_declined, load_records
from benchmark.report.leaderboard import Leaderboard, leaderboard
from benchmark.store import Store
from benchmark.suite import Suite

log = logging.getLogger("benchmark")


def run_suite(
    suite: Suite, progress: bool, checkpoints: bool = True
) -> tuple[list[Record], Leaderboard]:
    """A record per run, and the leaderboard of all that is in `out`."""
    store, began = Store(suite.out), datetime.now(UTC)
    grid = build_grid(suite, progress)
    note_idle_flags(suite, grid)

    def reusable(spec: Spec) -> Record | None:
        record = store.finished(spec)
        return record if record and (not suite.force or record.finished > began) else None

    with ExitStack() as stack:
        # Ray is not started until it is needed, but only the cluster knows what `auto` means.
        cluster = cache(lambda: stack.enter_context(ray_cluster(suite)))
        if suite.engine == "ray" and suite.device == "auto":
            grid = grid.on(cluster_device(suite, cluster()))

        records = {i: record for i, job in enumerate(grid.jobs) if (record := reusable(job.spec))}
        jobs = {index: job for index, job in enumerate(grid.jobs) if index not in records}
        try:
            require_writable(store.root, "--out")
        except InputError:
            if jobs:
                raise
            log.warning(
                "%s cannot be written to, so its leaderboard files are left alone.", store.root
            )
            declined = [*load_declined(store.root), *grid.declined]
            return list(records.values()), leaderboard(load_records(store.root), declined)

        for refusal in grid.declined:
            store.save_declined(refusal)
        with Progress({index: job.spec for index, job in jobs.items()}, progress) as display:
            display.announce(len(records))
            _train(suite, jobs, Scheduler(store, display, reusable, checkpoints, records), cluster)
    return [records[index] for index in sorted(records)], _write_leaderboard(store)


def _write_leaderboard(store: Store) -> Leaderboard:
    with store.lock("leaderboard"):
        board = leaderboard(load_records(store.root), load_declined(store.root))
        for format in ("md", "csv"):
            write_atomically(store.root / f"leaderboard.{format}", board.render(format).encode())
    return board


def _train(
    suite: Suite,
    jobs: dict[int, Job],
    scheduler: Scheduler,
    cluster: Callable[[], dict[str, float]],
) -> None:
    # Runs without unlabelled data are short, so they go last, to fill the gaps.
    order = sorted(jobs, key=lambda index: not jobs[index].method.uses_unlabelled)
    sent = {index: jobs[index] for index in order if jobs[index].portable}
    kept = {index: job for index, job in jobs.items() if index not in sent}
    if sent:
        device = next(iter(sent.values())).device
        workers: list[Any] = (
            ray_workers(suite, cluster(), len(sent))
            if suite.engine == "ray"
            else local_workers(device, suite.jobs, sent.values())
        )
        scheduler.display.begin(len(sent), {worker.device for worker in workers}, len(workers))
        scheduler.run(sent, workers)
    if kept:
        scheduler.display.begin(len(kept), {job.device for job in kept.values()}, 1)
        scheduler.run(kept, [ThisProcess()])
