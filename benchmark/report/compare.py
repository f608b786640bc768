"""Paired comparisons within a column. Methods are only ever compared on one backbone."""

import warnings
from collections import defaultdict
from collections.abc import Iterable

from benchmark.records import BASELINE, Declined, Record
from benchmark.report.cells import Cell, Gain, Row, Sheet
from benchmark.report.metrics import Metric
from benchmark.report.sorting import make_sheets

MIN_SEEDS = 3
LEVEL = 0.95


def compared_sheets(
    records: Iterable[Record], declined: Iterable[Declined], metric: Metric
) -> list[Sheet]:
    """Sheets whose cells have their gain over the baseline, their mark and their rank."""
    sheets = make_sheets(records, declined, metric)
    gains: list[tuple[Cell, Cell]] = []
    rivals: list[tuple[Cell, Cell]] = []
    for sheet in sheets:
        for column in sheet.columns:
            by_backbone: dict[str, dict[Row, Cell]] = defaultdict(dict)
            for row, cell in sheet.present(column).items():
                if cell.values:
                    by_backbone[row.backbone][row] = cell
            for cells in by_backbone.values():
                gains += _with_baseline(cells)
                rivals += _ranked([cell for cell in cells.values() if not cell.losses])
    for (cell, _), gain in zip(gains, paired(gains), strict=True):
        cell.gain = gain
    all_cells = (cell for sheet in sheets for cell in sheet.cells.values())
    controls = [(cell, c) for cell in all_cells for c in cell.controls.values()]
    for (_, control), gain in zip(controls, paired(controls), strict=True):
        control.gain = gain
    for (cell, _), gap in zip(rivals, paired(rivals), strict=True):
        if gap is None or gap.p is None or gap.p >= 1 - LEVEL:
            cell.mark = "tied"
    return sheets


def _merit(cell: Cell) -> float:
    return round(cell.metric.sign * (cell.mean or 0.0), 9)


def _with_baseline(cells: dict[Row, Cell]) -> list[tuple[Cell, Cell]]:
    """Where the baseline ran with several settings, the strongest is the one to beat."""
    baselines = [cell for row, cell in cells.items() if row.method == BASELINE]
    if not baselines:
        return []
    baseline = max(baselines, key=_merit)
    return [(cell, baseline) for row, cell in cells.items() if row.method != BASELINE]


def _ranked(cells: list[Cell]) -> list[tuple[Cell, Cell]]:
    """Ranks the cells, with equal ones sharing their mean rank; pairs the rest with the best."""
    if len(cells) < 2:
        return []
    merits = sorted(map(_merit, cells), reverse=True)
    for cell in cells:
        cell.rank = merits.index(_merit(cell)) + (merits.count(_merit(cell)) + 1) / 2
        cell.mark = "best" if _merit(cell) == merits[0] else None
    return [(cell, max(cells, key=_merit)) for cell in cells if not cell.mark]


def paired(pairs: list[tuple[Cell, Cell]]) -> list[Gain | None]:
    """The first cell's advantage in each pair, by a paired t-test over the splits they share."""
    differences = [
        [
            a.metric.sign * (value - b.values[seed])
            for seed, value in a.values.items()
            if seed in b.values and a.runs[seed].digests.split == b.runs[seed].digests.split
        ]
        for a, b in pairs
    ]
    gains = [Gain(sum(d) / len(d), len(d)) if d else None for d in differences]
    for n in {len(d) for d in differences if len(d) >= MIN_SEEDS}:
        from scipy import stats  # slow to import, and not needed for a single seed

        places = [place for place, d in enumerate(differences) if len(d) == n]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no spread
            test = stats.ttest_1samp([differences[place] for place in places], 0, axis=1)
            interval = test.confidence_interval(LEVEL)
        for place, low, high, p in zip(places, *interval, test.pvalue, strict=True):
            mean = sum(differences[place]) / n
            if len(set(differences[place])) == 1:
                low, high, p = mean, mean, mean == 0
            gains[place] = Gain(mean, n, float(low), float(high), float(p))
    return gains


def gain_text(gain: Gain | None) -> str:
    if gain is None:
        return ""
    if gain.low is None:
        return f"{gain.mean:+.2f}"
    return f"{gain.mean:+.2f} [{gain.low:+.1f}, {gain.high:+.1f}]"


GAIN_NOTE = (
    "Gain is in points over the labels-only baseline on the same backbone, paired by seed, with "
    f"a {LEVEL:.0%} t interval; under {MIN_SEEDS} shared seeds are too few to tell, and get none."
)
