"""All that is kept under `--out`. A record is written last, atomically, and never overwritten.

A run's key is a digest of its `Spec`. A field that a later release adds enters it only when it is
not at its default. A repeat of a run gets `-2`, `-3` and so on after its folder's name.
"""

import contextlib
import hashlib
import itertools
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark.storage.equivalent_code import equivalent_specs
from benchmark.storage.packs import RESULT_FILE, as_result_file, read_pack
from benchmark.storage.records import (
    DECLINED_FILE,
    Declined,
    Record,
    RunInfo,
    Spec,
    parse,
    parse_json,
)
from benchmark.util.files import write_atomically

CHECKPOINT_FILE = "checkpoint.safetensors"
ALWAYS_IN_KEY = {"scale", "split"}  # of the fields with a default; never add to these
NEVER_IN_KEY = {
    "format_version", "about", "overrides", "adapted", "shortened", "draw", "rare_classes",
}  # fmt: skip


def run_key(run: RunInfo, kind: type[RunInfo]) -> str:
    """A digest of `kind`'s fields. One at its default is left out, so a new one changes no key."""
    fields = {
        name
        for name, field in kind.model_fields.items()
        if name in ALWAYS_IN_KEY
        or getattr(run, name) != field.get_default(call_default_factory=True)
    }
    text = json.dumps(run.model_dump(mode="json", include=fields - NEVER_IN_KEY), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _stored_as(spec: Spec) -> Iterator[Spec]:
    """Each form of the run that may have been stored.

    A key once had fp32 for TF32, and before that it also left out the kind of device.
    """
    for same in equivalent_specs(spec):
        yield same
        if same.precision == "tf32":
            yield (same := same.model_copy(update={"precision": "fp32"}))
        if same.device_kind != "cpu":
            yield same.model_copy(update={"device_kind": "cpu"})


class Store:
    """A run's folder and checkpoint are written only by the command that has claimed it."""

    def __init__(self, root: Path) -> None:
        self.root = root.expanduser()
        self.scratch = self.root / ".bench"

    def lock(self, name: str) -> Any:
        """The system releases it when its holder ends, however that ends."""
        from filelock import FileLock

        self.scratch.mkdir(parents=True, exist_ok=True)
        return FileLock(self.scratch / f"{name}.lock")

    def claim(self, spec: Spec) -> contextlib.ExitStack | None:
        """Holds the run until it is closed; None if another command holds it."""
        claim = contextlib.ExitStack()
        try:
            claim.enter_context(self.lock(self._run(spec).name).acquire(blocking=False))
        except TimeoutError:
            return None
        return claim

    def finished(self, spec: Spec) -> Record | None:
        """The latest attempt at this run, by today's code or its equivalent, if it went well."""
        records = [r for same in _stored_as(spec) for r in _attempts(self._run(same))]
        records = [record for record in records if record.device_kind == spec.device_kind]
        latest = max(records, key=lambda record: record.finished, default=None)
        return latest if latest and latest.status == "ok" else None

    def save(self, record: Record, files: dict[str, bytes]) -> None:
        stem = self._run(record)
        repeats = (stem.with_name(f"{stem.name}-{attempt}") for attempt in itertools.count(2))
        folder = next(f for f in itertools.chain([stem], repeats) if not _is_taken(f))
        for name, content in files.items():
            write_atomically(folder / name, content)
        write_atomically(folder / RESULT_FILE, as_result_file(record.stored_fields()))
        record.folder = folder

    def checkpoint(self, spec: Spec) -> bytes | None:
        return next((path.read_bytes() for path in self._checkpoints(spec) if path.is_file()), None)

    def save_checkpoint(self, spec: Spec, content: bytes) -> None:
        write_atomically(self._unfinished(spec) / CHECKPOINT_FILE, content)

    def drop_checkpoint(self, spec: Spec) -> None:
        for path in list(self._checkpoints(spec)):
            shutil.rmtree(path.parent, ignore_errors=True)

    def _checkpoints(self, spec: Spec) -> Iterator[Path]:
        for same in _stored_as(spec):
            path = self._unfinished(same) / CHECKPOINT_FILE
            # Under a CPU's key is a CPU's run, or a GPU's from before keys told them apart.
            if same.device_kind == spec.device_kind or _made_on_a_gpu(path):
                yield path

    def save_declined(self, declined: Declined) -> None:
        path = self._stem(declined, "declined", RunInfo) / DECLINED_FILE
        content = as_result_file(declined.stored_fields())
        if not path.is_file() or path.read_bytes() != content:
            write_atomically(path, content)

    def place(self, spec: Spec) -> Path:
        """The run's first folder, within the root."""
        return self._run(spec).relative_to(self.root)

    def _unfinished(self, spec: Spec) -> Path:
        return self.scratch / self._run(spec).name

    def _run(self, spec: Spec) -> Path:
        control = f"{spec.control}-" if spec.control else ""
        fold = f"-fold{spec.fold}" if spec.folds else ""
        return self._stem(spec, f"{control}seed{spec.seed}{fold}", Spec)

    def _stem(self, run: RunInfo, tag: str, kind: type[RunInfo]) -> Path:
        column = re.sub(r"[^\w-]+", "_", run.dataset[:50]).lstrip("-") + f"-{run.labels}"
        backbone = re.sub(r"[^\w-]+", "_", re.split(r"[/\\]", run.backbone)[-1])
        return self.root / column / f"{run.method}-{backbone}-{tag}-{run_key(run, kind)}"


def _made_on_a_gpu(checkpoint: Path) -> bool:
    return checkpoint.is_file() and b'"random.cuda"' in checkpoint.read_bytes()


def _packed(column: Path) -> dict[str, bytes]:
    """A damaged pack holds nothing. Its runs are retrained, and the leaderboard names it."""
    try:
        return read_pack(column)
    except (OSError, ValueError):
        return {}


def _is_taken(folder: Path) -> bool:
    return (folder / RESULT_FILE).exists() or folder.name in _packed(folder.parent)


def _attempts(stem: Path) -> list[Record]:
    """The whole records in the folders whose names start as this one's, packed or not."""
    column, found = stem.parent, {}
    for name, line in _packed(column).items():
        if name.startswith(stem.name):
            with contextlib.suppress(ValueError):
                found[column / name] = parse_json(Record, line)
    for path in column.glob(f"{stem.name}*/{RESULT_FILE}"):
        with contextlib.suppress(OSError, ValueError):
            found[path.parent] = parse(Record, path)
    return [record.model_copy(update={"folder": folder}) for folder, record in found.items()]
