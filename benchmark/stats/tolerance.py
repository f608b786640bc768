"""How far a retrained error may stray from a baseline's, and which drops that catches.

A baseline has one error for each of n initial seeds, its repeats. A check averages k further runs.
With Gaussian noise, the gap between the two means over sd * sqrt(1/k + 1/n) follows Student's t.
More repeats only make the sd surer, so no tolerance falls under 2.6 sd without more runs.
"""

import math
from collections.abc import Sequence
from statistics import fmean, stdev, variance

from benchmark.stats.estimate import LEVEL, t_interval, t_quantile

CONFIDENCE = 0.995
"""The chance that unchanged code stays within the tolerance."""
POWER = 0.95
"""The chance with which a drop must fail a check, to count as caught."""
MOST_RUNS = 5
REPEATS_PER_RUN = 4  # a repeat is paid for once, and a run in every check
MOST_REPEATS = MOST_RUNS * REPEATS_PER_RUN
REPEATS_PER_ROUND = 5

Errors = Sequence[float]


def error_rate_floor(error: float, rows: int, standard_errors: float) -> float:
    """A tolerance of so many standard errors of an error rate in per cent, and two rows or more."""
    return max(standard_errors * math.sqrt(error * (100 - error) / rows), 2 * 100 / rows)


def rmse_floor(rmse: float, rows: int, standard_errors: float) -> float:
    """A tolerance of so many standard errors of the RMSE of Gaussian errors."""
    return standard_errors * rmse / math.sqrt(2 * rows)


def _bound(chance: float, errors: Errors, repeats: int, runs: int) -> float:
    """The gap between a check's mean and a baseline's that noise stays under, with this chance."""
    return t_quantile(chance, repeats - 1) * stdev(errors) * math.sqrt(1 / runs + 1 / repeats)


def tolerance(errors: Errors, runs: int, floor: float) -> float:
    """The one-sided prediction interval for a check's mean. The floor is for repeats that tie."""
    return max(_bound(CONFIDENCE, errors, len(errors), runs), floor)


def smallest_drop(errors: Errors, runs: int, floor: float) -> float:
    """The least loss of accuracy that is caught. One of the tolerance is, half of the time."""
    return tolerance(errors, runs, floor) + _bound(POWER, errors, len(errors), runs)


def gain(errors: Errors, control: Errors) -> float:
    return fmean(control) - fmean(errors)


def gain_needed(
    errors: Errors,
    control: Errors,
    floor: float,
    repeats: int = MOST_REPEATS,
    runs: int = MOST_RUNS,
) -> float:
    """The least gain whose loss is caught. A method that lost it may be as noisy as its control."""
    allowed = max(_bound(CONFIDENCE, errors, repeats, runs), floor)
    return allowed + _bound(POWER, max(errors, control, key=stdev), repeats, runs)


def runs_needed(errors: Errors, control: Errors, floor: float) -> int | None:
    """The fewest runs with which a check catches the loss of the gain, if these repeats allow."""
    repeats = len(errors)
    most = min(max(repeats // REPEATS_PER_RUN, 1), MOST_RUNS)
    for runs in range(1, most + 1):
        if gain(errors, control) > gain_needed(errors, control, floor, repeats, runs):
            return runs
    return None


def repeats_wanted(errors: Errors, control: Errors, floor: float) -> int:
    """The repeats to have next. They are no more than now if that is enough, or is hopeless."""
    repeats = len(errors)
    if repeats >= MOST_REPEATS or runs_needed(errors, control, floor):
        return repeats

    # Give up once even the gain's upper bound would be too small at the limit.
    standard_error = math.sqrt((variance(errors) + variance(control)) / repeats)
    at_best = t_interval(gain(errors, control), standard_error, repeats - 1, LEVEL).high
    if at_best <= gain_needed(errors, control, floor):
        return repeats
    return min(repeats + REPEATS_PER_ROUND, MOST_REPEATS)
