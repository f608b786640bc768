"""How plans, lists and descriptions read on a terminal."""

import json
import textwrap
from collections import Counter, defaultdict
from statistics import median
from typing import Any

from benchmark.api.running import Planned
from benchmark.problems.tasks import problem_of
from benchmark.report.controls import control_text
from benchmark.report.table import TERMINAL_WIDTH, Table, entries, terminal
from benchmark.storage.records import REALISTIC, Spec
from benchmark.util.text import duration

LISTED = {
    "methods": ["name", "family", "backbones", "for", "idea"],
    "datasets": ["name", "task", "classes", "download", "summary"],
    "suites": ["name", "description"],
}
SCORED = {"unlabelled": "scored on the unlabelled rows", "pairs": "scored on held-out pairs"}
PROBLEM_RECIPES = {
    "In regression, every budget": "in_regression",
    "In regression on tables, quick also": "quick_in_regression_on_tables",
    "On a graph, every budget": "on_graphs",
    "Under --imbalance, every budget": "under_imbalance",
}


def planned(runs: list[Planned]) -> str:
    overridden = defaultdict(set)
    for spec in (run.spec for run in runs):
        overridden[spec.method].add(str([spec.method_settings[name] for name in spec.overrides]))
    varied = {method: len(values) > 1 for method, values in overridden.items()}

    rows = []
    for run in runs:
        spec = run.spec
        steps = spec.total_steps
        action = "reference" if run.reference else "reuse" if run.cached else "train"
        changed = [f"{name}={_value(spec.settings[name])}" for name in spec.overrides]
        title = spec.title + (f" [{', '.join(changed)}]" if changed and varied[spec.method] else "")
        seed = f"{spec.seed}, fold {spec.fold}" if spec.folds else spec.seed
        severities = [f"{key}={spec.scenario[key]}" for key in REALISTIC if key in spec.scenario]
        data = spec.dataset + f" [{', '.join(severities)}]" * bool(severities)
        rows.append(entries(title, spec.backbone, data, spec.supervision, seed, steps, action))
    protocols = Counter(_protocol(run.spec) for run in runs)
    counts = "; ".join(f"{count} runs: {protocol}" for protocol, count in protocols.items())
    title = f"{counts}, on {runs[0].device}"
    header = ["method", "backbone", "dataset", "labels", "seed", "steps", "action"]
    note = (
        "Reference: its record is copied from those that ship with semibench, without weights. "
        "--no-reference trains it."
    )
    caption = note if any(run.reference for run in runs) else ""
    return terminal([Table(title, header, rows, caption, keys=3, wraps=True)])


def _protocol(spec: Spec) -> str:
    scored = SCORED.get(str(spec.scenario.get("score")), f"{spec.split} split")
    return f"{scored}, {spec.budget} budget"


def speeds(stages: list[dict[str, Any]]) -> str:
    timed = [stage for stage in stages if "failure" not in stage]
    rows = [
        entries(
            f"{s['method']} ({s['backbone']})",
            s["stage"],
            f"{s['steps_per_second']:.3g}"
            if s["steps_per_second"] < 100
            else round(s["steps_per_second"]),
            duration(s["steps"] / s["steps_per_second"]),
            round(s["peak_bytes"] / 1e6),
            f"{s['flop_per_second'] / 1e9:.1f}" if "share" in s else "",
            f"{s['share']:.0%}" if "share" in s else "",
            f"{s['speedup']:.2f}x" if "speedup" in s else "",
        )
        for s in timed
    ]
    notes = [f"{s['method']} failed: {s['failure']}." for s in stages if "failure" in s]
    notes += [f"{s['method']}: {note}." for s in timed for note in s["notes"]]
    if rates := [s["matrix_flop_per_second"] for s in timed if "share" in s]:
        notes.append(
            f"Share is of the matrix-product rate, about {median(rates) / 1e9:.0f} GFLOP/s."
        )
    where = ", ".join(
        dict.fromkeys(s[key] for key in ("dataset", "budget", "device", "precision") for s in timed)
    )
    ways = {"graphs": ", with graphs", "compiled": ", compiled"}
    how = "".join(words for way, words in ways.items() if any(s[way] for s in timed))
    header = ["method", "stage", "steps/s", "in all", "peak MB", "GFLOP/s", "share", "over eager"]
    table = Table(f"Speed: {where}{how}", header, rows, " ".join(notes), keys=2, wraps=True)
    return terminal([table])


