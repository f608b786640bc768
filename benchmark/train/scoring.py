"""A trained method's predictions for the scored rows, and their scores."""

from typing import Any

import numpy as np

from benchmark.data.dataset import Dataset
from benchmark.data.splits import Split
from benchmark.problems.classification import error_rate, hits, scores
from benchmark.train.loop import probabilities
from methods import Method

CURVE_ROWS = 1000


class Scorer:
    """The runner scores, never the method."""

    def __init__(self, dataset: Dataset, split: Split) -> None:
        self.intake = dataset.intake
        if split.name == "test":
            self.x, self.y, self.source_rows = dataset.x_test, dataset.y_test, dataset.test_rows
        else:
            self.x = dataset.x_train[split.scored]
            self.y = dataset.y_train[split.scored]
            self.source_rows = dataset.train_rows[split.scored]

    def sampled_error(self, method: Method) -> float:
        """For the learning curve."""
        rows = np.linspace(0, len(self.y) - 1, min(len(self.y), CURVE_ROWS)).astype(int)
        return error_rate(probabilities(method, self.x[rows]), self.y[rows])

    def score(self, method: Method) -> tuple[dict[str, Any], list[tuple[int, int | str]]]:
        """The record's scores, and each row's index in its source with its predicted class."""
        predicted = probabilities(method, self.x)
        found, classes = scores(predicted, self.y), predicted.argmax(1).tolist()
        if self.intake:
            found |= {"classes": self.intake.classes, "hits": hits(predicted, self.y)}
            classes = [self.intake.classes[index] for index in classes]
        return found, list(zip(self.source_rows.tolist(), classes, strict=True))
