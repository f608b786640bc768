"""The verdicts on the contrasts of one column: better, worse, equivalent or cannot tell.

Each has a t-test of its own, and Benjamini and Hochberg's correction holds the rate of false
discoveries among them. tests/benchmark/stats/test_calibration.py simulates that, and the power.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from benchmark.stats.contrasts import MAX_RATIO, Contrast
from benchmark.stats.estimate import LEVEL, t_quantile

BETTER, WORSE, EQUIVALENT, CANNOT_TELL = "better", "worse", "equivalent", "cannot tell"
TOO_FEW, FAILED, CONFLICT = "too few seeds", "seeds were lost", "mixed evidence"
FEW_ROWS = "too few scored rows"
FALSE_DISCOVERIES = round(1 - LEVEL, 10)
POWER = 0.8
SEEDS = (5, 8, 10, 15, 20, 30, 50, 100)
"""The numbers of seeds, or of datasets, that are advised."""


class Gain(NamedTuple):
    """A contrast's estimates and its verdict. Its intervals are its own, and uncorrected."""

    mean: float
    """The mean paired difference in the metric's units, with its interval in `low` and `high`."""
    n: int
    low: float | None = None
    high: float | None = None
    p: float | None = None
    """The corrected p. The verdict is better or worse if, and only if, it is under 0.05."""
    removed: float | None = None
    """The per cent of the rival's errors that we lack. None if it makes none."""
    removed_low: float | None = None
    removed_high: float | None = None
    won: int = 0
    verdict: str = CANNOT_TELL
    reason: str = ""
    """Why it cannot tell, if that is more than noise."""
    seeds_needed: int | None = None
    """About how many seeds in all would tell, if the gap and its spread are as they seem."""
    datasets_needed: int | None = None
    """About how many datasets would, where the interval is over datasets."""


def corrected(p_values: Sequence[float]) -> list[float]:
    """The p values under Benjamini and Hochberg's correction."""
    found, least = list(p_values), 1.0
    ranked = list(enumerate(sorted(range(len(found)), key=found.__getitem__), 1))
    for rank, index in reversed(ranked):
        found[index] = least = min(least, p_values[index] * len(found) / rank)
    return found


def p_of_a_gap(contrast: Contrast) -> float:
    """The uncorrected p that the side which seems ahead is so."""
    ahead = contrast.log_ratio.value > 0
    if contrast.conflicting or (contrast.we_failed if ahead else contrast.they_failed):
        return 1.0

    # The best of several rivals owes some of its lead to luck.
    return min(contrast.log_ratio.p * (1 if ahead else contrast.chosen_among), 1.0)


def p_of_equivalence(contrast: Contrast) -> float:
    """Two one-sided tests. Their p is doubled, so that it agrees with the two-sided interval."""
    if contrast.we_failed or contrast.they_failed:
        return 1.0
    nearer_margin = contrast.log_ratio._replace(value=-abs(contrast.log_ratio.value))
    return 0.0 if contrast.identical else 2 * nearer_margin.p_above(-math.log(contrast.margin))


def judge(contrasts: Sequence[Contrast]) -> list[Gain]:
    """The gain of each contrast, with a verdict that is corrected for all of them."""
    tested = [index for index, contrast in enumerate(contrasts) if contrast.testable]
    gaps = corrected([p_of_a_gap(contrasts[index]) for index in tested])
    ties = corrected([p_of_equivalence(contrasts[index]) for index in tested])
    p_values = dict(zip(tested, zip(gaps, ties, strict=True), strict=True))

    # This is the level that one more discovery would have to meet.
    discoveries = sum(p < FALSE_DISCOVERIES for p in gaps)
    level = FALSE_DISCOVERIES * min((discoveries + 1) / max(len(tested), 1), 1)
    return [
        _decided(contrast, *p_values[index], level) if index in p_values else _untested(contrast)
        for index, contrast in enumerate(contrasts)
    ]


def _untested(contrast: Contrast) -> Gain:
    needed = math.ceil(SEEDS[0] / max(contrast.folds, 1))
    return _estimates(contrast)._replace(reason=TOO_FEW, seeds_needed=needed)


def _decided(contrast: Contrast, p_gap: float, p_tie: float, level: float) -> Gain:
    gain = _estimates(contrast)._replace(p=p_gap)
    if p_gap < FALSE_DISCOVERIES:
        return gain._replace(verdict=BETTER if contrast.log_ratio.value > 0 else WORSE)
    if p_tie < FALSE_DISCOVERIES:
        return gain._replace(verdict=EQUIVALENT)
    if contrast.we_failed or contrast.they_failed:
        return gain._replace(reason=FAILED)
    if contrast.conflicting and contrast.log_ratio.p < FALSE_DISCOVERIES:
        return gain._replace(reason=CONFLICT)
    needed = _sample_needed(contrast, level)
    if contrast.over_datasets:
        reason = "" if needed else f"over {SEEDS[-1]} datasets"
        return gain._replace(datasets_needed=needed, reason=reason)
    if not _would_tell(contrast, math.inf, level):
        return gain._replace(reason=FEW_ROWS)
    return gain._replace(seeds_needed=needed)


def _estimates(contrast: Contrast) -> Gain:
    ours, theirs = contrast.ours, contrast.theirs

    def removed(log_ratio: float) -> float | None:
        """The ratio in words. No error can pass the ceiling."""
        if not any(theirs):
            return None
        return 100 * (1 - min(math.exp(min(-log_ratio, 50)), contrast.ceiling / fmean(theirs)))

    won = sum(a < b for a, b in zip(ours, theirs, strict=True))
    share = removed(contrast.log_ratio.value if any(ours) else math.inf)
    gain = Gain(contrast.difference.value, len(ours), removed=share, won=won)
    if not contrast.testable:
        return gain
    _, low, high = contrast.log_ratio.interval
    if any(a * MAX_RATIO < b for a, b in zip(ours, theirs, strict=True)):  # its ratio was capped
        high = math.inf
    gain = gain._replace(removed_low=removed(low), removed_high=removed(high))
    if not contrast.difference.freedom:
        return gain

    # Where only the ratio shows the sign, it bounds the difference.
    _, least, most = contrast.difference.interval
    if least <= 0 < low and not contrast.conflicting:
        least = min(-math.expm1(-low) * min(theirs), gain.mean)
    if high < 0 <= most and not contrast.conflicting:
        most = max(math.expm1(high) * min(ours), gain.mean)
    return gain._replace(low=max(least, -contrast.ceiling), high=min(most, contrast.ceiling))


def _sample_needed(contrast: Contrast, level: float) -> int | None:
    """The fewest seeds, or datasets, that would tell."""
    for seeds in SEEDS:
        repeats = seeds * max(contrast.folds, 1)
        if repeats > contrast.repeats and _would_tell(contrast, repeats, level):
            return seeds
    return None


def _would_tell(contrast: Contrast, repeats: float, level: float) -> bool:
    """Whether so many repeats would likely show the gap, or that it is small."""
    gap = abs(contrast.log_ratio.value)
    distance = max(gap, math.log(contrast.margin) - gap)
    error = math.hypot(contrast.spread / math.sqrt(repeats), contrast.least_error)
    return distance > _standard_errors_needed(repeats, level) * error


@lru_cache(maxsize=1024)
def _standard_errors_needed(n: float, level: float) -> float:
    return t_quantile(1 - level / 2, n - 1) + t_quantile(POWER, n - 1)
