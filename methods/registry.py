"""The registry: every module of this package is imported, and its methods add themselves."""

import importlib
import pkgutil
import re
from functools import cache
from typing import TypeVar

from methods.augment.weak import forget_augmentations
from methods.base import Method
from methods.info import Info
from methods.networks.backbones import forget_backbones
from methods.origins import origin, record_origin, restore_origin

FAMILIES = ("baseline", "vae", "gan", "consistency", "graph", "pseudo", "hybrid", "classical")

SUPPORTED = {
    "supported_tasks": ("classification", "regression", "clustering"),
    "supported_inputs": ("images", "vectors", "graph"),
}

LATER_NAMES = (
    "logistic", "extra_trees", "boosting", "scarf", "vime", "self_training_trees",
    "ridge", "coreg", "ssdkl", "rankup",
    "kmeans", "seeded_kmeans", "cop_kmeans", "pck_means", "dcc", "dc_gmm",
    "gcn", "gat", "graphsage", "appnp", "grand", "vgae",
    "ccvae", "temporal_ensembling", "uda", "fast_swa", "dual_student",
    "deep_co_training", "s4l", "simclr_v2", "meta_pseudo_labels",
    "ict", "remixmatch", "softmatch", "adamatch", "simmatch", "abc", "iomatch",
)  # fmt: skip
"""A plugin may have had such a name before the built-in method did, and so keeps it."""

M = TypeVar("M", bound=type[Method])
_methods: dict[str, type[Method]] = {}
_displaced: dict[str, type[Method]] = {}


def _is_built_in(method: type[Method]) -> bool:
    return method.__module__.startswith("methods.")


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
    if not _is_built_in(method):
        _import_built_in()  # so that a clash is the newcomer's error
    if name in LATER_NAMES and name in _methods and _is_built_in(_methods[name]):
        _displaced[name] = _methods.pop(name)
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


def forget(module: str) -> None:
    """Drops all that a module registered, before a changed version of it is loaded."""
    for name in [name for name in _methods if origin("method", name) == module]:
        del _methods[name]
        if name in _displaced:
            _methods[name] = _displaced.pop(name)
            restore_origin("method", name, _methods[name].__module__)
    forget_backbones(module)
    forget_augmentations(module)


@cache
def _import_built_in() -> None:
    for module in pkgutil.walk_packages(importlib.import_module("methods").__path__, "methods."):
        importlib.import_module(module.name)
