"""The conditions under which a method has a recipe, in the order in which they apply."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchmark.data.dataset import Dataset
from benchmark.recipes.scope import GRAPH, PHOTO_BACKBONE
from benchmark.storage.records import CLASSIFICATION, REGRESSION
from methods.base import Recipe
from methods.networks.backbones import is_pretrained, like

FEW_LABELS = 50
TINY_SIDE = 16  # pixels


class RunContext(NamedTuple):
    """What a run trains on, as far as its recipe depends on that."""

    dataset: str = ""
    labels: int = 0
    colour: bool = False
    vectors: bool = False
    embeddings: bool = False
    task: str = CLASSIFICATION
    graph: bool = False
    long_tailed: bool = False
    tiny: bool = False
    """Whether it has images that are narrower than `TINY_SIDE`."""

    @property
    def inputs(self) -> str:
        return GRAPH if self.graph else "vectors" if self.vectors else "images"

    @classmethod
    def of(cls, dataset: Dataset, labels: int) -> "RunContext":
        vectors = dataset.x_train.ndim == 2
        colour = not vectors and dataset.x_train.shape[1] > 1
        encoded, graph = bool(dataset.encoder), dataset.edges is not None
        tiny = not vectors and min(dataset.x_train.shape[2:]) < TINY_SIDE
        return cls(dataset.name, labels, colour, vectors, encoded, dataset.task, graph, tiny=tiny)


class Situation(NamedTuple):
    """All that the conditions ask of a run."""

    budget: str
    backbone: str
    data: RunContext
    paper_dataset: str | None
    """The dataset whose `paper` recipe the method takes: this one, or one that it borrows from."""

    @property
    def starts_from_quick(self) -> bool:
        return self.budget in ("quick", "standard")

    @property
    def quick_on_images(self) -> bool:
        classifies_images = (self.data.inputs, self.data.task) == ("images", CLASSIFICATION)
        return self.starts_from_quick and classifies_images

    @property
    def quick_on_vectors(self) -> bool:
        return self.starts_from_quick and self.data.inputs == "vectors"


@dataclass(frozen=True)
class Condition:
    """When a recipe applies. Its values come from a class attribute, and then from a file."""

    name: str
    """The name of its file in configs/recipes."""
    attribute: str
    title: str
    """The condition in words, with a place for the key if it has keys."""
    holds: Callable[[Situation], bool] = lambda run: True
    keys: Callable[[Situation, Collection[Any]], list[Any]] | None = None
    """For an attribute with a recipe per key: those of its keys that apply, in order."""
    common: Recipe = field(default_factory=dict)
    """Values that every method with these settings gets, before its own."""
    sets_length: bool = False
    """Whether its counts of steps are final, so that no later recipe makes `smoke` long."""
    for_small_data: bool = False
    """Whether its sizes suit a table already, and so are not cut down for one."""


# fmt: off
CONDITIONS = (
    Condition("defaults", "", "the defaults"),
    Condition(
        "like_with_like", "", "on a convolutional backbone, except under paper",
        holds=lambda run: like(run.backbone) == "cnn" and run.budget != "paper",
        common={"strong": 0.5},
    ),
    Condition(
        "colour", "", "on colour images",
        holds=lambda run: run.data.colour,
        common={"generator_unit_norm": True},
    ),
    Condition(
        "backbone", "backbone_recipes", "on {}",
        keys=lambda run, known: [run.backbone if run.backbone in known else like(run.backbone)],
    ),
    Condition(
        "image", "", "under quick, in classifying images on {}",
        holds=lambda run: run.quick_on_images,
        keys=lambda run, known: list(dict.fromkeys([like(run.backbone), run.backbone])),
    ),
    Condition(
        "few_labels", "",
        f"under quick, on mlp with up to {FEW_LABELS} labelled images of {TINY_SIDE} pixels a side "
        "or more",
        holds=lambda run: (
            run.quick_on_images and not run.data.tiny
            and run.backbone == "mlp" and 0 < run.data.labels <= FEW_LABELS
        ),
    ),
    Condition(
        "fine_tuning", "fine_tuning_recipe", "on a pretrained backbone",
        holds=lambda run: is_pretrained(run.backbone),
    ),
    Condition(
        "budget", "budgets", "under {}",
        keys=lambda run, known: [run.budget],
        sets_length=True,
    ),
    Condition(
        "paper", "paper_recipes", "under paper, on {}",
        holds=lambda run: run.budget == "paper",
        keys=lambda run, known: [run.paper_dataset],
        sets_length=True,
    ),
    Condition(
        "labels", "label_recipes", "under quick, from {:,} labels on",
        holds=lambda run: run.starts_from_quick and not run.data.graph,
        keys=lambda run, known: sorted(least for least in known if least <= run.data.labels),
    ),
    Condition(
        "photos", "photo_recipe", f"under standard, on colour images on {PHOTO_BACKBONE}",
        holds=lambda run: (
            run.budget == "standard" and run.data.colour and run.backbone == PHOTO_BACKBONE
        ),
        sets_length=True,
    ),
    Condition(
        "vector", "vector_recipe", "under quick, on tables and other vectors",
        holds=lambda run: run.quick_on_vectors,
        common={"by_column": True},
        for_small_data=True,
    ),
    Condition(
        "embedding", "embedding_recipe", "under quick, on an encoder's vectors",
        holds=lambda run: run.quick_on_vectors and run.data.embeddings,
        common={"by_column": False},
        for_small_data=True,
    ),
    Condition(
        "graph", "graph_recipe", "on a graph",
        holds=lambda run: run.data.graph,
    ),
    Condition(
        "regression", "regression_recipe", "in regression",
        holds=lambda run: run.data.task == REGRESSION,
        for_small_data=True,
    ),
    Condition(
        "table_regression", "table_regression_recipe", "under quick, in regression on tables",
        holds=lambda run: (
            run.quick_on_vectors and run.data.task == REGRESSION and not run.data.embeddings
        ),
        for_small_data=True,
    ),
    Condition(
        "imbalance", "imbalance_recipe", "under --imbalance",
        holds=lambda run: run.data.long_tailed,
        for_small_data=True,
    ),
)
# fmt: on
"""A later recipe overrides an earlier one. Those for `quick` hold under `standard` too."""
