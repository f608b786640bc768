"""Tables from the records of finished runs."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.api.catalogue import list_methods
from benchmark.errors import InputError
from benchmark.report.document import Report, table_kinds
from benchmark.report.head_to_head import Comparison, with_reference
from benchmark.report.metrics import metric_named
from benchmark.report.model.filters import filtered, names_in
from benchmark.storage.records import load_declined, load_records
from benchmark.storage.reference import reference_folder

LOCAL = Path("results/local")


def report(
    *folders: str | Path,
    metric: str = "error",
    registry: bool = False,
    methods: Any = None,
    datasets: Any = None,
    labels: Any = None,
    backbone: Any = None,
    tables: Any = None,
) -> Report:
    """Merges the records under the folders; the default is `results/local`.

    With `registry` the taxonomy covers every registered method, which takes importing torch.
    Each filter is a list, or text with commas.
    """
    metric_named(metric, ())
    folders = folders or (LOCAL,)
    records = load_records(*folders)
    if not records:
        where = ", ".join(map(str, folders))
        raise InputError(f"no readable result.json under {where}. Run `bench run` first.")
    kept, declined = filtered(records, load_declined(*folders), methods, datasets, labels, backbone)
    chosen = metric_named(metric, kept)
    return Report(kept, declined, chosen, list_methods() if registry else (), table_kinds(tables))


def compare(
    *methods: str, results: str | Path | Iterable[str | Path] = (), metric: str = "error"
) -> Comparison:
    """The first method against each of the others, from `results` and the reference records."""
    folders = [Path(f) for f in ([results] if isinstance(results, str | Path) else results)]
    own = load_records(*folders or filter(Path.is_dir, [LOCAL]))
    found = with_reference(names_in(methods), own, load_records(reference_folder()))
    chosen = metric_named(metric, [*found[1], *found[2]])

    # A command that adds runs must not write among the reference records.
    others = [f for f in folders if f.resolve() != reference_folder().resolve()]
    return Comparison(*found, chosen, (others or [LOCAL])[0], cache(list_methods))
