"""The registry: every module of this package is imported, and its methods add themselves."""

import difflib
import importlib
import pkgutil
import re
from functools import cache
from typing import TypeVar

from methods.augment.weak import forget_augmentations
from methods.base import Method
from methods.info import Info
from methods.networks.backbones import forget_backbones
from methods.origins import origin, record_origin

FAMILIES = ("baseline", "vae", "gan", "consistency", "graph", "pseudo", "hybrid", "classical")

SUPPORTED = {
    "supported_tasks": ("classification", "regression", "clustering"),
    "supported_inputs": ("images", "vectors", "graph"),
}

M = TypeVar("M", bound=type[Method])
_methods: dict[str, type[Method]] = {}


def register(method: M) -> M:
    """Class decorator that makes a method available under its `name`."""
    name, info = getattr(method, "name", ""), getattr(method, "info", None)
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in (*FAMILIES, "all"):
        raise ValueError(
            f"{method.__name__}.name is {name!r}; use lower-case letters, digits and _, "
            "and not a family's name"
        )
    if not isinstance(info, Info) or info.family not in FAMILIES:
        raise ValueError(f"{name} needs an `info` whose family is one of {', '.join(FAMILIES)}")
    for attribute, known in SUPPORTED.items():
        declared = vars(method).get(attribute, known)
        if isinstance(declared, str) or not declared or not set(declared) <= set(known):
            raise ValueError(f"{name}.{attribute} must be a tuple of some of {', '.join(known)}")
    if not method.__module__.startswith("methods."):
        _import_built_in()  # so that a clash is the newcomer's error
    for other in _methods.values():
        redefined = (other.__module__, other.__qualname__) == (
            method.__module__,
            method.__qualname__,
        )
        if other.name.replace("_", "") == name.replace("_", "") and not redefined:
            raise ValueError(f"the name {name!r} is taken by {other.info.title}; choose another")
    _methods[name] = method
    record_origin("method", name, [base for base in method.__mro__ if issubclass(base, Method)])
    return method


def registered() -> dict[str, type[Method]]:
    """All methods by name, ordered by family, year and name."""
    _import_built_in()
    order = sorted(
        _methods.values(), key=lambda m: (FAMILIES.index(m.info.family), m.info.year or 0, m.name)
    )
    return {method.name: method for method in order}


def get(name: str) -> type[Method]:
    """The registered class of this name, to subclass: `class Mine(methods.get("m2"))`."""
    known = registered()
    if name not in known:
        close = difflib.get_close_matches(str(name).lower(), known)
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise ValueError(f"unknown method {name!r}.{hint} `bench list methods` shows them all.")
    return known[name]


def forget(module: str) -> None:
    """Drops all that a module registered, before a changed version of it is loaded."""
    for name in [name for name in _methods if origin("method", name) == module]:
        del _methods[name]
    forget_backbones(module)
    forget_augmentations(module)


@cache
def _import_built_in() -> None:
    for module in pkgutil.walk_packages(importlib.import_module("methods").__path__, "methods."):
        importlib.import_module(module.name)
