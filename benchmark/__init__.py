"""Fair, fast comparisons of semi-supervised methods.

The names in `__all__` are the public API; see docs/api.md. Importing them does not import torch.
"""

from benchmark.api import (
    Planned,
    describe,
    list_datasets,
    list_methods,
    list_suites,
    measure_speed,
    plan,
    predict,
    run,
)
from benchmark.errors import InputError
from benchmark.gate.check import check
from benchmark.records import Record, load_records
from benchmark.report.document import report
from benchmark.report.leaderboard import leaderboard
from benchmark.suite import Suite, load_suite

__all__ = [
    "InputError",
    "Planned",
    "Record",
    "Suite",
    "check",
    "describe",
    "leaderboard",
    "list_datasets",
    "list_methods",
    "list_suites",
    "load_records",
    "load_suite",
    "measure_speed",
    "plan",
    "predict",
    "report",
    "run",
]
