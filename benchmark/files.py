"""Writing files so that nothing is lost."""

import contextlib
import os
import platform
import re
import tempfile
import uuid
import zlib
from pathlib import Path

import psutil

from benchmark.errors import InputError

DRAFT = re.compile(r"\..+\.(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{8}\.draft")
HOST = f"{zlib.crc32(platform.node().encode()):08x}"


def remove_drafts(folder: Path) -> None:
    """Those that a process of this machine left when it was killed."""
    for draft in folder.glob(".*.draft"):
        found = DRAFT.fullmatch(draft.name)
        if found and found["host"] == HOST and not psutil.pid_exists(int(found["pid"])):
            with contextlib.suppress(OSError):
                draft.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    remove_drafts(path.parent)
    draft = path.with_name(f".{path.name[:50]}.{HOST}-{os.getpid()}-{uuid.uuid4().hex[:8]}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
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


def offline() -> bool:
    """Whether nothing may be downloaded."""
    return os.environ.get("BENCH_OFFLINE", "0") not in ("", "0")
