"""The tables of the results on tabular data, encoders and fine-tuning."""

from benchmark import load_suite
from benchmark.stats.verdicts import BETTER, WORSE
from benchmark.storage.records import NO_UNLABELLED
from benchmark.suite.model import parts_of
from docs.generate.lookup import GAIN, Result, best_first, find, mean, table

UCI_TABLES = ("adult", "pendigits", "spambase", "letter", "magic", "satimage")
"""The recipes were tuned on the first three."""
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ENCODED = {
    "banking77": ("Banking77, 154 labels", MINILM),
    "ag-news-test": ("AG News's test file, 40", MINILM),
    "eurosat-2k": ("`eurosat-2k`, 20", "facebook/dinov2-small"),
    "spoken-digits": ("Spoken digits, 20", "facebook/wav2vec2-base-960h"),
}


def on_tables() -> list[list[Result]]:
    """For each method, from the best on average, its result on each table."""
    columns = [find(name, 100) for name in UCI_TABLES]
    methods = [[column[name] for column in columns] for name in columns[0]]
    return sorted(methods, key=lambda results: mean((r.cell for r in results), "balanced_error"))


def encoded(dataset: str) -> dict[str, Result]:
    return find(dataset, encoder=ENCODED[dataset][1])


def tables() -> str:
    def row(results: list[Result]) -> list[str]:
        cells = [result.cell for result in results]
        errors = [mean(group, "balanced_error") for group in (*([c] for c in cells), cells)]
        controls = [r.without_unlabelled for r in results if r.without_unlabelled]
        without = f"{mean(controls, 'balanced_error'):.1f}" if controls else ""
        last = "labels alone" if results[0].row.is_baseline else without
        return [results[0].name, *(f"{error:.1f}" for error in errors), last]

    header = ["Method", *(f"`{name}`" for name in UCI_TABLES), "Mean", "Without unlabelled rows"]
    return table(header, map(row, on_tables()))


def _if_shown(result: Result) -> str:
    """Its verdict against the best baseline, to follow a figure, if that is better or worse."""
    verdict = result.cell.gain.verdict if result.cell.gain else ""
    return f", {verdict}" * (verdict in (BETTER, WORSE))


def survey_tables() -> str:
    def entry(result: Result) -> str:
        return f"{result.cell.mean:.1f}{_if_shown(result)}"

    survey = parts_of(load_suite("tables"))[-1]
    columns = [find(name, 100, seeds=len(survey.seeds)) for name in survey.named_datasets]
    means = {name: mean(column[name].cell for column in columns) for name in columns[0]}
    rows = [
        [f"`{name}`", columns[0][name].row.family, *(entry(c[name]) for c in columns), f"{m:.1f}"]
        for name, m in sorted(means.items(), key=lambda item: item[1])
    ]
    header = ["Method", "Family", *(f"`{name}`" for name in survey.named_datasets), "Mean"]
    return table(header, rows, 2)


def encoders() -> str:
    def entry(result: Result) -> str:
        return result.cell.score + _if_shown(result)

    columns = [encoded(dataset) for dataset in ENCODED]
    names = sorted(columns[0], key=lambda name: mean(column[name].cell for column in columns))
    rows = [[f"`{name}`", *(entry(column[name]) for column in columns)] for name in names]
    rows += [
        [f"`{name}` without unlabelled rows"]
        + [column[name].control_score(NO_UNLABELLED) for column in columns]
        for name in names
        if columns[0][name].without_unlabelled
    ]
    counted = [
        find(dataset, encoder="tfidf")["logistic"].cell.score if encoder == MINILM else ""
        for dataset, (_, encoder) in ENCODED.items()
    ]
    header = ["Method", *(title for title, _ in ENCODED.values())]
    return table(header, [*rows, ["`logistic` on `tfidf`", *counted]])


def fine_tuning() -> str:
    found = best_first(find("eurosat-2k", 20).values())
    rows = [[r.name, r.cell.score, r.gain, f"{r.cell.steps:,}"] for r in found]
    return table(["Method", "Error %", GAIN, "Steps"], rows)


TABLES = (tables, survey_tables, encoders, fine_tuning)
