"""The table of the shipped recipes that a test set has influenced, from configs/recipes."""

from collections import defaultdict
from itertools import starmap

from benchmark.recipes.conditions import CONDITIONS
from benchmark.recipes.tuned import read_tuned
from docs.generate.lookup import table

NOT_KNOWN = "It is not known whether a test set influenced these."


def _recipe(subject: str, methods: list[str]) -> str:
    names = ", ".join("every method" if name == "all" else f"`{name}`" for name in methods)
    return f"{subject[0].upper()}{subject[1:]}: {names}"


def influenced_recipes() -> str:
    by_note: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for condition in CONDITIONS:
        for search in read_tuned()[condition.name]:
            if search.saw_test_set is False:
                continue
            note = search.note if search.saw_test_set is True else NOT_KNOWN
            by_note[note][search.subject(condition)] += [*search.set, *search.methods]
    rows = [["<br>".join(starmap(_recipe, found.items())), note] for note, found in by_note.items()]
    return table(["Recipes", "The test set's influence"], rows, text_columns=2)


TABLES = (influenced_recipes,)
