"""The sizes on tables of a method that has no recipe for them, and inherits none."""

from typing import Any

from pydantic import ValidationError

from benchmark.recipes.values import counts_steps
from methods import Method
from methods.base import Recipe

MOST_STEPS = 1000
"""The longest stage in the built-in methods' recipes for tables."""
MOST_UNITS = {"vae": {"z": 8, "encoder": 64, "decoder": 64}}
"""The widest layers that a family's built-in methods have on vectors."""


def family_sizes(method: type[Method], values: Recipe) -> Recipe:
    """Those of these values that are larger than its family's, cut down to that size."""
    limits = dict.fromkeys(filter(counts_steps, values), MOST_STEPS)
    limits |= MOST_UNITS.get(method.info.family, {})
    sizes = {name: _at_most(values[name], most) for name, most in limits.items() if name in values}
    return {
        name: size
        for name, size in sizes.items()
        if size != values[name] and _allows(method, name, size)
    }


def _at_most(size: Any, most: int) -> Any:
    if isinstance(size, tuple | list):  # the layers keep their number
        return type(size)(_at_most(width, most) for width in size)
    return min(size, most) if isinstance(size, int) else size


def _allows(method: type[Method], name: str, size: Any) -> bool:
    try:
        method.settings_type(**{name: size})
    except ValidationError:
        return False
    return True
