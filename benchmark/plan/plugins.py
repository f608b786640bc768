"""Methods, backbones and augmentations from the user's own files and from installed packages."""

import importlib
import logging
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.plan.sources import Snapshot, make_importable, take_snapshot, withdraw
from methods import Method
from methods.augment.weak import added_augmentations
from methods.backbones import added_backbones

GROUP = "semibench.plugins"
log = logging.getLogger("benchmark")


@cache
def _load_installed() -> set[str]:
    """The packages that loaded. One that is broken must not stop runs that have no need of it."""
    packages = set()
    for entry in metadata.entry_points(group=GROUP):
        try:
            entry.load()
            packages.add(entry.module.partition(".")[0])
        except Exception as error:
            log.warning("the installed plugin %s failed to load: %r", entry.value, error)
    return packages


def load_plugins(paths: Iterable[str | Path]) -> Snapshot:
    """Runs the plugins, so that they register; again only if they or their modules have changed."""
    files = []
    for given in [paths] if isinstance(paths, str | Path) else paths:
        path = Path(given).expanduser().resolve()
        if not path.is_file() or path.suffix != ".py":
            raise InputError(
                f"the plugin {given} is not a Python file. Give the path of a .py file."
            )
        files.append(path)
    snapshot = take_snapshot(files)
    import_plugins(snapshot)
    return snapshot


def import_plugins(snapshot: Snapshot) -> None:
    _load_installed()
    make_importable(snapshot)
    for name in snapshot.plugins:
        try:
            importlib.import_module(name)
        except Exception as error:
            withdraw(snapshot)
            raise InputError(_failure(snapshot, name, error)) from error


def _failure(snapshot: Snapshot, name: str, error: Exception) -> str:
    """Names the last line of the user's own that was running."""
    plugin = snapshot.sources[name].path
    files = {str(source.path) for source in snapshot.sources.values()}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
    where = ""
    if frames and frames[-1].filename == str(plugin):
        where = f", line {frames[-1].lineno},"
    elif frames:
        where = f", at line {frames[-1].lineno} of {frames[-1].filename},"
    return f"the plugin {plugin}{where} failed to load: {type(error).__name__}: {error}"


def parts_of(method: type[Method], backbone: str, augmentation: str) -> list[Any]:
    """The method's classes, and the functions of a registered backbone and augmentation."""
    parts: list[Any] = [base for base in method.__mro__ if issubclass(base, Method)]
    if backbone in added_backbones():
        parts.append(added_backbones()[backbone].build)
    if augmentation in added_augmentations():
        parts.append(added_augmentations()[augmentation])
    return parts


def is_built_in(part: Any) -> bool:
    return part.__module__.startswith("methods.")


def importable(method: type[Method], backbone: str, augmentation: str, plugins: Snapshot) -> bool:
    """False if a part is defined in the calling program, which only that process can run."""
    return all(
        is_built_in(part)
        or part.__module__ in plugins.sources
        or part.__module__.partition(".")[0] in _load_installed()
        for part in parts_of(method, backbone, augmentation)
        if part is method or not isinstance(part, type)
    )
