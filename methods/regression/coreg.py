"""Zhou and Li (2005), COREG: two nearest-neighbour regressors label examples for each other.

Each round, regressor h tries every u of a random pool, with h' = h refitted with (u, h(u)):
delta(u) = sum over u's k labelled neighbours of (y - h(x))^2 - (y - h'(x))^2
The u with the largest positive delta joins the other regressor's examples, with the label h(u).
predict: (h1(x) + h2(x)) / 2
"""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

import methods
from methods.settings import BareSettings

MAX_LABELS = 5000
Order = Annotated[float, Field(ge=1)]


class CoregSettings(BareSettings):
    steps: PositiveInt = 100
    """Most rounds, in each of which a regressor gains at most one example."""
    neighbours: Annotated[PositiveInt, methods.Search(2, 12)] = 3
    """k, for both regressors."""
    first_order: Order = 2.0
    """The order of the first regressor's Minkowski distance."""
    second_order: Order = 5.0
    """The order of the second regressor's Minkowski distance."""
    pool: PositiveInt = 100
    """Unlabelled examples that are tried in a round."""
    exchange: bool = True
    """Let the regressors label examples for each other. If false, neither gains any."""


class Neighbours(nn.Module):
    """A k-nearest-neighbour regressor, whose first `count` rows hold examples."""

    x: Tensor
    y: Tensor
    count: Tensor

    def __init__(self, room: int, features: int, k: int, order: float) -> None:
        super().__init__()
        self.k, self.order = k, order
        self.register_buffer("x", torch.zeros(room, features))
        self.register_buffer("y", torch.zeros(room))
        self.register_buffer("count", torch.zeros((), dtype=torch.long))

    def add(self, x: Tensor, y: Tensor) -> None:
        rows = slice(int(self.count), int(self.count) + len(x))
        self.x[rows], self.y[rows] = x, y
        self.count += len(x)

    def nearest(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The distances and indices of each row's k nearest examples, the nearest first."""
        known = self.x[: int(self.count)]
        distances = torch.cdist(x, known, self.order, "donot_use_mm_for_euclid_dist")
        return distances.topk(self.k, largest=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.y[self.nearest(x)[1]].mean(1)

    def deltas(self, u: Tensor) -> Tensor:
        """How much each of `u`, labelled by this regressor, would lower its neighbours' error."""
        distance_to_u, omega = self.nearest(u)  # (pool, k)
        guess = self.y[omega].mean(1, keepdim=True)

        # h(x) for each of those neighbours, from its own k nearest.
        rows, at = omega.unique(return_inverse=True)
        distances, indices = (found[at] for found in self.nearest(self.x[rows]))  # (pool, k, k)
        h = self.y[indices].mean(2)

        # h'(x): where u is nearer than the last of them, it takes that one's place.
        is_nearer = distance_to_u < distances[..., -1]
        h_refitted = h + is_nearer * (guess - self.y[indices[..., -1]]) / self.k

        y = self.y[omega]
        return ((y - h).square() - (y - h_refitted).square()).sum(1)


@methods.register
class Coreg(methods.Method):
    name = "coreg"
    info = methods.Info(
        title="COREG",
        family="classical",
        idea="Let two nearest-neighbour regressors with different distances teach each other.",
        assumption="smoothness: neighbours have similar targets",
        components=("regressor",),
        departures=(
            "The recipe is that of the reimplementation in SSDKL's code, so `paper` is `quick`.",
        ),
        **methods.cite(
            "Zhou, Zhi-Hua; Li, Ming", "Semi-Supervised Regression with Co-Training", "IJCAI", 2005
        ),
    )
    settings: CoregSettings
    backbones = ("mlp",)
    supported_tasks = ("regression",)
    supported_inputs = ("vectors",)
    budgets = {"smoke": {"steps": 25}, "paper": {"steps": 100, "neighbours": 3}}
    controls = {"no_unlabelled": {"exchange": False}}

    @classmethod
    def declines(cls, task: methods.Task, backbone: methods.Backbone) -> str | None:
        if task.n_labelled > MAX_LABELS:
            return f"each round searches all the labels, so it takes at most {MAX_LABELS:,}"
        return super().declines(task, backbone)

    def __init__(
        self, settings: CoregSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        room, k = task.n_labelled + settings.steps, min(settings.neighbours, task.n_labelled)
        self.first = Neighbours(room, task.shape[0], k, settings.first_order)
        self.second = Neighbours(room, task.shape[0], k, settings.second_order)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        return [methods.Stage.once("co-train", lambda: self.fit(data), predicts=True)]

    def fit(self, data: methods.TrainData) -> None:
        for h in (self.first, self.second):
            h.add(data.task.scale(data.x_labelled), data.y_labelled)

        unused = torch.ones(len(data.x_unlabelled), dtype=torch.bool, device=data.device)
        for _ in range(self.settings.steps if self.settings.exchange else 0):
            rows = unused.nonzero()[:, 0]
            pool = rows[torch.randperm(len(rows), device=data.device)[: self.settings.pool]]
            if not len(pool) or not (taken := self.exchange(data.unlabelled_at(pool))):
                break
            unused[pool[taken]] = False
        self.log("rows_taken", (~unused).sum())

    def exchange(self, u: Tensor) -> list[int]:
        """One round on the pool `u`. Gives the places of the examples that were taken."""
        taken: list[int] = []
        gifts = []
        for h, other in ((self.first, self.second), (self.second, self.first)):
            deltas = h.deltas(u)
            for place in taken:
                deltas[place] = 0
            if deltas[best := int(deltas.argmax())] > 0:
                taken.append(best)
                chosen = u[best : best + 1]
                gifts.append((other, chosen, h(chosen)))

        # Both choose before either learns.
        for other, x, y in gifts:
            other.add(x, y)
        return taken

    def predict(self, x: Tensor) -> Tensor:
        return ((self.first(x) + self.second(x)) / 2)[:, None]
