"""How a recipe follows the data: `quick` its kind and labels, and `paper` the dataset."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from benchmark.data.dataset import Dataset
from benchmark.errors import InputError
from benchmark.plugins.loading import is_built_in
from benchmark.recipes.scope import GRAPH, problems_of
from benchmark.storage.records import BASELINE_FAMILY, CLASSIFICATION, REGRESSION
from methods import Method
from methods.base import Recipe
from methods.networks.backbones import is_pretrained

COLOUR_LENDERS = ("cifar10", "svhn")
"""Whose `paper` recipe other colour images borrow, in order of preference."""


class RunContext(NamedTuple):
    """What a run trains on, as far as its recipe depends on that."""

    dataset: str
    labels: int
    colour: bool = False
    vectors: bool = False
    embeddings: bool = False
    task: str = CLASSIFICATION
    graph: bool = False
    long_tailed: bool = False

    @property
    def inputs(self) -> str:
        return GRAPH if self.graph else "vectors" if self.vectors else "images"

    @classmethod
    def of(cls, dataset: Dataset, labels: int) -> "RunContext":
        vectors = dataset.x_train.ndim == 2
        colour = not vectors and dataset.x_train.shape[1] > 1
        encoded, graph = bool(dataset.encoder), dataset.edges is not None
        return cls(dataset.name, labels, colour, vectors, encoded, dataset.task, graph)


@dataclass(frozen=True)
class Adaptation:
    recipe: Recipe = field(default_factory=dict)
    borrowed: str | None = None
    """A note, if the recipe was made for other data."""


def label_recipes(method: type[Method]) -> dict[int, Recipe]:
    return dict(sorted(_own(method, "label_recipes").items()))


def paper_recipes(method: type[Method]) -> dict[str, Recipe]:
    return _own(method, "paper_recipes")


def vector_recipe(method: type[Method]) -> Recipe:
    """A plugin may rely on standardised columns, so it must ask for `by_column` itself."""
    recipe = _own_recipe(method, "vector_recipe", "vectors")
    return ({"by_column": True} if is_built_in(method) else {}) | recipe


def embedding_recipe(method: type[Method]) -> Recipe:
    """That for vectors, but for features that are no columns; and then the method's own."""
    recipe = _own_recipe(method, "embedding_recipe", "embeddings")
    return vector_recipe(method) | {"by_column": False} | recipe


def fine_tuning_recipe(method: type[Method]) -> Recipe:
    return _own_recipe(method, "fine_tuning_recipe", "a pretrained backbone")


def regression_recipe(method: type[Method], on_tables: bool = False) -> Recipe:
    recipe = _own_recipe(method, "regression_recipe", "regression")
    if on_tables:
        return recipe | _own_recipe(method, "table_regression_recipe", "regression on tables")
    return recipe


def graph_recipe(method: type[Method]) -> Recipe:
    return _own_recipe(method, "graph_recipe", "graphs")


def imbalance_recipe(method: type[Method]) -> Recipe:
    return _own_recipe(method, "imbalance_recipe", "long-tailed classes")


def _own_recipe(method: type[Method], attribute: str, purpose: str) -> Recipe:
    recipe = vars(method).get(attribute, {})
    require_settings(method, recipe, f"recipe for {purpose}", attribute)
    return recipe


def _own(method: type[Method], attribute: str) -> dict:
    """Not a parent's, which were made for the parent's settings and would override these."""
    recipes = vars(method).get(attribute, {})
    for key, recipe in recipes.items():
        require_settings(method, recipe, f"recipe for {key}", attribute)
    return recipes


def require_settings(method: type[Method], recipe: Recipe, title: str, attribute: str) -> None:
    if unknown := sorted(recipe.keys() - method.settings_type.model_fields.keys()):
        raise InputError(
            f"{method.name}'s {title} sets {unknown[0]}, which is not one of its settings. "
            f"Correct its `{attribute}`."
        )


