"""The methods of a suite, each on its backbone and with its settings resolved."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from benchmark.data.dataset import Dataset
from benchmark.data.encoders.hub import full_name
from benchmark.data.splits import CROSS_VALIDATION
from benchmark.errors import InputError
from benchmark.planning.variants import swept, tuned
from benchmark.plugins.loading import is_built_in
from benchmark.recipes.adaptation import RunContext, adapt, borrowed_for_fine_tuning
from benchmark.recipes.controls import controls_of, wanted_controls
from benchmark.recipes.resolve import assign, idle_settings, resolve, unused_settings
from benchmark.recipes.scope import GRAPH, out_of_scope
from benchmark.storage.migrations import retired_settings
from benchmark.storage.records import (
    ALL_LABELS,
    NO_UNLABELLED,
    About,
    Tuning,
    baseline_of,
)
from benchmark.suite.model import Suite
from benchmark.util.names import look_up
from methods import Method, Task
from methods.networks.backbones import added_backbones, backbone_names, is_pretrained, like
from methods.registry import FAMILIES, registered


@dataclass(frozen=True)
class MethodConfig:
    """A method on a backbone. `added` marks a baseline that is there for the others' sake."""

    method: type[Method]
    backbone: Any
    settings: dict[str, Any]
    overrides: tuple[str, ...]
    added: bool
    shortened: float
    notes: tuple[str, ...]
    """About assignments that have no effect."""
    borrowed: str | None
    """A note, if its recipe was made for other data."""
    adapted: dict[str, Any]
    """The general recipe's values of the settings that follow the data, or were tuned."""
    tuning: Tuning | None = None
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
            **suite.model_dump(include={"budget", "scale", "split", "precision"}),
            **({"split": CROSS_VALIDATION, "folds": suite.folds} if suite.folds else {}),
        }

    def declines(self, task: Task) -> str | None:
        inputs = GRAPH if task.is_graph else "vectors" if task.kind == "vector" else "images"
        if reason := out_of_scope(self.method, task.goal, inputs):
            return reason
        own = self.method.backbones
        is_new = self.backbone in added_backbones() or is_pretrained(self.backbone)
        stands_in = is_new and len(own) > 1
        if self.backbone not in own and not (stands_in and like(self.backbone) in own):
            return f"it runs on the {' or '.join(own)} backbone only"
        return self.method.declines(task, self.backbone)


def choose_methods(names: Iterable[str], target: RunContext | None = None) -> list[type[Method]]:
    """`all` and a family stand for those that apply to the `target`. A plugin is never left out."""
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


def backbone_named(given: str) -> str:
    if is_pretrained(given):
        return full_name(given)
    hint = (
        f"Choose from: {', '.join(backbone_names())}; or give a pretrained model's full name, such "
        "as timm/resnet18.a1_in1k, or its folder, as ./NAME."
    )
    return look_up(given, backbone_names(), "backbone", hint)


def default_backbone(method: type[Method], vectors: bool) -> str:
    """Its first or, on vectors, its first that takes them."""
    suitable = [name for name in method.backbones if not vectors or like(name) == "mlp"]
    return (suitable or method.backbones)[0]


