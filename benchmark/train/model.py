"""A model that is loaded once and predicts many times: one run's, or a blend of several."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from benchmark.data.intake import Intake
from benchmark.data.own.new_rows import new_rows
from benchmark.data.own.options import ReadOptions
from benchmark.errors import InputError
from benchmark.files import write_atomically
from benchmark.names import look_up
from benchmark.problems.calibration import Blend
from benchmark.records import WEIGHTS_FILE, parse
from benchmark.suite import load_suite
from benchmark.train.graph_model import predict_graph
from benchmark.train.loop import predict_rows
from benchmark.train.weights import load_weights
from methods import Method

FORMAT_VERSION = 1
MODEL_FILE = "model.json"
READ_OPTIONS = ("no_header", "encoding", "decimal", "thousands", "file_column", "edges")


class _Stored(BaseModel):
    format_version: int
    files: dict[str, str]
    """Each member's weights, in the same folder."""
    blend: Blend | None
    """None for regressors."""


class Model:
    """`x` is an array, a DataFrame, or the path of a table, an array, an image or a folder.

    The options are the flags of `bench predict` that say how a table is written.
    """

    def __init__(self, members: dict[str, Method], intake: Intake, blend: Blend | None) -> None:
        self.members, self.intake, self.blend = members, intake, blend
        self.classes = intake.classes
        self.task = next(iter(members.values())).task

    @classmethod
    def of(cls, folder: Path, files: Mapping[str, str], blend: Blend | None) -> "Model":
        loaded = {name: load_weights(folder, Path(file).name) for name, file in files.items()}
        intake = next(intake for _, intake in loaded.values())
        return cls({name: method for name, (method, _) in loaded.items()}, intake, blend)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        """From a run's folder, or from what `bench select` wrote."""
        folder = folder.expanduser()
        found = [f for f in (folder / MODEL_FILE, folder / "model" / MODEL_FILE) if f.is_file()]
        if not found:
            return cls.of(folder, {"": WEIGHTS_FILE}, None)
        try:
            stored = parse(_Stored, found[0], FORMAT_VERSION)
            members = stored.blend.members if stored.blend else stored.files
            if not stored.files or stored.files.keys() != members.keys():
                raise ValueError("its files are not those of its members")
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {found[0]}: {error}. Run bench select again.") from None
        return cls.of(found[0].parent, stored.files, stored.blend)

    def of_inputs(self, stored: np.ndarray) -> np.ndarray:
        """Of rows that are already features or pixels. Regressors are averaged as they are."""
        each = {name: predict_rows(method, stored) for name, method in self.members.items()}
        return self.blend(each) if self.blend else np.mean(list(each.values()), 0)

    def predict_proba(self, x: Any, **options: Any) -> np.ndarray:
        """A column for each of `classes`."""
        self._require_classes("predict_proba", "Call predict")
        return self._predict(x, options)[0]

    def predict(self, x: Any, **options: Any) -> np.ndarray:
        """Each row's class, cluster or value."""
        predicted = self._predict(x, options)[0]
        if self.task.is_regression:
            return predicted[:, 0]
        return np.array(self.classes, object)[predicted.argmax(1)]

    def classify(
        self,
        x: Any,
        *,
        probabilities: bool = False,
        id_column: str | None = None,
        progress: bool = False,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """What `bench predict` writes."""
        if probabilities:
            self._require_classes("--probabilities", "Leave it out")
        p, extra = self._predict(x, options, id_column, progress)
        if probabilities:
            columns = zip(self.classes, p.astype(float).round(6).T.tolist(), strict=True)
            extra |= {f"probability_{name}": column for name, column in columns}
        return self.rows(p, extra)

    def rows(self, predicted: np.ndarray, extra: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
        answers: list[dict[str, Any]]
        if self.task.is_regression:
            answers = [{"predicted": value} for value in predicted[:, 0].tolist()]
        else:
            best = zip(predicted.argmax(1).tolist(), predicted.max(1).tolist(), strict=True)
            answers = [{"predicted": self.classes[k], "confidence": round(p, 6)} for k, p in best]
        return [
            {"row": row, **answer} | {name: values[row] for name, values in extra.items()}
            for row, answer in enumerate(answers)
        ]

    def _require_classes(self, what: str, cure: str) -> None:
        if self.task.is_regression:
            raise InputError(f"{what} needs classes, and this model predicts a value. {cure}.")

    def _predict(
        self, x: Any, given: dict[str, Any], id_column: str | None = None, progress: bool = False
    ) -> tuple[np.ndarray, dict[str, list[Any]]]:
        named = {look_up(key, READ_OPTIONS, "option"): value for key, value in given.items()}
        options = ReadOptions.of(load_suite(**named))
        method = next(iter(self.members.values()))
        if not (self.task.is_graph and method.uses_unlabelled):
            stored, extra = new_rows(x, self.intake, self.task.shape, options, progress, id_column)
            return self.of_inputs(stored), extra
        return predict_graph(method, self.intake, x, options, id_column, progress)


def save_blend(folder: Path, files: dict[str, str], blend: Blend | None) -> None:
    """Once the members' files are there. An earlier model works until this one does."""
    earlier: set[str] = set()
    with contextlib.suppress(OSError, ValueError):
        earlier = set(parse(_Stored, folder / MODEL_FILE, FORMAT_VERSION).files.values())
    content = {"format_version": FORMAT_VERSION, "files": files, "blend": blend and asdict(blend)}
    write_atomically(folder / MODEL_FILE, (json.dumps(content, indent=1) + "\n").encode())
    for name in earlier - set(files.values()):
        (folder / Path(name).name).unlink(missing_ok=True)
