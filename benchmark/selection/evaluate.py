"""`bench select` beside scikit-learn's untuned models, on labels that are hidden from all."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmark.data.dataset import UNLABELLED
from benchmark.data.sources import load_dataset
from benchmark.data.splits import draw_labelled
from benchmark.data.uci import TABLES
from benchmark.errors import InputError
from benchmark.selection.selector import select
from benchmark.selection.summary import Selection
from benchmark.suite.model import load_suite
from benchmark.train.model import Model
from benchmark.util.names import look_up

ROWS = 5000
LABELS = 100
OUT = Path("results/selection/.evaluation")
HEADER = (
    f"{'':16}{' accuracy % ':-^35} {' balanced accuracy % ':-^35}\n"
    f"table       draw{' logit. trees select  lead expected ' * 2} rule, helped, winner"
)


def draw(y: np.ndarray, seed: int) -> np.ndarray:
    """The labelled rows: class-balanced for an even seed, else at random beyond two a class."""
    if seed % 2 == 0:
        return draw_labelled(y, LABELS, seed)
    first = draw_labelled(y, 2 * len(set(y)), seed)
    others = np.random.RandomState(seed).permutation(np.setdiff1d(np.arange(len(y)), first))
    return np.concatenate([first, others[: LABELS - len(first)]])


def evaluate(table: str, seed: int, out: Path, **options: Any) -> tuple[np.ndarray, Selection]:
    """For each metric, the scores of the two rivals and of the selection, and what it expected."""
    dataset = load_dataset(table)
    rows = np.random.RandomState(seed).permutation(len(dataset.y_train))[:ROWS]
    x, y = dataset.x_train[rows], dataset.y_train[rows]
    known = np.isin(np.arange(len(y)), draw(y, seed))
    (folder := out / f"{table}-{seed}").mkdir(parents=True, exist_ok=True)
    np.savez(path := folder / "rows.npz", x=x, y=np.where(known, y, UNLABELLED))

    found = select(load_suite(datasets=path, out=folder, device="cpu", **options), progress=False)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    rivals = [logistic, ExtraTreesClassifier(300, random_state=0)]
    answers = [rival.fit(x[known], y[known]).predict(x[~known]) for rival in rivals]
    answers.append(Model.load(folder).predict(x[~known]).astype(int))

    metrics = {"accuracy": accuracy_score, "balanced_accuracy": balanced_accuracy_score}
    scores = [
        [*(100 * score(y[~known], answer) for answer in answers), found.expected[name].mean]
        for name, score in metrics.items()
    ]
    return np.array(scores), found


def _line(table: str, draw: int | str, scores: np.ndarray) -> str:
    """A line of the table. The lead is over the better rival."""
    return f"{table:10}{draw:>6}" + "".join(
        f"{logistic:7.1f}{trees:6.1f}{ours:7.1f}{ours - max(logistic, trees):+6.1f}{expected:9.1f} "
        for logistic, trees, ours, expected in scores
    )


def main(
    draws: Annotated[int, typer.Argument(min=1, help="How many draws of labels.")] = 2,
    tables: Annotated[list[str] | None, typer.Argument(help="By default all six.")] = None,
    first: Annotated[int, typer.Option(min=0, help="The number of the first draw.")] = 0,
    out: Annotated[Path, typer.Option(help="The selections, kept to resume from.")] = OUT,
    budget: Annotated[str | None, typer.Option(help="As in bench select.")] = None,
    jobs: Annotated[int | None, typer.Option(help="As in bench select.")] = None,
) -> None:
    """Score bench select, logistic regression and extra trees on hidden labels."""
    names = [look_up(table, TABLES, "table") for table in tables or TABLES]
    print(HEADER)
    for table in names:
        by_draw = {}
        for seed in range(first, first + draws):
            by_draw[seed], found = evaluate(table, seed, out, budget=budget, jobs=jobs)
            said = f"{found.metric}, {found.beats_labels_alone}, {found.winner}"
            print(_line(table, seed, by_draw[seed]), said, flush=True)
        for name, parities in {"even": [0], "odd": [1], "mean": [0, 1]}.items():
            if scores := [by_draw[seed] for seed in by_draw if seed % 2 in parities]:
                print(_line(table, name, np.mean(scores, 0)).rstrip())


if __name__ == "__main__":
    logging.getLogger("benchmark").setLevel(logging.ERROR)
    try:
        typer.run(main)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
