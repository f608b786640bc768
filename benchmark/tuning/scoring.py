"""Training a round of trials, and reading each one's error from its records."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmark.engines.runner import Runner
from benchmark.planning.grid import Grid, build_grid
from benchmark.planning.job import Job
from benchmark.planning.sharing import with_sharing
from benchmark.report.metrics import balanced_accuracy, is_unbalanced
from benchmark.storage.records import RARE, Record, Spec
from benchmark.suite.model import load_suite
from benchmark.tuning.halving import Errors
from benchmark.tuning.study import Trial

Pair = tuple[str, str]
"""A method and its backbone."""


def pair_of(spec: Spec) -> Pair:
    return spec.method, spec.backbone


def _cell_of(spec: Spec) -> tuple[str, int, str]:
    return spec.dataset, spec.labels, str(spec.scenario)


@dataclass(frozen=True)
class TrialScorer:
    runner: Runner
    recipes: Grid
    """The runs of each method's recipe. A trial needs a score in each of their cells."""

    alike: int
    """About how many whole runs the search takes of each recipe, which may repay compiling."""

    def errors(self, asked: dict[Pair, list[Trial]], **changes: Any) -> dict[Pair, Errors]:
        """Trains the trials, with these changes to the suite."""
        jobs = self._jobs(asked, changes)
        records = self.runner.run(self.runner.placed(Grid(jobs, []))) if jobs else []

        # A cell has one run a seed, or one for each fold.
        runs: dict[Any, list[tuple[Job, Record]]] = defaultdict(list)
        for job, record in zip(jobs, records, strict=True):
            trial = asked[pair_of(job.spec)][job.variant]
            runs[trial, job.spec.seed, _cell_of(job.spec)].append((job, record))
        scores = {
            key: _error(folds)
            for key, folds in runs.items()
            if all(record.status == "ok" for _, record in folds)
        }

        seeds, errors = changes.get("seeds", self.runner.suite.seeds), {}
        for pair, trials in asked.items():
            cells = {_cell_of(job.spec) for job in self.recipes.jobs if pair_of(job.spec) == pair}
            errors[pair] = {
                trial: [geometric_mean(scores[trial, s, c] for c in sorted(cells)) for s in seeds]
                for trial in trials
                if all((trial, seed, cell) in scores for seed in seeds for cell in cells)
            }
        return errors

    def _jobs(self, asked: dict[Pair, list[Trial]], changes: dict[str, Any]) -> list[Job]:
        # A baseline is planned only beside a method, so one with no trial is planned and dropped.
        pairs = {pair_of(job.spec) for job in self.recipes.jobs}
        settings = {pair: [t.settings for t in asked.get(pair, [])] or [{}] for pair in pairs}
        jobs = []
        for part, recipes in self.recipes.parts:
            datasets = {job.spec.dataset: job.dataset for job in recipes.jobs}
            suite = load_suite(part, **changes)
            jobs += build_grid(suite, self.runner.progress, [*datasets.values()], settings).jobs
        jobs = [replace(j, scores_generator=False) for j in jobs if asked.get(pair_of(j.spec))]

        # Short runs share their code with the whole ones that follow, which repay it together.
        whole = self.runner.suite.scale
        runs = round(self.alike * whole / (changes.get("scale") or whole))
        return with_sharing(jobs, self.recipes.jobs * runs)


def _error(folds: list[tuple[Job, Record]]) -> float:
    """The error in per cent on all the folds' rows. Zero counts as half a row, for a logarithm."""
    records = [record for _, record in folds]
    rows, losses = [r.n_scored for r in records], np.array([r.loss or 0 for r in records])
    if not records[0].problem.has_classes:  # the RMSE over the targets' sd
        targets = np.concatenate([job.dataset.y_train[job.split.scored] for job, _ in folds])
        rmse = math.sqrt(np.average(losses**2, weights=rows))
        return max(100 * rmse / (float(targets.std()) or 1), 1e-9)

    error = float(np.average(losses, weights=rows))
    if records[0].problem.names_classes:
        confusion = np.sum([record.confusion or [] for record in records], 0).tolist()
        pooled = records[0].model_copy(update={"confusion": confusion})
        if is_unbalanced(pooled, RARE):  # lest a trial gain by the commonest class
            error = 100 - (balanced_accuracy(pooled) or 0)
    return error or 50 / sum(rows)
