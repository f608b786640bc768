"""A source's rows with their labels, divided into training and test rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.data.dataset import has_label
from benchmark.data.own import roles
from benchmark.data.own.labels import Place, gist, label_names, read_labels
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import Table
from benchmark.data.own.targets import TARGET, read_values, require_values, value_remarks
from benchmark.data.splits import TEST_SHARE, hold_out
from benchmark.errors import InputError


@dataclass(frozen=True)
class Part:
    """A file, folder or array, with each row's label: its name or, in regression, its value."""

    name: str
    role: str
    labels: np.ndarray
    example: str = ""
    """How a value was read, unless they are all plain numbers."""

    @classmethod
    def of_table(
        cls,
        table: Table,
        role: str,
        column: str,
        options: ReadOptions,
        beside: Sequence[str] = (),
        categorical: Collection[str] = (),
    ) -> "Part":
        """A table for clustering may have no `column` of labels."""
        name = Path(table.source).name
        if column not in table.cells:
            return cls(name, role, np.full(len(table.cells), "", object))
        if options.task != "regression":
            return cls(name, role, label_names(table.cells[column]))
        found = read_values(table, column, options, beside, categorical)
        return cls(name, role, found.values, found.example)

    @classmethod
    def of_labels(cls, name: str, role: str, labels: pd.Series, options: ReadOptions) -> "Part":
        table = Table(name, labels.to_frame("label"))
        return replace(cls.of_table(table, role, "label", options), name=name)


@dataclass
class Rows:
    """The rows of all the parts, in order."""

    source: str
    parts: Sequence[Part]
    classes: list[str]
    y: np.ndarray
    keep_all: bool
    task: str = "classification"
    skipped: int = 0
    remarks: list[str] = field(default_factory=list)
    files: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    used: set[str] = field(default_factory=set)
    """The options that apply to this kind of source, beside those that apply to any."""

    @classmethod
    def of(cls, source: str, parts: Sequence[Part], place: Place, options: ReadOptions) -> "Rows":
        remarks: list[str] = []
        if options.task == "regression":
            y = np.concatenate([_values(part, remarks) for part in parts])
            require_values(source, y)
            remarks += value_remarks(y)
            return cls(source, parts, [TARGET], y, options.keep_all, options.task, remarks=remarks)

        trained = {name for part in parts if part.role == roles.TRAIN for name in set(part.labels)}
        names = np.concatenate([_as_in_training(part, trained, remarks) for part in parts])
        classes, y = read_labels(source, names, place, options)
        task = options.task or "classification"
        return cls(source, parts, classes, y, options.keep_all, task, remarks=remarks)

    def of_role(self, role: str) -> np.ndarray:
        sizes = [len(part.labels) for part in self.parts]
        return np.flatnonzero(np.repeat([part.role == role for part in self.parts], sizes))

    @cached_property
    def tested_role(self) -> str:
        """A labelled test set, or else a validation set, or else a share of the training rows."""
        given = (roles.TEST, roles.VALIDATION)
        return next((r for r in given if has_label(self.y[self.of_role(r)]).any()), roles.TRAIN)

    @cached_property
    def test(self) -> np.ndarray:
        rows = self.of_role(self.tested_role)
        if self.tested_role == roles.TRAIN and self.keep_all:
            return rows[:0]
        if self.tested_role == roles.TRAIN:
            test = rows[hold_out(self.y[rows], TEST_SHARE)[1]]
        else:
            test = rows[has_label(self.y[rows])]
        if not len(test):
            each = "" if self.task == "regression" else " of each class"
            raise InputError(
                f"{self.source} has too few labelled rows to test on. "
                f"Label three or more rows{each}, or give --test-data."
            )
        return test

    @cached_property
    def train(self) -> np.ndarray:
        """A row without a label always trains."""
        train = np.setdiff1d(np.arange(len(self.y)), self.test, assume_unique=True)
        lacking = np.setdiff1d(self.y[self.test], self.y[train])
        if len(lacking) and self.task == "classification":
            raise InputError(
                f"{self.source} has the class {self.classes[lacking[0]]!r} in its test set alone. "
                "Check its spelling, or give it training rows."
            )
        return train

    @property
    def test_in_source(self) -> np.ndarray:
        """Each test row's index within its own file or folder."""
        return np.searchsorted(self.of_role(self.tested_role), self.test)


def _values(part: Part, remarks: list[str]) -> np.ndarray:
    if part.role != roles.UNLABELLED:
        remarks += [f"in the targets of {part.name}, {part.example}."] if part.example else []
        return part.labels
    if labelled := int(has_label(part.labels).sum()):
        remarks.append(f"{part.name} has {labelled} labels, which are not used.")
    return np.full(len(part.labels), np.nan)


def _as_in_training(part: Part, trained: set[str], remarks: list[str]) -> np.ndarray:
    """A test set may spell a class with a full stop, or in other letters."""
    if part.role == roles.UNLABELLED:
        if labelled := int((~np.isin(part.labels, ["", "-1"])).sum()):
            remarks.append(f"{part.name} has {labelled} labels, which are not used.")
        return np.full(len(part.labels), "", object)

    labels, strangers = part.labels.copy(), sorted(set(part.labels) - trained - {""})
    spellings: dict[str, list[str]] = {}
    for name in trained - {""}:
        spellings.setdefault(gist(name), []).append(name)
    for name in strangers:
        if len(twins := spellings.get(gist(name), [])) == 1:
            labels[part.labels == name] = twins[0]
            remarks.append(f"{name!r} in {part.name} is taken for the class {twins[0]!r}.")
    return labels
