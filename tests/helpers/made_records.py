"""Records made up for the tests of reports and the gate."""

import itertools
from datetime import UTC, datetime, timedelta

import numpy as np

from benchmark import Record, load_records
from benchmark.storage.store import Store
from benchmark.util.shipped import REFERENCE

FAMILIES = dict.fromkeys(("supervised", "logistic", "extra_trees", "boosting"), "baseline")
FAMILIES |= dict.fromkeys(("improved_gan", "catgan"), "gan")
PREAMBLE = r"\documentclass{article}\hfuzz=3pt\usepackage{booktabs}\begin{document}"
_clock = itertools.count()


def record(method="m2", error=10.0, seed=0, data="d", code="c", drawn=None, **fields):
    values = {
        "method": method,
        "family": FAMILIES.get(method, "vae"),
        "backbone": "mlp",
        "dataset": "mnist",
        "labels": 100,
        "budget": "quick",
        "seed": seed,
        "init_seed": seed,
        "settings": {"lr": 0.1},
        "digests": {"data": data, "split": drawn or f"s{seed}", "code": code},
        "status": "ok",
        "error": error,
        "calibration_error": 3.0,
        "confusion": [[450, 50], [50, 450]],
        "curve": [{"step": 1, "stage": "train", "losses": {}, "error": error}],
        "cpu_seconds": 60,
        "wall_seconds": 61,
        "finished": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_clock)),
        "device": "cpu (x86_64)",
    }
    return Record(**values | fields)


def seeds(method, errors, **fields):
    return [record(method, error, seed, **fields) for seed, error in enumerate(errors)]


def stored(folder, records):
    for made in records:
        Store(folder).save(made, {})
    return folder


def shipped_spreads(labels, backbone):
    """The sd of the log error of each method on MNIST in the reference records, baseline first.

    They are from three seeds, whose spreads differ more between methods than those of five do.
    """
    errors = {"supervised": []}
    for run in load_records(REFERENCE / f"mnist-{labels}"):
        usual = (run.backbone, run.budget, run.scale) == (backbone, "quick", 1) and not run.scenario
        is_rival = run.method == "supervised" or run.family != "baseline"
        if usual and is_rival and run.seed < 3 and not (run.control or run.overrides):
            errors.setdefault(run.method, []).append(run.error)
    return np.array([np.log(values).std(ddof=1) for values in errors.values()])
