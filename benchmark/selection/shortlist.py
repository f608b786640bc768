"""The candidates that suit a dataset, and how often they are cross-validated."""

from dataclasses import replace

from benchmark.data.dataset import Dataset, no_labels
from benchmark.data.splits import available_labels, make_split
from benchmark.errors import InputError
from benchmark.storage.records import BASELINE, CLUSTERING, REALISTIC, REGRESSION, TABLE_BASELINES
from benchmark.suite.model import Suite, load_suite

FOR_VECTORS = ("label_propagation", "poisson", "gmm_em", "vat")
FOR_IMAGES = ("poisson", "fixmatch")
REGRESSION_BASELINES = ("ridge", "extra_trees", "boosting")
FOR_VALUES = ("mean_teacher", "rankup", "ssdkl")
FOR_BENCHMARKS = (
    "split", "sweep", "ablate", "controls", "no_supervised", "reference", "score",
    "backbone_labels", "unlabelled_ratio", "also",
)  # fmt: skip
FOLDS = 5
ONE_REPEAT_FROM = 500  # labels, at which the luck of the folds matters little


def require_one_question(request: Suite) -> None:
    given = request.model_fields_set
    if len(request.datasets or ()) != 1 or len(request.labels) != 1:
        raise InputError("bench select takes one dataset, and at most one value of --labels.")
    for name in (*FOR_BENCHMARKS, *REALISTIC):
        if name in given and getattr(request, name):
            raise InputError(
                f"bench select has no use for --{name.replace('_', '-')}. Leave it out."
            )


def require_held_out_rows(dataset: Dataset) -> None:
    """Its model predicts each new row on its own."""
    if dataset.task == CLUSTERING or dataset.edges is not None:
        raise InputError(
            "bench select chooses a classifier or a regressor for rows that stand alone. For "
            "clustering or a graph, give the same flags to bench run, with --datasets."
        )


def with_labels(dataset: Dataset, labels: int, seed: int) -> Dataset:
    """One draw for all the repeats, as if the other labels had never been made."""
    y = no_labels(dataset.y_train)
    kept = make_split(dataset, labels, seed, "test").labelled
    y[kept] = dataset.y_train[kept]
    return replace(dataset, y_train=y)


def shortlist(request: Suite, dataset: Dataset) -> Suite:
    """Models of the labels alone always take part. Without unlabelled rows, only they do."""
    given, labels = request.model_fields_set, available_labels(dataset, "test")
    vectors, unlabelled = dataset.x_train.ndim == 2, labels < len(dataset.y_train)
    usual: tuple[str, ...] = (FOR_VECTORS if vectors else FOR_IMAGES) if unlabelled else ()
    baselines: tuple[str, ...] = TABLE_BASELINES
    if dataset.task == REGRESSION:
        baselines, usual = (
            REGRESSION_BASELINES,
            FOR_VALUES[: None if vectors else 2] if usual else (),
        )
    baselines = baselines if vectors else baselines[:2]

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
