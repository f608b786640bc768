"""Fair, fast comparisons of semi-supervised methods.

The public API is `__all__`, as in docs/reference.md. Importing it does not import torch.
"""

from typing import TYPE_CHECKING, Any

from benchmark.api.catalogue import check_method, describe, list_datasets, list_methods, list_suites
from benchmark.api.labelling import suggest
from benchmark.api.models import classify, load_model, predict, select
from benchmark.api.reports import compare, report
from benchmark.api.running import Planned, check, measure_speed, plan, run, tune
from benchmark.api.submissions import submit, verify
from benchmark.data.given import Data
from benchmark.data.registered import register_dataset
from benchmark.errors import InputError
from benchmark.report.leaderboard import leaderboard
from benchmark.storage.reading import load_records
from benchmark.storage.records import Record
from benchmark.suite.model import Suite, load_suite

if TYPE_CHECKING:
    from benchmark.estimator import SemiSupervisedClassifier, SemiSupervisedRegressor

__all__ = [
    "Data",
    "InputError",
    "Planned",
    "Record",
    "SemiSupervisedClassifier",
    "SemiSupervisedRegressor",
    "Suite",
    "check",
    "check_method",
    "classify",
    "compare",
    "describe",
    "leaderboard",
    "list_datasets",
    "list_methods",
    "list_suites",
    "load_model",
    "load_records",
    "load_suite",
    "measure_speed",
    "plan",
    "predict",
    "register_dataset",
    "report",
    "run",
    "select",
    "submit",
    "suggest",
    "tune",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in ("SemiSupervisedClassifier", "SemiSupervisedRegressor"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from benchmark import estimator

    return getattr(estimator, name)
