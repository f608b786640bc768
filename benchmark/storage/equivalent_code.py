"""`configs/parity.json`: earlier code that `bench parity` found to give today's results.

A record is never rewritten. It keeps the digest of the code that trained it, and is found through
this file.
"""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmark.storage.records import Spec, parse
from benchmark.util.shipped import CONFIGS

FORMAT_VERSION = 1


class Carried(BaseModel):
    """Under these `recipes`, `earlier_code` and `code` give the same results."""

    method: str
    backbone: str
    code: str
    earlier_code: str
    earlier_commit: str
    added: list[str]
    """Settings that the earlier code did not have."""
    removed: dict[str, Any]
    """Settings that only the earlier code had, with their values."""
    recipes: list[str]


class _File(BaseModel):
    format_version: int
    carried: list[Carried]


def recipe_digest(settings: dict[str, Any], problem: str = "") -> str:
    """Of the settings apart from the counts of steps, which the comparison cuts short."""
    recipe = {name: value for name, value in settings.items() if not name.endswith("steps")}
    text = json.dumps(recipe, sort_keys=True) + problem
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def read_carried(path: Path) -> list[Carried]:
    return parse(_File, path, FORMAT_VERSION).carried


def dump_carried(carried: list[Carried]) -> bytes:
    """One entry to a line, so that a diff shows which were added."""
    lines = ",\n".join(f"  {json.dumps(entry.model_dump())}" for entry in carried)
    return f'{{"format_version": {FORMAT_VERSION}, "carried": [\n{lines}\n]}}\n'.encode()


@cache
def _shipped() -> dict[tuple[str, str, str], list[Carried]]:
    by_code: dict[tuple[str, str, str], list[Carried]] = {}
    for entry in read_carried(CONFIGS / "parity.json"):
        by_code.setdefault((entry.method, entry.backbone, entry.code), []).append(entry)
    return by_code


def equivalent_specs(spec: Spec) -> Iterator[Spec]:
    """The run itself, and then the same run as each earlier version of the code described it."""
    waiting, seen = [spec], {spec.digests.code}
    while waiting:
        yield (later := waiting.pop(0))
        for entry in _shipped().get((later.method, later.backbone, later.digests.code), []):
            recipe = recipe_digest(later.settings, later.setting)
            if entry.earlier_code not in seen and recipe in entry.recipes:
                seen.add(entry.earlier_code)
                kept = {k: v for k, v in later.settings.items() if k not in entry.added}
                digests = later.digests.model_copy(update={"code": entry.earlier_code})
                update = {"settings": kept | entry.removed, "digests": digests}
                waiting.append(later.model_copy(update=update))


def equivalent_code(spec: Spec) -> set[str]:
    return {earlier.digests.code for earlier in equivalent_specs(spec)}
