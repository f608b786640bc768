"""The module that registered each method, backbone and augmentation, and its file's content then.

A class or function may come from a factory or a `partial`, so its own module is not enough to say
which code it depends on.
"""

import inspect
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal

Kind = Literal["method", "backbone", "augmentation"]

_origins: dict[tuple[Kind, str], str] = {}
_as_imported: dict[str, tuple[object, bytes]] = {}


def running_module() -> str:
    """The innermost module whose top level is being run."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals.get("__name__", "__main__") if frame else "__main__"


def module_of(part: Any) -> str:
    return module_of(part.func) if isinstance(part, partial) else part.__module__


def record_origin(kind: Kind, name: str, parts: list[Any]) -> None:
    """Notes the module that is registering `name`. `parts` are its classes, or its function."""
    running = _origins[kind, name] = running_module()
    _as_imported.pop(running, None)  # it is being run again, if it has been before
    packages = {module.partition(".")[0] for module in (running, *map(module_of, parts))}
    packages.discard("methods")
    remember_contents(name for name in list(sys.modules) if name.partition(".")[0] in packages)


def file_of(module: str) -> Path:
    """An imported module's file, or an empty path. It wakes no module that loads lazily."""
    return Path(getattr(sys.modules.get(module), "__dict__", {}).get("__file__") or "")


def remember_contents(modules: Iterable[str]) -> None:
    """Keeps what these modules' files hold, unless that was done since they were imported."""
    for name in modules:
        path = file_of(name)
        spec = getattr(sys.modules[name], "__spec__", None)  # a new object at each import
        known = name in _as_imported and _as_imported[name][0] is spec
        if path.suffix == ".py" and path.is_file() and not known:
            _as_imported[name] = spec, path.read_bytes()


def origin(kind: Kind, name: str) -> str | None:
    return _origins.get((kind, name))


def content_as_imported(module: str) -> bytes | None:
    return _as_imported[module][1] if module in _as_imported else None
