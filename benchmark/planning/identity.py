"""The digest of the code that decides a run's result.

It covers the definitions that the method reaches, by following names, and the files that train and
score it. So it is blind to which file a definition is in, and to whatever the method does not use.
A user's files count whole, since they may do their work in any statement.
"""

import hashlib
import sys
import uuid
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from benchmark.plugins.loading import found_through_path, user_modules
from benchmark.plugins.snapshots import (
    SourceFile,
    edited_since_import,
    is_semibench,
    loaded_sources,
    source_under,
)
from benchmark.plugins.syntax import Module, Statement, parse_module
from benchmark.recipes.scope import problems_of
from benchmark.storage.code_lock import results_of
from methods import Method
from methods.networks.backbones import is_pretrained
from methods.origins import content_as_imported, file_of, remember_contents
from methods.registry import registered

ROOT = Path(__file__).parents[2]
RUNNER = (
    "benchmark.data.control_splits",
    "benchmark.data.handover",
    "benchmark.train.build",
    "benchmark.train.execute",
    "benchmark.train.loop",
    "benchmark.train.precision",
    "benchmark.train.scoring",
    "benchmark.train.steppers",
    "benchmark.problems.classification",
    "benchmark.problems.tasks",
)
FOR_PROBLEMS = {
    "regression": ("benchmark.problems.regression",),
    "clustering": ("benchmark.problems.clustering", "benchmark.data.constraints"),
    "graph": ("benchmark.data.graphs",),
}
PRETRAINED = ("benchmark.data.encoders.backbone", "benchmark.data.encoders.networks")
REGISTRY = "methods.registry"  # it only lists the methods


def code_digest(method: type[Method], backbone: str = "", augmentation: str = "") -> str:
    """The digest under which a run's records are stored. The lock file may give an earlier one."""
    return results_of(source_digest(method, backbone, augmentation))


def source_digest(method: type[Method], backbone: str = "", augmentation: str = "") -> str:
    """The digest of today's source. Code without a file, as in a notebook, is equal to no other."""
    digest = _digest(method, backbone, augmentation, with_semibench=True)
    return digest or uuid.uuid4().hex[:16]


def plugin_digest(method: type[Method], backbone: str, augmentation: str) -> str | None:
    """Of the user's code alone, so that it outlasts an upgrade. None if that code has no file."""
    return _digest(method, backbone, augmentation, with_semibench=False)


def _digest(
    method: type[Method],
    backbone: str,
    augmentation: str,
    with_semibench: bool,
    seen: tuple[type[Method], ...] = (),
) -> str | None:
    users = user_modules(method, backbone, augmentation)
    runner = [*RUNNER, *PRETRAINED] if is_pretrained(backbone) else [*RUNNER]
    runner += [name for problem in problems_of(method) for name in FOR_PROBLEMS.get(problem, ())]
    walk = _Walk({name.partition(".")[0] for name in users}, runner, with_semibench)
    if not all(map(walk.module, users)):
        return None
    digest = walk.digest([*users, *_our_bases(method), *runner] if with_semibench else users)

    # A user's code may take any method that it names from `methods.get`.
    for name, other in registered().items() if walk.calls_get else ():
        is_covered = other in seen or issubclass(method, other)
        if not is_covered and walk.has_text(name):
            theirs = _digest(other, backbone, augmentation, with_semibench, (method, *seen))
            if theirs is None:
                return None
            digest = _hashed([digest, theirs])

    # A worker would import such a file as it is now, and this process has it as it was.
    others = [name for name in walk.entered if name.partition(".")[0] not in walk.packages]
    on_the_path = filter(found_through_path, others)
    return None if with_semibench and any(map(edited_since_import, on_the_path)) else digest


def _our_bases(method: type[Method]) -> list[str]:
    bases = [base for base in method.__mro__ if is_semibench(base.__module__)]
    return [f"{base.__module__}.{base.__qualname__}" for base in bases]


def _hashed(written: list[object]) -> str:
    return hashlib.sha256(ascii(written).encode()).hexdigest()[:16]


