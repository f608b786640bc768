"""The methods of a suite, each on its backbone and with its settings resolved."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from benchmark.data.dataset import Dataset
from benchmark.data.encoders.hub import full_name
from benchmark.data.splits import CROSS_VALIDATION
from benchmark.errors import InputError
from benchmark.planning.variants import Trials, edited_since_tuning, swept, tuned
from benchmark.plugins.loading import is_built_in
from benchmark.problems.tasks import problem_of
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.controls import controls_of, wanted_controls
from benchmark.recipes.merge import borrowed, require_fine_tuning_rates
from benchmark.recipes.resolve import assign, idle_settings, resolve, unused_settings
from benchmark.recipes.scope import (
    GRAPH,
    PHOTO_BACKBONE,
    backbones_of,
    has_code,
    out_of_scope,
    takes_backbone,
)
from benchmark.storage.records import ALL_LABELS, NO_UNLABELLED, About, Tuning
from benchmark.suite.model import Suite
from benchmark.util.names import look_up
from methods import Method, Task
from methods.networks.backbones import backbone_names, is_pretrained, like
from methods.registry import FAMILIES, registered


@dataclass(frozen=True)
class MethodConfig:
    """A method on a backbone, with its settings."""

    method: type[Method]
    backbone: Any
    settings: dict[str, Any]
    overrides: tuple[str, ...]
    shortened: float
    notes: tuple[str, ...]
    """Notes on assignments and controls that have no effect, and on stale tuning."""
    borrowed: str | None
    """A note, if its recipe was made for other data."""
    adapted: dict[str, Any]
    """The general recipe's values of the settings that follow the data, or were tuned."""
    tuning: Tuning | None = None
    auto_baseline: bool = False
    """Whether it was not asked for, and is there only as the baseline of the others."""
    variant: int = 0
    control: str | None = None
    replaces: dict[str, Any] = field(default_factory=dict)

    def run_info(self, suite: Suite, dataset: Dataset, labels: int) -> dict[str, Any]:
        info = self.method.info
        return {
            "method": self.method.name,
            "family": info.family,
            "about": About.model_validate(asdict(info)),
            "backbone": self.backbone,
            "dataset": dataset.name,
            "task": dataset.task,
            "labels": labels,
            "shortened": self.shortened,
            **suite.model_dump(include={"budget", "scale", "split"}),
            **({"split": CROSS_VALIDATION} if suite.folds else {}),
        }

    def declines(self, task: Task) -> str | None:
        inputs = GRAPH if task.is_graph else "vectors" if task.kind == "vector" else "images"
        if reason := out_of_scope(self.method, task.goal, inputs):
            return reason
        if not takes_backbone(self.method, self.backbone):
            return f"it runs on the {' or '.join(backbones_of(self.method))} backbone only"
        return self.method.declines(task, self.backbone)


def choose_methods(names: Iterable[str], target: RunContext | None = None) -> list[type[Method]]:
    """The named methods. `all` and a family stand for plugins and those that suit the `target`."""
    methods, chosen = registered(), []

    def applies(method: type[Method]) -> bool:
        return not (
            target and is_built_in(method) and out_of_scope(method, target.task, target.inputs)
        )

    for given in names:
        name = look_up(given, [*methods, *FAMILIES, "all"], "method")
        matches = [m for m in methods.values() if name in (m.name, m.info.family, "all")]
        if not matches:
            raise InputError(f"the {name} family has no methods yet. See `bench list methods`.")
        # Where none applies, they all decline, and so say why.
        chosen += [m for m in matches if applies(m)] or matches
    return list(dict.fromkeys(chosen))


def method_names(suite: Suite) -> list[str]:
    """Every method that the request may run on some dataset, its baseline included."""
    baseline = [] if suite.no_supervised else [problem_of(suite.task).baseline]
    return list(dict.fromkeys([*(m.name for m in choose_methods(suite.methods)), *baseline]))


def backbone_named(given: str) -> str:
    if is_pretrained(given):
        return full_name(given)
    hint = (
        f"Choose from: {', '.join(backbone_names())}; or give a pretrained model's full name, such "
        "as timm/resnet18.a1_in1k, or its folder, as ./NAME."
    )
    return look_up(given, backbone_names(), "backbone", hint)


def backbone_of(method: type[Method], suite: Suite, target: RunContext | None) -> str:
    """The suite's backbone, the one for photos under `standard`, or the method's first.

    On vectors, that is its first for them.
    """
    if suite.backbone:
        return backbone_named(suite.backbone)
    on_photos = suite.budget == "standard" and target and target.colour
    if on_photos and takes_backbone(method, PHOTO_BACKBONE):
        return PHOTO_BACKBONE
    suitable = (
        [b for b in method.backbones if like(b) == "mlp"] if target and target.vectors else []
    )
    return (suitable or method.backbones)[0]


def backbone_labels(suite: Suite) -> dict[str, int]:
    return {backbone_named(name): labels for name, labels in suite.backbone_labels.items()}


