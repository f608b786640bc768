"""Which code, libraries and hardware made a result."""

import ast
import hashlib
import inspect
import uuid
from functools import cache
from pathlib import Path
from typing import Any

import methods
from methods import Method
from methods.networks.backbones import added_backbones

ROOT = Path(methods.__file__).parent.parent
RUNNER = [ROOT / "benchmark/data/handover.py", ROOT / "benchmark/train/loop.py"]


def code_digest(method: type[Method], backbone: str = "") -> str:
    """Of the files that define both, all that they import from `methods`, and the training loop."""
    defined: list[Any] = [base for base in method.__mro__ if issubclass(base, Method)]
    defined += [added.build for name, added in added_backbones().items() if name == backbone]
    try:
        waiting = [Path(inspect.getfile(part)) for part in defined]
        sources = {path: path.read_text("utf-8") for path in RUNNER}
        while waiting:
            if (path := waiting.pop()) not in sources:
                sources[path] = path.read_text("utf-8-sig")
                waiting += _imported(sources[path])
    except (OSError, TypeError):
        return uuid.uuid4().hex[:16]  # typed into a prompt or notebook: equal to no other code
    return hashlib.sha256("\0".join(sorted(sources.values())).encode()).hexdigest()[:16]


@cache  # by text, so an edited file is read anew; the methods share most of their modules
def _imported_names(source: str) -> tuple[str, ...]:
    names: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return tuple(name for name in names if name.split(".")[0] == "methods")


def _imported(source: str) -> list[Path]:
    stems = [ROOT.joinpath(*name.split(".")) for name in _imported_names(source)]
    files = [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")]
    return [file for file in files if file.is_file()]
