"""A method's controls: runs that switch one thing off, and keep the rest."""

from benchmark.recipes.lineage import lineage
from benchmark.recipes.scope import tasks_of
from benchmark.storage.records import ALL_LABELS, BASELINE_FAMILY, CLUSTERING, NO_UNLABELLED
from benchmark.suite.model import Suite
from benchmark.util.names import look_up
from methods import Method
from methods.base import Recipe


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
    """The names that the suite asks for. Each must belong to one of the methods at least."""
    if not (suite.ablate or suite.controls):
        return set()
    declared = sorted({name for method in methods for name in controls_of(method)})
    if suite.controls:
        return {look_up(name, [*declared, ALL_LABELS], "control") for name in suite.controls}
    return set(declared) - {ALL_LABELS}  # it switches nothing off, and so is asked for by name
