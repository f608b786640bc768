"""The names of the backbones: four that are built in, pretrained ones, and those of users."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from torch import nn

from methods.data import Task
from methods.origins import origin, record_origin, running_module

Kind = Literal["mlp", "cnn"]
Build = Callable[[Task], tuple[nn.Module, int]]

BUILT_IN: dict[str, Kind] = {"mlp": "mlp", "cnn": "cnn", "cnn6": "cnn", "wrn": "cnn"}


@dataclass(frozen=True)
class Added:
    build: Build
    like: Kind


@dataclass(frozen=True)
class Pretrained:
    """A pretrained backbone. `build(height, width)` gives a fresh copy, and its width.

    The network takes colour images of that size, with values in [0, 1].
    """

    build: Callable[[int, int], tuple[nn.Module, int]]
    revision: str


_added: dict[str, Added] = {}
pretrained_backbones: dict[str, Pretrained] = {}
"""The pretrained backbones that the runner has opened, by name."""


def is_pretrained(backbone: str) -> bool:
    """A model's name on the hub has a slash, and so has a folder's."""
    return "/" in backbone or "\\" in backbone


def register_backbone(name: str, like: Kind = "cnn") -> Callable[[Build], Build]:
    """Decorates `build(task)`, which gives a network from inputs to pre-activations, and its width.

    Like `cnn`, a backbone takes images only and gets their augmentation; like `mlp`, it takes any
    inputs as they are. Methods train it by their recipe for the one that it is like.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError(f"a backbone's name has lower-case letters, digits and _, not {name!r}")
    if like not in ("mlp", "cnn"):
        raise ValueError(f"the backbone {name} is like {like!r}; give 'mlp' or 'cnn'")

    def add(build: Build) -> Build:
        redefined = name in _added and origin("backbone", name) == running_module()
        if name in backbone_names() and not redefined:
            raise ValueError(f"the backbone name {name!r} is taken; choose another")
        _added[name] = Added(build, like)
        record_origin("backbone", name, [build])
        return build

    return add


def added_backbones() -> dict[str, Added]:
    return dict(_added)


def forget_backbones(module: str) -> None:
    for name in [name for name in _added if origin("backbone", name) == module]:
        del _added[name]


def backbone_names() -> list[str]:
    return [*BUILT_IN, *_added]


def like(backbone: str) -> Kind:
    """The built-in backbone whose input and recipes this one takes."""
    return _added[backbone].like if backbone in _added else BUILT_IN.get(backbone, "cnn")
