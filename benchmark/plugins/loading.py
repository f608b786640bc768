"""Methods, backbones, augmentations and datasets from users' files and installed packages.

An installed module wins over one of the same name beside a plugin. A method that the calling
program imports or defines is not loaded again after an edit, and trains in that process.
"""

import importlib
import logging
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.plugins.libraries import is_library
from benchmark.plugins.snapshots import (
    Snapshot,
    edited_since_import,
    is_semibench,
    loaded_sources,
    make_importable,
    plugins_importing,
    take_snapshot,
    withdraw,
)
from methods import Method
from methods.augment.weak import added_augmentations
from methods.networks.backbones import added_backbones
from methods.origins import file_of, module_of, origin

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
        if not path.exists():
            raise InputError(f"the plugin {given} does not exist. Give the path of a .py file.")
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
    dropped = make_importable(snapshot)
    for name in (*snapshot.plugins, *dropped):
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
    cause = f"{type(error).__name__}: {error}"
    if "no known parent package" in cause:
        cause += ". Import a module beside the plugin by its name, without the dot."
    return f"the plugin {plugin}{where} failed to load: {cause}"


def is_built_in(method: type[Method]) -> bool:
    return method.__module__.startswith("methods.")


def _registrants(method: type[Method], backbone: str, augmentation: str) -> list[str]:
    """The user's modules that registered any of the three."""
    found = [origin("method", method.name)]
    if backbone in added_backbones():
        found.append(origin("backbone", backbone))
    if augmentation in added_augmentations():
        found.append(origin("augmentation", augmentation))
    return [module for module in found if module and not is_semibench(module)]


def user_modules(method: type[Method], backbone: str, augmentation: str) -> list[str]:
    """The user's modules that define or register any of the three, and their importers."""
    parts: list[Any] = [base for base in method.__mro__ if issubclass(base, Method)]
    if backbone in added_backbones():
        parts.append(added_backbones()[backbone].build)
    if augmentation in added_augmentations():
        parts.append(added_augmentations()[augmentation])
    defining = [module for module in map(module_of, parts) if not is_semibench(module)]
    registrants = _registrants(method, backbone, augmentation)
    importers = [plugin for module in registrants for plugin in plugins_importing(module)]
    return list(dict.fromkeys([*registrants, *defining, *importers]))


def importable(method: type[Method], backbone: str, augmentation: str, plugins: Snapshot) -> bool:
    """Whether a worker can import it, as it cannot the calling program or an edited package."""
    return all(
        module in plugins.sources
        or (module.partition(".")[0] in _load_installed() and not edited_since_import(module))
        for module in _registrants(method, backbone, augmentation)
    )


def found_through_path(module: str) -> bool:
    """Whether it is imported, and is a user's own file that no plugin's snapshot holds."""
    elsewhere = is_semibench(module) or module in loaded_sources()
    return file_of(module).suffix == ".py" and not elsewhere and not is_library(module)
