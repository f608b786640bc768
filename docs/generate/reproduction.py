"""The README's table of the `paper` recipes beside their papers."""

import re
from statistics import fmean, median

from benchmark.storage.records import Record
from docs.generate.lookup import published_on_mnist, records, table

REPRODUCED = ("improved_gan", "m1m2", "ladder", "vat")
LABELS = 100


def _time(runs: list[Record]) -> str:
    """A range on CPUs, whose speeds differ, and the clock's time on a GPU."""
    (kind,) = {run.device_kind for run in runs}
    if kind == "cuda":
        (card,) = {re.findall(r"NVIDIA (\w+)", run.device)[0] for run in runs}
        return f"{fmean(run.wall_seconds for run in runs) / 60:.0f} minutes of a shared {card}"
    hours = sorted(run.cpu_seconds / 3600 for run in runs)
    ends = dict.fromkeys(f"{end:.1f}" for end in (hours[0], hours[-1]))
    return f"{' to '.join(ends)} core hours"


def _row(method: str) -> list[str]:
    cell = (method, "mnist", LABELS, "paper")
    runs = [
        run
        for run in sorted(records(), key=lambda run: run.seed)
        if (run.method, run.dataset, run.labels, run.budget) == cell and not run.control
    ]
    errors = [run.error for run in runs if run.error is not None]
    every_seed = ", ".join(f"{error:.2f}" for error in errors)
    middle = f"{median(errors):.2f}" if len(errors) >= 3 else "too few seeds"
    (precision,) = {run.precision for run in runs}
    theirs = published_on_mnist(method, LABELS)
    return [f"`{method}`", theirs, every_seed, middle, _time(runs), precision]


def reproductions() -> str:
    header = [
        "Method", "Published", "Ours, from seed 0 on", "Median", "Time a seed", "Precision",
    ]  # fmt: skip
    return table(header, map(_row, REPRODUCED))


TABLES = (reproductions,)
