"""A method's controls: runs that switch one thing off, and keep the rest."""

from benchmark.recipes.lineage import lineage
from benchmark.recipes.scope import tasks_of
from benchmark.storage.records import ALL_LABELS, BASELINE_FAMILY, CLUSTERING, NO_UNLABELLED
from benchmark.suite.model import Suite
from benchmark.util.names import look_up
from methods import Method
from methods.base import Recipe
from methods.registry import registered


def controls_of(method: type[Method]) -> dict[str, Recipe]:
    """A method's controls: the one that all of its kind have, and then those that it declares."""
    # An inherited control may be of a setting that this method no longer has.
    settings = method.settings_type.model_fields.keys()
    merged = {name: r for member in lineage(method) for name, r in member.controls.items()}
    own = {name: recipe for name, recipe in merged.items() if recipe.keys() <= settings}
    if method.info.family == BASELINE_FAMILY and not method.uses_unlabelled:
        return {ALL_LABELS: {}} | own
    if method.info.family == BASELINE_FAMILY and CLUSTERING in tasks_of(method):
        return own  # it has nothing but the unlabelled rows
    return ({NO_UNLABELLED: {}} if method.uses_unlabelled else {}) | own


def wanted_controls(methods: list[type[Method]], suite: Suite) -> set[str]:
    """The names that the suite asks for. Each must belong to one of the methods at least.

    `METHOD.NAME` stands for that method's control alone.
    """
    if not (suite.ablate or suite.controls):
        return set()
    declared = sorted({name for method in methods for name in controls_of(method)})
    if suite.controls:
        return {_control_named(given, [*declared, ALL_LABELS]) for given in suite.controls}
    return set(declared) - {ALL_LABELS}  # it switches nothing off, and so is asked for by name


def _control_named(given: str, declared: list[str]) -> str:
    prefix, dot, name = given.rpartition(".")
    if not dot:
        return look_up(name, declared, "control")
    owner = look_up(prefix, registered(), "method")
    hint = f"`bench describe {owner}` lists the controls."
    return f"{owner}.{look_up(name, controls_of(registered()[owner]), f'{owner} control', hint)}"
