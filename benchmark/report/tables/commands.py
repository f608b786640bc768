"""The commands that add the runs which a comparison lacks: more seeds, or a rival's like runs."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import median_high
from typing import Any

import yaml

from benchmark.report.model.across import kind_of_data
from benchmark.report.model.cells import BACKBONE_ORDER, SCENARIO_TITLES, Cell
from benchmark.report.model.filters import names_in
from benchmark.report.model.pairs import shared_seeds
from benchmark.report.model.sheets import Place
from benchmark.stats.verdicts import SEEDS, Gain
from benchmark.storage.code_lock import LOCK_FILE, read_lock
from benchmark.storage.records import CLASSIFICATION, PUBLIC_GRAPH, Record, Tuning
from benchmark.util.shipped import CONFIGS, REFERENCE

LOCAL = Path("results/local")
USUAL = {
    "split": "test",
    "budget": "quick",
    "scale": 1,
    "precision": "fp32",
    "task": CLASSIFICATION,
}
SHARED_WIDTHS = [256, 128, 128]  # those that --backbone fixes
AUGMENTATIONS = ["none", "handwriting", "garments", "house-numbers", "photos"]  # the built-in ones
TUNED_SUITE = "tuned.yaml"  # as `bench tune` names it by default


def value_text(value: Any) -> str:
    """A setting's value as --set takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(value_text, value))
    return f"{value:.12g}" if isinstance(value, float) else "null" if value is None else str(value)


def more_seeds(pairs: Iterable[tuple[Cell, Cell, Gain | None]]) -> tuple[str, ...]:
    """The commands that add seeds to the pairs that cannot tell.

    Pairs share a command if they have the same column, backbone and overridden settings. It is
    for the half of them that need the fewest seeds.
    """
    groups: dict[tuple[str, ...], list[tuple[int, list[Record]]]] = defaultdict(list)
    for ours, theirs, gain in pairs:
        needed = gain.seeds_needed if gain else SEEDS[0]
        if needed and ours.values and theirs.values and needed > _seeds_shared(ours, theirs):
            runs = [*ours.all_runs, *theirs.all_runs]
            key = ours.run.backbone, *_data_flags(ours.run), *_set_flags(runs)
            groups[key].append((needed, runs))

    commands = []
    for group in groups.values():
        seeds = median_high(needed for needed, _ in group)
        chosen = [run for needed, runs in group if needed <= seeds for run in runs]
        commands.append(_seeds_command(chosen, seeds))
    heading = "# For the seeds that would tell at least half of these pairs:"
    return (heading, *dict.fromkeys(commands)) if commands else ()


def _seeds_shared(ours: Cell, theirs: Cell) -> int:
    return len({ours.runs[repeat].seed for repeat in shared_seeds(ours, theirs)})


def _seeds_command(runs: list[Record], seeds: int) -> str:
    tuned, first = [run for run in runs if run.tuning], min(run.seed for run in runs)
    suite = [_shipped_suite(tuned[0]) or TUNED_SUITE] if tuned else []
    methods = list(dict.fromkeys(run.method for run in runs))
    words = ["bench", "run", *suite, "--methods", ",".join(methods)]
    words += ["--backbone", runs[0].backbone] * _takes_backbone_flag(runs)
    words += _set_flags(runs)
    if controls := sorted({run.control for run in runs if run.control}):
        words += ["--controls", ",".join(controls)]
        words += ["--no-supervised"]
    words += [*_data_flags(runs[0]), "--seeds", f"{first}-{first + seeds - 1}"]

    # New runs join the user's own, and never the reference records or any other pack.
    folders = [run.folder for run in runs if run.folder]
    unpacked = (folder.resolve() for folder in folders if folder.is_dir())
    own = [folder.parent.parent for folder in unpacked if not folder.is_relative_to(REFERENCE)]
    if own and own[0] != LOCAL.resolve():
        inside = own[0].is_relative_to(Path.cwd())
        words += ["--out", str(own[0].relative_to(Path.cwd()) if inside else own[0])]
    words += ["--reference"] * (len(own) < len(folders))
    return shlex.join(words) + _remark(
        runs[0], methods, ["your tuned suite"] * (TUNED_SUITE in suite)
    )


@cache
def _tuned_suites() -> dict[str, dict[str, Any]]:
    texts = {path.stem: path.read_text("utf-8") for path in sorted(CONFIGS.glob("*.yaml"))}
    return {name: yaml.safe_load(text) for name, text in texts.items() if "\ntuned:" in text}


def _shipped_suite(run: Record) -> str | None:
    """The name of the suite that has a run's tuning, its dataset and its kind of scenario."""
    for name, suite in _tuned_suites().items():
        tunings = [Tuning(**entry) for entry in suite["tuned"] if entry["method"] == run.method]
        scenario = all((key in suite) == (key in run.scenario) for key in SCENARIO_TITLES)
        if run.tuning in tunings and run.dataset in names_in(suite.get("datasets")) and scenario:
            return name
    return None