def adapt(method: type[Method], budget: str, target: RunContext | None) -> Adaptation:
    if target is None:
        return Adaptation()
    found, recipe = _to_inputs(method, budget, target), _to_problem(method, budget, target)
    problem = GRAPH if target.graph else target.task
    if budget == "paper" and problem != problems_of(method)[0] and method.uses_unlabelled:
        lacks = f"{method.name} has no paper recipe for {target.dataset}, so it"
        found = replace(found, borrowed=f"{lacks} adapts the one for classifying images.")
    return replace(found, recipe=found.recipe | recipe)


def sized_for(method: type[Method], target: RunContext | None) -> Recipe:
    """The recipes whose counts of steps suit small data already."""
    if not (target and target.vectors):
        return {}
    if target.graph or problems_of(method)[0] == REGRESSION:
        return dict(method.settings_type.model_fields)
    recipe = embedding_recipe(method) if target.embeddings else vector_recipe(method)
    return recipe | _to_problem(method, "quick", target)


def _to_problem(method: type[Method], budget: str, target: RunContext) -> Recipe:
    """Only `quick` takes its counts of steps from there."""
    recipe = graph_recipe(method) if target.graph else {}
    if target.long_tailed:
        recipe = imbalance_recipe(method)
    if target.task == REGRESSION:
        on_tables = budget == "quick" and target.vectors and not target.embeddings
        recipe = regression_recipe(method, on_tables)
    return {k: v for k, v in recipe.items() if budget == "quick" or not k.endswith("steps")}


def _to_inputs(method: type[Method], budget: str, target: RunContext) -> Adaptation:
    if budget == "quick" and not target.graph:
        by_labels = _to_labels(method, target.labels).recipe
        if target.embeddings:
            return Adaptation(by_labels | embedding_recipe(method))
        return _to_vectors(method, by_labels) if target.vectors else Adaptation(by_labels)
    if budget == "paper" and method.info.family != BASELINE_FAMILY:
        return _to_dataset(method, target)
    return Adaptation()


def borrowed_for_fine_tuning(method: type[Method], budget: str, backbone: str) -> str | None:
    takes_it = is_pretrained(backbone) and len(method.backbones) > 1
    if budget != "quick" or not takes_it or fine_tuning_recipe(method):
        return None
    return (
        f"{method.name} has no recipe for a pretrained backbone, so it takes that for cnn, which "
        "may take hours on a CPU. --scale shortens it."
    )


def _to_labels(method: type[Method], labels: int) -> Adaptation:
    recipe: Recipe = {}
    for least, changes in label_recipes(method).items():
        if labels >= least:
            recipe |= changes
    return Adaptation(recipe)


def _to_vectors(method: type[Method], by_labels: Recipe) -> Adaptation:
    recipe = vector_recipe(method)
    if "by_column" in recipe or method.settings_type.model_fields["by_column"].default:
        return Adaptation(by_labels | recipe)
    return Adaptation(
        by_labels | recipe,
        f"{method.name} sees standardised columns, where the built-in methods treat each by its "
        'kind. For the same, give it `vector_recipe = {"by_column": True}`.',
    )


def _to_dataset(method: type[Method], target: RunContext) -> Adaptation:
    recipes = paper_recipes(method)
    if target.dataset in recipes:
        return Adaptation(recipes[target.dataset])

    lacks = f"{method.name} has no paper recipe for {target.dataset}, so it"
    preferred = COLOUR_LENDERS if target.colour else ()
    lender = next((name for name in (*preferred, *recipes) if name in recipes), None)
    if lender is None and not method.budgets.get("paper"):
        return Adaptation(
            {},
            f"{method.name} has no paper recipe, so it takes that of quick, which is far shorter "
            "than other methods' paper recipes. Add one to its `budgets`.",
        )
    if lender is None:
        return Adaptation({}, f"{lacks} takes the one that `bench describe {method.name}` lists.")
    return Adaptation(recipes[lender], f"{lacks} borrows the one for {lender}.")
