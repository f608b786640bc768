"""Methods from the user's own files."""

import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmark.errors import InputError

PREFIX = "semibench_plugin_"


def importable(method: type, plugins: Sequence[object]) -> bool:
    """False for a method defined in the calling program, which only that process can run."""
    module = method.__module__
    return module.startswith("methods.") or (module.startswith(PREFIX) and bool(plugins))


def load_plugins(paths: Iterable[str | Path]) -> None:
    """Runs each Python file once per process; its `@register` classes join the registry."""
    for given in paths:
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
