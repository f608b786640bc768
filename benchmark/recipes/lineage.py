"""The methods whose recipes a subclass inherits, and what each of them declares itself."""

import inspect
from typing import Any

from methods import Method


def _named_ancestors(method: type[Method]) -> list[type[Method]]:
    """Its ancestors that are methods in their own right, unlike a base such as `EMAMethod`."""
    return [
        base for base in method.__mro__[1:] if issubclass(base, Method) and "name" in vars(base)
    ]


def lineage(method: type[Method]) -> list[type[Method]]:
    """The methods whose recipes it inherits, oldest first, and then itself."""
    found: list[type[Method]] = []
    for member in (method, *_named_ancestors(method)):
        found.insert(0, member)
        if not vars(member).get("inherits_recipes", True):
            break
    return found


def declared(method: type[Method], attribute: str) -> dict[Any, Any]:
    """A recipe attribute as the class or its bases have it, leaving out the methods among them."""
    ancestors = _named_ancestors(method)
    own = [base for base in method.__mro__ if not any(issubclass(a, base) for a in ancestors)]
    if lineage(method) == [method]:
        own.append(Method)
    return next((vars(base)[attribute] for base in own if attribute in vars(base)), {})


def inherited_settings(method: type[Method], parent: type[Method]) -> set[str]:
    """The settings that the method has from its parent, and does not declare again."""
    settings = method.settings_type
    own = [base for base in settings.__mro__ if base not in parent.settings_type.__mro__]
    return set(settings.model_fields).difference(*map(inspect.get_annotations, own))
