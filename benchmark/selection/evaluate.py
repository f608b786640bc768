"""`bench select` beside scikit-learn, on labels that are hidden from both.

python -m benchmark.selection.evaluate [DRAWS [TABLE...]]
"""

import logging
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmark.data.dataset import UNLABELLED
from benchmark.data.sources import load_dataset
from benchmark.data.splits import draw_labelled
from benchmark.data.uci import TABLES
from benchmark.selection.selector import select
from benchmark.selection.summary import Selection
from benchmark.suite.model import load_suite
from benchmark.train.model import Model

ROWS = 5000
LABELS = 100


def draw(y: np.ndarray, seed: int) -> np.ndarray:
    """Class-balanced for an even seed. For an odd one at random, beyond two of each class."""
    if seed % 2 == 0:
        return draw_labelled(y, LABELS, seed)
    first = draw_labelled(y, 2 * len(set(y)), seed)
    others = np.random.RandomState(seed).permutation(np.setdiff1d(np.arange(len(y)), first))
    return np.concatenate([first, others[: LABELS - len(first)]])


class Errors(NamedTuple):
    """In per cent, on the hidden labels."""

    logistic: float
    trees: float
    select: float


def evaluate(table: str, seed: int, folder: Path) -> tuple[Errors, Errors, Selection]:
    """The errors in the metric that the selection states, and the plain ones."""
    dataset = load_dataset(table)
    rows = np.random.RandomState(seed).permutation(len(dataset.y_train))[:ROWS]
    x, y = dataset.x_train[rows], dataset.y_train[rows]
    known = np.isin(np.arange(len(y)), draw(y, seed))
    np.savez(path := folder / "rows.npz", x=x, y=np.where(known, y, UNLABELLED))

    found = select(load_suite(datasets=path, out=folder / "out", device="cpu"), progress=False)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    rivals = [logistic, ExtraTreesClassifier(300, random_state=0)]
    answers = [rival.fit(x[known], y[known]).predict(x[~known]) for rival in rivals]
    answers.append(Model.load(folder / "out").predict(x[~known]).astype(int))

    def errors(score: Callable[[np.ndarray, np.ndarray], float]) -> Errors:
        return Errors(*(100 * (1 - score(y[~known], answer)) for answer in answers))

    stated = balanced_accuracy_score if found.metric != "accuracy" else accuracy_score
    return errors(stated), errors(accuracy_score), found


def main(draws: str = "2", *tables: str) -> None:
    def columns(errors: Iterable[float]) -> str:
        return "".join(f"{error:10.1f}" for error in errors)

    logging.getLogger("benchmark").setLevel(logging.ERROR)
    print("Error % on the hidden labels: in the selection's metric, plain, and as it expects.")
    print(f"table      draw{'  logistic     trees    select' * 2}  expected  helped")
    for table in tables or TABLES:
        results = []
        for seed in range(int(draws)):
            with tempfile.TemporaryDirectory() as folder:
                stated, plain, found = evaluate(table, seed, Path(folder))
            score = found.expected[found.metric]
            results.append([*stated, *plain, 100 - score.mean])
            said = f"{found.beats_labels_alone}  {found.metric}  {found.winner}"
            print(f"{table:10}{seed:5}{columns(results[-1])}  {said}", flush=True)
        print(f"{table:10} mean{columns(np.mean(results, 0))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
