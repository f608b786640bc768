"""The README's table: which family wins on which kind of data."""

from docs.generate.lookup import Result, best_first, find, mean, table
from docs.generate.tasks import on_graphs
from docs.generate.vectors import encoded, on_tables


def _one_dataset(column: dict[str, Result]) -> list[list[Result]]:
    return [[result] for result in best_first(column.values())]


def _row(data: str, labels: str, ranked: list[list[Result]], metric: str = "error") -> list[str]:
    """`ranked` has each method's results, from the best method on."""
    winner = next(results for results in ranked if not results[0].row.is_baseline)
    baseline = next(results for results in ranked if results[0].row.is_baseline)
    controls = [r.without_unlabelled for r in winner if r.without_unlabelled]
    if not all(r.has_every_seed(r.without_unlabelled) for r in winner):
        raise LookupError(f"{winner[0].name} leads on {data}: run no_unlabelled on every seed")

    error, alone = (mean((r.cell for r in results), metric) for results in (winner, baseline))
    without = mean(controls, metric)
    figures = [f"{value:.1f}" for value in (alone, error, without)]
    method = f"{winner[0].row.family} ({winner[0].name})"
    return [data, method, labels, *figures, f"{1 - error / without:.0%}"]


def winners() -> str:
    rows = [
        _row("MNIST, on an MLP", "100", _one_dataset(find("mnist", 100, "mlp"))),
        _row("MNIST, on a CNN with augmentation", "20", _one_dataset(find("mnist", 20, "cnn"))),
        _row("Six tabular datasets", "100", on_tables(), "balanced_error"),
        _row("Text, 77 classes", "154", _one_dataset(encoded("banking77"))),
        _row("Text, 4 classes", "40", _one_dataset(encoded("ag-news-test"))),
        _row("Satellite photos", "20", _one_dataset(encoded("eurosat-2k"))),
        _row("Spoken digits", "20", _one_dataset(encoded("spoken-digits"))),
        _row("Three citation graphs", "20 a class", on_graphs()),
    ]
    header = [
        "Data", "Best family (method)", "Labels", "Best supervised baseline", "The method",
        "The method without unlabelled data", "Errors that unlabelled data removes",
    ]  # fmt: skip
    return table(header, rows, 2)


TABLES = (winners,)
