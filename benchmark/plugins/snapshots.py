"""Users' Python files as they were when a command began, and importing them from memory.

So a run trains the code that its digest describes, in a worker or on another machine, whatever
happens to the files meanwhile.
"""

import hashlib
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import logging
import sys
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NoReturn

import psutil

from benchmark.data.registered import forget_datasets
from benchmark.errors import InputError
from benchmark.plugins.syntax import parse_module
from methods.origins import content_as_imported
from methods.registry import forget

PREFIX = "semibench_plugin_"
log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class SourceFile:
    path: Path
    content: bytes

    def package(self, name: str) -> str:
        """Where the relative imports of this module, under that name, start from."""
        return name if self.path.name == "__init__.py" else name.rpartition(".")[0]


@dataclass(frozen=True)
class Snapshot:
    """Plugins, and the modules beside them that they import, by module name."""

    plugins: tuple[str, ...] = ()
    sources: dict[str, SourceFile] = field(default_factory=dict)

    def conflicts_with(self, other: "Snapshot") -> bool:
        """Whether a name stands for other code there, or a file has another name."""
        return any(
            (name == other_name or source.path == other_source.path)
            and (name, source) != (other_name, other_source)
            for name, source in self.sources.items()
            for other_name, other_source in other.sources.items()
        )


def is_semibench(module: str) -> bool:
    return module.partition(".")[0] in ("benchmark", "methods")


def source_under(folder: Path, name: str) -> SourceFile | None:
    """The module of that dotted name. A plain folder is a package with no code."""
    stem = folder.joinpath(*name.split("."))
    for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
        if path.is_file():
            return SourceFile(path, path.read_bytes())
    return SourceFile(stem / "__init__.py", b"") if stem.is_dir() else None


def take_snapshot(paths: list[Path]) -> Snapshot:
    """A plugin that another imports keeps the name that it is imported by, so that it runs once."""
    own = {path: SourceFile(path, path.read_bytes()) for path in paths}
    sources: dict[str, SourceFile] = {}
    for plugin in own.values():
        _add_imports("", plugin, plugin.path.parent, sources)
    names = {source.path: name for name, source in sources.items()}
    for path, plugin in own.items():
        name = names.setdefault(path, PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12])
        sources.setdefault(name, plugin)
    return Snapshot(tuple(names[path] for path in own), sources)


def imports_of(name: str, source: SourceFile) -> list[str]:
    try:
        return parse_module(source.content, source.package(name)).imported
    except (SyntaxError, ImportError, ValueError):
        return []  # importing it says what is wrong, and where


def _add_imports(
    name: str, source: SourceFile, folder: Path, sources: dict[str, SourceFile]
) -> None:
    for parts in (path.split(".") for path in imports_of(name, source)):
        if not _is_beside(parts[0], folder):
            continue
        for module in (".".join(parts[: length + 1]) for length in range(len(parts))):
            if not (found := source_under(folder, module)):
                break
            if module not in sources:
                sources[module] = found
                _add_imports(module, found, folder, sources)
            elif sources[module].path != found.path:
                raise InputError(
                    f"the plugins import two modules named {module}: {sources[module].path} and "
                    f"{found.path}. Rename one."
                )


def _is_beside(name: str, folder: Path) -> bool:
    """An installed module wins over a file of the same name."""
    source = source_under(folder, name)
    if source is None or is_semibench(name):
        return False
    specs = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not _IMPORTER)
    installed = next((spec.origin for spec in specs if spec and spec.origin), None)
    if installed is None or Path(installed).resolve() == source.path:
        return True
    if source.path.is_file():
        log.warning("%s is not imported, as %s is installed. Rename it.", source.path, name)
    return False


class _Importer(importlib.abc.MetaPathFinder):
    """Finds the modules of the snapshots in use."""

    def __init__(self) -> None:
        self.snapshots: list[Snapshot] = []

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        source = loaded_sources().get(fullname)
        return (
            importlib.util.spec_from_loader(fullname, _Loader(fullname, str(source.path)))
            if source
            else None
        )


class _Loader(importlib.machinery.SourceFileLoader):
    def path_stats(self, path: str) -> NoReturn:
        raise OSError("no bytecode is kept, as it would miss an edit made within the same second")

    def get_data(self, path: str) -> bytes:
        held = {str(source.path): source.content for source in loaded_sources().values()}
        if path not in held:
            return Path(path).read_bytes()  # a package's data file
        # Tracebacks and the settings' docstrings are read through this cache.
        lines = importlib.util.decode_source(held[path]).splitlines(keepends=True)
        linecache.cache[path] = (len(held[path]), None, lines, path)
        return held[path]


_IMPORTER = _Importer()


def loaded_sources() -> dict[str, SourceFile]:
    return {name: s for snapshot in _IMPORTER.snapshots for name, s in snapshot.sources.items()}


def plugins_importing(module: str) -> list[str]:
    """The loaded plugins that import it, directly or not."""
    found = []
    for snapshot in _IMPORTER.snapshots:
        for plugin in snapshot.plugins:
            reached = [plugin]
            for name in reached:  # it grows
                paths = [f"{path}." for path in imports_of(name, snapshot.sources[name])]
                others = [other for other in snapshot.sources if other not in reached]
                reached += [o for o in others if any(path.startswith(f"{o}.") for path in paths)]
            if module in reached:
                found.append(plugin)
    return found


def edited_since_import(module: str) -> bool:
    """Whether any file of its package now holds other code than this process runs."""
    package = module.partition(".")[0]
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        if (content := content_as_imported(name)) is not None:
            path = Path(sys.modules[name].__file__ or "")
            if not path.is_file() or path.read_bytes() != content:
                return True
    return False


def make_importable(snapshot: Snapshot) -> list[str]:
    """Earlier versions of its modules are dropped, with all that they registered.

    Gives those of them that the calling program had imported, to be imported again.
    """
    if not snapshot.sources or snapshot in _IMPORTER.snapshots:
        return []
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
    for earlier in list(_IMPORTER.snapshots):
        if earlier.conflicts_with(snapshot):
            withdraw(earlier)

    # The program's own imports stay, unless one may have been edited since.
    imported = [n for n in snapshot.sources if n in sys.modules and n not in loaded_sources()]
    files = [snapshot.sources[name].path for name in imported]
    started = psutil.Process().create_time()
    edited = any(file.is_file() and file.stat().st_mtime > started for file in files)
    if edited:
        _unload(snapshot)
    _IMPORTER.snapshots.append(snapshot)
    return imported if edited else []


def withdraw(snapshot: Snapshot) -> None:
    _IMPORTER.snapshots.remove(snapshot)
    _unload(snapshot)


def withdraw_holders_of(module: str | None) -> None:
    for snapshot in [snapshot for snapshot in _IMPORTER.snapshots if module in snapshot.sources]:
        withdraw(snapshot)


def _unload(snapshot: Snapshot) -> None:
    for name in snapshot.sources.keys() - loaded_sources().keys():
        sys.modules.pop(name, None)
        forget(name)
        forget_datasets(name)
