"""What a caption must say of how its runs were made."""

from collections import defaultdict
from collections.abc import Collection

from benchmark.records import Record, Tuning
from benchmark.report.cells import Cell, Protocol
from benchmark.report.metrics import is_unbalanced

DRAWS = {
    "balanced": "a seed fixes one class-balanced draw of labels, the same for every method",
    "uneven": "a seed fixes one draw of labels for every method, unbalanced where a class ran out",
    "all": "every seed has all the training labels, however unbalanced, and only starts otherwise",
    "": "a seed fixes one draw of labels for every method, as class-balanced as the data allows",
}
MAX_NAMED = 6


def _draw(run: Record) -> str:
    """Earlier records do not say. The built-in datasets have ample rows of each class."""
    return run.draw or ("" if run.classes else "balanced")


def _named(names: Collection[str]) -> str:
    return ", ".join(sorted(names)) if len(names) <= MAX_NAMED else f"{len(names)} of these"


def statement(protocol: Protocol, cells: Collection[Cell]) -> str:
    runs = [run for cell in cells for run in cell.runs.values() if run.status == "ok"]
    rows = "the test set" if protocol.split == "test" else "a held-out 10% of the training rows"
    sentences = [f"The last step is scored, on {rows}.", *_draws(runs)]
    if any(run.folds for run in runs):
        sentences[0] = (
            "The last step is scored, on each fold of the labels in turn. Every fold of every seed "
            "counts as a seed here, and the intervals allow for their overlap."
        )
    if any(run.init_seed != run.seed for run in runs):
        sentences.append("Training was initialised by --init-seed, not by those seeds.")
    if unbalanced := {run.dataset for run in runs if is_unbalanced(run)}:
        sentences.append(
            f"The classes of {_named(unbalanced)} are unbalanced, so go by balanced accuracy "
            "(bench report --metric balanced_accuracy)."
        )
    return " ".join(sentences + tuning_sentences(runs))


def _draws(runs: list[Record]) -> list[str]:
    places = defaultdict(set)
    for run in runs:
        places[_draw(run)].add(f"{run.dataset}/{run.labels}")
    if len(places) <= 1:
        return [f"{DRAWS.get(kind, DRAWS['']).capitalize()}." for kind in places]
    commonest = max(places, key=lambda kind: len(places[kind]))
    exceptions = [
        f"On {_named(where)}, {DRAWS.get(kind, DRAWS[''])}."
        for kind, where in places.items()
        if kind != commonest
    ]
    return [f"{DRAWS.get(commonest, DRAWS['']).capitalize()}.", *exceptions]


def _effort(tuning: Tuning) -> str:
    scale = "" if tuning.scale == 1 else f" at {tuning.scale:g} times the steps"
    return f"{tuning.trials} {tuning.budget} trial{'s' * (tuning.trials > 1)}{scale}"


def tuning_sentences(runs: list[Record]) -> list[str]:
    methods = defaultdict(set)
    for run in runs:
        methods[run.tuning].add(run.method)
    untuned = methods.pop(None, None)
    sentences = [
        f"Tuning of {_named(names)}: {_effort(tuning)} each, scored on "
        f"{tuning.dev_labels:,} dev labels of {', '.join(tuning.datasets)}, beyond the budget."
        for tuning, names in methods.items()
        if tuning
    ]
    if untuned and sentences:
        sentences.append("Rows not marked as tuned had no such trials.")
    elif untuned:
        sentences.append("Each method has its own recipe, and those are not equally tuned.")
    return sentences
