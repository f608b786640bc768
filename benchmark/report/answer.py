"""For a user's own data: which method beats labels alone, by how much, and how surely.

A small test set is a greater source of doubt than the seeds, so the interval here counts both.
"""

import math
from pathlib import Path
from statistics import NormalDist

from benchmark.report.model.cells import Cell, Column, Gain, Row, Sheet
from benchmark.report.model.comparisons import gain_text
from benchmark.report.model.intervals import LEVEL, MIN_SEEDS, Pair, Pool
from benchmark.report.model.intervals import gains as paired_gains
from benchmark.report.model.table import Entry, Table, entries
from benchmark.storage.records import WEIGHTS_FILE, Record

MAJORITY = 0.8


def gain_over_rows(pairs: list[tuple[Record, Record]], comparisons: int = 1) -> Gain:
    """The first runs' advantage in points of accuracy, paired by seed and by test row."""
    import numpy as np
    from scipy import stats

    n, seeds = sum(map(sum, pairs[0][0].confusion or [])), len(pairs)

    def bits(run: Record) -> np.ndarray:
        return np.unpackbits(np.frombuffer(bytes.fromhex(run.hits or ""), np.uint8))[:n] * 100.0

    gaps = np.array([bits(run) - bits(baseline) for run, baseline in pairs])
    if seeds < MIN_SEEDS:  # runs may differ by far more than the rows' luck
        return Gain(float(gaps.mean()), seeds)

    # One made-up row won by each side keeps a few rows that agree from looking like certainty.
    parts = [
        (np.append(gaps.mean(0), [100, -100]).var(ddof=1) / n, n + 1),
        (gaps.mean(1).var(ddof=1) / seeds, seeds - 1),
    ]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / df for part, df in parts)  # Welch and Satterthwaite
    half = float(stats.t.isf((1 - LEVEL) / 2 / comparisons, freedom)) * math.sqrt(variance)
    mean = float(gaps.mean())
    return Gain(mean, seeds, max(mean - half, -100), min(mean + half, 100))


def _gain(cell: Cell, pairs: list[tuple[Record, Record]], comparisons: int) -> Gain:
    """Folds score different rows, so their spread has the rows' luck in it already."""
    run = pairs[0][0]
    if not run.folds:
        return gain_over_rows(pairs, comparisons)
    differences = [(baseline.error or 0) - (ours.error or 0) for ours, baseline in pairs]
    pair = Pair(differences, 100 / cell.scored_rows, 1 / (run.folds - 1))
    return paired_gains([(pair, Pool())], comparisons)[0] or Gain(0, 0)


def _error(cell: Cell) -> float:
    return sum(run.error or 0 for run in cell.ok_runs) / len(cell.ok_runs)


def _pairs(cells: dict[Row, Cell]) -> dict[Row, list[tuple[Record, Record]]]:
    """Each method's runs beside those of the strongest baseline on its backbone."""
    found = {}
    for row, cell in cells.items():
        rivals = [c for r, c in cells.items() if r.is_baseline and r.backbone == row.backbone]
        if rivals and not row.is_baseline:
            by_split = {(r.seed, r.digests.split): r for r in min(rivals, key=_error).ok_runs}
            pairs = [(run, by_split.get((run.seed, run.digests.split))) for run in cell.ok_runs]
            found[row] = [(run, other) for run, other in pairs if other]
    return {row: pairs for row, pairs in found.items() if pairs}


def beats_the_commonest_class(runs: list[Record], comparisons: int = 1) -> bool:
    """McNemar's test of the mean run, against always answering the test rows' commonest class."""
    won = lost = 0.0
    seeds = len({run.seed for run in runs})  # a seed's folds make up one test
    for run in runs:
        matrix = run.confusion or []
        sizes, right = list(map(sum, matrix)), [row[k] for k, row in enumerate(matrix)]
        commonest = sizes.index(max(sizes))
        won += (sum(right) - right[commonest]) / seeds
        lost += (sizes[commonest] - right[commonest]) / seeds
    return won - lost > NormalDist().inv_cdf(1 - (1 - LEVEL) / comparisons) * math.sqrt(won + lost)


