"""The leaderboard's version, and the records of submissions as reports get them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from benchmark.storage.packs import PACK_FILE, RESULT_FILE
from benchmark.storage.records import Record
from benchmark.util import shipped

SUBMISSIONS = "submissions"
"""The name of a folder of submissions, such as the one among the reference records."""


class SubmittedRecord(Record):
    """A record from a submission. Its further fields are set by its reader, never by its file."""

    mark: Literal["submitted", "verified"]
    provenance: str
    """Sentences for a caption, on where its row is from and how that was checked."""

    @property
    def title(self) -> str:
        return f"{self.method} [{self.mark}]"


def mark_of(record: Record) -> str:
    return record.mark if isinstance(record, SubmittedRecord) else ""


def submissions_under(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.resolve().rglob("*.zip") if path.parent.name == SUBMISSIONS
    )


def leaderboard_version() -> str:
    """A digest of the shipped records and submissions, which changes whenever a score does."""
    root = shipped.REFERENCE
    files = [
        *root.glob(f"*/{PACK_FILE}"),
        *root.glob(f"*/*/{RESULT_FILE}"),
        *submissions_under(root),
    ]
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:8]


def version_shown(records: Iterable[Record]) -> str:
    """The leaderboard's version, or nothing if these records are all a user's own."""
    root = shipped.REFERENCE.resolve()
    is_shown = any(mark_of(r) or (r.folder and r.folder.is_relative_to(root)) for r in records)
    return leaderboard_version() if is_shown else ""


def version_line(version: str) -> str:
    """The opening paragraph of a document, if it has a version."""
    return f"Leaderboard version {version}.\n\n" * bool(version)
