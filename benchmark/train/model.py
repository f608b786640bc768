"""A model that is loaded once and predicts many times: one run's, or a blend of several."""

import json
import logging
import math
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from benchmark.data.intake import Categories, Intake
from benchmark.data.own.new_rows import new_rows
from benchmark.data.own.options import ReadOptions
from benchmark.errors import InputError
from benchmark.storage.records import WEIGHTS_FILE, parse
from benchmark.suite.model import load_suite
from benchmark.train.abstention import Conformal, Limits, class_scores
from benchmark.train.calibration import Blend
from benchmark.train.generating import Generating
from benchmark.train.graph_model import predict_graph
from benchmark.train.loop import predict_rows
from benchmark.train.weights import load_weights
from benchmark.util.names import look_up
from methods import Method

FORMAT_VERSION = 2
MODEL_FILE = "model.json"
READ_OPTIONS = ("no_header", "encoding", "decimal", "thousands", "file_column", "edges")
TRACE = 1e-3  # of an unfamiliar row's probabilities, which keeps the order of its classes
log = logging.getLogger("benchmark")

NamedColumns = dict[str, list[Any]]


class Source(BaseModel):
    """The data that a selected model learnt from."""

    path: str
    """The data's path from the selection's folder, or a built-in dataset's name."""
    digest: str


class StoredModel(BaseModel):
    """The content of `model.json`."""

    format_version: int = FORMAT_VERSION
    files: dict[str, str]
    """Each member's weights, in the same folder."""
    blend: Blend | None
    """How classifiers' probabilities are combined, where a sharpness is an inverse temperature.
    Regressors have none."""
    decision_weights: list[float] | None = None
    """The answer is the class whose probability times its weight is largest."""
    source: Source | None = None
    """The data that the model learnt from."""
    conformal: Conformal | None = None
    """The held-out scores behind `--coverage`."""
    limits: Limits | None = None
    """The range of each feature, beyond which a row is `unfamiliar`."""

    @model_validator(mode="after")
    def _sound(self) -> Self:
        blend = self.blend
        if not self.files or (blend and self.files.keys() != blend.members.keys()):
            raise ValueError("its files are not those of its members")
        if blend:
            numbers = [blend.sharpness, *blend.members.values(), *chain(*self.by_class)]
            if not all(0 < number < math.inf for number in numbers):
                raise ValueError("a sharpness, a share or a weight is not a positive number")
            if not np.allclose([sum(blend.trained_shares), sum(blend.shares)], 1, atol=0.01):
                raise ValueError("its shares do not add up to 1")
            if not 0 <= blend.reserve < 1:
                raise ValueError("its reserve is no share")
        for part in filter(None, [self.conformal, self.limits]):
            if len({*map(len, vars(part).values())}) > 1 or part == Conformal([], []):
                raise ValueError("its conformal scores or its limits are incomplete")
        return self

    @property
    def by_class(self) -> list[list[float]]:
        """The lists that have a number for each class."""
        shares = [self.blend.trained_shares, self.blend.shares] if self.blend else []
        return shares if self.decision_weights is None else [*shares, self.decision_weights]

    @classmethod
    def read(cls, path: Path) -> "StoredModel":
        try:
            return parse(cls, path, FORMAT_VERSION)
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None

    def dump(self) -> bytes:
        return (json.dumps(self.model_dump(mode="json"), indent=1) + "\n").encode()


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(f"cannot read {path}: {cause}. Run bench select again.")


class Predictions(NamedTuple):
    """What a model makes of some rows."""

    predicted: np.ndarray
    """The probabilities, or one column of values."""
    unfamiliar: np.ndarray
    """A mask of the rows that lie far outside the training data."""
    names: NamedColumns

    @property
    def probabilities(self) -> np.ndarray:
        """The probabilities to state. For an unfamiliar row they are all but equal."""
        stated = self.predicted.copy()
        stated[self.unfamiliar] = (1 - TRACE) / stated.shape[1] + TRACE * stated[self.unfamiliar]
        return stated


