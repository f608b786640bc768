"""The rows that score the trials: the dev split or, where that is small, folds of the labels."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from benchmark.data.dataset import Dataset
from benchmark.data.splits import DEV_SHARE, Fold, hold_out, make_split
from benchmark.errors import InputError
from benchmark.planning.datasets import label_budgets, load_datasets
from benchmark.planning.grid import Grid, Planner, build_grid
from benchmark.planning.job import Job
from benchmark.suite.model import Suite

FEW_DEV_ROWS = 100
FOLDS = 5
log = logging.getLogger("benchmark")


def plan_recipes(suites: Sequence[Suite], progress: bool) -> Grid:
    """The runs of each method's recipe, with a part for each suite and way of scoring."""
    parts = []
    for suite in suites:
        Planner(suite)  # which refuses what it can before any data is read

        # The data is read as for the dev split, so that its test rows are in no fold.
        datasets = load_datasets(suite, partial(log.warning, "%s"), progress)
        folded = [dataset for dataset in datasets if _takes_folds(dataset, suite)]
        others = [dataset for dataset in datasets if dataset.name not in {d.name for d in folded}]
        for part, own in ((suite, others), (_with_folds(suite), folded)):
            if own:
                parts.append((part, build_grid(part, progress, own)))
    jobs = [job for _, grid in parts for job in grid.jobs]
    return Grid(jobs, [refusal for _, grid in parts for refusal in grid.declined], tuple(parts))


def scored_rows(jobs: Sequence[Job]) -> dict[str, int]:
    """The rows of each dataset that score one method's runs on one seed."""
    folds: dict[str, dict[int, int]] = defaultdict(dict)
    for job in sorted(jobs, key=lambda job: job.spec.labels):
        if job.spec.seed == jobs[0].spec.seed:
            folds[job.spec.dataset][job.spec.fold] = len(job.split.scored)
    return {dataset: sum(sizes.values()) for dataset, sizes in folds.items()}


def dev_labels(jobs: Sequence[Job]) -> int:
    """The labels beyond the budget that score one method's runs. Folds need none."""
    return sum(scored_rows([job for job in jobs if not job.spec.folds]).values())


def _with_folds(suite: Suite) -> Suite:
    folded = suite.model_copy(update={"folds": FOLDS, "split": "test"})
    folded.model_fields_set.discard("split")  # the folds divide all the training labels
    return folded


def _takes_folds(dataset: Dataset, suite: Suite) -> bool:
    """Whether the dev split is small, and folds of the labels would score more rows."""
    if dataset.public or dataset.pairs is not None:  # these bring their own held-out rows
        return False
    dev = len(hold_out(dataset.y_train, DEV_SHARE, dataset.dependence)[1])
    in_folds = _rows_in_folds(dataset, suite) if dev < FEW_DEV_ROWS else 0
    if not (dev or in_folds):
        raise InputError(
            f"{dataset.name} has too few labels to score a trial on. Label more rows, or train the "
            "recipes as they are, with bench run."
        )
    if in_folds > dev:
        log.warning(
            "%s: the dev split has only %d rows, so trials are scored by cross-validation on %d "
            "of the training labels.", dataset.name, dev, in_folds,
        )  # fmt: skip
    return in_folds > dev


def _rows_in_folds(dataset: Dataset, suite: Suite) -> int:
    """The rows that folds of the smallest label budget score, or 0 where there can be no folds."""
    if suite.imbalance or suite.labelling or suite.constraints:
        return 0
    budgets = label_budgets(_with_folds(suite), dataset, lambda note: None)
    labels = min([*budgets, *suite.backbone_labels.values()])
    split = partial(make_split, dataset, labels, suite.seeds[0], "test")
    try:
        return sum(len(split(Fold(index, FOLDS)).scored) for index in range(FOLDS))
    except InputError:
        return 0
