"""Which tasks, inputs and backbones a method takes."""

import inspect
from itertools import takewhile

from methods import Method
from methods.networks.backbones import added_backbones, is_pretrained, like

GRAPH = "graph"
USUAL_INPUTS = ("images", "vectors")
PHOTO_BACKBONE = "cnn6"
"""The backbone that `standard` gives to colour images."""
SLOW_BACKBONES = (PHOTO_BACKBONE, "wrn")
"""The built-in backbones on which the steps of `quick` take half an hour or more."""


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


def takes_backbone(method: type[Method], backbone: str) -> bool:
    """A method with several backbones also takes a further one that is like one of them."""
    own = method.backbones
    is_further = backbone in (PHOTO_BACKBONE, *added_backbones()) or is_pretrained(backbone)
    return backbone in own or (is_further and len(own) > 1 and like(backbone) in own)


def backbones_of(method: type[Method]) -> list[str]:
    """A method's own backbones, with the default first, and the one for photos if it takes that."""
    names = dict.fromkeys([*method.backbones, PHOTO_BACKBONE])
    return [name for name in names if takes_backbone(method, name)]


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