def choose_entries(
    chosen: list[type[Method]],
    suite: Suite,
    target: RunContext | None = None,
    shortened: float = 1.0,
) -> list[MethodConfig]:
    """The chosen methods, then a baseline for each backbone that lacks one."""
    baseline = registered()[baseline_of(suite.task)]
    shared = suite.backbone and backbone_named(suite.backbone)
    vectors, graph = bool(target and target.vectors), bool(target and target.graph)
    asked = [(method, shared or default_backbone(method, vectors)) for method in chosen]
    baselines = [] if suite.no_supervised else [(baseline, b) for _, b in asked]
    pairs = list(dict.fromkeys(asked + baselines))

    # A setting may be for a method that applies to another of the suite's datasets.
    named = [*chosen, *choose_methods(suite.methods)]
    run = list(dict.fromkeys(method.name for method in [*named, *(m for m, _ in pairs)]))
    beside = [method.name for method in choose_methods(suite._methods_beside)]
    from_file = assign(suite._file_set, run, False)
    from_flags = assign(suite.set, [*run, *beside], True)
    wanted = wanted_controls(named, suite)
    sweeps = swept(suite, run)
    entries = []
    for method, backbone in pairs:
        name = method.name
        if both := from_flags[name].keys() & sweeps[name][0].keys():
            raise InputError(f"{name}.{min(both)} is in both --set and --sweep. Keep one.")
        variants = (
            sweeps[name] if suite._trials is None else suite._trials.get((name, backbone), [])
        )
        found, tuning = tuned(suite, name, backbone)
        recipe = _Recipe(method, backbone, suite, shortened)

        same: list[dict[str, Any]] = []
        for index, variant in enumerate(variants):
            assigned = from_file[name] | from_flags[name] | variant
            idle = _idle(method, backbone, assigned)
            overrides = {key: value for key, value in assigned.items() if key not in idle}
            settings = recipe.resolve({**found, **overrides}, target)
            for key, where in idle_settings(method, settings, vectors, graph).items():
                if target and key in overrides:
                    idle[key] = f"{name}.{key} has no effect {where}."
            if settings in same and suite._trials is None:  # as 1 and 1.0 in a sweep
                continue
            same.append(settings)
            general = recipe.resolve(overrides, None)
            entry = MethodConfig(
                method,
                backbone,
                settings,
                overrides=tuple(sorted(overrides)),
                added=(method, backbone) not in asked,
                shortened=shortened,
                notes=tuple(idle.values()),
                borrowed=adapt(method, suite.budget, target).borrowed
                or borrowed_for_fine_tuning(method, suite.budget, backbone),
                adapted={key: value for key, value in general.items() if settings[key] != value},
                tuning=tuning,
                variant=index,
            )
            entries += _with_controls(entry, wanted, {**found, **overrides}, recipe, target)
    return entries


@dataclass(frozen=True)
class _Recipe:
    method: type[Method]
    backbone: str
    suite: Suite
    shortened: float

    def resolve(self, overrides: dict[str, Any], target: RunContext | None) -> dict[str, Any]:
        suite = self.suite
        settings = resolve(
            self.method, suite.budget, self.backbone, suite.scale, overrides, bool(suite.backbone),
            self.shortened, target,
        )  # fmt: skip
        return settings.model_dump(mode="json")


def _with_controls(
    entry: MethodConfig,
    wanted: Collection[str],
    overrides: dict[str, Any],
    recipe: _Recipe,
    target: RunContext | None,
) -> list[MethodConfig]:
    """A control that would switch nothing off here is left out, with a note."""
    method, backbone = entry.method, entry.backbone
    controls, notes = [], list(entry.notes)
    for name, changes in controls_of(method).items() if wanted else ():
        if name not in wanted:
            continue
        used = {k: v for k, v in changes.items() if k not in unused_settings(method, backbone)}
        settings = recipe.resolve(overrides | used, target)
        replaced = {k: v for k, v in entry.settings.items() if settings[k] != v}
        if replaced or name in (NO_UNLABELLED, ALL_LABELS):
            controls.append(replace(entry, settings=settings, control=name, replaces=replaced))
        else:
            notes.append(f"{method.name}'s control {name} changes nothing here, and is left out.")
    return [replace(entry, notes=tuple(notes)), *controls]


def _idle(method: type[Method], backbone: str, assigned: Iterable[str]) -> dict[str, str]:
    """A note for each assigned setting that would have no effect."""
    notes = {}
    for name in assigned:
        if name in retired_settings(method.name):
            notes[name] = f"{method.name}.{name} has no effect, and is no longer a setting."
        elif name in unused_settings(method, backbone):
            notes[name] = f"{method.name}.{name} has no effect on the {backbone} backbone."
    return notes
