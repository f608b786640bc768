"""A method's recipes for one run, merged into one that knows the source of each value."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmark.errors import InputError
from benchmark.plugins.loading import is_built_in
from benchmark.recipes.conditions import CONDITIONS, Condition, RunContext, Situation
from benchmark.recipes.scope import GRAPH, problems_of
from benchmark.recipes.tuned import read_tuned
from benchmark.recipes.values import counts_steps
from benchmark.storage.records import BASELINE_FAMILY
from methods import Method
from methods.base import Recipe
from methods.networks.backbones import is_pretrained

FALLBACK_DATASETS = ("cifar10", "svhn")
"""The datasets whose `paper` recipe other colour images borrow, in order of preference."""
BY_NAME = {condition.name: condition for condition in CONDITIONS}


class Value(NamedTuple):
    """A setting's value in a recipe."""

    value: Any
    condition: Condition
    key: Any
    source: str
    """Where it is written: a class attribute, or a file."""


def recipe_of(
    method: type[Method], budget: str, backbone: str, data: RunContext | None = None
) -> dict[str, Value]:
    """The values that replace the method's defaults, by the order of `CONDITIONS`."""
    run = Situation(budget, backbone, data or RunContext(), data and _paper_dataset(method, data))
    recipe: dict[str, Value] = {}
    for name, value in _own_values(method, run):
        earlier = recipe.get(name)
        if not (earlier and _is_final(name, earlier, run)) or value.condition.sets_length:
            recipe[name] = value
    return recipe


def _is_final(name: str, value: Value, run: Situation) -> bool:
    return counts_steps(name) and value.condition.sets_length and run.budget != "quick"


def _own_values(method: type[Method], run: Situation) -> Iterator[tuple[str, Value]]:
    for condition in CONDITIONS:
        if not condition.holds(run):
            continue
        if is_built_in(method) or condition.name == "embedding":
            for name, value in condition.common.items():
                yield name, Value(value, condition, None, "every method")
        for source, recipes in _sources(method, condition).items():
            for key in condition.keys(run, recipes) if condition.keys else [None]:
                for name, value in recipes.get(key, {}).items():
                    yield name, Value(value, condition, key, source)


def _sources(method: type[Method], condition: Condition) -> dict[str, dict[Any, Recipe]]:
    """A class's recipes by their keys: first those that it declares, and then the tuned ones."""
    declared = vars(method).get(condition.attribute, {})
    if condition.name in ("backbone", "budget"):
        declared = getattr(method, condition.attribute)
    declared = declared if condition.keys else {None: declared}
    for recipe in declared.values():
        require_settings(method, recipe, condition.attribute)
    tuned: dict[Any, Recipe] = {}
    for search in read_tuned()[condition.name] if is_built_in(method) else ():
        if method.name in search.set:
            tuned[search.when] = tuned.get(search.when, {}) | search.set[method.name]
    return {
        f"{method.name}.{condition.attribute}": declared,
        f"configs/recipes/{condition.name}.yaml": tuned,
    }


def require_settings(method: type[Method], recipe: Recipe, attribute: str) -> None:
    if unknown := sorted(recipe.keys() - method.settings_type.model_fields.keys()):
        raise InputError(
            f"{method.name}.{attribute} sets {unknown[0]}, which is not one of its settings."
        )


def keys_of(method: type[Method], condition: str) -> list[Any]:
    """The backbones, datasets or label counts for which the method has a recipe."""
    sources = _sources(method, BY_NAME[condition]).values()
    return list(dict.fromkeys(key for recipes in sources for key in recipes))


def _paper_dataset(method: type[Method], data: RunContext) -> str | None:
    known = keys_of(method, "paper")
    preferred = [data.dataset, *(FALLBACK_DATASETS if data.colour else ()), *known]
    return next((name for name in preferred if name in known), None)


def borrowed(
    method: type[Method], budget: str, backbone: str, data: RunContext | None
) -> str | None:
    """A note, if the method's recipe for this run was made for another kind of run."""
    recipe = recipe_of(method, budget, backbone, data)
    applied = {value.condition.name for value in recipe.values()}
    takes_pretrained = is_pretrained(backbone) and len(method.backbones) > 1
    if budget == "quick" and takes_pretrained and "fine_tuning" not in applied:
        return (
            f"{method.name} has no recipe for a pretrained backbone, so it takes that for cnn, "
            "which may take hours on a CPU. --scale shortens it."
        )
    on_tables = data and data.inputs == "vectors" and not data.embeddings
    by_column = "by_column" in recipe or method.settings_type.model_fields["by_column"].default
    if budget == "quick" and on_tables and not by_column:
        return (
            f"{method.name} sees standardised columns, where the built-in methods treat each by "
            'its kind. For the same, give it `vector_recipe = {"by_column": True}`.'
        )
    if budget != "paper" or not data:
        return None

    lacks = f"{method.name} has no paper recipe for {data.dataset}, so it"
    if (GRAPH if data.graph else data.task) != problems_of(method)[0] and method.uses_unlabelled:
        return f"{lacks} adapts the one for classifying images."
    lender = _paper_dataset(method, data)
    if lender == data.dataset or method.info.family == BASELINE_FAMILY:
        return None
    if lender:
        return f"{lacks} borrows the one for {lender}."
    if "budget" in applied:
        return f"{lacks} takes the one that `bench describe {method.name}` lists."
    return (
        f"{method.name} has no paper recipe, so it takes that of quick, which is far shorter "
        "than other methods' paper recipes. Add one to its `budgets`."
    )
