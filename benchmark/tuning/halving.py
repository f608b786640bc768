"""Successive halving: from a study's short trials to the one that replaces its recipe, if any.

The best short trials run at full length. Those that then lead the recipe run on further seeds,
which have had no part in choosing them.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import geometric_mean, harmonic_mean

from benchmark.tuning.study import Study, Trial

SHORT = 1 / 3  # of the steps, in the search
PROMOTED = 1 / 4  # of the trials, to full length
LEADERS = 2
FURTHER_SEEDS = 2
ERROR_MARGIN, RMSE_MARGIN = 0.05, 0.025  # half of the gaps that reports call equivalent

Errors = dict[Trial, list[float]]
"""Each trial's error on each seed. A trial with a failed or diverged run is left out."""


def finalist_count(trials: int) -> int:
    return min(max(math.ceil(PROMOTED * trials), LEADERS), trials - 1)


def search_scale(trials: int) -> float:
    """The share of its steps that a trial takes in the search. A few are not worth screening."""
    return SHORT if trials * SHORT + finalist_count(trials) + 1 < trials else 1.0


def further_seeds(seeds: Collection[int]) -> list[int]:
    return [max(seeds) + 1 + n for n in range(FURTHER_SEEDS)]


def margin_for(error: float, rows: Collection[int], has_classes: bool) -> float:
    """The share of the recipe's error that a trial must remove, given each dataset's scored rows.

    Further seeds score the same rows again, so few rows need more: luck removes about sqrt(n) of n
    mistakes. A squared error has a term for each row, and its root moves half as much.
    """
    worth = len(rows) * harmonic_mean(rows)  # every dataset counts alike, so the smallest decides
    n = worth * error / 100 if has_classes else worth
    luck = (math.sqrt(n) + 1) / n
    return min(max(ERROR_MARGIN, luck) if has_classes else max(RMSE_MARGIN, luck / 2), 1)


@dataclass
class Halving:
    study: Study
    margin: float = ERROR_MARGIN
    """The share of the recipe's errors that a trial must remove to replace it."""
    full_length: Errors = field(default_factory=dict)
    confirmed: Errors = field(default_factory=dict)

    @property
    def recipe(self) -> Trial:
        return self.study.trials[0]

    def finalists(self) -> list[Trial]:
        """The trials to run at full length."""
        searched = {t: [t.error] for t in self.study.trials if t.error is not None}
        return [self.recipe, *self._best_first(searched)[: finalist_count(len(self.study.trials))]]

    def leaders(self) -> list[Trial]:
        """The trials to run on further seeds. There are none if the recipe leads."""
        bar = geometric_mean(self.full_length.get(self.recipe, [math.inf]))
        best = self._best_first(self.full_length)[:LEADERS]
        ahead = [trial for trial in best if geometric_mean(self.full_length[trial]) < bar]
        return [self.recipe, *ahead] if ahead else []

    @property
    def chosen(self) -> Trial | None:
        """The best leader that wins by the margin on each further seed, or else the recipe."""
        trained = self.recipe in self.full_length
        recipe = self.confirmed.get(self.recipe) if trained else None
        bars = [(1 - self.margin) * error for error in recipe or [math.inf] * FURTHER_SEEDS]
        for trial in self._best_first(self.confirmed):
            if all(error < bar for error, bar in zip(self.confirmed[trial], bars, strict=True)):
                return trial
        return self.recipe if trained else None

    @property
    def last_errors(self) -> tuple[float | None, float | None]:
        """The errors of the recipe and of its best rival, in the last round that they ran."""
        errors = self.confirmed or self.full_length
        rivals = self._best_first(errors)
        rival = self.chosen if self.chosen in rivals else next(iter(rivals), None)
        recipe, best = (errors.get(trial) if trial else None for trial in (self.recipe, rival))
        return geometric_mean(recipe) if recipe else None, geometric_mean(best) if best else None

    def _best_first(self, errors: Errors) -> list[Trial]:
        """The trials other than the recipe, by rising error."""
        rivals = [trial for trial in errors if trial is not self.recipe]
        return sorted(rivals, key=lambda trial: geometric_mean(errors[trial]))
