"""What `bench verify` found, kept apart from the submissions so that none can vouch for itself."""

from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from benchmark.errors import InputError, explain
from benchmark.storage.submitted import SUBMISSIONS
from benchmark.util import shipped
from benchmark.util.files import write_atomically

LEDGER_FILE = "verified.jsonl"


class Retraining(BaseModel):
    """One run of a submission, trained again."""

    sha256: str
    """The digest of the submission's file, so that an edit loses the mark."""
    method: str
    cell: str
    seed: int
    metric: str
    claimed: float
    retrained: float | None
    """The score or, after further initial seeds, their mean. None if the run diverged."""
    tolerance: float
    agrees: bool
    device: str

    @property
    def finding(self) -> str:
        retrained = "diverged" if self.retrained is None else f"gave {self.retrained:.4g}"
        allowed = f"within {self.tolerance:.2g}" if self.tolerance else "exactly"
        return (
            f"Retraining seed {self.seed} of {self.cell} {retrained} against the submitted "
            f"{self.metric} of {self.claimed:.4g}, which "
            f"{'agrees' if self.agrees else 'does not agree'} {allowed}."
        )


def ledger_of(submission: Path) -> Path:
    """The shipped ledger for a shipped submission, and the user's own for any other."""
    folder = shipped.REFERENCE.resolve() / SUBMISSIONS
    is_shipped = submission.parent.resolve() == folder
    return (folder if is_shipped else user_cache_path("semibench")) / LEDGER_FILE


def _lines(ledger: Path) -> list[bytes]:
    return list(filter(bytes.strip, ledger.read_bytes().splitlines())) if ledger.is_file() else []


def deciding(ledger: Path, sha256: str) -> Retraining | None:
    """The retraining that decides a submission's mark. A later one undoes no disagreement."""
    try:
        entries = [Retraining.model_validate_json(line) for line in _lines(ledger)]
    except ValidationError as error:
        raise InputError(f"{ledger} is damaged: {explain(error)}. Remove that line.") from None
    own = (entry for entry in entries if entry.sha256 == sha256)
    return min(own, key=lambda entry: entry.agrees, default=None)


def append(ledger: Path, entry: Retraining) -> None:
    write_atomically(ledger, b"\n".join([*_lines(ledger), entry.model_dump_json().encode(), b""]))
