"""The gate from end to end."""

import contextlib
from collections import Counter
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.gate.baseline import (
    CellKey,
    by_cell,
    make_baseline,
    read_baseline,
    require_same_arithmetic,
    require_same_data,
)
from benchmark.gate.result import CheckResult, judge, lost
from benchmark.storage.records import REALISTIC, Record, Spec, kind_of
from benchmark.suite.model import Suite, load_suite, parts_of, suite_path
from benchmark.util.files import Outputs

OUT = Path("results/check")
FIRST_NOISE_SEED = 101
REPEATS = range(3, 101)
BASELINE_ENDING = ".baseline.json"
SUMMARIES = {"summary.md": "md", "junit.xml": "junit"}
SUMMARY_OPENING = rb'## Accuracy check |<\?xml.*\s*<testsuites>\s*<testsuite [^>]*"bench check"'


def specs(suite: Suite) -> list[Spec]:
    """The suite's runs. Bad input is refused here."""
    from benchmark.planning.grid import build_grid

    runs = [job.spec for job in build_grid(suite).jobs]
    for (key, _), count in Counter((CellKey.of(run), run.seed) for run in runs).items():
        if count > 1:
            raise InputError(
                f"the gate judges one run a seed, but the suite has {key.title} in {count} forms. "
                "Keep one; `no_supervised: true` leaves a request's baseline out."
            )
    return runs


def _require_plain_runs(request: Suite) -> None:
    if request.ablate or request.controls:
        raise InputError(
            "the gate judges methods, not controls. Remove the suite's `ablate` and `controls`."
        )
    if request.sweep or request.folds:
        raise InputError("the gate judges one run a seed. Remove the suite's `sweep` and `folds`.")
    if several := [name for name in REALISTIC if len({*getattr(request, name)}) > 1]:
        raise InputError(
            f"the gate judges one scenario. Give the suite's `{several[0]}` one value."
        )


def _device_for(measured_on: str, suite: Suite) -> str:
    """For `auto`: the baseline's kind. If that is a GPU and there is none, the check says so."""
    kind = kind_of(measured_on)
    return kind if kind == "cpu" or suite.engine == "ray" else "auto"


def _is_a_baseline(path: Path) -> bool:
    """By its name or its content. Baselines are committed, so others may have written it."""
    with contextlib.suppress(InputError):
        return path.name.endswith(BASELINE_ENDING) or (path.is_file() and bool(read_baseline(path)))
    return False


def retrain(suite: Suite, progress: bool) -> list[Record]:
    """From the first step: what the gate judges must not come from a checkpoint either."""
    from benchmark.engines.runner import run_suite

    return run_suite(suite, progress, checkpoints=False)[0]


def check(
    suite: str | Path = "ci",
    /,
    *,
    baseline: str | Path | None = None,
    update: bool = False,
    repeats: int = 5,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> CheckResult:
    """Retrains a suite and judges it; `summary.md` and `junit.xml` are written to `out`.

    With `update` it trains from `repeats` initial seeds and writes the baseline instead,
    unless a run fails. The baseline defaults to SUITE.baseline.json, beside the suite.
    `force` lets it replace files that are not its own.
    """
    request = load_suite(suite, **options | {"force": True, "dry_run": False})
    for part in parts_of(request):
        _require_plain_runs(part)
    if "out" not in request.model_fields_set:
        request = load_suite(request, out=OUT)
    path = Path(baseline or suite_path(suite).with_suffix(BASELINE_ENDING)).expanduser()
    inputs: list[str | Path] = [suite_path(suite), *request.plugin, *(request.datasets or ())]
    out = request.out.expanduser()
    summaries = Outputs("check", "--out", force, [*inputs, path], SUMMARY_OPENING)
    if update:
        if repeats not in REPEATS:
            raise InputError(f"--repeats is {repeats}; give {REPEATS[0]} to {REPEATS[-1]}.")
        if path.is_dir():
            raise InputError(f"the baseline {path} is a folder. Give a file's path.")
        specs(request)
        replaces = force or _is_a_baseline(path)
        (baselines := Outputs("check --update", "--baseline", replaces, inputs)).check(path)
        for name in SUMMARIES:
            summaries.check(out / name)
        first = FIRST_NOISE_SEED if request.init_seed is None else request.init_seed
        seeds = range(first, first + repeats)
        records = [
            r for seed in seeds for r in retrain(load_suite(request, init_seed=seed), progress)
        ]
        verdict = CheckResult(
            [f for key, runs in by_cell(records).items() if (f := lost(key, runs))]
        )
        if verdict.passed:
            baselines.write(path, (expected := make_baseline(records)).dump())
            verdict = judge(expected, records)
    else:
        expected = read_baseline(path)
        if request.device == "auto":
            request = load_suite(request, device=_device_for(expected.device, request))
        runs = specs(request)
        require_same_data(expected, runs, path)
        require_same_arithmetic(expected, runs[0], path)
        for name in SUMMARIES:
            summaries.check(out / name)
        verdict = judge(expected, retrain(request, progress))
    for name, format in SUMMARIES.items():
        summaries.write(out / name, verdict.render(format).encode())
    return verdict
