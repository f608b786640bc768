"""The lists of docs/reference.md, from the signatures and docstrings of what they list."""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Any, get_args

from pydantic import BaseModel

import benchmark
import methods
from benchmark.gate.baseline import Expectation
from benchmark.recipes.conditions import CONDITIONS
from benchmark.selection.summary import Selection
from benchmark.submission.archive import Manifest
from benchmark.train.model import Model, StoredModel

RECIPES = [condition.attribute for condition in CONDITIONS if condition.attribute]
OWN_SECTION = {"Method", "GenerativeMethod", "Task", "TrainData"}
INTERNAL = {"minimising", "calibration_of", "mapped", "augment_labelled", "labelled_rows"}
"""The members of those classes that only the built-in methods and the runner use."""
PUBLIC_MEMBERS = {
    "Classifier": ("augment", "forward_preaugmented", "forward_without_noise", "features"),
    "EMA": ("updater",),
    "Optimiser": ("minimise",),
    "Stage": ("once",),
}
MODEL_MEMBERS = (
    "predict", "predict_proba", "classify", "sample", "encode", "reconstruct", "analogies",
    "log_likelihood",
)  # fmt: skip
NOT_CALLED = ("InputError", "Planned", "Record", "Suite", "Classifier", "EMAMethod", "Optimiser")
"""The classes that a program gets or extends, and does not call. So are all classes of settings."""


@cache
def _attribute_docstrings(owner: Any) -> dict[str, str]:
    """The text under each assignment in a class or a module."""
    definition: Any = ast.parse(dedent(inspect.getsource(owner)))
    found = {}
    for statements in pairwise(
        definition.body if inspect.ismodule(owner) else definition.body[0].body
    ):
        match statements:
            case (
                ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = text
    return found


def _call(name: str, function: Any) -> str:
    """A call with its parameters and their defaults."""
    signature = inspect.signature(function)
    parameters = [p for p in signature.parameters.values() if p.name not in ("self", "cls")]
    plain = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return f"{name}{plain}".replace(", /", "").replace("'", '"')


def _item(name: str, text: str | None) -> str:
    return f"- `{name}`: {' '.join((text or '').split())}".removesuffix(": ")


def _listed(names: Iterable[str]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def _function(owner: Any, name: str) -> str:
    member = getattr(owner, name)
    return _item(name if isinstance(member, property) else _call(name, member), member.__doc__)


def _exported(package: Any, name: str) -> Iterator[str]:
    value = getattr(package, name)
    if getattr(value, "__name__", "") != name or value.__module__ in ("builtins", "typing"):
        modules = sys.modules["methods.base"], sys.modules["methods.settings"]  # it names a type
        yield _item(name, " ".join(_attribute_docstrings(m).get(name, "") for m in modules))
    elif name in NOT_CALLED or name.endswith("Settings"):
        yield _item(name, value.__doc__)
    else:
        yield _function(package, name)
    for member in PUBLIC_MEMBERS.get(name, ()):
        yield f"  {_function(value, member)}"


def _members(kind: type, without: Iterable[str] = ()) -> str:
    """A class's own attributes and functions. Those without a docstring share the last line."""
    texts, left_out = _attribute_docstrings(kind), {*INTERNAL, *without}
    attributes = inspect.get_annotations(kind)
    names = [n for n in {**attributes, **vars(kind)} if n[0] != "_" and n not in left_out]
    lines, plain = [], []
    for name in names:
        if name in texts:
            lines.append(_item(name, texts[name]))
        elif name not in attributes and getattr(kind, name).__doc__:
            lines.append(_function(kind, name))
        else:
            plain.append(name)
    return "\n".join(lines + _others(plain))


def _others(names: list[str]) -> list[str]:
    return [f"- It also has {_listed(names)}."] if names else []


def _inner_fields(annotation: Any) -> list[str]:
    """The fields of the model that an annotation holds, if it holds one."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return list(annotation.model_fields)
    if inspect.isclass(annotation) and is_dataclass(annotation):
        return list(annotation.__dataclass_fields__)
    return [name for inner in get_args(annotation) for name in _inner_fields(inner)]


def _fields(model: type[BaseModel]) -> str:
    """A stored model's fields. Those without a docstring share the last line."""
    ours = [base for base in reversed(model.__mro__) if base.__module__.startswith("benchmark")]
    texts = {name: text for base in ours for name, text in _attribute_docstrings(base).items()}
    lines = []
    for name, field in model.model_fields.items():
        if name in texts:
            inner = _inner_fields(field.annotation)
            parts = f" Its fields are {_listed(inner)}." if inner else ""
            lines.append(_item(name, texts[name] + parts))
    return "\n".join(lines + _others([name for name in model.model_fields if name not in texts]))


def python_api() -> str:
    names = sorted(benchmark.__all__, key=str.lower)
    return "\n".join(line for name in names for line in _exported(benchmark, name))


def loaded_model() -> str:
    return "\n".join(_function(Model, name) for name in MODEL_MEMBERS)


def method_members() -> str:
    return _members(methods.Method, without=RECIPES)


def generative_members() -> str:
    return _members(methods.GenerativeMethod)


def recipes() -> str:
    texts = _attribute_docstrings(methods.Method)
    return "\n".join(_item(name, texts[name]) for name in RECIPES)


def task_members() -> str:
    return _members(methods.Task)


def data_members() -> str:
    return _members(methods.TrainData)


def building_blocks() -> str:
    names = sorted({*methods.__all__} - OWN_SECTION, key=lambda name: (name.lower(), name))
    return "\n".join(line for name in names for line in _exported(methods, name))


def record_fields() -> str:
    return _fields(benchmark.Record)


def selection_fields() -> str:
    _, *items = inspect.cleandoc(Selection.summary.__doc__ or "").split("\n- ")
    return "\n".join(f"- {' '.join(item.split())}" for item in items)


def model_fields() -> str:
    return _fields(StoredModel)


def baseline_fields() -> str:
    return _fields(Expectation)


def submission_fields() -> str:
    return _fields(Manifest)


TABLES = (
    python_api, loaded_model, method_members, generative_members, recipes, task_members,
    data_members, building_blocks, record_fields, selection_fields, model_fields, baseline_fields,
    submission_fields,
)  # fmt: skip
