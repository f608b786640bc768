"""Basu, Banerjee and Mooney (2004), PCK-means: k-means with a price on each broken constraint.

minimise 1/2 sum |x - centre of x's cluster|^2 + weight * (broken must-links and cannot-links)
The constraints are closed transitively, and the centres start at the largest must-link groups.
"""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

import methods
from methods.clustering._centres import (
    CENTRE_BUDGETS,
    CENTRE_NOTES,
    CentreMethod,
    CentreSettings,
    Clustering,
    inertia,
    lloyd,
    means,
    more_centres,
)
from methods.clustering._constraints import NO_PAIRS, Neighbourhoods, has_pairs
from methods.info import SECONDARY_SOURCE_NOTE


class PCKSettings(CentreSettings):
    weight: Annotated[NonNegativeFloat, methods.Search(times=10)] = 0.2
    """The price of a broken constraint, as a share of the features' total variance. At 0 the pairs
    do not choose a start either."""
    restarts: PositiveInt = 5
    """Starts, of which that with the least objective is kept. All but the first are k-means++."""


def group_counts(found: Neighbourhoods, clusters: np.ndarray, k: int) -> np.ndarray:
    """How many of each group's examples are in each cluster."""
    counts = np.zeros((len(found.sizes), k))
    np.add.at(counts, (found.group, clusters), 1)
    return counts


def objective(found: Neighbourhoods, weight: float, z: np.ndarray, clustering: Clustering) -> float:
    counts = group_counts(found, clustering[1], len(clustering[0]))
    split = (np.square(found.sizes) - np.square(counts).sum(1)).sum()
    joined = sum(counts[a] @ counts[b] for a, others in found.apart.items() for b in others)
    return inertia(z, clustering) / 2 + weight * float(split + joined) / 2  # each pair came twice


def assign(
    found: Neighbourhoods,
    weight: float,
    random: np.random.RandomState,
    distances: np.ndarray,
    before: np.ndarray | None,
) -> np.ndarray:
    """Each example's cheapest cluster, given where the others are, in a random order."""
    is_linked = (found.sizes > 1) | np.isin(np.arange(len(found.sizes)), list(found.apart))
    linked = np.flatnonzero(is_linked[found.group])
    clusters = distances.argmin(1)
    if before is not None:
        clusters[linked] = before[linked]

    counts = group_counts(found, clusters, distances.shape[1])
    for row in random.permutation(linked).tolist():
        group = int(found.group[row])
        own = counts[group]
        own[clusters[row]] -= 1
        broken = own.sum() - own + sum(counts[other] for other in found.apart.get(group, ()))
        clusters[row] = (0.5 * distances[row] + weight * broken).argmin()
        own[clusters[row]] += 1
    return clusters


@methods.register
class PCKMeans(CentreMethod):
    name = "pck_means"
    info = methods.Info(
        title="PCK-means",
        family="classical",
        idea="Trade the distances to the centres against a price on each broken constraint.",
        assumption="clusters are round and of one size",
        components=("centres",),
        departures=(
            "With fewer must-link groups than clusters, the other centres start as in k-means++.",
            "Two of the largest groups are often of one class, so it has further starts.",
            *CENTRE_NOTES,
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Basu, Sugato; Banerjee, Arindam; Mooney, Raymond J.",
            "Active Semi-Supervision for Pairwise Constrained Clustering",
            "SIAM International Conference on Data Mining",
            2004,
        ),
    )
    settings: PCKSettings
    supported_tasks = ("clustering",)
    budgets = CENTRE_BUDGETS
    controls = {"no_constraints": {"weight": 0.0}}

    @classmethod
    def declines(cls, task: methods.Task, backbone: methods.Backbone) -> str | None:
        return super().declines(task, backbone) if has_pairs(task) else NO_PAIRS

    def cluster(
        self, z: np.ndarray, data: methods.TrainData, random: np.random.RandomState
    ) -> Clustering:
        s, k = self.settings, self.task.classes
        found = Neighbourhoods.of(data, s.weight > 0)
        weight = s.weight * float(z.var(0).sum())

        largest = np.argsort(-found.sizes, kind="stable")[:k]
        of_groups = means(z, found.group, len(found.sizes))[largest[found.sizes[largest] > 1]]
        results = []
        for given in [of_groups, *[z[:0]] * (s.restarts - 1)]:
            centres = more_centres(z, given, k, random)
            results.append(lloyd(z, centres, partial(assign, found, weight, random), s.steps))
        return min(results, key=partial(objective, found, weight, z))
