"""Which recipes give the same results, bit for bit, at a commit and in the working tree."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from benchmark.data.encoders.backbone import open_backbone
from benchmark.errors import InputError
from benchmark.parity.trees import ROOT, Request, Runs, probe_commit, probe_tree, resolve_commit
from benchmark.planning.entries import choose_methods
from benchmark.recipes.scope import problems_of
from benchmark.report.table import Table, entries, terminal
from benchmark.storage.equivalent_code import Carried, dump_carried, read_carried, recipe_digest
from benchmark.storage.migrations import retired_settings
from benchmark.storage.records import CLASSIFICATION, Record, load_records
from benchmark.util.files import write_atomically
from methods import Method
from methods.augment.weak import POLICIES
from methods.networks.backbones import is_pretrained, like

CARRIED_FILE = ROOT / "configs/parity.json"
REFERENCE = ROOT / "results/reference"
STEPS = 20
SLOW_STEPS = 3  # on wrn, and at the papers' sizes
LOW_THRESHOLD = 0.3
PROBED_POLICIES = ("handwriting", "house-numbers")
log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Finding:
    """`difference` is empty where every run of the recipe matched."""

    request: Request
    backbone: str
    difference: str
    carried: list[Carried]


@dataclass(frozen=True)
class Parity:
    commit: str
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return not any(finding.difference for finding in self.findings)

    def render(self) -> str:
        rows = [
            entries(
                f.request.method,
                f.backbone,
                _recipe_text(f.request),
                f.difference,
            )
            for f in self.findings
            if f.difference
        ]
        same, total = len(self.findings) - len(rows), len(self.findings)
        title = f"{same} of {total} recipes match {self.commit[:7]} bit for bit"
        header = ["method", "backbone", "recipe", "difference"]
        return terminal([Table(title, header, rows, prose=True)]) if rows else f"{title}.\n"


def _recipe_text(request: Request) -> str:
    overrides = (f"{name}={value}" for name, value in request.overrides.items())
    return " ".join([request.budget, *request.problem.split(), *overrides])


def parity(revision: str, methods: Iterable[str], update: bool) -> Parity:
    """With `update`, records of the recipes that match are carried over to today's code."""
    commit, chosen = resolve_commit(revision), choose_methods(methods)
    records = load_records(REFERENCE) if REFERENCE.is_dir() else []
    recipes = [_trials(method, r) for method in chosen for r in _requests(method, records)]
    distinct = {repr(request): request for trials in recipes for request in trials}
    requests = list(distinct.values())
    with ThreadPoolExecutor() as pool:
        earlier = pool.submit(probe_commit, commit, requests)
        both = zip(probe_tree(ROOT, requests), earlier.result(), strict=True)
    answers = dict(zip(distinct, both, strict=True))
    findings = [_judge(trials[0], [answers[repr(t)] for t in trials], commit) for trials in recipes]
    if update:
        _carry_over(findings)
    return Parity(commit, findings)


def _requests(method: type[Method], records: list[Record]) -> list[Request]:
    """`smoke` and `quick` on each backbone and problem, `paper`, and the records' variants."""

    def request(budget: str, backbone: str, overrides: dict[str, Any], problem: str) -> Request:
        slow = budget == "paper" or backbone == "wrn" or is_pretrained(backbone)
        flag = None if backbone == method.backbones[0] else backbone
        steps = SLOW_STEPS if slow else STEPS
        return Request(method.name, budget, flag, steps, overrides, problem=problem)

    own = method.backbones[0]
    first, *others = ["" if name == CLASSIFICATION else name for name in problems_of(method)]
    requests = [
        request(budget, backbone, {}, first)
        for budget in ("smoke", "quick")
        for backbone in method.backbones
    ]
    requests.append(request("paper", own, {}, first))
    requests += [request("quick", own, {}, problem) for problem in others]
    for record in records:
        if record.method == method.name and _is_at_hand(record.backbone):
            names = {*record.overrides, *record.control_replaces, *record.adapted}
            names -= retired_settings(method.name)
            overrides = {n: record.settings[n] for n in sorted(names) if not n.endswith("steps")}
            variant = request(record.budget, record.backbone, overrides, record.setting)
            if variant not in requests:
                requests.append(variant)
    return requests


