"""Run folders under `--out`. A record is written last, atomically, and never overwritten."""

import hashlib
import itertools
import json
import os
import tempfile
import uuid
from pathlib import Path

from benchmark.errors import InputError
from benchmark.records import DECLINED_FILE, RESULT_FILE, Declined, Record, Spec, Subject, parse


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_writable(folder: Path, flag: str) -> None:
    """Makes the folder, so that no training is wasted on results that cannot be kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Give another {flag}."
        ) from None


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser()

    def finished(self, spec: Spec) -> Record | None:
        """The latest attempt at exactly this run, if it went well."""
        stem, records = self._stem(spec, f"seed{spec.seed}", Spec), []
        for path in stem.parent.glob(f"{stem.name}*/{RESULT_FILE}"):
            try:
                records.append(parse(Record, path).model_copy(update={"folder": path.parent}))
            except (OSError, ValueError):
                continue  # retrained; the leaderboard names the damaged file
        latest = max(records, key=lambda record: record.finished, default=None)
        return latest if latest and latest.status == "ok" else None

    def save(self, record: Record, files: dict[str, bytes]) -> None:
        stem = self._stem(record, f"seed{record.seed}", Spec)
        for attempt in itertools.count(1):
            folder = stem if attempt == 1 else stem.with_name(f"{stem.name}-{attempt}")
            try:
                folder.mkdir(parents=True)
                break
            except FileExistsError:
                continue
        for name, content in (files | {RESULT_FILE: _json(record)}).items():
            write_atomically(folder / name, content)
        record.folder = folder

    def save_declined(self, declined: Declined) -> None:
        folder = self._stem(declined, "declined", Subject)
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / DECLINED_FILE, _json(declined))

    def _stem(self, run: Subject, tag: str, identity: type[Subject]) -> Path:
        fields = set(identity.model_fields) - {"about", "overrides", "format_version"}
        text = json.dumps(run.model_dump(mode="json", include=fields), sort_keys=True)
        key = hashlib.sha256(text.encode()).hexdigest()[:12]
        return (
            self.root / f"{run.dataset}-{run.labels}" / f"{run.method}-{run.backbone}-{tag}-{key}"
        )


def _json(stored: Subject) -> bytes:
    """One field to a line: readable, and short in a diff."""
    fields = stored.model_dump(mode="json").items()
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields)
    return f"{{\n{lines}\n}}\n".encode()