def listing(what: str, items: list[dict[str, Any]]) -> str:
    if what == "methods":
        items = [item | {"for": _uses(item)} for item in items]
    rows = [entries(*(_value(item[name]) for name in LISTED[what])) for item in items]
    note = "A method's first backbone is its default." if what == "methods" else ""
    return terminal([Table(what.capitalize(), LISTED[what], rows, note, prose=True)])


def _uses(method: dict[str, Any]) -> str:
    tasks = [] if method["inputs"] == ["graph"] else method["tasks"]
    on_rows = [problem_of(task).answers for task in tasks]
    return ", ".join(on_rows + ["graphs"] * ("graph" in method["inputs"]))


def description(method: dict[str, Any]) -> str:
    def wrapped(text: str, bullet: str = "") -> str:
        indent = " " * len(bullet)
        return textwrap.fill(text, TERMINAL_WIDTH, initial_indent=bullet, subsequent_indent=indent)

    lines = [f"{method['title']} ({method['name']}, family {method['family']})"]
    lines += [wrapped(text) for text in (method["idea"], method["citation"]) if text]
    lines += [f"Backbones: {', '.join(method['backbones'])} (the first is the default)"]
    lines += [f"Tasks: {', '.join(method['tasks'])}. Inputs: {', '.join(method['inputs'])}."]
    lines += ["", "Objective", textwrap.indent(method["objective"], "  ")]
    if method["departures"]:
        lines += ["", "Departures from the paper"]
        lines += [wrapped(departure, "  - ") for departure in method["departures"]]
    if method["controls"]:
        lines += ["", "Controls (bench run --ablate)"]
        for name, recipe in method["controls"].items():
            lines.append(wrapped(f"{name}: {control_text(name, recipe)}", "  - "))
    fine_tuning = method["quick_on_pretrained"]
    on_vectors = "vectors" in method["inputs"]
    recipes = {
        **{f"On {b}, quick": c for b, c in method["quick_on_other_backbones"].items() if c},
        **({"On a pretrained backbone, quick": fine_tuning} if fine_tuning else {}),
        **{f"From {n:,} labels on, quick": c for n, c in method["quick_from_labels"].items()},
        **({"On tables, quick": method["quick_on_tables"]} if on_vectors else {}),
        **({"On an encoder's vectors, quick": method["quick_on_embeddings"]} if on_vectors else {}),
        **{when: method[key] for when, key in PROBLEM_RECIPES.items() if method[key]},
        **{f"On {name}, paper": c for name, c in method["paper_on_datasets"].items()},
    }
    notes = [
        f"{when} has {', '.join(f'{k}={_value(v)}' for k, v in changed.items()) or 'these values'}."
        for when, changed in recipes.items()
    ]
    ranges = [(s["name"], *s["search"]) for s in method["settings"] if s["search"]]
    if searched := ", ".join(f"{name} {low:.3g} to {high:.3g}" for name, low, high in ranges):
        notes.append(f"Under quick, bench tune tries {searched}.")
    header = ["name", "quick", "smoke", "paper", "help"]
    rows = [entries(*(_value(setting[name]) for name in header)) for setting in method["settings"]]
    title = f"Settings (--set {method['name']}.NAME=VALUE)"
    return "\n".join(
        [*lines, "", terminal([Table(title, header, rows, " ".join(notes), prose=True)])]
    )


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_value, value))
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)
