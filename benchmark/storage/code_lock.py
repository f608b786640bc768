"""`configs/code.lock`: for each method, the results that its present source is known to give.

`bench parity --update` writes it. A source that is not listed stands for results of its own, so
an edit retrains the method.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmark.util.shipped import CONFIGS

LOCK_FILE = CONFIGS / "code.lock"
HEADER = "# method, its source's digest, its records' digest, and settings added since\n"
PRETRAINED = "/pretrained"
"""Ends the name of a line for a method on a pretrained backbone, which reaches more code."""


class LockLine(NamedTuple):
    source: str
    results: str
    added: dict[str, Any]
    """Settings that earlier records lack, oldest first, with the values that change nothing."""


def read_lock(path: Path) -> dict[str, LockLine]:
    lines = path.read_text("utf-8").splitlines()
    rows = (line.split(maxsplit=3) for line in lines if line and not line.startswith("#"))
    return {
        name: LockLine(source, results, json.loads(added)) for name, source, results, added in rows
    }


def dump_lock(lock: dict[str, LockLine]) -> bytes:
    lines = (
        f"{name:<24} {line.source} {line.results} {json.dumps(line.added)}\n"
        for name, line in sorted(lock.items())
    )
    return "".join([HEADER, *lines]).encode()


@cache
def _shipped() -> list[LockLine]:
    return list(read_lock(LOCK_FILE).values())


def results_of(source: str) -> str:
    """The digest under which the records of this source are stored."""
    return next((line.results for line in _shipped() if line.source == source), source)


def added_since(results: str) -> dict[str, Any]:
    return next((line.added for line in _shipped() if line.results == results), {})
