"""The search ranges that a method's settings declare."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from pydantic.fields import FieldInfo

from benchmark.recipes.resolve import unused_settings
from benchmark.recipes.values import counts_steps
from methods import Method, Search
from methods.settings import BareSettings


def declared_range(settings: type[BareSettings], name: str) -> Search | None:
    """A setting's search range. A subclass that only changes a default keeps its parent's."""
    fields = [getattr(base, "model_fields", {}).get(name) for base in settings.__mro__]
    marks = (mark for field in fields if field for mark in field.metadata)
    return next((mark for mark in marks if isinstance(mark, Search)), None)


def _within_bounds(search: Search, field: FieldInfo) -> Search | None:
    """The range, cut to the values that the setting allows."""
    assert search.low is not None and search.high is not None
    low, high = search.low, search.high
    margin = (high - low) / 1000
    for mark in field.metadata:
        low = max(low, getattr(mark, "ge", low), getattr(mark, "gt", -math.inf) + margin)
        high = min(high, getattr(mark, "le", high), getattr(mark, "lt", math.inf) - margin)
    return Search(low, high, search.log) if low < high else None


def search_space(
    method: type[Method], backbone: str, recipe: Mapping[str, Any], fixed: Collection[str] = ()
) -> dict[str, Search]:
    """A fixed range for each setting that has an effect here. Counts of steps are the budget's."""
    left_out = {*fixed, *unused_settings(method, backbone)}
    space = {}
    for name, value in recipe.items():
        declared = declared_range(method.settings_type, name)
        found = declared.around(value) if declared else None
        found = found and _within_bounds(found, method.settings_type.model_fields[name])
        if found and name not in left_out and not counts_steps(name):
            space[name] = found
    return space