def _verdict(gain: Gain, cell: Cell, comparisons: int) -> str:
    if cell.one_class:
        return "predicts one class"
    if gain.low is None or gain.high is None:
        return "too few seeds to tell"
    if gain.low > 0 and not beats_the_commonest_class(cell.ok_runs, comparisons):
        return "not shown to beat the commonest class"
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "cannot tell"


def answer(sheet: Sheet, column: Column) -> Table:
    """Without rows for a built-in dataset, with nothing to compare, or where accuracy misleads."""
    cells = {
        row: cell
        for row, cell in sheet.present(column).items()
        if cell.values and all(run.hits and not run.rare_classes for run in cell.ok_runs)
    }
    pairs = _pairs(cells)
    gains = {row: _gain(cells[row], found, len(pairs)) for row, found in pairs.items()}
    verdicts = {row: _verdict(gain, cells[row], len(gains)) for row, gain in gains.items()}
    ordered = sorted(gains.items(), key=lambda item: -item[1].mean)
    rows = [
        [*entries(row.title, row.backbone), Entry(gain_text(gain), gain.mean), Entry(verdicts[row])]
        for row, gain in ordered
    ]
    return Table(
        f"Which method beats labels alone? {column.title}: {sheet.protocol.title}",
        ["method", "backbone", "gain in accuracy", "verdict"],
        rows,
        " ".join(_sentences(cells, gains, verdicts)) if rows else "",
        keys=2,
        wraps=True,
        kind="answer",
        datasets=(column.data,),
        methods=[row for row, _ in ordered],
        naming=2,
    )


def _sentences(
    cells: dict[Row, Cell], gains: dict[Row, Gain], verdicts: dict[Row, str]
) -> list[str]:
    winners = [row for row in gains if verdicts[row] == "better"]
    best = min(winners or cells, key=lambda row: (cells[row].one_class, _error(cells[row])))
    run = cells[best].ok_runs[0]
    sizes = list(map(sum, run.confusion or []))
    untried = [
        name for name in run.problem.table_baselines if name not in {row.method for row in cells}
    ]
    if not winners:
        said = ["No method is shown to beat labels alone."]
    elif untried and best.backbone == "mlp" and "graph" not in run.scenario:
        said = [
            f"{best.title} is {gains[best].mean:.1f} points ahead of the baselines that ran. "
            f"On the labels alone, {' or '.join(untried)} may do as well: "
            "add baseline to --methods."
        ]
    else:
        said = [f"{best.title} beats labels alone by {gains[best].mean:.1f} points."]
    if "graph" not in run.scenario:
        said.append("bench select tests this on all your labels, and makes a model.")
    if max(gain.n for gain in gains.values()) >= MIN_SEEDS and not run.folds:
        said.append(
            f"The intervals hold together at {LEVEL:.0%}, and count the luck of the {sum(sizes)} "
            "test rows as well as that of the seeds."
        )
    if min(gain.n for gain in gains.values()) < MIN_SEEDS:
        said.append(f"It takes {MIN_SEEDS} seeds to see how runs vary: add --seeds 0-4.")
    if (share := max(sizes) / sum(sizes)) >= MAJORITY and run.classes:
        said.append(
            f"{share:.0%} of the test rows are {run.classes[sizes.index(max(sizes))]}, so see also "
            "bench report --metric balanced_accuracy."
        )
    folders = [run.folder for run in cells[best].ok_runs if run.folder]
    if run.folds:
        return said  # each of its models lacks a fold of the labels
    if "graph" in run.scenario and folders:
        place = Path(*folders[0].parts[-2:], "training_rows.csv").as_posix()
        return [*said, f"What {best.title} makes of the other nodes is in the results, as {place}"]
    if kept := [folder for folder in folders if (folder / WEIGHTS_FILE).is_file()]:
        said.append(
            f"For bench predict, {best.title} ({best.backbone}) is in the results under "
            f"{Path(*kept[0].parts[-2:]).as_posix()}"
        )
    elif folders:
        said.append(f"The weights of {best.title} are not here; --force trains them again.")
    return said
