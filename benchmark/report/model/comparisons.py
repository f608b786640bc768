"""Gains, marks and ranks within a column. Methods are only ever compared on one backbone."""

from collections import defaultdict
from collections.abc import Iterable
from math import comb

from benchmark.report.metrics import Metric
from benchmark.report.model.blocks import blocks
from benchmark.report.model.cells import Cell, Column, Gain, Row, Sheet
from benchmark.report.model.grouping import make_sheets
from benchmark.report.model.intervals import LEVEL, MIN_SEEDS, Pair, Pool, gains
from benchmark.storage.records import Declined, Record


def compared_sheets(
    records: Iterable[Record], declined: Iterable[Declined], metric: Metric
) -> list[Sheet]:
    """Sheets whose cells have their gain over the baseline, their mark and their rank."""
    sheets = make_sheets(records, declined, metric)
    for sheet in sheets:
        groups: list[tuple[list[Cell], Pool]] = []
        for block in blocks(sheet):
            backbones = [
                (cells, Pool.among([*cells.values()]))
                for column in block.columns
                for cells in _by_backbone(sheet, column)
            ]
            _add_gains(backbones)
            groups += [
                ([c for c in cells.values() if not c.failed_seeds], p) for cells, p in backbones
            ]
        for column in sheet.columns:
            _add_control_gains(sheet.present(column).values())
        _add_marks(groups)
    return sheets


def _by_backbone(sheet: Sheet, column: Column) -> list[dict[Row, Cell]]:
    found: dict[str, dict[Row, Cell]] = defaultdict(dict)
    for row, cell in sheet.present(column).items():
        if cell.values:
            found[row.backbone][row] = cell
    return list(found.values())


def _merit(cell: Cell) -> float:
    return float(f"{cell.metric.sign * (cell.mean or 0.0):.11g}")


def _add_gains(backbones: list[tuple[dict[Row, Cell], Pool]]) -> None:
    """Of several baselines, or settings of one, the strongest is the one to beat."""
    methods, pairs = [], []
    for cells, pool in backbones:
        if baselines := [cell for row, cell in cells.items() if row.is_baseline]:
            baseline = max(baselines, key=_merit)
            others = [cell for row, cell in cells.items() if not row.is_baseline]
            methods += others
            pairs += [(Pair.of(cell, baseline), pool) for cell in others]
    for cell, gain in zip(methods, gains(pairs), strict=True):
        cell.gain = gain


def _add_control_gains(cells: Iterable[Cell]) -> None:
    controls = [(cell, control) for cell in cells for control in cell.controls.values()]
    pairs = [Pair.of(cell, control) for cell, control in controls]
    pool = Pool.of(pairs, sum(len(pair.differences) >= MIN_SEEDS for pair in pairs))
    for (_, control), gain in zip(controls, gains([(p, pool) for p in pairs]), strict=True):
        control.gain = gain


def _add_marks(groups: list[tuple[list[Cell], Pool]]) -> None:
    """The best is picked from the same scores, so every pair of a group counts as a comparison."""
    rivals, pairs = [], []
    for cells, pool in groups:
        if len(cells) > 1:
            _rank(cells)
            best = max(cells, key=_merit)
            others = [cell for cell in cells if not cell.mark]
            rivals += others
            pairs += [(Pair.of(cell, best), pool) for cell in others]
    comparisons = sum(
        comb(sum(len(c.values) >= MIN_SEEDS for c in cells), 2) for cells, _ in groups
    )
    for cell, gap in zip(rivals, gains(pairs, comparisons), strict=True):
        if gap is None or gap.p is None or gap.p >= 1 - LEVEL:
            cell.mark = "tied"


def _rank(cells: list[Cell]) -> None:
    """Equal cells share their mean rank."""
    merits = sorted(map(_merit, cells), reverse=True)
    for cell in cells:
        cell.rank = merits.index(_merit(cell)) + (merits.count(_merit(cell)) + 1) / 2
        cell.mark = "best" if _merit(cell) == merits[0] else None


def gain_text(gain: Gain | None, digits: int = 2) -> str:
    """`digits` are those of the scores. A wide interval takes fewer."""
    if gain is None:
        return ""
    mean = f"{gain.mean:+.{digits}f}"
    if gain.low is None or gain.high is None:
        return mean
    width = (gain.high - gain.low) * 10 ** (digits - 2)
    digits = max(0, digits + (-1 if width >= 0.2 else 0 if width >= 0.02 else 2))
    return f"{mean} [{gain.low:+.{digits}f}, {gain.high:+.{digits}f}]"


def gain_note(sheet: Sheet) -> str:
    baseline = sheet.protocol.problem.baseline_kind
    return (
        f"Gain is in {sheet.metric.gain_unit} over the best {baseline} baseline on the same "
        f"backbone, paired by seed. The intervals hold together at {LEVEL:.0%}; under {MIN_SEEDS} "
        "shared seeds are too few to tell, and get none."
    )
