"""How plans, speeds and lists read on a terminal."""

from collections import Counter, defaultdict
from statistics import median
from typing import Any

from benchmark.api.running import Planned
from benchmark.cli.describe import value_text
from benchmark.problems.tasks import problem_of
from benchmark.report.table import Table, entries, terminal
from benchmark.storage.records import SCENARIO_FLAGS, Spec
from benchmark.util.text import duration

LISTED = {
    "methods": ["name", "family", "backbones", "for", "idea"],
    "datasets": ["name", "task", "classes", "download", "summary"],
    "suites": ["name", "description"],
}
SCORED = {"unlabelled": "scored on the unlabelled rows", "pairs": "scored on held-out pairs"}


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
        changed = [f"{name}={value_text(spec.settings[name])}" for name in spec.overrides]
        title = spec.title + (f" [{', '.join(changed)}]" if changed and varied[spec.method] else "")
        seed = f"{spec.seed}, fold {spec.fold}" if spec.folds else spec.seed
        named = [key for key in SCENARIO_FLAGS if key in spec.scenario]
        severities = [f"{key}={spec.scenario[key]}" for key in named]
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
            f"{s['share']:.1%}" if "share" in s else "",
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
    rows = [entries(*(value_text(item[name]) for name in LISTED[what])) for item in items]
    note = "A method's first backbone is its default." if what == "methods" else ""
    return terminal([Table(what.capitalize(), LISTED[what], rows, note, prose=True)])


def _uses(method: dict[str, Any]) -> str:
    tasks = [] if method["inputs"] == ["graph"] else method["tasks"]
    on_rows = [problem_of(task).answers for task in tasks]
    return ", ".join(on_rows + ["graphs"] * ("graph" in method["inputs"]))
