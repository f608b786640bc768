"""The search for one method's settings on one backbone.

Its proposals depend only on its seed and on the errors of earlier rounds. So a command that is
given again proposes the same trials, and finds their runs finished.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from methods import Search

FIRST_ROUND = 6  # the recipe, and random trials
LATER_ROUNDS = 3
LOST = 1e9  # the error that a failed or diverged trial counts as
DIGITS = 3


@dataclass
class Trial:
    settings: dict[str, Any]
    """The values that it tries. The recipe itself has none."""
    error: float | None = None
    """The mean over its runs, unless one of them failed or diverged."""


@dataclass
class Study:
    method: str
    backbone: str
    recipe: dict[str, Any]
    space: dict[str, Search]
    seed: int
    trials: list[Trial] = field(default_factory=list)

    def __post_init__(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=FIRST_ROUND // 2, seed=self.seed, multivariate=True, constant_liar=True
        )
        self._study = optuna.create_study(sampler=sampler)
        self._ranges = {name: self._distribution(name) for name in self.space}
        self._asked: list[tuple[optuna.Trial, Trial]] = []

    def _distribution(self, name: str) -> BaseDistribution:
        search = self.space[name]
        assert search.low is not None and search.high is not None
        if isinstance(self.recipe[name], int):
            return IntDistribution(math.ceil(search.low), math.floor(search.high), log=search.log)
        return FloatDistribution(search.low, search.high, log=search.log)

    def _within_range(self, name: str, value: float | None) -> Any:
        bounds: Any = self._ranges[name]
        return min(max(bounds.low if value is None else value, bounds.low), bounds.high)

    def ask(self, count: int) -> list[Trial]:
        """The next trials. With nothing to search, there is only the recipe."""
        if not self.trials:
            self._study.enqueue_trial(
                {n: self._within_range(n, self.recipe[n]) for n in self.space}
            )
        self._asked = []
        for _ in range(count if self.space else not self.trials):
            asked = self._study.ask(self._ranges)
            rounded = {name: self._rounded(name, value) for name, value in asked.params.items()}
            self.trials.append(trial := Trial(rounded if self.trials else {}))
            self._asked.append((asked, trial))
        return [trial for _, trial in self._asked]

    def _rounded(self, name: str, value: float) -> float:
        short = value if isinstance(value, int) else float(f"{value:.{DIGITS}g}")
        return self._within_range(name, short)

    def tell(self) -> None:
        """Gives the sampler the errors of the trials that were last asked for."""
        for asked, trial in self._asked:
            self._study.tell(asked, LOST if trial.error is None else trial.error)

    @property
    def best(self) -> Trial | None:
        """The first trial with the lowest error."""
        scored = [trial for trial in self.trials if trial.error is not None]
        return min(scored, key=lambda trial: trial.error or 0, default=None)


def round_sizes(trials: int) -> list[int]:
    """The trials of each round. They do not depend on `--jobs`, so that the result does not."""
    ends = [0, *range(FIRST_ROUND, trials, LATER_ROUNDS), trials]
    return [end - start for start, end in pairwise(ends)]
