"""The table of how the shipped recipes were found, from configs/recipes."""

from benchmark.recipes.conditions import CONDITIONS, Condition
from benchmark.recipes.tuned import TunedRecipes, read_tuned
from docs.generate.lookup import table

TEST_SET = {True: "**yes**", False: "no", "unknown": "not known"}


def tuning_history() -> str:
    def row(condition: Condition, search: TunedRecipes) -> list[str]:
        subject, names = search.subject(condition), [*search.set, *search.methods]
        return [
            subject[0].upper() + subject[1:],
            ", ".join(name if name == "all" else f"`{name}`" for name in names),
            search.effort,
            TEST_SET[search.saw_test_set],
            search.note,
        ]

    rows = [row(c, search) for c in CONDITIONS for search in read_tuned()[c.name]]
    header = ["Recipe", "Methods", "How it was found", "Test set's influence", "Note"]
    return table(header, rows, text_columns=len(header))


TABLES = (tuning_history,)
