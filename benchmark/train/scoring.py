"""A trained method's predictions for the scored rows, and their scores."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmark.data.dataset import Dataset
from benchmark.data.handover import places
from benchmark.data.splits import Split
from benchmark.problems import classification, clustering
from benchmark.problems.tasks import CLUSTERING
from benchmark.train.loop import predict_examples, predict_rows
from methods import Method, TrainData

CURVE_ROWS = 1000

Rows = list[dict[str, Any]]

HELD_OUT_PAIRS = replace(CLUSTERING, error=clustering.pair_error, scores=clustering.pair_scores)


class Scorer:
    """The runner scores, never the method."""

    def __init__(self, dataset: Dataset, split: Split, data: TrainData) -> None:
        self.dataset, self.data = dataset, data
        self.examples = split.examples[: data.task.n_examples]
        self.problem = dataset.problem
        if split.name == "test":
            self.rows = len(dataset.y_train) + split.scored
            self.x, self.y, self.source_rows = dataset.x_test, dataset.y_test, dataset.test_rows
            return

        if split.name == "pairs":
            self.problem, self.y = HELD_OUT_PAIRS, split.scored
            self.rows = np.arange(len(dataset.y_train))
        else:
            self.rows, self.y = split.scored, dataset.y_train[split.scored]
        self.x, self.source_rows = dataset.x_train[self.rows], dataset.train_rows[self.rows]

    def _predict(self, method: Method, rows: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Rows that trained without their labels get the method's own answer for them, if any."""
        at = places(rows, self.examples)
        own = predict_examples(method, self.data) if (at >= 0).all() else None
        return predict_rows(method, x) if own is None else own[at]

    def predicted(self, method: Method) -> np.ndarray:
        return self._predict(method, self.rows, self.x)

    def sampled_error(self, method: Method) -> float:
        """The error on a sample of the scored rows, for the learning curve."""
        if self.problem is HELD_OUT_PAIRS:
            return self.problem.error(self.predicted(method), self.y)
        some = np.linspace(0, len(self.y) - 1, min(len(self.y), CURVE_ROWS)).astype(int)
        return self.problem.error(
            self._predict(method, self.rows[some], self.x[some]), self.y[some]
        )

    def score(self, method: Method) -> tuple[dict[str, Any], dict[str, Rows]]:
        """The record's scores, and tables of predictions by their names."""
        dataset, predicted = self.dataset, self.predicted(method)
        found = self.problem.scores(predicted, self.y)
        tables = {"predictions": self._table(self.source_rows, predicted)}
        if dataset.intake:
            found["classes"] = dataset.intake.classes
        if dataset.intake and self.problem.names_classes:
            found["hits"] = classification.hits(predicted, self.y)

        # In a graph or a clustering, the user's question is about the rows that trained.
        if dataset.intake and (dataset.edges is not None or self.problem.takes_pairs):
            of_all = self._predict(method, np.arange(len(dataset.y_train)), dataset.x_train)
            tables["training_rows"] = self._table(dataset.train_rows, of_all, dataset.ids)
        return found, tables

    def _table(self, rows: np.ndarray, predicted: np.ndarray, ids: tuple[str, ...] = ()) -> Rows:
        """Each row's index in its source, with its class, value or cluster."""
        dataset = self.dataset
        answers = (predicted.argmax(1) if self.problem.has_classes else predicted[:, 0]).tolist()
        if dataset.intake and self.problem.names_classes:
            answers = [dataset.intake.classes[index] for index in answers]
        return [
            {"row": row, "predicted": answer} | ({"id": ids[row]} if ids else {})
            for row, answer in zip(rows.tolist(), answers, strict=True)
        ]