def _takes_backbone_flag(runs: list[Record]) -> bool:
    """Whether --backbone gives these same runs. Where it does not, they ran without it."""
    if runs[0].budget == "paper" and runs[0].backbone in ("mlp", "cnn"):
        return False
    shared = all(list(run.settings.get("widths", SHARED_WIDTHS)) == SHARED_WIDTHS for run in runs)
    return runs[0].backbone != "mlp" or (shared and kind_of_data(runs[0]) == "images")


def _set_flags(runs: Iterable[Record]) -> list[str]:
    """The flags for the settings that were overridden."""
    given = {
        f"{run.method}.{name}={value_text(run.method_settings[name])}"
        for run in runs
        for name in run.overrides
        if name in run.method_settings
    }
    return [word for setting in sorted(given) for word in ("--set", setting)]


def _data_flags(run: Record) -> list[str]:
    """The flags that give a run's column and protocol."""
    words = ["--datasets", "PATH" if run.is_own_data else run.dataset]
    if run.labels and run.scenario.get("graph") != PUBLIC_GRAPH:
        words += ["--labels", str(run.labels)]
    changed = {name: getattr(run, name) for name in USUAL if getattr(run, name) != USUAL[name]}
    if run.strict_fp32:  # a GPU's default is tf32
        changed["precision"] = run.precision
    if run.folds:
        changed = {"folds": run.folds} | {n: v for n, v in changed.items() if n != "split"}
    from_files = {"graph", "constraints", "score"} if run.draw == "given pairs" else {"graph"}
    scenario = {name: value for name, value in run.scenario.items() if name not in from_files}
    for name, value in (changed | scenario | {"device": run.device_kind}).items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    return words


def _remark(run: Record, methods: Sequence[str], lacking: Sequence[str] = ()) -> str:
    """A comment on what a record does not hold, and the user must add."""
    with_plugin = not (
        (run.backbone in BACKBONE_ORDER or run.backbone_revision)
        and run.scenario.get("augmentation", "none") in AUGMENTATIONS
        and read_lock(LOCK_FILE).keys() >= set(methods)
    )
    lacking = [*lacking, *["the path and flags of your data"] * run.is_own_data]
    lacking += ["your --plugin"] * with_plugin
    return f"    # with {' and '.join(lacking)}" if lacking else ""


def mismatch(
    ours: Place, rival: str, places: list[Place], backbones: dict[str, list[str]], folder: Path
) -> dict[str, str]:
    """Why a rival has no run to compare with, and the command that would make one.

    `places` are the rival's, and `backbones` those of each registered method.
    """
    here = [p for p in places if p.column.title == ours.column.title]
    nearest = min(here, key=lambda theirs: len(_differences(ours, theirs)), default=None)
    if nearest is None:
        why = f"{rival} has no run on this data with this many labels"
    else:
        tuned = [bool(place.cell.run.tuning) for place in (ours, nearest)]
        unequal = [f"only {ours.row.method} was tuned"] if tuned == [True, False] else []
        why = "; ".join(_differences(ours, nearest) + unequal) or "they share too few seeds"

    # The rival moves to our backbone or, if it has no such form, we move to its.
    methods, backbone = [rival], ours.row.backbone
    if len(theirs := backbones.get(rival, [backbone])) == 1 and theirs != [backbone]:
        methods, backbone = [ours.row.method, rival], theirs[0]
    is_default = all(backbones.get(method, [""])[0] == backbone for method in methods)
    if ours.cell.run.budget == "standard" and kind_of_data(ours.cell.run) == "images":
        is_default = False  # colour images would move to cnn6
    command = _rival_command(ours.cell, methods, None if is_default else backbone, folder)
    return {"why": why, "command": command}


def _differences(ours: Place, theirs: Place) -> list[str]:
    a, b = ({"backbone": p.row.backbone, **p.sheet.protocol._asdict()} for p in (ours, theirs))
    return [
        f"the {name.replace('_kind', '')} differs: {ours.row.method} has {a[name]}, and "
        f"{theirs.row.method} {b[name]}"
        for name in a
        if a[name] != b[name] and name != "shortened"
    ]


def _rival_command(cell: Cell, methods: list[str], backbone: str | None, folder: Path) -> str:
    run, out = cell.run, ["--out", str(folder)]
    words = ["bench", "tune" if run.tuning else "run", "--methods", ",".join(methods)]
    words += ["--backbone", backbone] if backbone else []
    seeds = sorted({run.seed for run in cell.ok_runs})
    words += [*_data_flags(run), "--seeds", ",".join(map(str, seeds))]
    if not run.tuning:
        return shlex.join(words + out) + _remark(run, methods)
    words += ["--trials", str(run.tuning.trials), "--output", "rival.yaml"]
    then = ["bench", "run", "rival.yaml", "--device", run.device_kind, *out]
    return f"{shlex.join(words)} && {shlex.join(then)}{_remark(run, methods)}"
