"""The candidates that suit a dataset, and how often they are cross-validated."""

from dataclasses import replace

import numpy as np

from benchmark.data.dataset import UNLABELLED, Dataset
from benchmark.data.splits import available_labels, make_split
from benchmark.errors import InputError
from benchmark.records import BASELINE, TABLE_BASELINES
from benchmark.suite import Suite, load_suite

FOR_VECTORS = ("label_propagation", "poisson", "gmm_em", "vat")
FOR_IMAGES = ("poisson", "fixmatch")
FOLDS = 5
ONE_REPEAT_FROM = 500  # labels, at which the luck of the folds matters little


def require_one_question(request: Suite) -> None:
    given = request.model_fields_set
    if len(request.datasets or ()) != 1 or len(request.labels) != 1:
        raise InputError("bench select takes one dataset, and at most one value of --labels.")
    for name in ("split", "sweep", "ablate", "controls", "no_supervised", "reference"):
        if name in given and getattr(request, name):
            raise InputError(
                f"bench select has no use for --{name.replace('_', '-')}. Leave it out."
            )


def with_labels(dataset: Dataset, labels: int, seed: int) -> Dataset:
    """One draw for all the repeats, as if the other labels had never been made."""
    y = np.full_like(dataset.y_train, UNLABELLED)
    kept = make_split(dataset, labels, seed, "test").labelled
    y[kept] = dataset.y_train[kept]
    return replace(dataset, y_train=y)


def shortlist(request: Suite, dataset: Dataset) -> Suite:
    """Models of the labels alone always take part. Without unlabelled rows, only they do."""
    given, labels = request.model_fields_set, available_labels(dataset, "test")
    vectors, unlabelled = dataset.x_train.ndim == 2, labels < len(dataset.y_train)
    usual = (FOR_VECTORS if vectors else FOR_IMAGES) if unlabelled else ()
    baselines = TABLE_BASELINES if vectors else TABLE_BASELINES[:2]

    seeds = (
        request.seeds
        if "seeds" in given
        else range(2 if vectors and labels < ONE_REPEAT_FROM else 1)
    )
    return load_suite(
        request,
        methods=[*baselines, BASELINE, *(request.methods if "methods" in given else usual)],
        labels=labels,
        seeds=list(seeds),
        folds=request.folds or FOLDS,
        out=request.out / "runs",
        reference=False,
    )
