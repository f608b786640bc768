"""The registry as plain data, for `bench list` and `bench describe`."""

import inspect
import sys
from dataclasses import asdict
from typing import Any

from benchmark.recipes.adaptation import (
    embedding_recipe,
    fine_tuning_recipe,
    graph_recipe,
    imbalance_recipe,
    label_recipes,
    paper_recipes,
    regression_recipe,
    vector_recipe,
)
from benchmark.recipes.controls import controls_of
from benchmark.recipes.ranges import search_space
from benchmark.recipes.resolve import resolve, unused_settings
from benchmark.recipes.scope import inputs_of, tasks_of
from benchmark.util.names import look_up
from methods import Method
from methods.registry import registered
from methods.settings import FINE_TUNING, BareSettings

BUDGETS = ("smoke", "quick", "paper")


def entry(method: type[Method]) -> dict[str, Any]:
    takes = {"backbones": method.backbones, "tasks": tasks_of(method), "inputs": inputs_of(method)}
    return {"name": method.name, **asdict(method.info), **{k: list(v) for k, v in takes.items()}}


def description(name: str) -> dict[str, Any]:
    method = registered()[look_up(name, registered(), "method")]
    values = {budget: resolve(method, budget).model_dump(mode="json") for budget in BUDGETS}
    others = {b: resolve(method, "quick", b).model_dump(mode="json") for b in method.backbones[1:]}
    space = search_space(method, method.backbones[0], values["quick"])
    fine_tunes = len(method.backbones) > 1 and "cnn" in method.backbones
    unused = unused_settings(method, *method.backbones) - (FINE_TUNING if fine_tunes else set())
    return entry(method) | {
        "objective": inspect.getdoc(sys.modules[method.__module__]) or "",
        "settings": [
            {"name": field, "help": _help(method.settings_type, field)}
            | {budget: values[budget][field] for budget in BUDGETS}
            | {"search": [space[field].low, space[field].high] if field in space else None}
            for field in values["quick"]
            if field not in unused
        ],
        "controls": controls_of(method),
        "quick_from_labels": label_recipes(method),
        "quick_on_tables": vector_recipe(method),
        "quick_on_embeddings": embedding_recipe(method),
        "quick_on_pretrained": fine_tuning_recipe(method),
        "in_regression": regression_recipe(method),
        "quick_in_regression_on_tables": regression_recipe(method, on_tables=True),
        "on_graphs": graph_recipe(method),
        "under_imbalance": imbalance_recipe(method),
        "paper_on_datasets": paper_recipes(method),
        "quick_on_other_backbones": {
            backbone: {k: v for k, v in settings.items() if v != values["quick"][k]}
            for backbone, settings in others.items()
        },
    }


def _help(settings: type[BareSettings], field: str) -> str:
    """A subclass that only changes a default keeps its parent's explanation."""
    fields = [getattr(base, "model_fields", {}).get(field) for base in settings.__mro__]
    return next((found.description for found in fields if found and found.description), "")
