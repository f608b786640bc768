"""`bench select` beside scikit-learn, on labels that are hidden from both.

python -m benchmark.selection.evaluate [DRAWS [TABLE...]]
"""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmark.data.dataset import UNLABELLED
from benchmark.data.sources import load_dataset
from benchmark.data.splits import draw_labelled
from benchmark.data.uci import TABLES
from benchmark.selection.page import ClassSelection
from benchmark.selection.selector import select
from benchmark.suite import load_suite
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


def evaluate(table: str, seed: int, folder: Path) -> str:
    dataset = load_dataset(table)
    rows = np.random.RandomState(seed).permutation(len(dataset.y_train))[:ROWS]
    x, y = dataset.x_train[rows], dataset.y_train[rows]
    known = np.isin(np.arange(len(y)), draw(y, seed))
    np.savez(path := folder / "rows.npz", x=x, y=np.where(known, y, UNLABELLED))

    start = time.perf_counter()
    found = select(load_suite(datasets=path, out=folder / "out", device="cpu"), progress=False)
    assert isinstance(found, ClassSelection)
    minutes = (time.perf_counter() - start) / 60
    p = Model.load(folder / "out").predict_proba(x[~known])

    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    rivals = [logistic, ExtraTreesClassifier(300, random_state=0)]
    scores = [rival.fit(x[known], y[known]).score(x[~known], y[~known]) for rival in rivals]
    scores += [(p.argmax(1) == y[~known]).mean(), found.accuracy.mean / 100, p.max(1).mean()]
    errors = "".join(f"{100 * (1 - score):10.1f}" for score in scores)
    return f"{table:10}{seed:5}{errors}{minutes:9.1f}  {found.beats_labels_alone}  {found.winner}"


def main(draws: str = "2", *tables: str) -> None:
    logging.getLogger("benchmark").setLevel(logging.ERROR)
    print("Error % on the hidden labels; then as the page expects, and as the confidence implies.")
    print("table      draw  logistic     trees    select  expected   implied  minutes  helped")
    for seed in range(int(draws)):
        for table in tables or TABLES:
            with tempfile.TemporaryDirectory() as folder:
                print(evaluate(table, seed, Path(folder)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
