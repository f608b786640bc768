"""All that a method knows of the data: labelled pairs, unlabelled inputs and their statistics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from methods.columns import Columns

MAP_BATCH = 500


@dataclass(frozen=True)
class Task:
    """The shape of a problem. With the settings, it is enough to build a method's networks.

    Images are stored as uint8 (channels, height, width) and vectors as floats.
    `mean` and `sd` are per feature, over the training set, in those stored units.
    """

    shape: tuple[int, ...]
    classes: int
    n_labelled: int
    n_unlabelled: int
    augmentation: str
    mean: Tensor
    sd: Tensor
    n_repeated: int = 0
    """How many labelled inputs start the unlabelled examples, where the others are too few."""
    columns: Columns | None = None
    """The kinds of a table's columns, if the setting `by_column` is true."""
    goal: str = "classification"
    """The task's name. `classes` is 1 in `regression`, and counts the clusters in `clustering`."""
    y_mean: float = 0.0
    """The labelled targets' mean in regression. A method sees them standardised."""
    y_sd: float = 1.0
    """The labelled targets' sd in regression."""
    n_must_link: int = 0
    n_cannot_link: int = 0
    is_graph: bool = False
    counts: bool = False
    """Whether a graph's features are sparse counts, as of words."""

    @property
    def n_examples(self) -> int:
        """The number of training examples, each counted once."""
        return self.n_labelled + self.n_unlabelled - self.n_repeated

    @property
    def is_regression(self) -> bool:
        return self.goal == "regression"

    @property
    def kind(self) -> Literal["grey", "colour", "vector"]:
        if len(self.shape) == 1:
            return "vector"
        return "grey" if self.shape[0] == 1 else "colour"

    def scale(self, stored: Tensor) -> Tensor:
        """Stored examples as networks see them: pixels in [0, 1], vectors standardised.

        With `columns`, a skewed column is first replaced by its ranks, and a flag is only centred.
        A node's `counts` are scaled to sum to one.
        """
        if self.kind != "vector":
            return stored.to(torch.float32, copy=True).div_(255)
        if self.counts:
            return nn.functional.normalize(stored.float(), p=1, dim=-1)
        if self.columns:
            return self.columns.scale(stored)
        return (stored.float() - self.mean) / torch.where(self.sd > 0, self.sd, 1)

    def prediction(self, outputs: Tensor) -> Tensor:
        """Probabilities from a network's last layer or, in regression, the values themselves."""
        return outputs if self.is_regression else outputs.softmax(1)


class Pairs(NamedTuple):
    """Constraints on a clustering. Each has a row for a pair of indices into the `examples`."""

    must_link: Tensor
    cannot_link: Tensor


@dataclass(frozen=True)
class TrainData:
    """The training set as stored, on the device. Batches come scaled, and drawn at random."""

    task: Task
    x_labelled: Tensor
    y_labelled: Tensor
    x_unlabelled: Tensor
    pairs: Pairs | None = None
    """A clustering's `must_link` and `cannot_link` pairs, as indices into the `examples`. They are
    those that were given, and those between the labelled seeds."""
    edges: Tensor | None = None
    """A graph's edges, each in both directions: (2, edges), as indices into the `examples`."""
    every_label: bool = False
    """Whether labelled batches are drawn without replacement. Unlabelled ones never are."""
    augment_labelled: Callable[[Tensor], Tensor] = lambda x: x
    """The augmentation that every labelled batch of images comes with."""
    _scaled: tuple[Tensor, Tensor] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        """Scaling by column takes longer than many a step, so it is done once."""
        if self.task.columns:
            scaled = [self.mapped(nn.Identity(), x) for x in (self.x_labelled, self.x_unlabelled)]
            object.__setattr__(self, "_scaled", tuple(scaled))

    @property
    def device(self) -> torch.device:
        return self.x_labelled.device

    def examples(self) -> Tensor:
        """Each training example once, as stored. The labelled ones come first."""
        return torch.cat([self.x_labelled, self.x_unlabelled[self.task.n_repeated :]])

    def labelled(self, size: int) -> tuple[Tensor, Tensor]:
        """A random batch of labelled inputs, and their labels."""
        rows = self.labelled_rows(size)
        y = self.y_labelled.index_select(0, rows)
        if self._scaled:
            return self._scaled[0].index_select(0, rows), y
        return self.augment_labelled(self.task.scale(self.x_labelled.index_select(0, rows))), y

    def labelled_rows(self, size: int) -> Tensor:
        """Random indices. With `every_label`, none comes again until all the others have come."""
        count = len(self.x_labelled)
        if not self.every_label:
            return torch.randint(count, (size,), device=self.device)
        shuffled = torch.rand(count, device=self.device).topk(min(size, count)).indices
        return shuffled.repeat(math.ceil(size / count))[:size]

    def unlabelled(self, size: int) -> Tensor:
        """A random batch of unlabelled inputs."""
        return self.unlabelled_at(self.unlabelled_rows(size))

    def unlabelled_rows(self, size: int) -> Tensor:
        """Random indices, for a method that remembers something about each example."""
        return torch.randint(len(self.x_unlabelled), (size,), device=self.device)

    def unlabelled_at(self, rows: Tensor) -> Tensor:
        """The unlabelled inputs at these indices."""
        if self._scaled:
            return self._scaled[1].index_select(0, rows)
        return self.task.scale(self.x_unlabelled.index_select(0, rows))

    def mapped(self, function: Callable[[Tensor], Tensor], stored: Tensor) -> Tensor:
        """Applies `function` to stored examples, scaled a part at a time to save memory."""
        return torch.cat([function(self.task.scale(part)) for part in stored.split(MAP_BATCH)])


def labelled_at(data: TrainData, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The labelled examples at these indices, for a method that remembers something of each."""
    scaled = data._scaled[0] if data._scaled else None
    x = data.task.scale(data.x_labelled[rows]) if scaled is None else scaled[rows]
    return data.augment_labelled(x), data.y_labelled[rows]


def label_counts(data: TrainData) -> Tensor:
    """The number of labels of each class, as floats. A class without any counts as having one."""
    classes = torch.arange(data.task.classes, device=data.device)
    return (data.y_labelled[:, None] == classes).sum(0).clamp(min=1).float()
