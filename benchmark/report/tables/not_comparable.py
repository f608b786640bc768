"""Why a rival has no run to compare with, and the command that would make one."""

import shlex
from pathlib import Path
from typing import NamedTuple

from benchmark.report.model.cells import Cell, Column, Row, Sheet
from benchmark.storage.records import CLASSIFICATION, PUBLIC_GRAPH


class Place(NamedTuple):
    """A scored cell."""

    sheet: Sheet
    column: Column
    row: Row
    cell: Cell


def mismatch(
    ours: Place, rival: str, places: list[Place], backbones: dict[str, list[str]], folder: Path
) -> dict[str, str]:
    """`places` are the rival's, and `backbones` those of each registered method."""
    here = [p for p in places if p.column.title == ours.column.title]
    nearest = min(here, key=lambda theirs: len(_differences(ours, theirs)), default=None)
    if nearest is None:
        why = f"{rival} has no run on this data with this many labels"
    else:
        tuned = [bool(place.cell.ok_runs[0].tuning) for place in (ours, nearest)]
        unequal = [f"only {ours.row.method} was tuned"] if tuned == [True, False] else []
        why = "; ".join(_differences(ours, nearest) + unequal) or "they share too few seeds"

    # The rival moves to our backbone or, if it has no such form, we move to its.
    methods, backbone = [rival], ours.row.backbone
    if len(theirs := backbones.get(rival, [backbone])) == 1 and theirs != [backbone]:
        methods, backbone = [ours.row.method, rival], theirs[0]
    command = _command(ours, methods, backbone, folder, backbones)
    return {"why": why, "command": command}


def _differences(ours: Place, theirs: Place) -> list[str]:
    a, b = ({"backbone": p.row.backbone, **p.sheet.protocol._asdict()} for p in (ours, theirs))
    return [
        f"the {name.replace('_kind', '')} differs: {ours.row.method} has {a[name]}, and "
        f"{theirs.row.method} {b[name]}"
        for name in a
        if a[name] != b[name] and name != "shortened"
    ]


def _command(
    ours: Place, methods: list[str], backbone: str, folder: Path, backbones: dict[str, list[str]]
) -> str:
    run = ours.cell.ok_runs[0]
    words = ["bench", "tune" if run.tuning else "run", "--methods", ",".join(methods)]
    if any(backbones.get(method, [""])[0] != backbone for method in methods):
        words += ["--backbone", backbone]
    seeds = ",".join(map(str, sorted({run.seed for run in ours.cell.ok_runs})))
    words += ["--datasets", "PATH" if run.classes else run.dataset]
    if run.labels and run.scenario.get("graph") != PUBLIC_GRAPH:
        words += ["--labels", str(run.labels)]
    words += ["--seeds", seeds]

    usual = {"split": "test", "budget": "quick", "scale": 1.0, "precision": "fp32"}
    usual["task"] = CLASSIFICATION
    changed = {name: getattr(run, name) for name in usual if getattr(run, name) != usual[name]}
    if run.folds:
        changed = {"folds": run.folds} | {n: v for n, v in changed.items() if n != "split"}
    from_files = {"graph", "constraints", "score"} if run.draw == "given pairs" else {"graph"}
    scenario = {name: value for name, value in run.scenario.items() if name not in from_files}
    for name, value in (changed | scenario | {"device": run.device_kind}).items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    lacking = ["the path and flags of your data"] if run.classes else []
    is_ours = backbone in ("mlp", "cnn", "wrn") or run.backbone_revision
    if not backbones.keys() >= set(methods) or not is_ours:
        lacking.append("your --plugin")
    remark = f"    # with {' and '.join(lacking)}" if lacking else ""
    out = shlex.join(["--out", str(folder)])
    if run.tuning:
        words += ["--trials", str(run.tuning.trials), "--output", "rival.yaml"]
        return (
            f"{shlex.join(words)} && bench run rival.yaml --device {run.device_kind} {out}{remark}"
        )
    return f"{shlex.join(words)} {out}{remark}"