@cache
def _is_at_hand(backbone: str) -> bool:
    """A pretrained model may not be, without a network."""
    try:
        open_backbone(backbone)
    except InputError as error:
        log.warning("the records on %s are not compared: %s", backbone, error)
        return False
    return True


def _trials(method: type[Method], request: Request) -> list[Request]:
    """The recipe, and the further runs that must match for it to be carried over."""
    trials = [request]

    # In so few steps nothing passes a high threshold, which would hide the term behind it.
    if "threshold" in method.settings_type.model_fields:
        trials.append(replace(request, overrides=request.overrides | {"threshold": LOW_THRESHOLD}))

    # Its records may be of datasets with other augmentation than the probe's own.
    if like(request.backbone or method.backbones[0]) == "cnn" and not request.problem:
        trials += [
            Request(method.name, "quick", "cnn", SLOW_STEPS, augmentation=policy)
            for policy in POLICIES
            if policy not in PROBED_POLICIES
        ]
    return trials


def _judge(request: Request, trials: list[tuple[Runs, Runs]], commit: str) -> Finding:
    now, then = trials[0]
    backbone = next((run["backbone"] for run in now.values()), request.backbone or "")
    differences = [found for trial in trials for found in _differences(*trial)]

    # Where the recipe follows the data, as on vectors, each of its forms stands or falls alone.
    recipes = {name: recipe_digest(run["settings"], request.problem) for name, run in now.items()}
    fallen = {recipes.get(dataset) for dataset, _ in differences}
    matched = [dataset for dataset in now if not {None, recipes[dataset]} & fallen]
    carried = [
        Carried(
            method=request.method,
            backbone=new["backbone"],
            code=new["code"],
            earlier_code=old["code"],
            earlier_commit=commit[:7],
            added=sorted(new["settings"].keys() - old["settings"].keys()),
            removed={k: v for k, v in old["settings"].items() if k not in new["settings"]},
            recipes=[recipe_digest(new["settings"], request.problem)],
        )
        for new, old in ((now[dataset], then[dataset]) for dataset in matched)
        if new["code"] != old["code"]
    ]
    return Finding(request, backbone, differences[0][1] if differences else "", carried)


def _differences(now: Runs, then: Runs) -> list[tuple[str, str]]:
    """Each with its dataset, or with none if it concerns them all."""
    if not now or not then:
        return [("", "it cannot be run " + ("at that commit" if now else "now"))]
    if now.keys() != then.keys():
        return [("", "it declines other data")]
    found = {dataset: _difference(now[dataset], then[dataset]) for dataset in now}
    return [(dataset, f"on {dataset}, {what}") for dataset, what in found.items() if what]


def _difference(new: dict[str, Any], old: dict[str, Any]) -> str:
    for when, run in (("now", new), ("at that commit", old)):
        if failure := run["fingerprint"].get("failure"):
            return f"it fails {when}: {failure}"
    if changed := [k for k, v in new["settings"].items() if old["settings"].get(k, v) != v]:
        return f"other settings: {', '.join(changed)}"
    if parts := [k for k, v in new["fingerprint"].items() if old["fingerprint"][k] != v]:
        return f"other {', '.join(parts)}"
    return ""


def _carry_over(findings: list[Finding]) -> None:
    """Adds to the file. Entries that differ in their recipes alone become one."""
    found = [entry for finding in findings for entry in finding.carried]
    merged: dict[str, list[Carried]] = defaultdict(list)
    for entry in [*read_carried(CARRIED_FILE), *found]:
        merged[json.dumps(entry.model_dump(exclude={"recipes"}), sort_keys=True)].append(entry)
    carried = [
        same[0].model_copy(update={"recipes": sorted({r for e in same for r in e.recipes})})
        for same in merged.values()
    ]
    write_atomically(CARRIED_FILE, dump_carried(carried))
