"""Lloyd (1982), k-means: the baseline of clustering, which sees no label and no pair.

minimise sum |x - centre of x's cluster|^2, from several k-means++ starts
"""

import numpy as np
from pydantic import PositiveInt

import methods
from methods.clustering._centres import (
    CENTRE_BUDGETS,
    CENTRE_NOTES,
    CentreMethod,
    CentreSettings,
    Clustering,
)


class KMeansSettings(CentreSettings):
    restarts: PositiveInt = 10
    """Starts, of which that with the least sum of squares is kept."""


@methods.register
class KMeans(CentreMethod):
    name = "kmeans"
    info = methods.Info(
        title="k-means",
        family="baseline",
        idea="Cluster the examples around centres, with no supervision at all.",
        assumption="clusters are round and of one size",
        components=("centres",),
        departures=("This is scikit-learn's KMeans.", *CENTRE_NOTES),
        **methods.cite(
            "Lloyd, Stuart P.",
            "Least Squares Quantization in PCM",
            "IEEE Transactions on Information Theory",
            1982,
            journal=True,
        ),
    )
    settings: KMeansSettings
    supported_tasks = ("clustering",)
    budgets = CENTRE_BUDGETS

    def cluster(
        self, z: np.ndarray, data: methods.TrainData, random: np.random.RandomState
    ) -> Clustering:
        from sklearn import cluster

        s = self.settings
        found = cluster.KMeans(
            self.task.classes, n_init=s.restarts, max_iter=s.steps, random_state=random
        ).fit(z)
        return found.cluster_centers_, found.labels_
