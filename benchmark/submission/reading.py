"""Submissions as rows of a report. Their code is never run here."""

import logging
from collections.abc import Iterable
from pathlib import Path

from benchmark.errors import InputError
from benchmark.storage.records import Record
from benchmark.storage.submitted import SubmittedRecord, submissions_under
from benchmark.submission.archive import Submission, read_submission
from benchmark.submission.ledger import Retraining, deciding, ledger_of
from benchmark.submission.protocol import arena, require_sound, rivals_of
from benchmark.util.text import one_line

log = logging.getLogger("benchmark")


def read_sound(path: Path) -> tuple[Submission, str]:
    """A submission that keeps the rules, and its file's SHA-256."""
    submission, sha256 = read_submission(path)
    try:
        require_sound(submission, rivals_of(submission.records))
    except InputError as error:
        raise InputError(
            f"{path}, made for leaderboard version {submission.manifest.leaderboard_version}, does "
            f"not fit this leaderboard: {one_line(str(error))} Have it submitted again."
        ) from None
    return submission, sha256


def load_submitted(*given: Path) -> list[Record]:
    """The records of the submissions that are named, or are in a `submissions` folder under one.

    A named file that is unsound is refused. Any other is logged and skipped.
    """
    found = [file for path in given if path.is_dir() for file in submissions_under(path)]
    named = [path for path in given if path.is_file()]
    loaded: dict[str, Submission] = {}
    records: list[Record] = []
    for path in (*found, *named):
        try:
            submission, sha256 = read_sound(path)
            if sha256 not in loaded:
                _require_own_row(path, submission, loaded.values())
                records += _marked(submission, deciding(ledger_of(path), sha256))
                loaded[sha256] = submission
        except InputError as error:
            if path in named:
                raise
            log.warning("skipped a submission: %s", error)
    return records


def _require_own_row(path: Path, submission: Submission, others: Iterable[Submission]) -> None:
    """Refuses to mix two submissions in a row, unless they are one plugin's in different cells."""
    for other in (other for other in others if other.method == submission.method):
        overlap = {*map(arena, other.records)} & {*map(arena, submission.records)}
        if overlap or other.sources != submission.sources:
            raise InputError(
                f"{path} and another submission both have rows of {submission.method}. Keep one, "
                "or have its method renamed."
            )


def _marked(submission: Submission, retraining: Retraining | None) -> list[SubmittedRecord]:
    manifest = submission.manifest
    provenance = [
        f"{submission.method} was submitted for the suite {manifest.suite} of leaderboard version "
        f"{manifest.leaderboard_version}.",
        retraining.finding if retraining else "No seed of it has been retrained.",
        f"Its submitter says of its tuning: “{manifest.tuning.removesuffix('.')}”."
        if manifest.tuning
        else "Its submitter does not say how its defaults were chosen.",
    ]
    added: dict[str, object] = {
        "mark": "verified" if retraining and retraining.agrees else "submitted",
        "provenance": " ".join(provenance),
        # BibTeX is a program to LaTeX, so only the plain citation is kept.
        "about": submission.records[0].about.model_copy(update={"bibtex": ""}),
        "notes": [],
        "leak_notes": (),
    }
    return [SubmittedRecord.model_validate(dict(record) | added) for record in submission.records]
