"""Basu, Banerjee and Mooney (2002), Seeded k-means: labelled seeds say where the centres start.

centre_k starts at the mean of the seeds of class k; then k-means, in which the seeds may move too
"""

import numpy as np

import methods
from methods.clustering._centres import (
    CENTRE_BUDGETS,
    CENTRE_NOTES,
    CentreMethod,
    CentreSettings,
    Clustering,
    lloyd,
    means,
    more_centres,
)
from methods.info import SECONDARY_SOURCE_NOTE


class SeededSettings(CentreSettings):
    seeded: bool = True
    """Start the centres at the seeds. If false, they start as in k-means++."""


@methods.register
class SeededKMeans(CentreMethod):
    name = "seeded_kmeans"
    info = methods.Info(
        title="Seeded k-means",
        family="classical",
        idea="Start k-means at the means of a few labelled seeds.",
        assumption="clusters are round and of one size",
        components=("centres",),
        departures=(
            "A cluster that has no seed starts as in k-means++.",
            *CENTRE_NOTES,
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Basu, Sugato; Banerjee, Arindam; Mooney, Raymond J.",
            "Semi-supervised Clustering by Seeding",
            "ICML",
            2002,
        ),
    )
    settings: SeededSettings
    supported_tasks = ("clustering",)
    budgets = CENTRE_BUDGETS
    controls = {"no_seeds": {"seeded": False}}

    @classmethod
    def declines(cls, task: methods.Task, backbone: methods.Backbone) -> str | None:
        if not task.n_labelled:
            return "it starts from labelled seeds, not from pairs"
        return super().declines(task, backbone)

    def cluster(
        self, z: np.ndarray, data: methods.TrainData, random: np.random.RandomState
    ) -> Clustering:
        # The seeds come first among the examples.
        y = data.y_labelled.cpu().numpy()[: None if self.settings.seeded else 0]
        centres = means(z[: len(y)], y, self.task.classes)

        unseeded = np.isnan(centres[:, 0])
        drawn = more_centres(z, centres[~unseeded], len(centres), random)
        centres[unseeded] = drawn[(~unseeded).sum() :]
        return lloyd(z, centres, lambda distances, _: distances.argmin(1), self.settings.steps)
