"""All that is kept under `--out`. A record is written last, atomically, and never overwritten."""

import contextlib
import hashlib
import itertools
import json
import re
import shutil
from pathlib import Path
from typing import Any

from benchmark.files import write_atomically
from benchmark.records import DECLINED_FILE, RESULT_FILE, Declined, Record, RunInfo, Spec, parse

CHECKPOINT_FILE = "checkpoint.safetensors"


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
        """The latest attempt at exactly this run, if it went well."""
        stem, records = self._run(spec), []
        for path in stem.parent.glob(f"{stem.name}*/{RESULT_FILE}"):
            try:
                records.append(parse(Record, path).model_copy(update={"folder": path.parent}))
            except (OSError, ValueError):
                continue  # retrained; the leaderboard names the damaged file
        latest = max(records, key=lambda record: record.finished, default=None)
        return latest if latest and latest.status == "ok" else None

    def save(self, record: Record, files: dict[str, bytes]) -> None:
        stem = self._run(record)
        repeats = (stem.with_name(f"{stem.name}-{attempt}") for attempt in itertools.count(2))
        folder = next(f for f in itertools.chain([stem], repeats) if not (f / RESULT_FILE).exists())
        for name, content in (files | {RESULT_FILE: _json(record)}).items():
            write_atomically(folder / name, content)
        record.folder = folder

    def checkpoint(self, spec: Spec) -> bytes | None:
        path = self._unfinished(spec) / CHECKPOINT_FILE
        return path.read_bytes() if path.is_file() else None

    def save_checkpoint(self, spec: Spec, content: bytes) -> None:
        write_atomically(self._unfinished(spec) / CHECKPOINT_FILE, content)

    def drop_checkpoint(self, spec: Spec) -> None:
        shutil.rmtree(self._unfinished(spec), ignore_errors=True)

    def save_declined(self, declined: Declined) -> None:
        path, content = self._stem(declined, "declined", RunInfo) / DECLINED_FILE, _json(declined)
        if not path.is_file() or path.read_bytes() != content:
            write_atomically(path, content)

    def _unfinished(self, spec: Spec) -> Path:
        return self.scratch / self._run(spec).name

    def _run(self, spec: Spec) -> Path:
        return self._stem(spec, f"seed{spec.seed}", Spec)

    def _stem(self, run: RunInfo, tag: str, identity: type[RunInfo]) -> Path:
        fields = set(identity.model_fields) - {"about", "overrides", "format_version", "shortened"}
        text = json.dumps(run.model_dump(mode="json", include=fields), sort_keys=True)
        key = hashlib.sha256(text.encode()).hexdigest()[:12]
        column = re.sub(r"[^\w-]+", "_", run.dataset[:50]).lstrip("-") + f"-{run.labels}"
        return self.root / column / f"{run.method}-{run.backbone}-{tag}-{key}"


def _json(stored: RunInfo) -> bytes:
    """One field to a line: readable, and short in a diff."""
    fields = stored.model_dump(mode="json").items()
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields)
    return f"{{\n{lines}\n}}\n".encode()
