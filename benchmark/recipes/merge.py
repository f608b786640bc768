"""A method's recipes for one run, merged into one that knows the source of each value."""

from collections.abc import Collection
from typing import Any, NamedTuple

from benchmark.errors import InputError
from benchmark.plugins.loading import is_built_in
from benchmark.recipes.conditions import CONDITIONS, Condition, RunContext, Situation
from benchmark.recipes.family_sizes import family_sizes
from benchmark.recipes.lineage import declared, inherited_settings, lineage
from benchmark.recipes.scope import GRAPH, PHOTO_BACKBONE, SLOW_BACKBONES, inputs_of, problems_of
from benchmark.recipes.tuned import read_tuned, values_of
from benchmark.recipes.values import counts_steps, declared_by_user
from benchmark.storage.records import BASELINE_FAMILY, REGRESSION
from methods import Method
from methods.base import Recipe
from methods.networks.backbones import is_pretrained
from methods.settings import OptimiserSettings

FALLBACK_DATASETS = ("cifar10", "svhn")
"""The datasets whose `paper` recipe other colour images borrow, in order of preference."""
FAMILY = "its family's sizes"
STANDARD_TIMES = 8  # from about four minutes to half an hour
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
    """The values that replace the method's defaults.

    A parent's recipes come before its subclass's, and each one's in the order of `CONDITIONS`.
    """
    run = Situation(budget, backbone, data or RunContext(), data and _paper_dataset(method, data))
    recipe: dict[str, Value] = {}
    parent = None
    for member in lineage(method):
        # A setting that a subclass declares again is its own choice.
        if parent:
            kept = inherited_settings(member, parent)
            kept |= {n for n in member.settings_type.model_fields if _is_length(n, recipe, run)}
            recipe = {name: value for name, value in recipe.items() if name in kept}
        for name, value in _own_values(member, run, is_first=not parent):
            if value.condition.sets_length or not _is_length(name, recipe, run):
                recipe[name] = value
        if not parent and run.quick_on_vectors:
            recipe |= _from_family(member, recipe)
        parent = member
    return recipe


def _from_family(method: type[Method], recipe: dict[str, Value]) -> dict[str, Value]:
    """A plugin's sizes on vectors, in place of those that it made for images."""
    made_for_images = "images" in inputs_of(method) and problems_of(method)[0] != REGRESSION
    if is_built_in(method) or not made_for_images:
        return {}
    values = {name: field.default for name, field in method.settings_type.model_fields.items()}
    values |= {name: found.value for name, found in recipe.items()}
    return {
        name: Value(size, BY_NAME["vector"], None, FAMILY)
        for name, size in family_sizes(method, values).items()
        if not (name in recipe and recipe[name].condition.for_small_data)
    }


def _is_length(name: str, recipe: dict[str, Value], run: Situation) -> bool:
    """Whether it is a count of steps that a budget has set. Only a budget changes one again."""
    by_budget = name in recipe and recipe[name].condition.sets_length
    return by_budget and counts_steps(name) and run.budget != "quick"


def lengthening(method: type[Method], budget: str, backbone: str, recipe: dict[str, Value]) -> int:
    """The factor on the steps of `quick`, by which `standard` does without a recipe of its own."""
    if budget != "standard" or backbone in SLOW_BACKBONES or _sets_length(recipe):
        return 1
    return STANDARD_TIMES if _takes_gradient_steps(method) else 1


def _takes_gradient_steps(method: type[Method]) -> bool:
    """The steps of other methods are rounds or trees, of which more may do harm."""
    return issubclass(method.settings_type, OptimiserSettings)


def _sets_length(recipe: dict[str, Value]) -> bool:
    """Whether the budget's own recipes set any count of steps."""
    return any(counts_steps(name) and value.condition.sets_length for name, value in recipe.items())


def _own_values(method: type[Method], run: Situation, is_first: bool) -> list[tuple[str, Value]]:
    """What one member of a lineage sets, in order."""
    found: list[tuple[str, Value]] = []
    users_own = declared_by_user(method.settings_type)
    for condition in (condition for condition in CONDITIONS if condition.holds(run)):
        # The common values come once, and again where the member has just changed them.
        for name, value in condition.common.items():
            is_ours = name in method.settings_type.model_fields.keys() - users_own
            if is_ours and (is_first or name in dict(found)):
                found.append((name, Value(value, condition, None, "every method")))
        for source, recipes in _sources(method, condition).items():
            for key in condition.keys(run, recipes) if condition.keys else [None]:
                values = recipes.get(key, {}).items()
                found += [(name, Value(value, condition, key, source)) for name, value in values]
    return found


def _sources(method: type[Method], condition: Condition) -> dict[str, dict[Any, Recipe]]:
    """One member's recipes by their keys: those that it declares, and then the tuned ones."""
    own = declared(method, condition.attribute)
    tuned = values_of(method.name, read_tuned()[condition.name]) if is_built_in(method) else {}
    return {
        f"{method.name}.{condition.attribute}": own if condition.keys else {None: own},
        f"configs/recipes/{condition.name}.yaml": tuned,
    }


def keys_of(method: type[Method], condition: str) -> list[Any]:
    """The backbones, datasets or label counts for which the method has a recipe."""
    keys = []
    for member in lineage(method):
        for recipes in _sources(member, BY_NAME[condition]).values():
            keys += list(recipes)
    return list(dict.fromkeys(keys))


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
    if budget == "standard" and _takes_gradient_steps(method) and not _sets_length(recipe):
        times = lengthening(method, budget, backbone, recipe)
        return _note_on_standard(method, backbone, data, times)
    if budget == "quick" and takes_pretrained and "fine_tuning" not in applied:
        return (
            f"{method.name} has no recipe for a pretrained backbone, so it takes that for cnn, "
            "which may take hours on a CPU. --scale shortens it."
        )
    if sizes := [f"{name}={v.value}" for name, v in recipe.items() if v.source == FAMILY]:
        return (
            f"on vectors {method.name} takes {FAMILY}, {', '.join(sizes)}. For others, set them "
            "in its `vector_recipe`."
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


def _note_on_standard(
    method: type[Method], backbone: str, data: RunContext | None, times: int
) -> str:
    """The note on a method that takes the recipe of `quick` under `standard`."""
    lacks = f"{method.name} has no standard recipe for this data on {backbone}, so it takes"
    if times == 1:
        note = f"{lacks} the steps of quick, which are long on this backbone."
    else:
        note = f"{lacks} that of quick with {times} times the steps."
    if is_pretrained(backbone):
        note += " That may take hours on a CPU. --scale shortens it."
    if data and data.colour and backbone == PHOTO_BACKBONE and not is_built_in(method):
        note += " Its `photo_recipe` would give it one."
    return note


def require_fine_tuning_rates(
    method: type[Method], budget: str, backbone: str, data: RunContext, given: Collection[str]
) -> None:
    """Refuses `paper` on a pretrained backbone, unless it or the user sets both learning rates."""
    has_rate = "backbone_lr" in method.settings_type.model_fields
    if not (budget == "paper" and is_pretrained(backbone) and has_rate):
        return
    rate = recipe_of(method, budget, backbone, data).get("backbone_lr")
    if not (rate and rate.condition.sets_length) and not {"lr", "backbone_lr"} <= {*given}:
        raise InputError(
            f"{method.name}'s paper recipe is for training from scratch, not for {backbone}. Use "
            "--budget quick, or give both learning rates, as --set lr=RATE --set backbone_lr=RATE. "
            "The suite usb-cifar100 has a whole recipe for fine-tuning."
        )
