"""The reference records as rivals of a user's method, so that they need not be trained again."""

from benchmark.plan.job import Job
from benchmark.plan.plugins import is_built_in
from benchmark.records import Record
from benchmark.reference import reference_folder
from benchmark.store import Store
from benchmark.suite import Suite

NOTE = "taken from the reference records, which have no weights"


def reference_records(suite: Suite, jobs: list[Job]) -> dict[int, Record]:
    """For each job that has one: by default, only beside a method that is not built in."""
    wanted = suite.reference
    if wanted is None:
        wanted = not all(is_built_in(job.method) for job in jobs)
    if suite.force or not wanted:
        return {}
    store = Store(reference_folder())
    return {index: found for index, job in enumerate(jobs) if (found := store.finished(job.spec))}


def as_copy(record: Record) -> Record:
    return record.model_copy(update={"notes": [*record.notes, NOTE]})