def methods_at(suite: Suite, target: RunContext, usual: bool = True) -> list[type[Method]]:
    """The methods that run at the target's label budget."""
    own_budgets = backbone_labels(suite)

    def has_this_budget(method: type[Method]) -> bool:
        own = own_budgets.get(backbone_of(method, suite, target))
        return own == target.labels if own else usual

    return list(filter(has_this_budget, choose_methods(suite.methods, target)))


def choose_entries(
    chosen: list[type[Method]],
    suite: Suite,
    target: RunContext | None = None,
    shortened: float = 1.0,
    trials: Trials | None = None,
) -> list[MethodConfig]:
    """The chosen methods in each of their variants, then a baseline for each backbone."""
    baseline = registered()[problem_of(suite.task).baseline]
    asked = [(method, backbone_of(method, suite, target)) for method in chosen]
    baselines = [] if suite.no_supervised else [(baseline, backbone) for _, backbone in asked]

    names = method_names(suite)
    from_file, from_flags = assign(suite.file_set, names, False), assign(suite.set, names, False)
    sweeps, wanted = swept(suite, names), wanted_controls(choose_methods(suite.methods), suite)
    entries = []
    for method, backbone in dict.fromkeys(asked + baselines):
        name, added = method.name, (method, backbone) not in asked
        if both := from_flags[name].keys() & sweeps[name][0].keys():
            raise InputError(f"{name}.{min(both)} is in both --set and --sweep. Keep one.")
        seen: list[dict[str, Any]] = []
        variants = trials.get((name, backbone), []) if trials else sweeps[name]
        for index, variant in enumerate(variants):
            assigned = from_file[name] | from_flags[name] | variant
            runs = _with_controls(method, backbone, suite, target, shortened, assigned, wanted)
            if trials or runs[0].settings not in seen:  # 1 and 1.0 in a sweep are one run
                entries += [replace(run, variant=index, auto_baseline=added) for run in runs]
            seen.append(runs[0].settings)
    return entries


def _has_users_code(method: type[Method]) -> bool:
    bases = [base for base in method.__mro__ if issubclass(base, Method)]
    return any(has_code(base) and not is_built_in(base) for base in bases)


def _with_controls(
    method: type[Method],
    backbone: str,
    suite: Suite,
    target: RunContext | None,
    shortened: float,
    assigned: dict[str, Any],
    wanted: Collection[str],
) -> list[MethodConfig]:
    """The method with these assignments, and then its `wanted` controls."""

    def resolved(overrides: dict[str, Any], data: RunContext | None) -> dict[str, Any]:
        shared = bool(suite.backbone)
        return resolve(
            method, suite.budget, backbone, suite.scale, overrides, shared, shortened, data
        ).model_dump(mode="json")

    # Later wins: the suite's tuned values, the assignments, and then a control's.
    found, tuning = tuned(suite, method.name, backbone)
    unused = unused_settings(method, backbone)
    dropped = set() if _has_users_code(method) else unused  # which may read any setting
    overrides = {key: value for key, value in assigned.items() if key not in dropped}
    settings = resolved({**found, **overrides}, target)
    can_run = target and not out_of_scope(method, target.task, target.inputs)
    if target and can_run and not target.vectors and takes_backbone(method, backbone):
        require_fine_tuning_rates(method, suite.budget, backbone, target, {*found, *overrides})
    general = resolved(overrides, None) if target or found else settings

    idle = idle_settings(method, settings, target.vectors, target.graph) if target else {}
    idle |= dict.fromkeys(unused, f"on the {backbone} backbone")
    notes = [f"{method.name}.{key} has no effect {idle[key]}." for key in assigned if key in idle]
    if edited_since_tuning(suite, method, backbone):
        notes.append(
            f"{method.name}'s code has changed since it was tuned, so its values may no longer "
            "suit it. Run bench tune again."
        )

    # A control that would switch nothing off here is left out.
    controls: list[dict[str, Any]] = []
    for name, changes in controls_of(method).items():
        if name not in wanted and f"{method.name}.{name}" not in wanted:
            continue
        used = {key: value for key, value in changes.items() if key not in unused}
        changed = resolved({**found, **overrides, **used}, target)
        replaces = {key: value for key, value in settings.items() if changed[key] != value}
        if replaces or name in (NO_UNLABELLED, ALL_LABELS):
            controls.append({"settings": changed, "control": name, "replaces": replaces})
        else:
            notes.append(f"{method.name}'s control {name} changes nothing here, and is left out.")

    entry = MethodConfig(
        method,
        backbone,
        settings,
        overrides=tuple(sorted(overrides)),
        shortened=shortened,
        notes=tuple(notes),
        borrowed=borrowed(method, suite.budget, backbone, target),
        adapted={key: value for key, value in general.items() if settings[key] != value},
        tuning=tuning,
    )
    return [entry, *(replace(entry, **control) for control in controls)]
