"""The README's table of the `paper` recipes beside their papers."""

from statistics import fmean, median

from docs.generate.lookup import published_on_mnist, records, table

REPRODUCED = ("improved_gan", "m1m2", "ladder", "vat")
LABELS = 100


def _row(method: str) -> list[str]:
    cell = (method, "mnist", LABELS, "paper")
    runs = [
        run
        for run in sorted(records(), key=lambda run: run.seed)
        if (run.method, run.dataset, run.labels, run.budget) == cell and not run.control
    ]
    start = [f"`{method}`", published_on_mnist(method, LABELS)]
    if not runs:
        return [*start, "not run", "", "", ""]

    errors = [run.error for run in runs if run.error is not None]
    every_seed = ", ".join(f"{error:.2f}" for error in errors)
    middle = f"{median(errors):.2f}" if len(errors) >= 3 else "too few seeds"
    hours = fmean(run.cpu_seconds for run in runs) / 3600
    (precision,) = {run.precision for run in runs}
    return [*start, every_seed, middle, f"{hours:.1f}", precision]


def reproductions() -> str:
    header = [
        "Method", "Published", "Ours, from seed 0 on", "Median", "Core hours a seed", "Precision",
    ]  # fmt: skip
    return table(header, map(_row, REPRODUCED))


TABLES = (reproductions,)
