"""The registry: every module of this package is imported, and its methods add themselves."""

import difflib
import importlib
import pkgutil
import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, TypeVar

from methods.augment.weak import forget_augmentations
from methods.base import BUDGETS, Method
from methods.info import Info
from methods.networks.backbones import backbone_names, forget_backbones
from methods.origins import origin, record_origin

FAMILIES = ("baseline", "vae", "gan", "consistency", "graph", "pseudo", "hybrid", "classical")

SUPPORTED = {
    "supported_tasks": ("classification", "regression", "clustering"),
    "supported_inputs": ("images", "vectors", "graph"),
}

DECLARED = [n for n, v in vars(Method).items() if isinstance(v, dict | tuple) and n[0] != "_"]
"""The attributes in which a method declares its recipes, controls and scope."""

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
    _check_declarations(method)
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


def _check_declarations(method: type[Method]) -> None:
    """Refuses what would be ignored without a word, such as a misspelt recipe."""
    parents = [other for other in _methods.values() if issubclass(method, other)]
    inherited = {setting for parent in parents for setting in parent.settings_type.model_fields}
    checked = {*Method.__mro__, *(base for parent in parents for base in parent.__mro__)}
    own = [base for base in method.__mro__ if base not in checked]
    for name, value in (member for base in own for member in vars(base).items()):
        where = f"{method.name}.{name}"
        if name in SUPPORTED:
            known = SUPPORTED[name]
            if isinstance(value, str) or not value or not set(value) <= set(known):
                raise ValueError(f"{where} must be a tuple of some of {', '.join(known)}")
        elif name == "backbones":
            if isinstance(value, str) or not value:
                raise ValueError(f'{where} must be a tuple of names, such as ("mlp",)')
        elif name == "settings" and isinstance(value, type):
            raise ValueError(f"{where} would be ignored. Write `settings: {value.__name__}`")
        elif name in DECLARED:
            _check_recipes(method, name, value)
        elif name in inherited and isinstance(value, int | float | str | tuple):
            raise ValueError(
                f"{where} is a setting; give it its default in the class of `settings`"
            )
        elif isinstance(value, dict | tuple | list | bool) and not hasattr(Method, name):
            is_recipe = name.rpartition("_")[2] in ("recipe", "recipes")
            attributes = [*DECLARED, "inherits_recipes"]
            close = difflib.get_close_matches(name, attributes, 1, cutoff=0 if is_recipe else 0.85)
            if close and not name.startswith("_"):
                raise ValueError(
                    f"{where} would be ignored. Did you mean `{close[0]}`? If it is for the "
                    "class's own use, start its name with _"
                )


def _check_recipes(method: type[Method], attribute: str, declared: Any) -> None:
    where, fields = f"{method.name}.{attribute}", method.settings_type.model_fields
    by_key = {None: declared} if attribute.endswith("_recipe") else declared
    if not isinstance(by_key, dict) or not all(isinstance(r, dict) for r in by_key.values()):
        shape = "settings" if attribute.endswith("_recipe") else "recipes, each a dict of settings"
        raise ValueError(f"{where} must be a dict of {shape}")
    for key, recipe in by_key.items():
        if attribute == "budgets" and key not in BUDGETS:
            raise ValueError(f"{where} has {key!r}; the budgets are {', '.join(BUDGETS)}")
        if attribute == "backbone_recipes" and (meant := _misspelt(key, method.backbones)):
            raise ValueError(f"{where} has {key!r}. Did you mean {meant!r}?")
        if attribute == "label_recipes" and not isinstance(key, int):
            raise ValueError(f"{where} has {key!r}; give a number of labels")
        if attribute == "controls" and not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", str(key)):
            raise ValueError(f"{where} has {key!r}; use up to 40 lower-case letters, digits and _")
        for setting in recipe.keys() - fields.keys():
            hint = _did_you_mean(setting, fields)
            raise ValueError(f"{where} sets {setting}, which is not one of its settings.{hint}")


def _misspelt(key: str, backbones: Collection[str]) -> str | None:
    """The backbone that an unknown key resembles. Any other may be registered later."""
    known = [*backbones, *backbone_names()]
    close = [] if key in known else difflib.get_close_matches(str(key).lower(), known, 1, 0.9)
    return next(iter(close), None)


def _did_you_mean(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(str(name).lower(), known)
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""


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
        hint = _did_you_mean(name, known)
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
