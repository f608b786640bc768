"""Vectors that were computed before, by their input's content. A batch is kept as it finishes."""

import contextlib
import hashlib
import logging
import sqlite3
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

WAIT_SECONDS = 60  # for another command that is writing
SCHEMA = "CREATE TABLE IF NOT EXISTS encoded (content BLOB PRIMARY KEY, entry BLOB, checksum INT)"
HEAD = struct.Struct("<32sd")  # what comes before an entry's vector
log = logging.getLogger("benchmark")


class CachedVector(NamedTuple):
    """An input's vector, with what only decoding the input can tell."""

    vector: np.ndarray
    decoded: bytes
    """The SHA-256 of its words, pixels or samples, however its file stores them."""
    cut_at: float
    """The tokens or seconds that the encoder took of it, or 0 if it took all."""


class VectorCache(contextlib.ExitStack):
    """A file of the vectors of one `identity`, which has all that decides them but the inputs.

    A damaged file is begun again, and a damaged vector counts as missing.
    """

    def __init__(self, identity: object) -> None:
        super().__init__()
        name = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        self.path = user_cache_path("semibench") / "vectors" / f"{name}.sqlite"
        with self._healing():
            self._open()

    def _open(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connect(str(self.path))
        except (OSError, sqlite3.OperationalError) as error:
            self._in_memory(error)

    def _in_memory(self, error: Exception) -> None:
        log.warning("vectors are not kept for later, as %s cannot be used: %s.", self.path, error)
        self._connect(":memory:")

    def _connect(self, path: str) -> None:
        self.db = self.enter_context(contextlib.closing(sqlite3.connect(path, WAIT_SECONDS)))
        self.db.execute(SCHEMA)

    @contextlib.contextmanager
    def _healing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:
            pass  # a full, busy or read-only disk
        except sqlite3.DatabaseError:
            log.warning("%s is damaged, so its inputs are encoded again.", self.path)
            self.db.close()
            try:
                self.path.unlink(missing_ok=True)
                self._open()
            except OSError as error:
                self._in_memory(error)

    def get(self, content: bytes) -> CachedVector | None:
        with self._healing():
            query = "SELECT entry, checksum FROM encoded WHERE content = ?"
            entry, checksum = self.db.execute(query, [content]).fetchone() or (None, None)
            if isinstance(entry, bytes) and checksum == zlib.crc32(content + entry):
                vector = np.frombuffer(entry, "<f4", offset=HEAD.size)
                return CachedVector(vector, *HEAD.unpack_from(entry))
        return None

    def put(self, found: Mapping[bytes, CachedVector]) -> None:
        rows = []
        for content, (vector, decoded, cut_at) in found.items():
            entry = HEAD.pack(decoded, cut_at) + vector.astype("<f4").tobytes()
            rows.append((content, entry, zlib.crc32(content + entry)))
        with self._healing(), self.db:
            self.db.executemany("INSERT OR REPLACE INTO encoded VALUES (?, ?, ?)", rows)
