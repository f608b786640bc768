"""A method's controls: runs that switch one thing off, and keep the rest."""

import re

from benchmark.errors import InputError
from benchmark.records import NO_UNLABELLED
from methods import Method
from methods.base import Recipe


def controls_of(method: type[Method]) -> dict[str, Recipe]:
    """Those that it declares, after the one that every semi-supervised method has."""
    for name, recipe in method.controls.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise InputError(
                f"{method.name} has a control named {name!r}. "
                "Use up to 40 lower-case letters, digits and _."
            )
        if unknown := sorted(recipe.keys() - method.settings_type.model_fields.keys()):
            raise InputError(
                f"{method.name}'s control {name} sets {unknown[0]}, which is not one of its "
                "settings. Correct its `controls`."
            )
    return ({NO_UNLABELLED: {}} if method.uses_unlabelled else {}) | method.controls
