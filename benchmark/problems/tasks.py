"""Each task as one object. Other code asks it what it needs, and does not branch on its name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmark.problems import classification, clustering, regression


@dataclass(frozen=True)
class Problem:
    """A task: what its labels and answers are, how it is scored, and what it is compared with."""

    name: str
    """Its name, as `--task` takes it and records store it."""
    answers: str
    """What a method predicts, as a plural noun."""
    error: Callable[[np.ndarray, np.ndarray], float]
    """The loss, from the predictions and the truth."""
    scores: Callable[[np.ndarray, np.ndarray], dict[str, Any]]
    """The fields of a record, from the same."""
    has_classes: bool = True
    """Whether its labels are classes, and its loss a percentage. If not, both are measurements."""
    takes_pairs: bool = False
    """Whether must-link and cannot-link pairs can supervise it, so that a class may lack labels."""
    baseline: str = "supervised"
    """The method that a run adds beside the others."""
    baseline_kind: str = "labels-only"
    baseline_supervision: str = "labels alone"
    table_baselines: tuple[str, ...] = ()
    """The classical methods that are hard to beat on tables."""
    metric: str = "error"
    """The name of its loss among the reports' metrics."""
    progress: Callable[[float], str] = "{:.2f}% error".format
    """A finished run's loss, as a line of progress shows it."""

    @property
    def names_classes(self) -> bool:
        """Whether an answer is one of the labels' classes, as a value or a cluster is not."""
        return self.has_classes and not self.takes_pairs


CLASSIFICATION = Problem(
    "classification",
    "classes",
    classification.error_rate,
    classification.scores,
    table_baselines=("logistic", "extra_trees", "boosting"),
)
REGRESSION = Problem(
    "regression",
    "values",
    regression.rmse,
    regression.scores,
    has_classes=False,
    table_baselines=("ridge", "extra_trees", "boosting"),
    metric="rmse",
    progress="RMSE {:.4g}".format,
)
CLUSTERING = Problem(
    "clustering",
    "clusters",
    clustering.error_rate,
    clustering.scores,
    takes_pairs=True,
    baseline="kmeans",
    baseline_kind="unsupervised",
    baseline_supervision="no supervision",
    progress=lambda error: f"{100 - error:.2f}% accuracy",
)
PROBLEMS = {problem.name: problem for problem in (CLASSIFICATION, REGRESSION, CLUSTERING)}


def problem_of(task: str | None) -> Problem:
    """A request that names no task is for classification."""
    return PROBLEMS[task or CLASSIFICATION.name]
