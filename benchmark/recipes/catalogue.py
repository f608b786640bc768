"""The registry as plain data, for `bench list` and `bench describe`."""

import ast
import inspect
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Any

from benchmark.plugins.loading import is_built_in
from benchmark.recipes.conditions import CONDITIONS, FEW_LABELS, RunContext
from benchmark.recipes.controls import controls_of
from benchmark.recipes.lineage import lineage
from benchmark.recipes.merge import Value, keys_of, recipe_of
from benchmark.recipes.ranges import search_space
from benchmark.recipes.resolve import resolve, unused_settings
from benchmark.recipes.scope import PHOTO_BACKBONE, backbones_of, inputs_of, tasks_of
from benchmark.recipes.tuned import read_tuned
from benchmark.storage.records import REGRESSION
from methods import Method
from methods.base import BUDGETS, Recipe
from methods.settings import BareSettings

PRETRAINED = "any/model"
KINDS_OF_DATA = {
    "quick_on_tables": (RunContext(vectors=True), ["vector"]),
    "quick_on_embeddings": (RunContext(vectors=True, embeddings=True), ["vector", "embedding"]),
    "on_graphs": (RunContext(graph=True), ["graph"]),
    "in_regression": (RunContext(task=REGRESSION), ["regression"]),
    "quick_in_regression_on_tables": (
        RunContext(vectors=True, task=REGRESSION),
        ["regression", "table_regression"],
    ),
    "under_imbalance": (RunContext(long_tailed=True), ["imbalance"]),
}
"""For each of these keys of a description, its data, and the conditions whose values it has."""


def entry(method: type[Method]) -> dict[str, Any]:
    takes = {
        "backbones": backbones_of(method),
        "tasks": tasks_of(method),
        "inputs": inputs_of(method),
    }
    return {"name": method.name, **asdict(method.info), **{k: list(v) for k, v in takes.items()}}


def description(method: type[Method]) -> dict[str, Any]:
    first, *others = backbones_of(method)
    by_source: dict[tuple[str, str], Recipe] = defaultdict(dict)

    def values(
        conditions: list[str],
        data: RunContext | None = None,
        key: Any = None,
        budget: str = "quick",
        backbone: str = first,
    ) -> Recipe:
        """What these conditions set in such a run. It is also noted under its source."""
        found = {}
        for name, value in recipe_of(method, budget, backbone, data).items():
            if value.condition.name in conditions and key in (None, value.key):
                found[name] = value.value
                if not data or data.inputs in inputs_of(method) or data.inputs == "images":
                    by_source[_when(value), value.source][name] = value.value
        return found

    for backbone in method.backbones:
        values(["like_with_like"], backbone=backbone)
    values(["colour"], RunContext(colour=True))
    for backbone in method.backbones:
        values(["backbone", "image"], backbone=backbone)
        values(["few_labels"], RunContext(labels=FEW_LABELS), backbone=backbone)
    quick = resolve(method).model_dump(mode="json")
    on_others = {b: resolve(method, "quick", b).model_dump(mode="json") for b in others}
    recipes = {
        "quick_on_other_backbones": {
            backbone: {k: v for k, v in settings.items() if v != quick[k]}
            for backbone, settings in on_others.items()
        },
        "quick_on_pretrained": values(["fine_tuning"], backbone=PRETRAINED),
        "paper_on_datasets": {
            name: values(["paper"], RunContext(name), budget="paper")
            for name in keys_of(method, "paper")
        },
        "quick_from_labels": {
            least: values(["labels"], RunContext(labels=least), least)
            for least in sorted(keys_of(method, "labels"))
        },
        "standard_on_photos": values(
            ["photos"], RunContext(colour=True), budget="standard", backbone=PHOTO_BACKBONE
        ),
        **{key: values(conditions, data) for key, (data, conditions) in KINDS_OF_DATA.items()},
    }
    return entry(method) | {
        "objective": inspect.getdoc(sys.modules[method.__module__]) or "",
        "settings": _settings(method),
        "controls": controls_of(method),
        **recipes,
        "recipes": [
            {"when": when, "source": source, "set": recipe}
            for (when, source), recipe in by_source.items()
        ],
        "tuning": _history(method),
    }


def _when(value: Value) -> str:
    return value.condition.title.format(value.key)


def _settings(method: type[Method]) -> list[dict[str, Any]]:
    """Each setting that can have an effect, with its values on the default backbone."""
    values = {budget: resolve(method, budget).model_dump(mode="json") for budget in BUDGETS}
    recipe = recipe_of(method, "quick", method.backbones[0])
    space = search_space(method, method.backbones[0], values["quick"])
    fine_tunes = len(method.backbones) > 1 and "cnn" in method.backbones
    unused = unused_settings(method, *method.backbones, *[PRETRAINED] * fine_tunes)
    return [
        {
            "name": name,
            "help": _help(method.settings_type, name),
            **{budget: values[budget][name] for budget in BUDGETS},
            "source": recipe[name].source if name in recipe else "default",
            "search": [space[name].low, space[name].high] if name in space else None,
        }
        for name in values["quick"]
        if name not in unused
    ]


def _help(settings: type[BareSettings], field: str) -> str:
    """A setting's explanation. A subclass that only changes a default keeps its parent's."""
    return next(filter(None, (_explanations(base).get(field) for base in settings.__mro__)), "")


@cache
def _explanations(kind: Any) -> dict[str, str | None]:
    """The docstring under each field of a class. Pydantic would read them all in every command."""
    found = {name: field.description for name, field in getattr(kind, "model_fields", {}).items()}
    with suppress(OSError, TypeError, SyntaxError):  # it has no source
        definition: Any = ast.parse(dedent(inspect.getsource(kind))).body[0]
        for statements in pairwise(definition.body):
            match statements:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = found.get(name) or inspect.cleandoc(text)
    return found


def _history(method: type[Method]) -> list[dict[str, Any]]:
    """The searches that had a part in the method's values."""
    names = {member.name for member in lineage(method) if is_built_in(member)}
    return [
        {"of": search.subject(condition), "how": search.effort}
        | search.model_dump(include={"saw_test_set", "note"})
        for condition in CONDITIONS
        for search in read_tuned()[condition.name]
        if names and {*names, "all"} & {*search.set, *search.methods}
    ]
