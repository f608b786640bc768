"""From a budget, a backbone and `--set` to a method's resolved settings."""

from collections.abc import Collection, Mapping
from typing import Any

from benchmark.errors import InputError
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.merge import lengthening, recipe_of
from benchmark.recipes.scope import SLOW_BACKBONES, problems_of
from benchmark.recipes.values import counts_steps, declared_by_user, parsed, validated
from benchmark.storage.records import REGRESSION
from benchmark.util.names import look_up
from methods import Method
from methods.networks.backbones import is_pretrained, like
from methods.registry import registered
from methods.settings import BareSettings, Only

SLOW_SMOKE_SCALE = 0.05  # keeps a smoke run to seconds on a backbone that is far slower
FULL_LENGTH_ROWS = 20_000
SHORTEST = 0.1
FEWEST_STEPS = 500


def shortening(budget: str, rows: int) -> float:
    """The share of its steps that a budget takes on a user's data of this many training rows."""
    return round(min(1, max(SHORTEST, rows / FULL_LENGTH_ROWS)), 1) if budget == "quick" else 1.0


def _limits(method: type[Method]) -> dict[str, Only]:
    """Where settings have an effect. A user's class may give a name another meaning."""
    settings, limits = method.settings_type, {}
    own = declared_by_user(settings)
    for base in reversed(settings.__mro__):
        for name, field in getattr(base, "model_fields", {}).items():
            for mark in field.metadata:
                if isinstance(mark, Only) and (base is settings or name not in own):
                    limits[name] = mark
    return limits


def unused_settings(method: type[Method], *backbones: str) -> set[str]:
    """The settings that have no effect on any of these backbones."""
    lacking = {"cnn", "pretrained"} - {*map(like, backbones)}
    if any(map(is_pretrained, backbones)):
        lacking.remove("pretrained")
    unused = {name for name, only in _limits(method).items() if lacking & {*only.places}}
    if "mlp" not in backbones:
        settings = method.settings_type
        on_mlp = settings.model_fields.keys() & getattr(settings, "mlp_only", set())
        unused |= on_mlp - declared_by_user(settings)
    return unused


def idle_settings(
    method: type[Method], settings: Mapping[str, Any], vectors: bool, graph: bool = False
) -> dict[str, str]:
    """The settings that this kind of data or another setting leaves without effect, and where."""
    lacking = {"images": "on vectors"} if vectors else {"vectors": "on images"}
    if graph:
        lacking["no_edges"] = "where the edges are given"
    idle = {}
    for name, only in _limits(method).items():
        for place in lacking.keys() & only.places:
            idle[name] = lacking[place]
        for other, needed in only.settings.items():
            if settings.get(other, needed) != needed:
                idle[name] = f"with {other}={settings[other]}"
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
    """A run's settings. Later wins: defaults, `recipe_of`, `overrides`, `shortened` and `scale`.

    `shared` fixes the network, as `--backbone` does. `shortened` is a further scale for small data.
    Under `standard`, counts of steps that are not overridden also get their `lengthening`.
    """
    kind, overrides = method.settings_type, overrides or {}
    backbone = backbone or method.backbones[0]
    recipe = recipe_of(method, budget, backbone, target)
    fixed = getattr(kind, "shared_network", {}) if shared else {}
    if clashes := overrides.keys() & fixed.keys():
        raise InputError(
            f"--backbone gives every method the same network, so {method.name}.{min(clashes)} "
            "cannot be set with it. Leave out one of the two."
        )
    values = {name: found.value for name, found in recipe.items()}
    settings = validated(method, values | parsed(overrides, kind) | fixed)

    # Shortening spares a count that was given, or was made for tables, as a regressor's all were.
    steps = {name: count for name, count in settings if counts_steps(name) and count}
    spared = set(overrides)
    if target and target.vectors:
        spared |= {name for name in recipe if recipe[name].condition.for_small_data}
        spared |= set(steps if problems_of(method)[0] == REGRESSION else ())
    for name in steps.keys() - spared:
        steps[name] = max(steps[name] * shortened, min(steps[name], FEWEST_STEPS))

    for name in steps.keys() - overrides.keys():
        steps[name] *= lengthening(method, budget, backbone, recipe)

    if budget == "smoke" and (backbone in SLOW_BACKBONES or is_pretrained(backbone)):
        scale *= SLOW_SMOKE_SCALE
    return settings.model_copy(update={k: max(1, round(v * scale)) for k, v in steps.items()})
