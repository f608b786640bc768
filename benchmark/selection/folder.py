"""A selection's folder: whose it is, and writing to it so that nothing is lost."""

import contextlib
import hashlib
import itertools
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchmark.data.dataset import Dataset
from benchmark.data.intake import Intake, Layout
from benchmark.errors import InputError
from benchmark.storage.records import Spec
from benchmark.storage.store import run_key
from benchmark.suite.model import DATA_FILES, Suite, built_in
from benchmark.train.model import MODEL_FILE, Source, StoredModel
from benchmark.train.weights import read_weights, stored_intake
from benchmark.util.files import Outputs, write_atomically

ROOT = Path("results/selection")
PREDICTIONS_FILE, PAGE_FILE, SUMMARY_FILE = "predictions.csv", "selection.md", "selection.json"
MEMBER = re.compile(r".+-[0-9a-f]{12}\.safetensors")
OPENING = (
    rb"""row,predicted[,\n]|## A model for |\{\s*"format_version": \d+,\s*"(dataset|files)":"""
)


@dataclass(frozen=True)
class SelectionFolder:
    """The `--out` of one request."""

    path: Path
    request: Suite
    dataset: Dataset
    """The data as it was read, with all its labels."""

    @classmethod
    def of(cls, request: Suite, dataset: Dataset) -> Self:
        """The folder given, or else one of the dataset's name, numbered if other data has that."""
        if "out" in request.model_fields_set:
            return cls(request.out.expanduser(), request, dataset)
        name = re.sub(r"[^\w-]+", "_", dataset.name[:50]).lstrip("-") or "data"
        names = itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2)))
        folders = (cls(ROOT / name, request, dataset) for name in names)
        return next(folder for folder in folders if not folder._has_other_data())

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def source(self) -> Source:
        (given,) = self.request.datasets or ()
        if not built_in(given) and os.path.exists(os.path.expanduser(given)):
            given = os.path.realpath(os.path.expanduser(given))
            with contextlib.suppress(ValueError):  # on another drive
                given = Path(os.path.relpath(given, os.path.realpath(self.path))).as_posix()
        return Source(path=given, digest=self.dataset.digest)

    def member(self, spec: Spec) -> Path:
        """A member's file, named by its run and by how the data was read, as it holds both."""
        intake = self.dataset.stored_intake
        identity = run_key(spec, Spec) + (intake.model_dump_json() if intake else "")
        key = hashlib.sha256(identity.encode()).hexdigest()[:12]
        return self.model / f"{spec.method}-{key}.safetensors"

    def check(self) -> None:
        """Refuses to replace an input, a file of the user's, or a model of other data."""
        if self._has_other_data() and not self.request.force:
            raise InputError(
                f"{self.model} is a model of other data. Give another --out, or replace it with "
                "--force."
            )
        for path in (self.path / PREDICTIONS_FILE, self.path / PAGE_FILE):
            self._outputs().check(path)
        for path in (self.path / SUMMARY_FILE, self.model / MODEL_FILE):
            self._outputs(heals=True).check(path)

    def save(self, stored: StoredModel, predictions: str, page: str, summary: str) -> None:
        """Writes all but the members' files. An earlier model works until this one does."""
        write_atomically(self.model / MODEL_FILE, stored.dump())
        for member in self._members():
            if member.name not in stored.files.values():
                member.unlink(missing_ok=True)
        self._outputs().write(self.path / PREDICTIONS_FILE, predictions.encode())
        self._outputs().write(self.path / PAGE_FILE, page.encode())
        write_atomically(self.path / SUMMARY_FILE, summary.encode())

    def _outputs(self, heals: bool = False) -> Outputs:
        """The writer. With `heals`, a file beside the members is the model's, however damaged."""
        given = [*(self.request.datasets or ()), *(getattr(self.request, k) for k in DATA_FILES)]
        inputs = [file for file in given if isinstance(file, str | Path)]
        selected = bool(self._members())
        force = self.request.force or (heals and selected)
        opening = OPENING if selected or heals else None
        return Outputs("select", "--out", force, inputs, opening)

    def _members(self) -> list[Path]:
        return sorted(f for f in self.model.glob("*.safetensors") if MEMBER.fullmatch(f.name))

    def _has_other_data(self) -> bool:
        """Whether a model here is neither of these rows, nor of this file in an earlier state."""
        if not (self._members() and os.path.exists(self.model / MODEL_FILE)):
            return False
        earlier, source = self._earlier_source(), self.source
        if earlier and earlier.digest == source.digest:
            return False
        same_file = earlier.path == source.path if earlier else self._has_the_same_name()
        return not (same_file and _same_question(self._earlier_intake(), self.dataset.intake))

    def _earlier_source(self) -> Source | None:
        with contextlib.suppress(InputError):
            return StoredModel.read(self.model / MODEL_FILE).source
        return None

    def _has_the_same_name(self) -> bool:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            summary = json.loads((self.path / SUMMARY_FILE).read_bytes())
            return bool(summary["dataset"] == self.dataset.name)
        return False

    def _earlier_intake(self) -> Intake | None:
        for member in self._members():
            with contextlib.suppress(InputError):
                return stored_intake(read_weights(member)[0])
        return None


def _same_question(earlier: Intake | None, now: Intake | None) -> bool:
    """Whether two tables share a feature, and the earlier target has not become one."""
    if not (earlier and earlier.layout and now and now.layout):
        return True

    def features(layout: Layout) -> set[str]:
        return {*layout.columns} - {layout.label}

    shared = features(earlier.layout) & features(now.layout)
    return bool(shared) and earlier.layout.label not in features(now.layout)
