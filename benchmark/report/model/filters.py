"""The part of some records that a report is asked for."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.storage.records import BASELINE_FAMILY, Declined, Record, RunInfo
from benchmark.util.names import look_up

FILTERS = {
    "datasets": ("dataset", "dataset"),
    "labels": ("labels", "label budget"),
    "backbone": ("backbone", "backbone"),
    "budget": ("budget", "budget"),
    "scale": ("scale", "scale"),
    "task": ("task", "task"),
}
"""For each filter, the field of a record that it reads, and a message's word for that."""


def names_in(given: Any) -> list[str]:
    """The names in a list, in one value or in text with commas."""
    items = given if isinstance(given, list | tuple | set) else [] if given is None else [given]
    return [part.strip() for item in items for part in str(item).split(",") if part.strip()]


def _as_recorded(backbone: str) -> str:
    """A pretrained model's folder is known by its full path."""
    return (
        str(Path(backbone).expanduser().resolve()) if backbone.startswith((".", "~")) else backbone
    )


def _chosen(given: Any, known: Iterable[str], kind: str) -> set[str]:
    choices = sorted(set(known))
    whole = [given] if isinstance(given, str) else given or []
    if isinstance(whole, list | tuple) and set(map(str, whole)) <= set(choices):  # commas and all
        return set(map(str, whole))
    hint = f"These results have: {', '.join(choices)}."
    return {look_up(name, choices, kind, hint) for name in names_in(given)}


def _as_number(scale: str) -> str:
    """A scale as a record has it, so that 10 is 10.0."""
    try:
        return str(float(scale))
    except ValueError:
        return scale


def filtered(
    records: list[Record], declined: list[Declined], methods: Any = None, **given: Any
) -> tuple[list[Record], list[Declined]]:
    """The runs that meet the filters, by the names in `FILTERS`, and the baselines beside them."""
    runs: list[RunInfo] = [*records, *declined]
    names = _chosen(methods, ["all", *(n for r in runs for n in (r.method, r.family))], "method")
    if (backbone := given.get("backbone")) is not None:
        several = backbone if isinstance(backbone, list | tuple | set) else [backbone]
        given["backbone"] = [_as_recorded(str(name)) for name in several]
    given["scale"] = list(map(_as_number, names_in(given.get("scale"))))
    filters = {
        field: _chosen(given.get(name), [str(getattr(run, field)) for run in runs], kind)
        for name, (field, kind) in FILTERS.items()
    }

    def is_asked_for(run: RunInfo) -> bool:
        named = not names or bool(names & {run.method, run.family, "all"})
        return named and all(str(getattr(run, f)) in kept for f, kept in filters.items() if kept)

    def place(run: RunInfo) -> tuple[object, ...]:
        return run.dataset, run.labels, run.backbone, run.split, run.budget, run.scale, run.setting

    places = {place(run) for run in records if is_asked_for(run)}
    if not places:
        raise InputError("no record meets all of these filters. Leave one out.")
    kept = [
        r
        for r in records
        if is_asked_for(r) or (r.family == BASELINE_FAMILY and place(r) in places)
    ]
    return kept, list(filter(is_asked_for, declined))
