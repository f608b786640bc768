"""An estimate with its confidence interval, and the parts that every test here shares."""

import math
from typing import NamedTuple

LEVEL = 0.95
"""The confidence of every interval. A two-sided one ends at the quantile `TWO_SIDED`."""
TWO_SIDED = (1 + LEVEL) / 2


class Estimate(NamedTuple):
    """A value and the ends of its confidence interval."""

    mean: float
    low: float
    high: float


def fold_overlap(folds: int) -> float:
    """The ratio of scored to training rows under cross-validation, and 0 without folds.

    The folds' training sets overlap, so a mean of n folds' scores has the variance of one score
    times `1 / n + fold_overlap` (Nadeau and Bengio, 2003). A mean over the rows of one pass through
    the folds has its variance multiplied by `1 + fold_overlap`.
    """
    return 1 / (folds - 1) if folds else 0.0


def t_quantile(quantile: float, freedom: float = math.inf) -> float:
    """A quantile of Student's t, which is the normal's with infinite degrees of freedom."""
    from scipy import special  # slow to import, and not needed by every command

    return float(special.stdtrit(freedom, quantile))


def t_interval(
    mean: float, standard_error: float, freedom: float = math.inf, quantile: float = TWO_SIDED
) -> Estimate:
    """Student's interval. With `quantile=LEVEL`, each end is a one-sided bound."""
    half = t_quantile(quantile, freedom) * standard_error
    return Estimate(mean, mean - half, mean + half)


class Mean(NamedTuple):
    """A mean with its standard error. Without degrees of freedom it cannot be tested."""

    value: float
    standard_error: float = 0.0
    freedom: float = 0.0

    @property
    def interval(self) -> Estimate:
        return t_interval(*self)

    def p_above(self, bound: float) -> float:
        """The one-sided p of Student's test that the true mean is above the bound."""
        from scipy import special

        return float(special.stdtr(self.freedom, (bound - self.value) / self.standard_error))

    @property
    def p(self) -> float:
        """The two-sided p of Student's test that the true mean is not zero."""
        return 2 * self._replace(value=abs(self.value)).p_above(0)
