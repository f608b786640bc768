"""Tables from the records of finished runs."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.api.catalogue import list_methods
from benchmark.errors import InputError
from benchmark.report.document import Report, table_kinds
from benchmark.report.head_to_head import Comparison
from benchmark.report.metrics import metric_named
from benchmark.report.model.filters import filtered, names_in
from benchmark.report.model.matches import borrowed_for, sides_named
from benchmark.report.tables.commands import LOCAL
from benchmark.storage.reading import load_declined, load_records
from benchmark.storage.records import Record
from benchmark.storage.submitted import mark_of, version_shown
from benchmark.submission.protocol import rivals_of
from benchmark.submission.reading import load_submitted
from benchmark.util.shipped import REFERENCE


def report(
    *folders: str | Path,
    metric: str | None = None,
    registry: bool = False,
    methods: Any = None,
    datasets: Any = None,
    labels: Any = None,
    backbone: Any = None,
    budget: Any = None,
    scale: Any = None,
    task: Any = None,
    tables: Any = None,
) -> Report:
    """Merges the records under the folders; the default is `results/local`.

    A submission's file may stand for a folder, and brings the reference records of its cells.
    With `registry` the taxonomy covers every registered method, which takes importing torch.
    Each filter is a list, or text with commas.
    """
    metric_named(metric, ())
    paths = [Path(given).expanduser() for given in folders or (LOCAL,)]
    records = _records_in(paths)
    if any(map(Path.is_file, paths)):
        have, rivals = {r.folder for r in records}, rivals_of([r for r in records if mark_of(r)])
        records += [
            rival for found in rivals.values() for rival in found if rival.folder not in have
        ]
        records.sort(key=lambda record: record.finished)
    if not records:
        where = ", ".join(map(str, paths))
        raise InputError(f"no readable result.json under {where}. Run `bench run` first.")
    declined = load_declined(*filter(Path.is_dir, paths))
    kept, declined = filtered(
        records, declined, methods, datasets=datasets, labels=labels,
        backbone=backbone, budget=budget, scale=scale, task=task,
    )  # fmt: skip
    chosen, entries = metric_named(metric, kept), list_methods() if registry else ()
    return Report(kept, declined, chosen, entries, table_kinds(tables), version_shown(kept))


def _records_in(paths: Sequence[Path]) -> list[Record]:
    """The records of folders and of submissions."""
    folders = [path for path in paths if not path.is_file()]
    return [*load_records(*folders), *load_submitted(*paths)]


def compare(
    *methods: str,
    results: str | Path | Iterable[str | Path] = (),
    metric: str | None = None,
    datasets: Any = None,
    labels: Any = None,
    backbone: Any = None,
    budget: Any = None,
    scale: Any = None,
    task: Any = None,
) -> Comparison:
    """Compares the first method or family with the rest, in `results` and the reference records.

    A submission's file may stand for a folder. The filters are those of `report`.
    """
    given = [results] if isinstance(results, str | Path) else results
    folders = [Path(folder).expanduser() for folder in given]
    own = _records_in(folders or list(filter(Path.is_dir, [LOCAL])))
    reference = _records_in([REFERENCE])
    sides = sides_named(names_in(methods), [*own, *reference])
    names = {method for side in sides for method in side.methods}
    own, reference = (
        [r for r in rs if r.method in names and not r.control] for rs in (own, reference)
    )
    kept, _ = filtered(
        [*own, *reference], [], datasets=datasets, labels=labels, backbone=backbone, budget=budget,
        scale=scale, task=task,
    )  # fmt: skip
    kept_own, kept_reference = _among(own, kept), _among(reference, kept)
    kept = [*kept_own, *borrowed_for(sides, kept_own, kept_reference)]

    # A command that adds runs must not write among the reference records.
    others = [f for f in folders if f.is_dir() and f.resolve() != REFERENCE.resolve()]
    chosen, folder = metric_named(metric, kept), (others or [LOCAL])[0]
    return Comparison(sides, kept, reference, chosen, folder, cache(list_methods))


def _among(records: list[Record], kept: list[Record]) -> list[Record]:
    identities = set(map(id, kept))
    return [record for record in records if id(record) in identities]
