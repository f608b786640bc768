"""Settings' values: read from text, validated, and told from counts of steps."""

import inspect
from collections.abc import Mapping
from typing import Any, get_origin

from pydantic import ValidationError

from benchmark.errors import InputError, explain
from benchmark.util.names import plain
from methods import Method
from methods.base import Recipe
from methods.settings import BareSettings


def counts_steps(setting: str) -> bool:
    return setting.endswith("steps")


def parsed(values: Mapping[str, Any], settings: type[BareSettings]) -> Recipe:
    """The values with null and lists read from text. pydantic reads numbers and booleans."""
    result = dict(values)
    for name, value in values.items():
        if not isinstance(value, str):
            continue
        if plain(value) == "null":
            result[name] = None
        elif get_origin(settings.model_fields[name].annotation) in (tuple, list):
            result[name] = [part.strip() for part in value.strip("[]()").split(",") if part.strip()]
    return result


def validated(method: type[Method], values: Recipe) -> BareSettings:
    try:
        return method.settings_type(**values)
    except ValidationError as error:
        raise InputError(
            f"{method.name}.{explain(error)}. `bench describe {method.name}` lists the settings."
        ) from None


def declared_by_user(settings: type[BareSettings]) -> set[str]:
    """The settings that a plugin's own classes declare, perhaps with a meaning of their own."""
    bases = [base for base in settings.__mro__ if not base.__module__.startswith("methods.")]
    return {name for base in bases for name in inspect.get_annotations(base)}
