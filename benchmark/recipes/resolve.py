"""From a budget, a backbone and `--set` to a method's resolved settings."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any, get_origin

from pydantic import ValidationError

from benchmark.errors import InputError, explain
from benchmark.plugins.loading import is_built_in
from benchmark.recipes.adaptation import RunContext, adapt, fine_tuning_recipe, sized_for
from benchmark.util.names import look_up, plain
from methods import Method
from methods.networks.backbones import is_pretrained, like
from methods.registry import registered
from methods.settings import FINE_TUNING, BareSettings, ClassifierSettings

SLOW_SMOKE_SCALE = 0.05  # keeps a smoke run to seconds on a backbone that is far slower
FULL_LENGTH_ROWS = 20_000
SHORTEST = 0.1
FEWEST_STEPS = 500
AUGMENTATION_SETTINGS = {
    "augment", "strong", "weak_targets", "operations", "geometry", "cutout", "rotation",
}  # fmt: skip
NEIGHBOUR_SETTINGS = {"features", "components", "neighbours"}
IMAGE_SETTINGS = {
    "min_sd",
    "binarise",
    "m1_binarise",
    "m1_kl_weight",
    "colour_alpha",
    "colour_weight",
}


def shortening(budget: str, rows: int) -> float:
    """The share of its steps that a budget takes on a user's data of this many training rows."""
    return round(min(1, max(SHORTEST, rows / FULL_LENGTH_ROWS)), 1) if budget == "quick" else 1.0


def unused_settings(method: type[Method], *backbones: str) -> set[str]:
    """Settings of the shared classifier that have no effect on any of these backbones.

    A plugin may read them for networks of its own, so only those for fine-tuning count there.
    """
    settings = method.settings_type
    if not issubclass(settings, ClassifierSettings):
        return set()
    unused: set[str] = set()
    if not any(map(is_pretrained, backbones)):
        declaring = [base for base in settings.__mro__ if base is not ClassifierSettings]
        unused |= FINE_TUNING.difference(*map(inspect.get_annotations, declaring))
    if not is_built_in(method):
        return unused
    if "mlp" not in backbones:
        unused |= settings.mlp_only
    if "cnn" not in map(like, backbones):
        unused |= AUGMENTATION_SETTINGS
    return unused & set(settings.model_fields)


def idle_settings(
    method: type[Method], settings: Mapping[str, Any], vectors: bool, graph: bool = False
) -> dict[str, str]:
    """Those that this kind of data or another setting leaves without effect, and where."""
    idle = {} if vectors else {"by_column": "on images"}
    if vectors and is_built_in(method):
        idle |= dict.fromkeys(IMAGE_SETTINGS & settings.keys(), "on vectors")
    if settings.get("features") == "pca" and is_built_in(method):
        idle |= {name: "with features=pca" for name in settings if name.startswith("m1_")}
    if graph and is_built_in(method):
        idle |= dict.fromkeys(NEIGHBOUR_SETTINGS & settings.keys(), "where the edges are given")
    return idle


def assign(
    assignments: Mapping[str, Any], chosen: Collection[str], strict: bool, flag: str = "--set"
) -> dict[str, dict[str, Any]]:
    """Settings per chosen method. A key with no `METHOD.` goes to each method that has it.

    With `strict`, an assignment that reaches no chosen method is refused.
    """
    methods = registered()
    names = {n: m.settings_type.model_fields for n, m in methods.items()}
    assigned: dict[str, dict[str, Any]] = {name: {} for name in chosen}
    for key, value in sorted(assignments.items(), key=lambda item: "." in item[0]):
        prefix, dot, name = key.rpartition(".")
        owners = [look_up(prefix, methods, "method")] if dot else [*(chosen if strict else methods)]
        known = [field for owner in owners for field in names[owner]]
        hint = f"`bench describe {owners[0] if dot else 'METHOD'}` lists the settings."
        field = look_up(name, known, f"{owners[0]} setting" if dot else "setting", hint)
        if strict and owners[0] not in chosen:
            raise InputError(f"{flag} {key}: {owners[0]} is not in this run. Add it to --methods.")
        for owner in owners:
            if owner in chosen and field in names[owner]:
                assigned[owner][field] = value
    return assigned


def resolve(
    method: type[Method],
    budget: str = "quick",
    backbone: str | None = None,
    scale: float = 1.0,
    overrides: Mapping[str, Any] | None = None,
    shared: bool = False,
    shortened: float = 1.0,
    target: RunContext | None = None,
) -> BareSettings:
    """Later wins: defaults, the recipes of the backbone, budget and `target`, `overrides`, `scale`.

    `shared` fixes the network, as `--backbone` does. `shortened` is a further scale for small
    data, which spares counts that are overridden, in the recipe for vectors, or small.
    """
    kind, recipes = method.settings_type, method.backbone_recipes
    actual = backbone or method.backbones[0]
    values = dict(recipes.get(actual, recipes.get(like(actual), {})))
    values |= fine_tuning_recipe(method) if is_pretrained(actual) else {}
    values |= method.budgets.get(budget, {})
    values |= adapt(method, budget, target).recipe
    sized = sized_for(method, target)
    fixed = getattr(kind, "shared_network", {}) if shared else {}
    for name, value in (overrides or {}).items():
        if name in fixed:
            raise InputError(
                f"--backbone gives every method the same network, so {method.name}.{name} "
                "cannot be set with it. Leave out one of the two."
            )
        values[name] = _parsed(value, kind.model_fields[name].annotation)
    try:
        settings = kind(**values | fixed)
    except ValidationError as error:
        raise InputError(
            f"{method.name}.{explain(error)}. `bench describe {method.name}` lists the settings."
        ) from None
    if budget == "smoke" and (actual == "wrn" or is_pretrained(actual)):
        scale *= SLOW_SMOKE_SCALE
    steps = {name: value for name, value in settings if name.endswith("steps") and value}
    for name in steps.keys() - (overrides or {}).keys() - {*sized}:
        steps[name] = max(steps[name] * shortened, min(steps[name], FEWEST_STEPS))
    return settings.model_copy(update={k: max(1, round(v * scale)) for k, v in steps.items()})


def _parsed(value: Any, annotation: Any) -> Any:
    """pydantic reads numbers and booleans from text; this adds null and lists."""
    if not isinstance(value, str):
        return value
    if plain(value) == "null":
        return None
    if get_origin(annotation) in (tuple, list):
        return [part.strip() for part in value.strip("[]()").split(",") if part.strip()]
    return value
