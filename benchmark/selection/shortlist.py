"""The candidates that suit a dataset, and how often they are cross-validated."""

from dataclasses import replace

from benchmark.data.dataset import Dataset, no_labels
from benchmark.data.splits import available_labels, make_split
from benchmark.errors import InputError
from benchmark.suite.model import Suite, load_suite

SEMI_SUPERVISED = {
    ("classes", "vectors"): ("label_propagation", "poisson", "gmm_em", "vat"),
    ("classes", "images"): ("poisson", "fixmatch"),
    ("values", "vectors"): ("mean_teacher", "rankup", "ssdkl"),
    ("values", "images"): ("mean_teacher", "rankup"),
}
"""The usual candidates, by a problem's answers and by the inputs."""
FOLDS = 5
ONE_REPEAT_FROM = 500  # labels, at which the luck of the folds matters little


def require_held_out_rows(dataset: Dataset) -> None:
    """Refuses data whose new rows a model could not predict, each on its own."""
    if (dataset.problem.answers, dataset.inputs) not in SEMI_SUPERVISED:
        raise InputError(
            "bench select chooses a classifier or a regressor for rows that stand alone. For "
            "clustering or a graph, give the same flags to bench run, with --datasets."
        )


def with_labels(dataset: Dataset, labels: int, seed: int) -> Dataset:
    """The dataset with one draw of labels for all the repeats, as if it had no others."""
    y = no_labels(dataset.y_train)
    kept = make_split(dataset, labels, seed, "test").labelled
    y[kept] = dataset.y_train[kept]
    return replace(dataset, y_train=y)


def baselines(dataset: Dataset) -> list[str]:
    """The models of the labels alone. Boosting is left out on pixels."""
    classical = dataset.problem.table_baselines
    suited = [name for name in classical if dataset.inputs == "vectors" or name != "boosting"]
    return [*suited, dataset.problem.baseline]


def shortlist(request: Suite, dataset: Dataset) -> Suite:
    """The runs to cross-validate. If every row has a label, only the baselines are usual."""
    given, labels = request.model_fields_set, available_labels(dataset, "test")
    usual = SEMI_SUPERVISED[dataset.problem.answers, dataset.inputs]
    usual = usual if labels < len(dataset.y_train) else ()
    repeats = 2 if dataset.inputs == "vectors" and labels < ONE_REPEAT_FROM else 1
    return load_suite(
        request,
        methods=[*baselines(dataset), *(request.methods if "methods" in given else usual)],
        labels=labels,
        seeds=list(request.seeds if "seeds" in given else range(repeats)),
        out=request.out / "runs",
        reference=False,
    )
