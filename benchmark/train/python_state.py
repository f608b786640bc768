"""What a step can reach on Python's side, such as a counter. A compiled step would freeze it."""

import pickle
import random
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.utils.weak import WeakIdRef

from benchmark.plugins.libraries import is_library
from benchmark.plugins.snapshots import is_semibench
from methods import Method, Stage

PICKLED = np.ndarray, np.generic, np.random.Generator, np.random.RandomState, random.Random
WITH_ATTRIBUTES = nn.Module, Namespace, SimpleNamespace


def python_state(method: Method, stage: Stage) -> list[object]:
    """The values in attributes, closures, containers and a user's globals, and random states."""
    found: list[object] = [random.getstate(), pickle.dumps(np.random.get_state())]
    queue: list[Any] = [method, stage.step]
    seen = {id(module._diagnostics) for module in method.modules() if isinstance(module, Method)}
    for thing in queue:  # it grows, and keeps each thing alive, so that no id comes twice
        if isinstance(thing, int | float | str | bytes | None):
            found.append(thing)
        elif isinstance(thing, Tensor):
            found.append(WeakIdRef(thing))  # a new tensor may get the id of the one it replaced
        elif isinstance(thing, Iterator):
            found.append(object())  # its place cannot be read, so it counts as changed
        elif id(thing) not in seen:
            seen.add(id(thing))
            if isinstance(thing, PICKLED):
                with suppress(Exception):  # a SystemRandom has no state
                    found.append(hash(pickle.dumps(thing)))
            queue += _parts(thing)
    return found


def _parts(thing: Any) -> Iterable[Any]:
    match thing:
        case dict():
            return thing.values()
        case list() | tuple() | set() | deque():
            return thing
        case partial():
            return thing.func, thing.args, thing.keywords
        case MethodType():
            return thing.__self__, thing.__func__
        case staticmethod() | classmethod():
            return [thing.__func__]
        case property():
            return [thing.fget]
        case CellType():
            with suppress(ValueError):  # it may be empty
                return [thing.cell_contents]
        case FunctionType():
            names = _names(thing.__code__) if _is_users(thing.__module__) else []
            held = thing.__closure__, thing.__defaults__, thing.__kwdefaults__, vars(thing)
            return *held, *map(thing.__globals__.get, names)
        case ModuleType():
            return _values(thing) if _is_users(thing.__name__) else ()
        case type():
            return [_values(base) for base in thing.__mro__ if _is_users(base.__module__)]
        case _ if isinstance(thing, WITH_ATTRIBUTES) or _is_users(type(thing).__module__):
            return type(thing), object.__getstate__(thing)  # its attributes and slots
    return ()


def _values(owner: type | ModuleType) -> list[Any]:
    return [value for name, value in vars(owner).items() if name[:2] != "__"]


def _names(code: CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for part in inner for name in _names(part))]


@cache
def _is_users(module: str | None) -> bool:
    if not module or is_semibench(module) or module.partition(".")[0] in sys.stdlib_module_names:
        return False
    return not is_library(module)
