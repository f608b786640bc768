"""How far a retrained error may stray from earlier ones, before that counts as a change."""

import math
from collections.abc import Sequence
from statistics import stdev

from benchmark.stats.estimate import t_quantile

CONFIDENCE = 0.995


def error_rate_floor(error: float, rows: int, standard_errors: float) -> float:
    """So many standard errors of an error rate in per cent, and at least two rows."""
    return max(standard_errors * math.sqrt(error * (100 - error) / rows), 2 * 100 / rows)


def rmse_floor(rmse: float, rows: int, standard_errors: float) -> float:
    """So many standard errors of the RMSE of Gaussian errors."""
    return standard_errors * rmse / math.sqrt(2 * rows)


def tolerance(errors: Sequence[float], floor: float) -> float:
    """The one-sided prediction interval for one more run. The floor is for runs that tie."""
    n = len(errors)
    return max(t_quantile(CONFIDENCE, n - 1) * stdev(errors) * math.sqrt(1 + 1 / n), floor)