class Model(Generating):
    """A trained model. Its `x` is an array, a DataFrame, or the path of a file or a folder.

    The options are the flags of `bench predict` that say how a table is written.
    """

    def __init__(self, members: dict[str, Method], intake: Intake, blend: Blend | None) -> None:
        self.members, self.intake, self.blend = members, intake, blend
        self.classes = intake.classes
        self.decision_weights: list[float] | None = None
        self.conformal: Conformal | None = None
        self.limits: Limits | None = None
        self.task = next(iter(members.values())).task

    @classmethod
    def of(cls, folder: Path, files: Mapping[str, str], blend: Blend | None) -> "Model":
        loaded = {name: load_weights(folder, Path(file).name) for name, file in files.items()}
        intake = next(intake for _, intake in loaded.values())
        return cls({name: method for name, (method, _) in loaded.items()}, intake, blend)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        """The model in a run's folder, or in what `bench select` wrote."""
        folder = folder.expanduser()
        found = [f for f in (folder / MODEL_FILE, folder / "model" / MODEL_FILE) if f.is_file()]
        if not found:
            return cls.of(folder, {"": WEIGHTS_FILE}, None)
        stored = StoredModel.read(found[0])
        model = cls.of(found[0].parent, stored.files, stored.blend)
        wrong_length = any(len(numbers) != len(model.classes) for numbers in stored.by_class)
        if wrong_length or (stored.blend is None) != model.task.is_regression:
            raise _unreadable(found[0], "its shares or weights are not those of its classes")
        if stored.limits and not {*stored.limits.features} <= {*range(model.task.shape[0])}:
            raise _unreadable(found[0], "its limits are not those of its features")
        model.decision_weights = stored.decision_weights
        model.conformal, model.limits = stored.conformal, stored.limits
        return model

    def of_inputs(self, stored: np.ndarray) -> np.ndarray:
        """The predictions for features or pixels. Regressors are averaged as they are."""
        each = {name: predict_rows(method, stored) for name, method in self.members.items()}
        return self.blend(each) if self.blend else np.mean(list(each.values()), 0)

    def decide(self, p: np.ndarray) -> np.ndarray:
        """The index of each row's class: the likeliest, unless the classes have weights."""
        return np.asarray((p * (self.decision_weights or 1)).argmax(1))

    def predict_proba(self, x: Any, **options: Any) -> np.ndarray:
        """Each row's probabilities, with a column for each of `classes`."""
        self._require_classes("predict_proba", "Call predict")
        return self._predict(x, options).probabilities

    def predict(self, x: Any, **options: Any) -> np.ndarray:
        """Each row's class, cluster or value."""
        predicted = self._predict(x, options).predicted
        if self.task.is_regression:
            return predicted[:, 0]
        return np.array(self.classes, object)[self.decide(predicted)]

    def classify(
        self,
        x: Any,
        *,
        probabilities: bool = False,
        coverage: float | None = None,
        id_column: str | None = None,
        progress: bool = False,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """What `bench predict` writes. A DataFrame with an index of its own adds `index`."""
        if probabilities:
            self._require_classes("--probabilities", "Leave it out")
        threshold = None if coverage is None else self._threshold(coverage)
        found = self._predict(x, options, id_column, progress)
        rows = range(len(found.predicted))

        columns = {"row": [*rows], **self.answers(found.predicted), **found.names}
        if isinstance(x, pd.DataFrame) and not x.index.equals(pd.RangeIndex(len(x))):
            columns["index"] = x.index.tolist()
        if probabilities:
            columns |= self.by_class(found.probabilities)
        if threshold is not None:
            columns |= self._sets(found, threshold)
        if self.limits:
            columns["unfamiliar"] = found.unfamiliar.astype(int).tolist()
            for row in np.flatnonzero(found.unfamiliar) if "confidence" in columns else ():
                columns["confidence"][row] = round(1 / len(self.classes), 6)
        return [{name: values[row] for name, values in columns.items()} for row in rows]

    def answers(self, predicted: np.ndarray) -> NamedColumns:
        """The column `predicted` and, for classes, `confidence`."""
        if self.task.is_regression:
            return {"predicted": predicted[:, 0].tolist()}
        chosen = self.decide(predicted)
        confidence = predicted[np.arange(len(chosen)), chosen].astype(float).round(6)
        return {"predicted": [self.classes[k] for k in chosen], "confidence": confidence.tolist()}

    def by_class(self, p: np.ndarray) -> NamedColumns:
        """A column of probabilities for each class."""
        columns = zip(self.classes, p.astype(float).round(6).T.tolist(), strict=True)
        return {f"probability_{name}": column for name, column in columns}

    def _threshold(self, coverage: float) -> float:
        if self.conformal is None:
            kind = "a single run" if "" in self.members else "a model of an earlier release"
            raise InputError(
                f"--coverage needs held-out predictions, which {kind} does not keep. Run bench "
                "select on its data, and predict with that model; or leave out --coverage."
            )
        return self.conformal.threshold(coverage)

    def _sets(self, found: Predictions, threshold: float) -> NamedColumns:
        """Each row's interval or set of classes. An unfamiliar row's rules nothing out."""
        thresholds = np.where(found.unfamiliar, np.inf, threshold)
        if self.task.is_regression:
            values = found.predicted[:, 0]
            return {"low": (values - thresholds).tolist(), "high": (values + thresholds).tolist()}
        names = np.array([name.replace("|", r"\|") for name in self.classes], object)
        within = class_scores(found.predicted, self.decision_weights) <= thresholds[:, None]
        return {"prediction_set": ["|".join(names[row]) for row in within]}

    def _require_classes(self, what: str, cure: str) -> None:
        if self.task.is_regression:
            raise InputError(f"{what} needs classes, and this model predicts a value. {cure}.")

    def _predict(
        self, x: Any, given: dict[str, Any], id_column: str | None = None, progress: bool = False
    ) -> Predictions:
        named = {look_up(key, READ_OPTIONS, "option"): value for key, value in given.items()}
        options = ReadOptions.of(load_suite(**named))
        method = next(iter(self.members.values()))
        if not (self.task.is_graph and method.uses_unlabelled):
            new = new_rows(x, self.intake, self.task.shape, options, progress)
            return Predictions(self.of_inputs(new.x), self._unfamiliar(new.x), new.names(id_column))
        p, names = predict_graph(method, self.intake, x, options, id_column, progress)
        return Predictions(p, np.zeros(len(p), bool), names)

    def _unfamiliar(self, stored: np.ndarray) -> np.ndarray:
        if self.limits is None:
            return np.zeros(len(stored), bool)
        beyond = self.limits.beyond(stored)
        if beyond.any():
            rules = self.intake.columns
            widths = [len(rule.values) if isinstance(rule, Categories) else 1 for rule in rules]
            feature = self.limits.features[beyond.sum(0).argmax()]
            log.warning(
                "rows far outside the training data, whose answers are guesses: %d of %d. Check "
                "the unit of the column %r.",
                beyond.any(1).sum(),
                len(stored),
                rules[np.searchsorted(np.cumsum(widths), feature, "right")].name,
            )
        return np.asarray(beyond.any(1))
