"""configs/recipes: the built-in methods' tuned values, and how each was found.

A file holds the searches of one condition, oldest first. A later search overrides an earlier one's
values, and leaves it in the history, since it started from them.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from benchmark.errors import InputError, explain
from benchmark.plugins.loading import is_built_in
from benchmark.recipes.conditions import CONDITIONS, Condition
from benchmark.recipes.values import parsed, validated
from benchmark.suite.files import read_keys
from benchmark.util.names import look_up
from benchmark.util.shipped import CONFIGS
from methods import Method
from methods.base import BUDGETS, Recipe
from methods.networks.backbones import BUILT_IN
from methods.registry import registered

FOLDER = CONFIGS / "recipes"
NumberOrWords = Annotated[PositiveInt | str, Field(union_mode="left_to_right")]


class TunedRecipes(BaseModel):
    """The outcome of one search, by `bench tune` or by hand. A fact left out is not known."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    when: NumberOrWords | None = None
    """The condition's key, if it has keys: a backbone, a budget, a dataset or a label count."""
    how: Literal["bench tune", "by hand", "borrowed", "untuned", "unknown"]
    trials: NumberOrWords | None = None
    """The trials that each method had."""
    datasets: tuple[str, ...] = ()
    """The datasets whose held-out rows scored the trials."""
    labels: tuple[PositiveInt, ...] = ()
    seeds: tuple[int, ...] = ()
    scale: PositiveFloat | None = None
    dev_labels: PositiveInt | None = None
    saw_test_set: bool | Literal["unknown"]
    """Whether a score on a test set influenced the search. If so, `note` says how."""
    note: str = ""
    borrow: dict[str, tuple[str, ...]] = {}
    """For a method, those that take the values that it has so far in the file, where they have
    such a setting. A later search of the lender does not reach them."""
    set: dict[str, Recipe] = {}
    """Each method's values. Once the file is read, they include those that it borrows."""
    methods: tuple[str, ...] = ()
    """Further methods that it is about, whose values are elsewhere. `all` stands for every one."""
    of: str = ""
    """What was chosen, if that is not the condition's whole recipe."""

    @property
    def effort(self) -> str:
        """How the values were found, as a phrase."""
        facts = {
            "trials": self.trials or ("unknown" if self.how in ("bench tune", "by hand") else ""),
            "on": ", ".join(self.datasets),
            "labels": ", ".join(map(str, self.labels)),
            "seeds": ", ".join(map(str, self.seeds)),
            "scale": self.scale and f"{self.scale:g}",
            "dev labels": self.dev_labels and f"{self.dev_labels:,}",
        }
        return "; ".join([self.how, *(f"{name}: {fact}" for name, fact in facts.items() if fact)])

    def subject(self, condition: Condition) -> str:
        return self.of or condition.title.format(self.when)


@cache
def read_tuned(folder: Path = FOLDER) -> dict[str, list[TunedRecipes]]:
    """The searches of each condition, by its name."""
    conditions = {condition.name: condition for condition in CONDITIONS}
    found: dict[str, list[TunedRecipes]] = {name: [] for name in conditions}
    for path in sorted(folder.glob("*.yaml")):
        content = read_keys(path)
        if path.stem not in conditions:
            raise InputError(f"{path} is no condition's file. Use one of: {', '.join(conditions)}.")
        if [*content] != ["searches"] or not isinstance(content["searches"], list):
            raise InputError(f"{path} must hold one list, under `searches:`.")
        for number, entry in enumerate(content["searches"], 1):
            try:
                found[path.stem].append(_validated(entry, conditions[path.stem], found[path.stem]))
            except (InputError, ValidationError) as error:
                cause = f"{explain(error)}." if isinstance(error, ValidationError) else error
                raise InputError(f"{path}, search {number}: {cause} Correct the file.") from None
    return found


def _validated(entry: Any, condition: Condition, earlier: list[TunedRecipes]) -> TunedRecipes:
    search = TunedRecipes.model_validate(entry)
    if (search.when is None) != (condition.keys is None):
        raise InputError(f"`when` is {'needed' if condition.keys else 'of no use'} here.")
    if isinstance(search.when, int) != (condition.name == "labels"):
        raise InputError("`when` is a count in labels.yaml, and a name elsewhere.")
    if keys := {"backbone": BUILT_IN, "image": BUILT_IN, "budget": BUDGETS}.get(condition.name):
        search = search.model_copy(update={"when": look_up(str(search.when), keys, condition.name)})
    if search.saw_test_set is True and not search.note:
        raise InputError("it saw a test set, so it needs a `note` that says how.")

    built_in = {name: method for name, method in registered().items() if is_built_in(method)}
    hint = "See `bench list methods`."
    methods = tuple(look_up(name, [*built_in, "all"], "method", hint) for name in search.methods)
    recipes = {look_up(name, built_in, "method", hint): r for name, r in search.set.items()}
    typed = {name: _typed(recipe, built_in[name]) for name, recipe in recipes.items()}

    borrowed: dict[str, Recipe] = {}
    for lender, borrowers in search.borrow.items():
        lent = values_of(look_up(lender, built_in, "method", hint), earlier).get(search.when)
        if not lent:
            raise InputError(f"{lender} has no values to lend in the searches before this one.")
        for name in (look_up(name, built_in, "method", hint) for name in borrowers):
            has = built_in[name].settings_type.model_fields
            borrowed[name] = {key: lent[key] for key in lent if key in has} | typed.pop(name, {})
    return search.model_copy(update={"methods": methods, "set": borrowed | typed})


def values_of(method: str, searches: Iterable[TunedRecipes]) -> dict[Any, Recipe]:
    """The values that a method has after these searches, by the condition's key."""
    values: dict[Any, Recipe] = {}
    for search in searches:
        if method in search.set:
            values[search.when] = values.get(search.when, {}) | search.set[method]
    return values


def _typed(recipe: Recipe, method: type[Method]) -> Recipe:
    """A file's values, which are text, in the types of their settings."""
    kind, hint = method.settings_type, f"See `bench describe {method.name}`."
    values = {look_up(name, kind.model_fields, "setting", hint): v for name, v in recipe.items()}
    settings = validated(method, parsed(values, kind))
    return {name: getattr(settings, name) for name in values}
