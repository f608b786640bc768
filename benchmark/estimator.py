"""Any registered method as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from benchmark.data.dataset import UNLABELLED, Dataset
from benchmark.data.intake import Intake
from benchmark.data.own import arrays, columns
from benchmark.data.own.load import DEFAULT_AUGMENTATION
from benchmark.data.own.new_rows import new_rows
from benchmark.errors import InputError
from benchmark.suite import load_suite


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):
    """`fit(X, y)` takes rows of numbers or images, with the label -1 for an unlabelled row.

    The parameters are the flags of `bench run`: `settings` is `--set`, and `random_state` the seed.
    """

    def __init__(
        self,
        method: str = "m2",
        *,
        budget: str = "quick",
        backbone: str | None = None,
        scale: float = 1.0,
        settings: Mapping[str, Any] | None = None,
        augmentation: str | None = None,
        device: str = "auto",
        plugin: Iterable[str | Path] = (),
        random_state: int = 0,
    ) -> None:
        self.method, self.budget, self.backbone, self.scale = method, budget, backbone, scale
        self.settings, self.augmentation, self.device = settings, augmentation, device
        self.plugin, self.random_state = plugin, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        from benchmark.train.fitting import fit

        suite = load_suite(
            methods=self.method, budget=self.budget, backbone=self.backbone, scale=self.scale,
            set=self.settings, augmentation=self.augmentation, device=self.device,
            plugin=self.plugin, seeds=self.random_state, no_supervised=True,
        )  # fmt: skip
        x, labels = self._checked(X, reset=True), column_or_1d(y, warn=True)
        if len(labels) != len(x):
            raise InputError(f"X has {len(x)} rows and y has {len(labels)}. Give a label for each.")
        known = ~(pd.isna(labels) | pd.Series(labels).isin([-1, "-1"]).to_numpy())
        given = np.asarray(labels[known].tolist())
        check_classification_targets(given)
        classes, indices = np.unique(given, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                "y has at most one class, since -1 means unlabelled. Label two or more."
            )
        y_train = np.full(len(x), UNLABELLED)
        y_train[known] = indices
        intake, rows = Intake(classes=[str(name) for name in classes]), np.arange(len(x))
        if x.ndim == 2:
            table = arrays.as_table("X", x)
            intake.columns = columns.fit(columns.parse(table, list(table.cells), ()), rows)
            shape: tuple[int, ...] = x.shape[1:]
        else:
            intake.black, intake.white = arrays.pixel_range(x)
            shape = arrays.working_shape(arrays.channels_first("X", x), None)
        stored = new_rows(x, intake, shape)[0]
        policy = "none" if x.ndim == 2 else suite.augmentation or DEFAULT_AUGMENTATION
        dataset = Dataset(
            "X", stored, y_train, stored[:1], indices[:1], rows, rows[:1], len(classes), policy,
            intake,
        )  # fmt: skip
        self.weights_, self.classes_, self.intake_ = fit(suite, dataset), classes, intake
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        from benchmark.plan.plugins import load_plugins
        from benchmark.train.loop import probabilities
        from benchmark.train.packing import unpack

        check_is_fitted(self, "weights_")
        x = self._checked(X, reset=False)
        load_plugins(self.plugin)
        method = unpack(*self.weights_)  # kept as plain tensors, so that the estimator pickles
        return probabilities(method, new_rows(x, self.intake_, method.task.shape)[0]).astype(float)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        options = {"allow_nd": True, "ensure_all_finite": "allow-nan", "accept_sparse": "csr"}
        x = validate_data(self, X, reset=reset, **options)
        return x if isinstance(x, np.ndarray) else x.toarray()  # as OneHotEncoder gives
