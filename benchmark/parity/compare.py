"""Which recipes give the same results, bit for bit, at a commit and in the working tree.

The recipes are `smoke` and `quick` on a method's backbones, `standard` on `cnn6`, `paper` on the
default one, `quick` on each further task, and those among the reference records. Each trains
briefly on grey images, colour images and vectors, and its losses, weights, predictions, scores and
pictures are compared.
"""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic_core import to_jsonable_python

from benchmark.data.encoders.backbone import open_backbone
from benchmark.errors import InputError
from benchmark.parity.trees import ROOT, Request, Runs, probe_commit, probe_tree, resolve_commit
from benchmark.planning.entries import choose_methods
from benchmark.planning.identity import source_digest
from benchmark.recipes.scope import PHOTO_BACKBONE, SLOW_BACKBONES, problems_of, takes_backbone
from benchmark.report.table import Table, entries, terminal
from benchmark.storage.code_lock import LOCK_FILE, PRETRAINED, LockLine, dump_lock, read_lock
from benchmark.storage.migrations import retired_settings
from benchmark.storage.reading import load_records
from benchmark.storage.records import CLASSIFICATION, Record
from benchmark.util.files import write_atomically
from benchmark.util.shipped import REFERENCE
from methods import Method
from methods.augment.weak import POLICIES
from methods.networks.backbones import is_pretrained, like
from methods.registry import registered

STEPS = 20
SLOW_STEPS = 3  # on a slow backbone, and at the papers' sizes
LOW_THRESHOLD = 0.3
PROBED_POLICIES = ("handwriting", "house-numbers")
RUNNER_PATHS = {"bf16": "m2", "text": "m2", "no_unlabelled": "m2", "all_labels": "supervised"}
"""Paths of the runner that any method may take, each with the method that tries it for all."""
log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class RecipeCheck:
    """A recipe's runs at both commits. `difference` is empty where every one matched."""

    request: Request
    difference: str
    now: Runs
    then: Runs

    @property
    def backbone(self) -> str:
        return next((run["backbone"] for run in self.now.values()), self.request.backbone or "")


@dataclass(frozen=True)
class Parity:
    commit: str
    checks: list[RecipeCheck]

    @property
    def passed(self) -> bool:
        return not any(check.difference for check in self.checks)

    def render(self) -> str:
        rows = [
            entries(
                c.request.method,
                c.backbone,
                _recipe_text(c.request),
                c.difference,
            )
            for c in self.checks
            if c.difference
        ]
        same, total = len(self.checks) - len(rows), len(self.checks)
        title = f"{same} of {total} recipes match {self.commit[:7]} bit for bit"
        header = ["method", "backbone", "recipe", "difference"]
        return terminal([Table(title, header, rows, prose=True)]) if rows else f"{title}.\n"


def _recipe_text(request: Request) -> str:
    overrides = (f"{name}={value}" for name, value in request.overrides.items())
    return " ".join([request.budget, *request.problem.split(), *overrides])


def parity(revision: str, methods: Iterable[str], update: bool) -> Parity:
    """Compares with a commit. `update` carries over the records of each method that matches."""
    commit, chosen = resolve_commit(revision), choose_methods(methods)
    records = load_records(REFERENCE) if REFERENCE.is_dir() else []
    recipes = [_trials(method, r) for method in chosen for r in _requests(method, records)]
    recipes += [[Request(m, "smoke", None, STEPS, problem=p)] for p, m in RUNNER_PATHS.items()]
    distinct = {repr(request): request for trials in recipes for request in trials}
    requests = list(distinct.values())
    with ThreadPoolExecutor() as pool:
        earlier = pool.submit(probe_commit, commit, requests)
        both = zip(probe_tree(ROOT, requests), earlier.result(), strict=True)
    answers = dict(zip(distinct, both, strict=True))
    checks = [_judge(trials[0], [answers[repr(t)] for t in trials]) for trials in recipes]
    if update:
        write_atomically(LOCK_FILE, dump_lock(_locked(read_lock(LOCK_FILE), checks)))
    return Parity(commit, checks)


def _requests(method: type[Method], records: list[Record]) -> list[Request]:
    """`smoke` and `quick` on each backbone and problem, other budgets, and records' variants."""

    def request(budget: str, backbone: str, overrides: dict[str, Any], problem: str) -> Request:
        slow = budget == "paper" or backbone in SLOW_BACKBONES or is_pretrained(backbone)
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
    if takes_backbone(method, PHOTO_BACKBONE):  # elsewhere `standard` is only a longer `quick`
        requests.append(request("standard", PHOTO_BACKBONE, {}, first))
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


def _judge(request: Request, trials: list[tuple[Runs, Runs]]) -> RecipeCheck:
    differences = (found for trial in trials for found in _differences(*trial))
    return RecipeCheck(request, next(differences, ""), *trials[0])


def _differences(now: Runs, then: Runs) -> list[str]:
    if not now or not then:
        return ["it cannot be run " + ("at that commit" if now else "now")]
    if now.keys() != then.keys():
        return ["it declines other data"]
    found = {dataset: _difference(now[dataset], then[dataset]) for dataset in now}
    return [f"on {dataset}, {what}" for dataset, what in found.items() if what]


def _difference(new: dict[str, Any], old: dict[str, Any]) -> str:
    for when, run in (("now", new), ("at that commit", old)):
        if failure := run["fingerprint"].get("failure"):
            return f"it fails {when}: {failure}"
    if changed := [k for k, v in new["settings"].items() if old["settings"].get(k, v) != v]:
        return f"other settings: {', '.join(changed)}"
    if parts := [k for k, v in new["fingerprint"].items() if old["fingerprint"][k] != v]:
        return f"other {', '.join(parts)}"
    return ""


def _locked(lock: dict[str, LockLine], checks: list[RecipeCheck]) -> dict[str, LockLine]:
    """The lock, with a new line for each edited method that matches under all its recipes."""
    compared = [check for check in checks if check.then]  # a new recipe has no records to keep
    changed = {check.request.method for check in compared if check.difference}
    if any(check.difference and check.request.problem in RUNNER_PATHS for check in compared):
        return lock
    lock = dict(lock)
    for check in compared:
        if check.request.method in changed or check.request.problem in RUNNER_PATHS:
            continue
        method = registered()[check.request.method]
        name = method.name + PRETRAINED * is_pretrained(check.backbone)
        source = source_digest(method, check.backbone)
        if name in lock and lock[name].source == source:
            continue

        # The line keeps the earlier commit's digest, and gains the settings that are new.
        old = next(iter(check.then.values()))
        earlier = lock[name].added if name in lock and lock[name].results == old["code"] else {}
        fields = method.settings_type.model_fields
        new = [setting for setting in fields if setting not in old["settings"]]
        added = {setting: to_jsonable_python(fields[setting].default) for setting in new}
        lock[name] = LockLine(source, old["code"], earlier | added)
    return lock
