"""Writing files so that nothing is lost."""

import contextlib
import hashlib
import itertools
import logging
import os
import platform
import re
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import psutil
from platformdirs import user_cache_path

from benchmark.errors import InputError

DRAFT = re.compile(r"\..+\.(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{8}\.draft")
HOST = f"{zlib.crc32(platform.node().encode()):08x}"
OPENING_BYTES = 1024
log = logging.getLogger("benchmark")


def remove_drafts(folder: Path) -> None:
    """Removes the drafts that a process of this machine left when it was killed."""
    for draft in folder.glob(".*.draft"):
        found = DRAFT.fullmatch(draft.name)
        if found and found["host"] == HOST and not psutil.pid_exists(int(found["pid"])):
            with contextlib.suppress(OSError):
                draft.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a file whole or not at all. A link is followed, and a mode or a pipe is kept."""
    try:
        if _is_stream(path):
            path.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error


def _is_stream(path: Path) -> bool:
    return os.path.exists(path) and not (path.is_file() or path.is_dir())


def _replace(path: Path, content: bytes) -> None:
    remove_drafts(path.parent)
    draft = path.with_name(f".{path.name[:50]}.{HOST}-{os.getpid()}-{uuid.uuid4().hex[:8]}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            with contextlib.suppress(OSError):  # a new file, or a file system without modes
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def require_writable(folder: Path, flag: str) -> None:
    """Makes the folder, so that no training is wasted on results that cannot be kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Give another {flag}."
        ) from None


@dataclass(frozen=True)
class Outputs:
    """Writes a command's files. It replaces its own earlier output, and others only with `force`.

    The user's cache keeps a digest of each output, so a file that was edited since is the user's.
    An output that the cache does not know may have been edited, so it is kept as a backup.
    """

    command: str
    flag: str
    """The flag that says where the files go."""
    force: bool = False
    inputs: Collection[str | Path | None] = ()
    """The command's inputs, which are never replaced."""
    opening: bytes | None = None
    """A pattern for the start of an output that the cache does not know, as on a new machine."""
    shared: bool = False
    """Whether other machines write the files too, so that a changed one is no reason to refuse."""

    def check(self, path: Path, content: bytes | None = None) -> None:
        """Refuses a path that may not be written, so call it before the work too."""
        if os.path.isdir(path):
            raise InputError(f"{path} is a folder. Give another {self.flag}.")
        if _is_stream(path):
            return
        if os.path.exists(path):
            self._require_replaceable(path, content)
        require_writable(path.parent, self.flag)

    def write(self, path: Path, content: bytes) -> None:
        self.check(path, content)
        if not (self.force or self._is_expendable(path, content)):
            _back_up(path)
        receipt = self._content_receipt(hashlib.sha256(content).digest())
        with contextlib.suppress(OSError):
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
        write_atomically(path, content)
        with contextlib.suppress(OSError):
            _path_receipt(path).touch()

    def _require_replaceable(self, path: Path, content: bytes | None) -> None:
        for given in map(os.path.expanduser, filter(None, self.inputs)):
            if os.path.exists(given) and path.samefile(given):
                raise InputError(
                    f"{self.flag} would replace the input, {given}. Give another {self.flag}."
                )
        if not (self.force or self.may_replace(path, content)):
            raise InputError(
                f"{path} is not a file that bench {self.command} wrote, or was changed since. "
                f"Move it, give another {self.flag}, or replace it with --force."
            )

    def may_replace(self, path: Path, content: bytes | None = None) -> bool:
        """Whether the file is expendable, or an output that has moved or is from elsewhere."""
        if self._is_expendable(path, content):
            return True
        was_edited = not self.shared and os.path.exists(_path_receipt(path))
        if was_edited or not self.opening:
            return False
        with path.open("rb") as file:
            return bool(re.match(self.opening, file.read(OPENING_BYTES)))

    def _is_expendable(self, path: Path, content: bytes | None) -> bool:
        """Whether the file is missing, empty, the same, or just as the command wrote it."""
        if not (path.is_file() and path.stat().st_size):
            return True
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        is_the_same = content is not None and digest == hashlib.sha256(content).digest()
        return is_the_same or os.path.exists(self._content_receipt(digest))

    def _content_receipt(self, digest: bytes) -> Path:
        return _receipt(self.command.encode() + digest)


def _back_up(path: Path) -> None:
    names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    shutil.copy(path, backup := next(name for name in names if not os.path.lexists(name)))
    log.warning("%s may have been edited, so it is kept as %s.", path, backup.name)


def _path_receipt(path: Path) -> Path:
    return _receipt(os.fsencode(os.path.realpath(path)))


def _receipt(key: bytes) -> Path:
    """An empty file, whose being there says that this was written."""
    return user_cache_path("semibench") / "written" / hashlib.sha256(key).hexdigest()[:32]


def offline() -> bool:
    """Whether nothing may be downloaded."""
    return os.environ.get("BENCH_OFFLINE", "0") not in ("", "0")
