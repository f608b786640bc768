"""Any registered method as a scikit-learn classifier or regressor.

An estimator trains on all the rows that it is given, and leaves those without a label out of
`score`. A DataFrame's ids, subjects and copies of the label are no features unless `keep_columns`
names them. It trains in the calling process, and so neither compiles nor uses CUDA graphs.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from benchmark.data.dataset import UNLABELLED, Dataset, has_label
from benchmark.data.intake import Intake
from benchmark.data.own.from_memory import fit_inputs
from benchmark.data.own.in_memory import is_raw
from benchmark.data.own.labels import is_marker, may_be_a_class, without, written_labels
from benchmark.data.own.load import DEFAULT_AUGMENTATION
from benchmark.data.own.new_rows import new_rows
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.rows import Part, Rows
from benchmark.data.own.split_names import TRAIN
from benchmark.data.own.tables import InputTable
from benchmark.data.own.targets import TARGET, read_values, require_values, value_remarks
from benchmark.errors import InputError
from benchmark.problems.tasks import CLASSIFICATION, REGRESSION, Problem
from benchmark.suite.model import Suite, load_suite

log = logging.getLogger("benchmark")


@dataclass(eq=False, repr=False)
class _Estimator(BaseEstimator):
    """What the classifier and the regressor share. An earlier pickle gets the later defaults."""

    method: str = "m2"
    _: KW_ONLY
    budget: str = "quick"
    backbone: str | None = None
    scale: float = 1.0
    settings: Mapping[str, Any] | None = None
    augmentation: str | None = None
    encoder: str | None = None
    text_column: str | Iterable[str] | None = None
    keep_columns: str | Iterable[str] | None = None
    device: str = "auto"
    plugin: Iterable[str | Path] = ()
    random_state: int | np.random.RandomState | None = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = tags.input_tags.sparse = True
        return tags

    def _suite(self) -> Suite:
        return load_suite(
            methods=self.method, budget=self.budget, backbone=self.backbone, scale=self.scale,
            set=self.settings, augmentation=self.augmentation, device=self.device,
            plugin=self.plugin, seeds=self._seed(), no_supervised=True,
            encoder=self.encoder, text_column=self.text_column, keep_columns=self.keep_columns,
        )  # fmt: skip

    def _fit(self, suite: Suite, x: Any, rows: Rows) -> None:
        from benchmark.train.fitting import fit

        intake, y, places = Intake(classes=rows.classes), rows.y, np.arange(len(x))
        stored = fit_inputs(x, rows, intake, ReadOptions.of(suite))
        summary = [f"{intake.encoder.summary}."] if intake.encoder else []
        for sentence in (*summary, *rows.column_notes, *rows.remarks):
            log.warning("X: %s", _without_flags(sentence))
        if suite.encoder and not intake.encoder:
            log.warning("encoder has no effect here, as it needs text, images or sound.")
        for name in ("text_column", "keep_columns"):
            if getattr(suite, name) and not isinstance(x, pd.DataFrame):
                log.warning("%s has no effect here, as it needs a DataFrame.", name)
        if suite.augmentation and stored.ndim == 2:
            log.warning("augmentation has no effect here, as it needs images.")
        policy = "none" if stored.ndim == 2 else suite.augmentation or DEFAULT_AUGMENTATION
        dataset = Dataset(
            "X", stored, y, stored[:0], y[:0], places, places[:0], len(rows.classes), policy,
            intake, encoder=intake.encoder, task=rows.problem.name,
        )  # fmt: skip
        self.weights_, self.intake_ = fit(suite, dataset), intake

    def _predict(self, X: Any) -> np.ndarray:
        from benchmark.plugins.loading import load_plugins
        from benchmark.train.loop import predict_rows
        from benchmark.train.packing import unpack

        check_is_fitted(self, "weights_")
        x = self._checked(X, reset=False)
        load_plugins(self.plugin)
        method = unpack(*self.weights_)  # kept as plain tensors, so that the estimator pickles
        new = new_rows(x, self.intake_, method.task.shape, ReadOptions(device=self.device))
        return predict_rows(method, new.x).astype(float)

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**31 - 1))
        return self.random_state

    def _checked(self, X: Any, reset: bool) -> Any:
        """A DataFrame as it is, unless its columns can be told only by their order."""
        if is_raw(X):
            return np.asarray(X, object)
        if isinstance(X, pd.DataFrame):
            if reset:
                return validate_data(self, X, skip_check_array=True)
            named = hasattr(self, "feature_names_in_") and X.columns.inferred_type == "string"
            intake = self.intake_
            if (named and intake.layout) or (intake.encoder and not intake.layout):
                return X
            validate_data(self, X, reset=False, skip_check_array=True)
            return X.set_axis(intake.layout.columns, axis=1) if intake.layout else X.to_numpy()
        options = {"allow_nd": True, "ensure_all_finite": "allow-nan", "accept_sparse": "csr"}
        x = validate_data(self, X, reset=reset, **options)
        return x if isinstance(x, np.ndarray) else x.toarray()  # as OneHotEncoder gives


class SemiSupervisedClassifier(ClassifierMixin, _Estimator):
    """A classifier of a DataFrame, rows of numbers or images, or a list of texts or files.

    A label of -1 means none.
    The parameters are the flags of `bench run`: `settings` is `--set`, and `random_state` the seed.
    """

    def fit(self, X: Any, y: Any) -> Self:
        suite, x = self._suite(), self._checked(X, reset=True)
        labels, known = _labels(y, len(x))
        check_classification_targets(labels)
        classes, indices = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                "y has at most one class, since -1 means unlabelled, as do None, ? and the like. "
                "Label two or more."
            )
        y_train = np.full(len(x), UNLABELLED)
        y_train[known] = indices
        self._fit(suite, x, _rows(y, y_train, [str(name) for name in classes], CLASSIFICATION))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        predicted = self.predict(X)
        labels, known = _labels(y, len(predicted), self.classes_)
        return _score(accuracy_score, labels, predicted, known, sample_weight)


@dataclass(eq=False, repr=False)
class SemiSupervisedRegressor(RegressorMixin, _Estimator):
    """A regressor with the classifier's inputs and parameters. NaN is no label; -1 is a value."""

    method: str = "mean_teacher"

    def fit(self, X: Any, y: Any) -> Self:
        suite, x = self._suite(), self._checked(X, reset=True)
        values = _values(y, len(x))
        require_values("y", values)
        for remark in value_remarks(values):
            log.warning("y: %s", remark)
        self._fit(suite, x, _rows(y, values, [TARGET], REGRESSION))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a label."""
        predicted = self.predict(X)
        values = _values(y, len(predicted))
        known = has_label(values)
        return _score(r2_score, values[known], predicted, known, sample_weight)


def _score(metric: Any, labels: Any, predicted: Any, known: np.ndarray, weights: Any) -> float:
    if not known.any():
        raise InputError("y has no labelled rows to score. Give some.")
    weights = None if weights is None else np.asarray(weights)[known]
    return float(metric(labels, predicted[known], sample_weight=weights))


def _column(y: Any, rows: int) -> np.ndarray:
    if isinstance(y, pd.Series | pd.Categorical | list):
        y = np.array(y, object)  # or whole numbers beside a marker would become floats or text
    column = column_or_1d(y, warn=True)
    if len(column) != rows:
        raise InputError(f"X has {rows} rows and y has {len(column)}. Give a label for each.")
    return column


def _values(y: Any, rows: int) -> np.ndarray:
    table = InputTable("y", pd.DataFrame({"y": _column(y, rows)}).infer_objects())
    try:
        return read_values(table, "y", ReadOptions()).values
    except InputError as error:
        fault = str(error).partition(". ")[0]
        raise InputError(f"{fault}. Give y as numbers, with NaN for no label.") from None


def _labels(y: Any, rows: int, classes: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The labels that are given, and for each row whether it has one.

    The text `NA` is a label if it is among the `classes` or, in training, among other such codes.
    """
    labels = _column(y, rows)
    names = without(written_labels(pd.Series(labels, dtype=object)), {"-1"})
    counts = Counter(names)
    markers = set(filter(is_marker, counts))
    if classes is None:
        classes = [m for m in markers if may_be_a_class(m, counts, counts.keys() - markers)]
        for name in classes:
            log.warning("y: %r is taken for a class. For no label, write None or -1.", name)
    known = without(names, markers - set(classes)) != ""
    given = [name.strip() if isinstance(name, str) else name for name in labels[known].tolist()]
    return np.asarray(given), known


def _rows(given: Any, y: np.ndarray, classes: list[str], problem: Problem) -> Rows:
    """All the rows train. A Series that was `given` says what the labels are called."""
    label = str(given.name or "") if isinstance(given, pd.Series) else ""
    return Rows("X", [Part("X", TRAIN, y)], classes, y, True, problem, label=label)


def _without_flags(sentence: str) -> str:
    sentence = sentence.replace("name it in --drop-columns", "drop it")
    return sentence.replace("--keep-columns", "keep_columns")
