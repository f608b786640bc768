"""Which tasks and inputs a method takes."""

from benchmark.storage.records import CLASSIFICATION
from methods import Method

GRAPH = "graph"
USUAL_INPUTS = ("images", "vectors")


def tasks_of(method: type[Method]) -> tuple[str, ...]:
    """Not a parent's, since a subclass with a loss of its own may know nothing of them."""
    return vars(method).get("supported_tasks", (CLASSIFICATION,))


def inputs_of(method: type[Method]) -> tuple[str, ...]:
    return vars(method).get("supported_inputs", USUAL_INPUTS)


def problems_of(method: type[Method]) -> list[str]:
    """Its tasks on rows that stand alone, and `graph` if it classifies the nodes of one."""
    on_rows = tasks_of(method) if set(inputs_of(method)) & set(USUAL_INPUTS) else ()
    return [*on_rows, *([GRAPH] if GRAPH in inputs_of(method) else [])]


def out_of_scope(method: type[Method], task: str, inputs: str) -> str | None:
    if task not in tasks_of(method):
        return f"it does {' and '.join(tasks_of(method))}, not {task}"
    if inputs not in inputs_of(method):
        taken, given = (
            " and ".join(name.replace(GRAPH, "graphs") for name in names)
            for names in (inputs_of(method), [inputs])
        )
        return f"it takes {taken}, not {given}"
    return None
