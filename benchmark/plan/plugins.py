"""Methods and backbones from the user's own files and from installed packages."""

import hashlib
import importlib.util
import logging
import sys
import traceback
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from benchmark.errors import InputError

PREFIX = "semibench_plugin_"
GROUP = "semibench.plugins"
log = logging.getLogger("benchmark")


def installed() -> list[metadata.EntryPoint]:
    return list(metadata.entry_points(group=GROUP))


@cache
def _load_installed() -> set[str]:
    """The packages that loaded. One that is broken must not stop runs that have no need of it."""
    packages = set()
    for entry in installed():
        try:
            entry.load()
            packages.add(entry.module.partition(".")[0])
        except Exception as error:
            log.warning("the installed plugin %s failed to load: %r", entry.value, error)
    return packages


def importable(method: type, backbone: str, plugins: Sequence[object]) -> bool:
    """False if either is defined in the calling program, which only that process can run."""
    from methods.networks.backbones import added_backbones

    added = added_backbones().get(backbone)
    return all(
        module.partition(".")[0] in ("methods", *_load_installed())
        or (module.startswith(PREFIX) and bool(plugins))
        for module in (method.__module__, added.build.__module__ if added else "methods")
    )


def load_plugins(paths: Iterable[str | Path]) -> None:
    """Runs each installed plugin and Python file once per process, so that they register."""
    _load_installed()
    for given in [paths] if isinstance(paths, str | Path) else paths:
        path = Path(given).expanduser().resolve()
        name = PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]
        if name in sys.modules:
            continue
        spec = importlib.util.spec_from_file_location(name, path)
        if not path.is_file() or spec is None or spec.loader is None:
            raise InputError(
                f"the plugin {given} is not a Python file. Give the path of a .py file."
            )
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            del sys.modules[name]
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}," for frame in frames if frame.filename == str(path)]
            raise InputError(
                f"the plugin {given}{lines[-1] if lines else ''} failed to load: "
                f"{type(error).__name__}: {error}"
            ) from error
