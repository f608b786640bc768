"""The tables of the results on regression, clustering, graphs and the scenarios."""

from collections.abc import Sequence
from itertools import product
from statistics import median

from benchmark import load_suite
from benchmark.storage.records import NO_UNLABELLED
from docs.generate.lookup import Result, best_first, find, mean, table

GRAPHS = ("citeseer", "cora", "pubmed")


def regression() -> str:
    suite = load_suite("regression")
    columns = {
        f"`{dataset}` {labels}": find(dataset, int(labels), task="regression")
        for dataset, labels in product(suite.named_datasets, suite.labels)
    }

    def row(name: str) -> list[str]:
        results = [column[name] for column in columns.values()]
        falls = [
            100 * (1 - mean([r.cell], "rmse") / mean([r.without_unlabelled], "rmse"))
            for r in results
            if r.without_unlabelled
        ]
        last = "labels alone" if results[0].row.is_baseline else f"{median(falls):+z.1f}"
        return [f"`{name}`", *(f"{r.cell.mean:#.3g}" for r in results), last]

    names = next(iter(columns.values()))
    return table(["Method", *columns, "Reduction from unlabelled data, %"], map(row, names))


def clustering() -> str:
    found = find("mnist", task="clustering", constraints=6000)
    return _clusterings(found, load_suite("clustering").controls)


def seeded_clustering() -> str:
    return _clusterings(find("mnist", 100, task="clustering"), ["no_seeds"])


def _clusterings(found: dict[str, Result], controls: Sequence[str]) -> str:
    rows = [
        [
            r.name,
            r.cell.score,
            *(f"{mean([r.cell], metric):.2f}" for metric in ("nmi", "ari")),
            *map(r.control_score, controls),
            f"{r.cell.seconds:.0f} s",
        ]
        for r in best_first(found.values())
    ]
    header = ["Method", "Accuracy %", "NMI", "ARI", *(f"`{name}`" for name in controls), "Time"]
    return table(header, rows)


def on_graphs() -> list[list[Result]]:
    """For each method, from the best on average, its result on each graph."""
    columns = [find(name, graph=None) for name in GRAPHS]
    methods = [[column[name] for column in columns] for name in columns[0]]
    return sorted(methods, key=lambda results: mean(r.cell for r in results))


def graphs() -> str:
    controls = ("no_edges", "no_consistency", NO_UNLABELLED)

    def row(results: list[Result]) -> list[str]:
        without = [
            ", ".join(f"{r.cell.controls[c].mean:.1f}" for r in results if c in r.cell.controls)
            for c in controls
        ]
        return [results[0].name, *(r.cell.score for r in results), *without]

    return table(["Method", *(f"`{name}`" for name in (*GRAPHS, *controls))], map(row, on_graphs()))


def transductive() -> str:
    found = best_first(find("mnist", 20, score="unlabelled").values())
    return table(["Method", "Error %"], [[r.name, r.cell.score] for r in found])


def _by_severity(columns: list[dict[str, Result]], controlled: int) -> list[list[str]]:
    """Each method's scores, and then its control's in one of the columns."""
    return [
        [result.name, *(c[name].cell.score for c in columns), result.control_score(NO_UNLABELLED)]
        for name, result in columns[controlled].items()
    ]


def imbalance() -> str:
    columns = [find("pendigits", imbalance=ratio, unlabelled_rows=1400) for ratio in (1, 10, 100)]
    recalls = [f"{mean([r.cell], 'rare_recall'):.1f}" for r in columns[-1].values()]
    rows = [[*row, recall] for row, recall in zip(_by_severity(columns, -1), recalls, strict=True)]
    header = ["Method", "R = 1", "10", "100", "Control at 100", "Rare classes' recall at 100"]
    return table(header, rows)


def mismatch() -> str:
    columns = [find("pendigits", mismatch=share) for share in (0, 0.5, 1)]
    return table(["Method", "S = 0", "0.5", "1", "Control at 1"], _by_severity(columns, -1))


def unlabelled_rows() -> str:
    columns = [find("pendigits", unlabelled_rows=rows) for rows in (50, 500, 5000)]
    return table(["Method", "50 rows", "500", "5,000", "Control at 50"], _by_severity(columns, 0))


TABLES = (
    regression,
    clustering,
    seeded_clustering,
    graphs,
    transductive,
    imbalance,
    mismatch,
    unlabelled_rows,
)
