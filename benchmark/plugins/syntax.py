"""A module's statements, without what cannot change a result.

That is comments, layout, docstrings, functions' annotations, settings' marks, and a method's
`info` and recipes. The settings that a recipe resolves to are in a run's key already. Semibench's
own modules also lose their messages.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from typing import Any

from methods import Method

DESCRIPTIVE = {"info", "budgets", "controls", "supported_tasks", "supported_inputs"} | {
    name for name in vars(Method) if name.endswith(("_recipe", "_recipes"))
}
MARKS = ("Search", "Only")
"""Marks on a setting that say how to tune it, and where it has an effect."""
ADVISORY = ("declines", "working_bytes")
"""A method's functions that say whether it can run, and have no part in a run."""
PACING = ("CHECKPOINT_SECONDS", "BOUNDARY_SECONDS", "READ_EVERY", "READ_SECONDS")
"""The runner's constants that say when it reports, on which no result depends."""


@dataclass(frozen=True, eq=False)
class Statement:
    defines: str | None
    """The name that it defines. A call or a loop has none."""
    text: str
    reads: list[str]
    """The names in it, each with the attributes that follow it: `F.softplus`."""


@dataclass(frozen=True)
class Module:
    imports: dict[str, list[str]]
    """What each imported name stands for, wherever it is imported. `*` has the starred modules."""
    imported: list[str]
    """The full name of all that it imports."""
    statements: list[Statement]
    descriptive: set[str]
    """Names that were read by what is left out, such as a method's `info` and recipes."""

    def defining(self, name: str | None) -> list[Statement]:
        return [statement for statement in self.statements if statement.defines == name]


@cache
def parse_module(source: bytes, package: str, ours: bool = False) -> Module:
    tree, stripper = ast.parse(source), _OwnStripper() if ours else _Stripper()
    imports, imported = defaultdict(list), []
    for local, meaning, full in _imports(tree, package):
        imports[local].append(meaning)
        imported.append(full)
    statements = [
        Statement(_defined_name(node), repr(_canonical(node)), sorted(set(_reads(node))))
        for node in stripper.visit(tree).body
        if not isinstance(node, ast.Import | ast.ImportFrom)
    ]
    return Module(dict(imports), imported, statements, stripper.descriptive)


def _imports(tree: ast.AST, package: str) -> Iterator[tuple[str, str, str]]:
    """The name that each import binds, what that stands for, and what is imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield alias.asname or top, alias.name if alias.asname else top, alias.name
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                full = module if alias.name == "*" else f"{module}.{alias.name}"
                yield alias.asname or alias.name, full, full


def _defined_name(node: ast.stmt) -> str | None:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _reads(node: ast.AST) -> Iterator[str]:
    root, attributes = node, ""
    while isinstance(root, ast.Attribute):
        attributes = f".{root.attr}{attributes}"
        root = root.value
    if isinstance(root, ast.Name):
        yield root.id + attributes
    else:
        for child in ast.iter_child_nodes(root):
            yield from _reads(child)


def _canonical(node: Any) -> Any:
    """A tree as plain data. Unlike `ast.dump`, it is the same in each version of Python."""
    if isinstance(node, list):
        return [_canonical(item) for item in node]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return "f", [part for part in _canonical(node.values) if part != "''"]
    if isinstance(node, ast.AST):
        fields = sorted((name, _canonical(value)) for name, value in ast.iter_fields(node) if value)
        return type(node).__name__, fields
    return node


class _Stripper(ast.NodeTransformer):
    def __init__(self) -> None:
        self.descriptive: set[str] = set()

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        """A bare text is the docstring of a module, class, function or setting."""
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """`Annotated[float, Search(...)]` is `float`."""
        if _last_name(node.value) == "Annotated" and isinstance(node.slice, ast.Tuple):
            node.slice.elts = [
                part
                for part in node.slice.elts
                if not (isinstance(part, ast.Call) and _last_name(part.func) in MARKS)
            ]
            if len(node.slice.elts) == 1:
                return self.visit(node.slice.elts[0])
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        members = [member for member in node.body if not isinstance(member, ast.FunctionDef)]
        is_method = {"name", "info"} <= {*map(_defined_name, members)} or any(
            map(_is_info, members)
        )
        if is_method:
            own_reads = {read.split(".")[1] for read in _reads(node) if read.startswith("self.")}
            for member in members:
                if _defined_name(member) in DESCRIPTIVE - own_reads:
                    self.descriptive |= {read.partition(".")[0] for read in _reads(member)}
                    node.body.remove(member)
        return self.generic_visit(node)


class _OwnStripper(_Stripper):
    """A stripper that also leaves out messages. A user's code may do its work in one."""

    def _leave_out(self, node: ast.AST) -> None:
        self.descriptive |= {read.partition(".")[0] for read in _reads(node)}

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="log" | "warnings"))):
                self._leave_out(node)
                return None
        return super().visit_Expr(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if _defined_name(node) in PACING else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if _last_name(node.func) in ("Note", "note"):
            self._leave_out(node)
            return node.func
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            self._leave_out(node.exc)
            node.exc = node.exc.func
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        for member in [member for member in node.body if _defined_name(member) in ADVISORY]:
            self._leave_out(member)
            node.body.remove(member)
        return super().visit_ClassDef(node)


def _last_name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _is_info(member: ast.stmt) -> bool:
    return _defined_name(member) == "info" and any(r.endswith("Info") for r in _reads(member))