class _Walk:
    """Writes down each statement that it reaches, with what the statement's names stand for."""

    def __init__(self, packages: set[str], runner: list[str], with_semibench: bool) -> None:
        self.packages = packages
        self.with_semibench = with_semibench
        self.runner = runner
        self.module = cache(self._module)
        self.reached: list[tuple[str, Statement]] = []
        self.places: dict[tuple[str, Statement], int] = {}
        self.entered: set[str] = set()
        self.calls_get = False

    def _module(self, name: str) -> Module | None:
        """None for a library's, which is known by its name alone."""
        if not (source := self._source(name)):
            return None
        return parse_module(source.content, source.package(name), ours=is_semibench(name))

    def _source(self, name: str) -> SourceFile | None:
        top = name.partition(".")[0]
        if is_semibench(name):
            watched = name in self.runner or (top == "methods" and name != REGISTRY)
            return source_under(ROOT, name) if watched and self.with_semibench else None
        if source := loaded_sources().get(name):
            return source  # as it was loaded, whatever the file holds by now
        if found_through_path(name):
            remember_contents([name])
        elif top not in self.packages:
            return None
        # An installed plugin, the calling program or a file on the path, likewise as imported.
        if (content := content_as_imported(name)) is not None:
            return SourceFile(file_of(name), content)
        folders = list(getattr(sys.modules.get(top), "__path__", []))
        return source_under(Path(folders[0]).parent, name) if folders else None

    def digest(self, roots: Iterable[str]) -> str:
        written: list[object] = [self._follow(root) for root in roots]
        for name, statement in self.reached:  # it grows as names are looked up
            written += [statement.text, [self._look_up(name, read) for read in statement.reads]]
        return _hashed(written)

    def has_text(self, text: str) -> bool:
        """Whether the user's code that was reached has this string."""
        users = (statement for name, statement in self.reached if not is_semibench(name))
        return any(repr(repr(text)) in statement.text for statement in users)

    def _follow(self, path: str, via: tuple[str, ...] = ()) -> list[object]:
        """What a dotted path stands for: the places of its statements, or a library's name."""
        self.calls_get |= path in ("methods.get", f"{REGISTRY}.get")
        parts = path.split(".")
        prefixes = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
        name = next(filter(self.module, prefixes), None)
        if name is None or path in via or path.startswith(f"{REGISTRY}."):
            is_ours = is_semibench(path) and self.with_semibench
            return [parts[-1] if is_ours else path]  # a definition of ours may move
        member = path.removeprefix(name).lstrip(".")
        found = self._enter(name, whole=not member or not is_semibench(name))
        return self._look_up(name, member, (*via, path)) if member else found

    def _enter(self, name: str, whole: bool) -> list[object]:
        """Reaches a module's effects or, if `whole`, all but what only describes a method."""
        module = self.module(name)
        assert module
        found: list[object] = []
        if not whole:
            found += self._reach(name, module.defining(None))
        elif name not in self.entered:
            self.entered.add(name)
            statements = [s for s in module.statements if s.defines not in module.descriptive]
            found += self._reach(name, statements)
            if not is_semibench(name):  # a user's import may be there for its effect
                found += [
                    self._follow(path) for path in sorted(module.imported) if not is_semibench(path)
                ]
        return found

    def _look_up(self, name: str, read: str, via: tuple[str, ...] = ()) -> list[object]:
        """What `read` stands for in a module. A local name or a built-in one gives nothing."""
        module = self.module(name)
        assert module
        first, dot, rest = read.partition(".")
        found = self._reach(name, module.defining(first))
        for meaning in module.imports.get(first, []):
            found += self._follow(meaning + dot + rest, via)
        if not found:
            for starred in filter(self.module, module.imports.get("*", [])):
                found += self._follow(f"{starred}.{read}", via)
        return found

    def _reach(self, name: str, statements: list[Statement]) -> list[object]:
        for statement in statements:
            if (name, statement) not in self.places:
                self.places[name, statement] = len(self.reached)
                self.reached.append((name, statement))
        return [self.places[name, statement] for statement in statements]
