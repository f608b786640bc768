"""The scores of a column's generators beside their classifiers', and whether the two agree."""

from collections.abc import Collection, Sequence

import numpy as np

from benchmark.report.metrics import METRICS, Metric, metric_for
from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.generators import is_generative
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import NOT_RUN, Entry, Table, entries
from benchmark.report.tables.captions import generator_sentences
from benchmark.stats.verdicts import FALSE_DISCOVERIES

SCORES = [metric for metric in METRICS.values() if metric.of_generator]
DISTANCE = METRICS["frechet_distance"]
FEWEST_RANKED = 5  # under which no order of ranks has a p below 0.05


def generators_in(sheet: Sheet, column: Column) -> dict[Row, Cell]:
    """The column's generative methods, each in the metric of its predictions."""
    cells = {row: cell for row, cell in sheet.present(column).items() if cell.runs}
    runs = [run for cell in cells.values() for run in cell.runs.values()]
    if not any(run.bound or run.samples for run in runs):
        return {}
    metric = metric_for(runs, None) if sheet.metric.of_generator else sheet.metric
    found = {row: cell.in_metric(metric) for row, cell in cells.items()}
    return {row: c for row, c in found.items() if c.values and any(map(is_generative, c.ok_runs))}


def paired_means(cell: Cell, metric: Metric) -> tuple[float, float] | None:
    """A generator's mean score and its classifier's, on the seeds that have both."""
    scored = cell.in_metric(metric)
    same_seeds = Cell(cell.metric, {seed: cell.runs[seed] for seed in scored.values})
    if scored.mean is None or same_seeds.mean is None:
        return None
    return scored.mean, same_seeds.mean


def generators_table(sheet: Sheet, column: Column) -> Table | None:
    if not (cells := generators_in(sheet, column)):
        return None
    runs = [run for cell in cells.values() for run in cell.ok_runs]
    shown = [metric for metric in SCORES if any(metric.of(run) is not None for run in runs)]
    likelihoods = {run.bound.likelihood for run in runs if run.bound}

    def score(cell: Cell, metric: Metric) -> Entry:
        own = cell.in_metric(metric)
        if not own.values:
            return Entry(NOT_RUN)
        text = own.score if len(own.values) == len(cell.values) else own.counted_score
        if metric.unit == "nats" and len(likelihoods) > 1 and own.run.bound:
            text += f", {own.run.bound.likelihood}"
        return Entry(text, own.mean)

    rows = [
        [
            *entries(row.title, row.backbone),
            Entry(cell.counted_score, cell.mean),
            *(score(cell, metric) for metric in shown),
        ]
        for row, cell in cells.items()
    ]
    notes = [
        "Mean ± sample sd (number of seeds).",
        "The distance is Fréchet's; precision, recall and class agreement are in per cent."
        * (DISTANCE in shown),
        *generator_sentences(runs, shown),
        relation(cells.values()),
    ]
    names = [metric.title.split()[-1] for metric in shown]
    return Table(
        f"Generators: {column.title}: {sheet.title}",
        ["method", "backbone", next(iter(cells.values())).metric.header, *names],
        rows,
        " ".join(filter(None, notes)),
        keys=2,
        kind="generators",
        datasets=(column.data,),
        methods=list(cells),
        naming=2,
    )


def relation(cells: Collection[Cell]) -> str:
    """Whether better generators classify better, by Spearman's test on each backbone's rows.

    A backbone changes the error and leaves the generator alone, so backbones are not pooled.
    """
    groups: dict[str, list[tuple[float, float]]] = {}
    for cell in cells:
        if means := paired_means(cell, DISTANCE):
            distance, score = means
            groups.setdefault(cell.run.backbone, []).append((distance, cell.metric.as_error(score)))
    return " ".join(_relation(backbone, points) for backbone, points in groups.items())


def _relation(backbone: str, points: list[tuple[float, float]]) -> str:
    distances, errors = zip(*points, strict=True)
    if min(len(set(distances)), len(set(errors))) < FEWEST_RANKED:
        return f"On {backbone}, too few generators differ to tell if better ones classify better."
    rho, p = _rank_correlation(distances, errors)
    verdict = "cannot tell whether better generators classify better"
    if p < FALSE_DISCOVERIES:
        verdict = f"show that better generators classify {'better' if rho > 0 else 'worse'}"
    return (
        f"On {backbone}, these {len(points)} rows {verdict}: the rank correlation of Fréchet "
        f"distance with error is {rho:.2f} (p = {p:.2g})."
    )


def _rank_correlation(x: Sequence[float], y: Sequence[float]) -> tuple[float, float]:
    """Spearman's rho, and its p by permutation, since the usual formula needs many points."""
    from scipy import stats  # slow to import

    by_permutation = stats.PermutationMethod(random_state=np.random.RandomState(0))
    rho, p = stats.pearsonr(stats.rankdata(x), stats.rankdata(y), method=by_permutation)
    return float(rho), float(p)
