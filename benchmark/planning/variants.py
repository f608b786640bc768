"""The forms in which one method runs: tuned, at each value of a sweep, or as a tuner's trials."""

from collections.abc import Collection, Mapping
from itertools import product
from math import prod
from typing import Any

from benchmark.errors import InputError
from benchmark.recipes.resolve import assign
from benchmark.storage.records import Tuning
from benchmark.suite.model import Suite
from benchmark.util.names import plain

MAX_VARIANTS = 1000

Trials = Mapping[tuple[str, str], list[dict[str, Any]]]
"""A round of `bench tune`: for each method and backbone, the settings of its trials."""


def swept(suite: Suite, methods: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    """Every combination of the values of each method's swept settings."""
    variants = {}
    for method, values in assign(suite.sweep, methods, True, "--sweep").items():
        if prod(map(len, values.values())) > MAX_VARIANTS:
            raise InputError(f"--sweep gives {method} over {MAX_VARIANTS:,} variants. Give fewer.")
        combinations = product(*values.values())
        variants[method] = [dict(zip(values, chosen, strict=True)) for chosen in combinations]
    return variants


def tuned(suite: Suite, method: str, backbone: str) -> tuple[Mapping[str, Any], Tuning | None]:
    """The settings that `bench tune` found for the method on this backbone, and its effort."""
    for found in suite.tuned:
        if (plain(found.method), found.backbone) == (plain(method), backbone):
            named = {f"{method}.{name}": value for name, value in found.settings.items()}
            effort = Tuning(**found.model_dump(include=set(Tuning.model_fields)))
            return assign(named, [method], True)[method], effort
    return {}, None
