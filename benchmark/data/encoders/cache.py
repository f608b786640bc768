"""Vectors that were computed before, by their input's content. A batch is kept as it finishes."""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Sequence

import numpy as np
from platformdirs import user_cache_path

WAIT_SECONDS = 60  # for another command that is writing
SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (content BLOB PRIMARY KEY, vector BLOB)"
log = logging.getLogger("benchmark")


class VectorCache(contextlib.ExitStack):
    """One file for each `identity`, which has all that decides a vector apart from its input."""

    def __init__(self, identity: object) -> None:
        super().__init__()
        name = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        path = user_cache_path("semibench") / "vectors" / f"{name}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.db = self._open(str(path))
        except (OSError, sqlite3.Error) as error:
            log.warning("vectors are not kept for later, as %s cannot be used: %s.", path, error)
            self.db = self._open(":memory:")

    def _open(self, path: str) -> sqlite3.Connection:
        db = self.enter_context(contextlib.closing(sqlite3.connect(path, WAIT_SECONDS)))
        db.execute(SCHEMA)
        return db

    def get(self, content: bytes) -> np.ndarray | None:
        row = self.db.execute("SELECT vector FROM vectors WHERE content = ?", [content]).fetchone()
        return np.frombuffer(row[0], "<f4") if row else None

    def put(self, contents: Sequence[bytes], vectors: np.ndarray) -> None:
        rows = zip(contents, (vector.astype("<f4").tobytes() for vector in vectors), strict=True)
        with contextlib.suppress(sqlite3.OperationalError), self.db:  # a full or read-only disk
            self.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
