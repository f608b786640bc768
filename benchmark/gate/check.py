"""The gate from end to end. What needs torch is imported late, since the API imports this."""

import contextlib
import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmark.errors import InputError
from benchmark.gate.baseline import (
    Baseline,
    CellKey,
    Expectation,
    by_cell,
    read_baseline,
    require_same_arithmetic,
    require_same_data,
)
from benchmark.gate.judge import judge
from benchmark.gate.result import CheckResult
from benchmark.storage.records import kind_of
from benchmark.suite.model import Suite, load_suite, suite_path
from benchmark.suite.parsing import parse_items
from benchmark.util.files import Outputs
from benchmark.util.names import look_up

if TYPE_CHECKING:
    from benchmark.gate.runs import Plan

OUT = Path("results/check")
FIRST_NOISE_SEED = 101
REPEATS = range(3, 101)
BASELINE_ENDING = ".baseline.json"
SUMMARIES = {"summary.md": "md", "junit.xml": "junit"}
SUMMARY_OPENING = rb'## Accuracy check |<\?xml.*\s*<testsuites>\s*<testsuite [^>]*"bench check"'
log = logging.getLogger("benchmark")

Names = str | Sequence[str] | None


def check(
    suite: str | Path = "ci",
    /,
    *,
    baseline: str | Path | None = None,
    update: bool = False,
    repeats: int = 5,
    only: Names = None,
    accept_blind: Names = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> CheckResult:
    """Retrains a suite and judges it; `summary.md` and `junit.xml` are written to `out`.

    With `update` it trains from `repeats` initial seeds or more, and writes the baseline instead,
    unless a run fails or a cell is blind. The baseline defaults to SUITE.baseline.json, beside the
    suite. `only` and `accept_blind` name methods. `force` lets it replace files not its own. The
    result has `passed` and `render()`.
    """
    from benchmark.gate.runs import plan_cells

    request = load_suite(suite, **options | {"force": True, "dry_run": False})
    if "out" not in request.model_fields_set:
        request = load_suite(request, out=OUT)
    path = Path(baseline or suite_path(suite).with_suffix(BASELINE_ENDING)).expanduser()
    command = _update_command(suite, baseline, request if options.get("plugin") else None)

    if update:
        if repeats not in REPEATS:
            raise InputError(f"--repeats is {repeats}; give {REPEATS[0]} to {REPEATS[-1]}.")
        if path.is_dir():
            raise InputError(f"the baseline {path} is a folder. Give a file's path.")
        first = FIRST_NOISE_SEED if request.init_seed is None else request.init_seed
        request = load_suite(request, init_seed=first)  # which reaches every part
    elif accept_blind:
        log.warning("--accept-blind has no effect without --update.")

    # A whole update starts afresh. Any other command is bound by the baseline.
    stored = None if update and not only else read_baseline(path, command)
    if stored and request.device == "auto":
        request = load_suite(request, device=_device_for(stored.device, request))
    plan = plan_cells(request, controls=update)
    chosen = {key: plan[key] for key in _cells_of(only, plan)} or plan
    gate = _Gate(request, plan, chosen, path, command, progress)
    if stored:
        gate.require_comparable(stored, update)

    inputs: list[str | Path] = [suite_path(suite), *request.plugin, *request.named_datasets]
    summaries = Outputs("check", "--out", force, [*inputs, path], SUMMARY_OPENING)
    out = request.out.expanduser()
    for name in SUMMARIES:
        summaries.check(out / name)

    if stored and not update:
        result = gate.judge(stored)
    else:
        earlier = _baseline_at(path)
        is_ours = bool(earlier) or path.name.endswith(BASELINE_ENDING)  # others may commit it
        (baselines := Outputs("check --update", "--baseline", force or is_ours, inputs)).check(path)
        accepted = [CellKey.of(cell) for cell in earlier.cells if cell.blind] if earlier else []
        result, measured = gate.update(stored, repeats, accepted + _cells_of(accept_blind, plan))
        if measured:
            baselines.write(path, measured.dump())

    for name, format in SUMMARIES.items():
        summaries.write(out / name, result.render(format).encode())
    return result


@dataclass(frozen=True)
class _Gate:
    """One command's work on a suite."""

    suite: Suite
    plan: "Plan"
    chosen: "Plan"
    """The cells to train: all of the plan, unless `--only` names some."""
    path: Path
    command: str
    """The command that writes the baseline, for messages to name."""
    progress: bool

    def require_comparable(self, stored: Baseline, update: bool) -> None:
        """Refuses a baseline unless its cells that are to be kept, or judged, are the suite's."""
        if not (update or {key[2:] for key in stored.by_key} & {key[2:] for key in self.plan}):
            raise InputError(
                f"{self.path} was made on other datasets or label budgets. "
                f"Restore the suite, or write a new baseline with `{self.command}`."
            )
        bound = self.plan.keys() - self.chosen if update else self.chosen
        for key, cell in stored.by_key.items():
            if key in bound:
                require_same_data(cell, self.plan[key].specs, self.path, self.command)
        first = next(iter(self.plan.values())).specs[0]
        require_same_arithmetic(stored, first, self.path)

    def judge(self, stored: Baseline) -> CheckResult:
        from benchmark.gate.runs import repeated, training

        breaches, expected = self._breaches(), stored.by_key
        jobs = []
        for key, planned in self.chosen.items():
            jobs += repeated(planned.jobs, range(expected[key].runs if key in expected else 1))
        with training(self.suite, self.progress) as train:
            ran = by_cell(train(jobs))

        results = [judge(k, expected.get(k), ran[k], p.defaults) for k, p in self.chosen.items()]
        if self.chosen is self.plan:
            results += [judge(k, cell, [], {}) for k, cell in expected.items() if k not in ran]
        return CheckResult(results, breaches)

    def update(
        self, stored: Baseline | None, repeats: int, may_be_blind: list[CellKey]
    ) -> tuple[CheckResult, Baseline | None]:
        """The result and, unless it failed, the chosen cells among the others of `stored`."""
        from benchmark.gate.measure import measure

        breaches = self._breaches()
        if any(breaches.values()):
            return CheckResult([], breaches), None
        results, measured = measure(
            self.suite, self.chosen, self.path, repeats, may_be_blind, self.progress
        )
        if measured and stored:
            cells = self._kept(stored) | measured.by_key
            measured.cells = [cells[key] for key in self.plan if key in cells]
        return CheckResult(results, breaches), measured

    def _kept(self, stored: Baseline) -> dict[CellKey, Expectation]:
        """The stored cells that the suite still runs. Any that lack `defaults` get today's."""
        kept = {}
        for key, cell in stored.by_key.items():
            if key not in self.plan:
                log.warning("%s leaves the baseline, as the suite no longer runs it.", key.title)
            elif cell.defaults is None:
                kept[key] = cell.model_copy(update={"defaults": self.plan[key].defaults})
            else:
                kept[key] = cell
        return kept

    def _breaches(self) -> dict[str, list[str]]:
        """The contract's faults, for each chosen method that is a plugin."""
        from benchmark.contract.clauses import faults
        from benchmark.plugins.loading import is_built_in

        methods = dict.fromkeys(cell.jobs[0].method for cell in self.chosen.values())
        return {
            method.name: [f"{clause}: {why}" for clause, why in faults(method.name).items() if why]
            for method in methods
            if not is_built_in(method)
        }


def _cells_of(names: Names, plan: "Plan") -> list[CellKey]:
    known = [key.method for key in plan]
    methods = {look_up(name, known, "method of the suite") for name in parse_items(names) or ()}
    return [key for key in plan if key.method in methods]


def _update_command(suite: str | Path, baseline: str | Path | None, plugged: Suite | None) -> str:
    words = ["bench", "check", suite, "--update", *(["--baseline", baseline] if baseline else [])]
    for plugin in plugged.plugin if plugged else ():
        words += ["--plugin", plugin]
    return shlex.join(map(str, words))


def _device_for(measured_on: str, suite: Suite) -> str:
    """The device that `auto` means: the baseline's kind. A missing GPU is refused later."""
    kind = kind_of(measured_on)
    return kind if kind == "cpu" or suite.engine == "ray" else "auto"


def _baseline_at(path: Path) -> Baseline | None:
    with contextlib.suppress(InputError):
        return read_baseline(path) if path.is_file() else None
    return None
