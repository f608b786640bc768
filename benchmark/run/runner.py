"""A suite from end to end. It imports torch only if there is something to plan or train."""

import logging
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from benchmark.records import Record, Spec
from benchmark.run.memo import Memo
from benchmark.run.progress import Progress
from benchmark.run.store import Store, require_writable
from benchmark.suite import Suite

if TYPE_CHECKING:
    from benchmark.run.messages import Job

log = logging.getLogger("benchmark")


def run_suite(suite: Suite, progress: bool, checkpoints: bool = True) -> tuple[list[Record], str]:
    """A record per run, and the leaderboard of all that is in `out`, for a terminal."""
    store, began = Store(suite.out), datetime.now(UTC)
    memo = Memo(store, suite)
    if not suite.force and (plan := memo.plan()):
        reused = [record for spec in plan.specs if (record := store.finished(spec))]
        if len(reused) == len(plan.specs):
            for note in plan.notes:
                log.warning("%s", note)
            for declined in plan.declined:
                store.save_declined(declined)
            Progress({}, progress).announce(len(reused))
            return reused, memo.write_leaderboard()

    from benchmark.run.grid import build_grid

    grid = build_grid(suite, progress)
    require_writable(store.root, "--out")
    memo.keep_plan([job.spec for job in grid.jobs], grid.declined, grid.notes)
    for declined in grid.declined:
        store.save_declined(declined)

    def reusable(spec: Spec) -> Record | None:
        record = store.finished(spec)
        return record if record and (not suite.force or record.finished > began) else None

    records = {i: record for i, job in enumerate(grid.jobs) if (record := reusable(job.spec))}
    jobs = {index: job for index, job in enumerate(grid.jobs) if index not in records}
    with Progress({index: job.spec for index, job in jobs.items()}, progress) as display:
        from benchmark.run.schedule import Scheduler

        display.announce(len(records))
        _train(suite, jobs, Scheduler(store, display, reusable, checkpoints, records))
    return [records[index] for index in sorted(records)], memo.write_leaderboard()


def _train(suite: Suite, jobs: dict[int, "Job"], scheduler: Any) -> None:
    from benchmark.run.cluster import ray_workers
    from benchmark.run.local import ThisProcess, local_workers
    from benchmark.run.plugins import importable
    from methods.registry import registered

    methods = registered()
    # Runs without unlabelled data are short, so they go last, to fill the gaps.
    order = sorted(jobs, key=lambda index: not methods[jobs[index].spec.method].uses_unlabelled)
    sent = {
        index: job
        for index in order
        if importable(methods[(job := jobs[index]).spec.method], job.spec.backbone, job.plugins)
    }
    kept = {index: job for index, job in jobs.items() if index not in sent}
    if sent:
        device = next(iter(sent.values())).device
        engine: AbstractContextManager[list[Any]] = (
            ray_workers(suite, len(sent))
            if suite.engine == "ray"
            else nullcontext(local_workers(device, suite.jobs, len(sent)))
        )
        with engine as workers:
            scheduler.display.begin(len(sent), {worker.device for worker in workers}, len(workers))
            scheduler.run(sent, workers)
    if kept:
        scheduler.display.begin(len(kept), {job.device for job in kept.values()}, 1)
        scheduler.run(kept, [ThisProcess()])
