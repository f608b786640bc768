"""The earlier forms of a run, under which its record or checkpoint may be stored.

A record is never rewritten. It keeps the settings and the code's digest that it was trained with.
"""

import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from benchmark.storage.code_lock import added_since
from benchmark.storage.records import Spec


class EarlierCode(NamedTuple):
    """A digest from before the lock file, whose code gave a later one's results under `recipes`.

    They are a migration of stored results, and none is ever added.
    """

    code: str
    added: list[str]
    """Settings that this code did not have yet."""
    removed: dict[str, Any]
    """Settings that the later code no longer had, with their values."""
    recipes: list[str]


@cache
def _earlier_codes() -> dict[tuple[str, str], list[EarlierCode]]:
    """The digests from before the lock file, by backbone and by the later code's digest."""
    packed = (resources.files("benchmark.storage") / "earlier_code.json.gz").read_bytes()
    found = defaultdict(list)
    for backbone, later, *earlier in json.loads(gzip.decompress(packed)):
        found[backbone, later].append(EarlierCode(*earlier))
    return dict(found)


def recipe_digest(settings: dict[str, Any], setting: str = "") -> str:
    """A digest of the settings apart from the counts of steps, and of a run's `setting`."""
    recipe = {name: value for name, value in settings.items() if not name.endswith("steps")}
    text = json.dumps(recipe, sort_keys=True) + setting
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _without(settings: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}


def equivalent_specs(spec: Spec) -> Iterator[Spec]:
    """The run itself, and then the same run as each earlier version of the code described it."""
    # Go back through the settings that the method has gained, while they change nothing.
    for name, neutral in reversed(added_since(spec.digests.code).items()):
        if name in spec.settings:
            yield spec
            if spec.settings[name] != neutral:
                return
            spec = spec.model_copy(update={"settings": _without(spec.settings, [name])})

    # Then go back through the digests from before the lock file.
    waiting, seen = [spec], {spec.digests.code}
    while waiting:
        yield (later := waiting.pop(0))
        for earlier in _earlier_codes().get((later.backbone, later.digests.code), []):
            matched = recipe_digest(later.settings, later.setting) in earlier.recipes
            if matched and earlier.code not in seen:
                seen.add(earlier.code)
                settings = _without(later.settings, earlier.added) | earlier.removed
                digests = later.digests.model_copy(update={"code": earlier.code})
                waiting.append(later.model_copy(update={"settings": settings, "digests": digests}))


def equivalent_code(spec: Spec) -> set[str]:
    return {earlier.digests.code for earlier in equivalent_specs(spec)}
