"""Retrained runs against a baseline, cell by cell."""

from collections.abc import Mapping
from typing import Any

from benchmark.gate.baseline import CellKey, Expectation, mean_error
from benchmark.gate.result import CellResult, Status, number
from benchmark.storage.code_lock import added_since
from benchmark.storage.equivalent_code import equivalent_code
from benchmark.storage.records import Record


def failure(runs: list[Record]) -> CellResult | None:
    """The result of a cell in which a run failed or diverged."""
    for run in runs:
        if run.status != "ok":
            cause = (run.failure or "no cause recorded").strip().splitlines()[-1]
            return CellResult(CellKey.of(run), run.status, detail=f"seed {run.seed}, {cause}")
    return None


def judge(
    key: CellKey, cell: Expectation | None, runs: list[Record], defaults: Mapping[str, Any]
) -> CellResult:
    """A cell's result. `defaults` are today's, of the settings that the suite overrides."""
    renew = f"--update --only {key.method}"
    if not runs:
        detail = "the suite no longer runs it. Restore it, or drop it with --update."
        return CellResult(key, "missing", cell, detail=detail)
    if failed := failure(runs):
        return failed
    error, seconds = mean_error(runs), sum(run.wall_seconds for run in runs)
    if cell is None:
        detail = f"it has no baseline, so it was not judged; add it with {renew}."
        return CellResult(key, "new", None, error, detail, seconds, runs[0].task)

    change = error - cell.mean
    status: Status = "ok"
    if abs(change) > cell.tolerance:
        status = "regressed" if change > 0 else "improved"
    detail = _movement(cell, error)

    changed = _changes(added_since(cell.code) | cell.settings, runs[0].settings)
    if cell.code not in equivalent_code(runs[0]):
        changed.append("the code")
    if changed:
        detail += f" Changed: {', '.join(changed)}."

    # No run shows what a new default does where the suite overrides it.
    if hidden := _changes(cell.defaults or {}, defaults):
        status = "regressed" if status == "regressed" else "untested"
        detail += (
            f" The suite overrides defaults that changed: {', '.join(hidden)}. "
            f"Try them with bench run, and accept them with {renew}."
        )
    if status == "improved":
        detail += f" Keep that with {renew}."
    return CellResult(key, status, cell, error, detail, seconds)


def _movement(cell: Expectation, error: float) -> str:
    values = cell.mean, error, abs(error - cell.mean), cell.tolerance
    then, now, change, tolerance = (number(value, cell.problem) for value in values)
    if not cell.problem.has_classes:
        return f"the RMSE went from {then} to {now}; the tolerance is {tolerance}."
    return (
        f"accuracy {'dropped' if error > cell.mean else 'rose'} by {change} points "
        f"(error {then}% to {now}%), and the tolerance is {tolerance}."
    )


def _changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} {old} to {now[name]}" for name, old in then.items() if now.get(name, old) != old
    ]
