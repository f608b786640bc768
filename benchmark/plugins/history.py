"""The plugin files that this user has trained with, by the digest of their code.

They are noted in the user's cache. So results name no path, and cannot choose what is imported.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path

from benchmark.plugins.snapshots import Snapshot
from benchmark.util.files import write_atomically


def _note(code: str) -> Path:
    return user_cache_path("semibench") / "plugins" / hashlib.sha256(code.encode()).hexdigest()[:32]


def remember_plugins(codes: Iterable[str], snapshot: Snapshot) -> None:
    paths = [str(snapshot.sources[name].path) for name in snapshot.plugins]
    for code in codes if paths else ():
        with contextlib.suppress(OSError):
            write_atomically(_note(code), json.dumps(paths).encode())


def remembered_plugins(codes: Iterable[str]) -> list[Path]:
    """The files that are left of those that last trained the first of these codes to be noted."""
    for code in codes:
        with contextlib.suppress(OSError, ValueError):
            return list(filter(Path.is_file, map(Path, json.loads(_note(code).read_bytes()))))
    return []
