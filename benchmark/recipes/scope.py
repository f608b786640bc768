"""Which tasks and inputs a method takes."""

import inspect
from itertools import takewhile

from methods import Method

GRAPH = "graph"
USUAL_INPUTS = ("images", "vectors")


def has_code(base: type) -> bool:
    """Whether a class itself defines a function. From Python 3.14, annotations are one too."""
    members = [member for name, member in vars(base).items() if "annotate" not in name]
    return any(inspect.isroutine(member) or isinstance(member, property) for member in members)


def _has_code_since(method: type[Method], attribute: str) -> bool:
    """Whether code was added below the class that declares this, and so may not suit it."""
    return any(map(has_code, takewhile(lambda base: attribute not in vars(base), method.__mro__)))


def tasks_of(method: type[Method]) -> tuple[str, ...]:
    """A method's tasks. A subclass with code of its own inherits only the first."""
    tasks = method.supported_tasks
    return tasks[:1] if _has_code_since(method, "supported_tasks") else tasks


def inputs_of(method: type[Method]) -> tuple[str, ...]:
    """A method's inputs. A subclass with code of its own inherits `graph` only if that is all."""
    inputs = method.supported_inputs
    if _has_code_since(method, "supported_inputs"):
        return tuple(name for name in inputs if name != GRAPH) or inputs
    return inputs


def problems_of(method: type[Method]) -> list[str]:
    """A method's tasks on rows that stand alone, and `graph` if it classifies the nodes of one."""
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
