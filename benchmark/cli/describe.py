"""How `bench describe` reads on a terminal."""

import json
import textwrap
from collections.abc import Mapping
from typing import Any

from benchmark.report.table import TERMINAL_WIDTH
from benchmark.storage.records import ALL_LABELS, NO_UNLABELLED

NAME_WIDTH = 22
TEST_SET = {
    True: "Influenced by a test set.",
    False: "",
    "unknown": "Whether a test set influenced it is not known.",
}


def description(method: dict[str, Any]) -> str:
    name, backbones = method["name"], method["backbones"]
    heading = [
        f"{method['title']} ({name}, family {method['family']})",
        method["idea"],
        method["citation"],
        f"Backbones: {', '.join(backbones)} (the first is the default)",
        f"Tasks: {', '.join(method['tasks'])}. Inputs: {', '.join(method['inputs'])}.",
    ]
    sections = {
        "Objective": _objective(method["objective"]),
        "Departures from the paper": [_wrapped(text, "  - ") for text in method["departures"]],
        "Controls (bench run --ablate)": [
            _wrapped(f"{control}: {_control_text(control, recipe)}", "  - ")
            for control, recipe in method["controls"].items()
        ],
        f"Settings under quick on {backbones[0]} (--set {name}.NAME=VALUE)": [
            *map(_setting, method["settings"])
        ],
        "Recipes (of those that apply, the later wins)": [*map(_recipe, method["recipes"])],
        "How its values were found": [*map(_search, method["tuning"])],
    }
    if datasets := ", ".join(method["paper_on_datasets"]):
        heading.append(f"Paper recipes: {datasets}.")
    blocks = ["\n".join(_wrapped(text) for text in heading if text)]
    blocks += ["\n".join([_wrapped(title), *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(blocks)


def _objective(docstring: str) -> list[str]:
    """A paragraph of prose is filled anew, and a formula keeps its own line."""
    lines = []
    for paragraph in docstring.split("\n\n") if docstring else ():
        if "=" in paragraph or "  " in paragraph:
            lines += [_wrapped(line, "  ", hang=8) for line in paragraph.splitlines()]
        else:
            lines.append(_wrapped(paragraph, "  "))
        lines.append("")
    return lines[:-1]


def _setting(setting: dict[str, Any]) -> str:
    """A setting's value and source, its other values, and below them its help."""
    parts = [f"{value_text(setting['quick'])} ({setting['source']})"]
    for budget in ("smoke", "standard", "paper"):
        if setting[budget] != setting["quick"]:
            parts.append(f"{budget} {value_text(setting[budget])}")
    if setting["search"]:
        parts.append("tune tries {:.3g} to {:.3g}".format(*setting["search"]))
    values = _wrapped("; ".join(parts), f"  {setting['name']} ".ljust(NAME_WIDTH))
    return f"{values}\n{_wrapped(setting['help'], ' ' * NAME_WIDTH)}".rstrip()


def _recipe(recipe: dict[str, Any]) -> str:
    values = "; ".join(f"{name}={value_text(value)}" for name, value in recipe["set"].items())
    title = _wrapped(f"{recipe['when']} ({recipe['source']})", "  - ")
    return f"{title}\n{_wrapped(values, ' ' * 6)}"


def _search(search: dict[str, Any]) -> str:
    sentences = f"{search['how']}.", TEST_SET[search["saw_test_set"]], search["note"]
    return _wrapped(f"{search['of']}: {' '.join(filter(None, sentences))}", "  - ")


def _wrapped(text: str, start: str = "", hang: int = 0) -> str:
    indent = " " * (len(start) + hang)
    return textwrap.fill(
        text, TERMINAL_WIDTH, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False
    )


def value_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(value_text, value))
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)


def _control_text(name: str, recipe: Mapping[str, Any]) -> str:
    """What a control switches off."""
    parts = [f"{setting}={value}" for setting, value in recipe.items()]
    if name == NO_UNLABELLED:
        parts.insert(0, "labelled inputs, and any in pairs, in place of the unlabelled ones")
    if name == ALL_LABELS:
        parts.insert(0, "every label of the training rows, as an upper bound")
    return ", ".join(parts)
