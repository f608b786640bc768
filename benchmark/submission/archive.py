"""A submission's file: a zip archive of a manifest, records and a plugin's source.

Nothing here runs that source, or writes it anywhere.
"""

import hashlib
import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from benchmark.errors import InputError
from benchmark.storage.records import Record, parse_json

FORMAT_VERSION = 1
MANIFEST, RECORDS, PLUGIN = "submission.json", "records.jsonl", "plugin/"
SOURCE = re.compile(PLUGIN + r"(\w{1,99}/){0,9}\w[\w .+()-]{0,99}\.py")
MAX_BYTES = 20 * 10**6  # packed or not; some 2,000 records
MAX_FILES = 200
MAX_NOTE = 500
MAX_NUMBER = 1e100  # so that no statistic overflows


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    suite: Annotated[str, Field(pattern=r"^[a-z0-9-]{1,50}$")]
    leaderboard_version: Annotated[str, Field(pattern=r"^[0-9a-f]{8}$")]
    plugins: Annotated[tuple[str, ...], Field(min_length=1)]
    """The source files to load, in order. The others are modules that they import."""
    tuning: Annotated[str, Field(max_length=MAX_NOTE)] = ""
    """The submitter's account of how the recipe was chosen."""


@dataclass(frozen=True)
class Submission:
    """One method's records on a suite, with the source that trained them."""

    manifest: Manifest
    records: list[Record]
    sources: dict[str, bytes]
    """Each file's content, by its path from the plugin's folder."""

    @property
    def method(self) -> str:
        return self.records[0].method

    def members(self) -> dict[str, bytes]:
        return {
            MANIFEST: self.manifest.model_dump_json(indent=1).encode(),
            RECORDS: "".join(f"{record.model_dump_json()}\n" for record in self.records).encode(),
            **{PLUGIN + name: content for name, content in self.sources.items()},
        }


def dump_submission(submission: Submission) -> bytes:
    """The archive. It has no dates, so the same submission is the same file."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in submission.members().items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_submission(path: Path) -> tuple[Submission, str]:
    """The submission in a file, and the file's SHA-256."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        return parse_submission(content), hashlib.sha256(content).hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is no sound submission: {error}. Give a file as bench submit wrote it."
        ) from None


def parse_submission(content: bytes) -> Submission:
    """Raises ValueError, with a one-line cause, for anything but a whole submission."""
    members = _unzipped(content)
    if lacking := {MANIFEST, RECORDS} - members.keys():
        raise ValueError(f"it lacks {min(lacking)}")
    manifest = parse_json(Manifest, members.pop(MANIFEST), FORMAT_VERSION)
    records = list(map(_record, members.pop(RECORDS).splitlines()))
    if not records:
        raise ValueError("it has no records")
    if stray := [name for name in members if not SOURCE.fullmatch(name)]:
        raise ValueError(f"{stray[0]!r:.80} is not a plain name of a Python file under {PLUGIN}")
    sources = {name.removeprefix(PLUGIN): source for name, source in members.items()}
    if lacking := set(manifest.plugins) - sources.keys():
        raise ValueError(f"it lacks its plugin, {min(lacking)!r:.80}")
    return Submission(manifest, records, sources)


def _unzipped(content: bytes) -> dict[str, bytes]:
    too_large = ValueError(f"it holds over {MAX_BYTES // 10**6} MB or {MAX_FILES} files")
    if len(content) > MAX_BYTES:
        raise too_large
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = archive.infolist()
            if len(files) > MAX_FILES or sum(file.file_size for file in files) > MAX_BYTES:
                raise too_large
            if len({file.filename.casefold() for file in files}) < len(files):
                raise ValueError("two of its files have the same name")

            # Only for these methods does reading stop at the size that the archive declares.
            if {file.compress_type for file in files} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("it is not compressed by deflate")
            return {file.filename: archive.open(file).read(file.file_size) for file in files}
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError):
        raise ValueError("it is not a whole, unencrypted zip archive") from None


def _number(text: str) -> float:
    if abs(number := float(text)) > MAX_NUMBER:
        raise ValueError(f"a record has a number beyond {MAX_NUMBER}")
    return number


def _record(line: bytes) -> Record:
    fields = json.loads(line, parse_int=_number, parse_float=_number)
    json.dumps(fields, ensure_ascii=False).encode()  # which refuses half a character
    if isinstance(fields, dict) and isinstance(fields.get("confusion"), str):
        raise ValueError("a confusion matrix is packed, which hides its size")
    return parse_json(Record, line).model_copy(update={"folder": None})
