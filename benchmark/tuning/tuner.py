"""Rounds of trials for every method of a suite, on the dev split."""

import logging
import math
import shlex
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmark.engines.runner import Runner
from benchmark.errors import InputError
from benchmark.planning.grid import MAX_RUNS, Grid, build_grid
from benchmark.planning.job import Job
from benchmark.planning.unused_flags import note_idle_flags
from benchmark.recipes.ranges import search_space
from benchmark.recipes.resolve import idle_settings
from benchmark.report.metrics import balanced_accuracy, is_unbalanced
from benchmark.report.table import Table, entries, terminal
from benchmark.storage.records import RARE, Record, Spec
from benchmark.suite.model import Suite, Tuned, load_suite
from benchmark.tuning.study import Study, Trial, round_sizes
from benchmark.tuning.suite_writer import OPENING, require_same_data, tuned_suite
from benchmark.util.files import Outputs

FIRST_SEED = 1000
OUT = Path("results/tuning")
MAX_TRIALS = 1000
log = logging.getLogger("benchmark")

Pair = tuple[str, str]
"""A method and its backbone."""


@dataclass(frozen=True)
class TuningResult:
    studies: list[Study]
    output: Path | None
    """The suite that was written, or None after a dry run."""
    runs: int

    @property
    def passed(self) -> bool:
        """Whether every method had a trial that finished."""
        return self.output is None or all(study.best for study in self.studies)

    def render(self) -> str:
        return terminal([self._found() if self.output else self._spaces()])

    def _spaces(self) -> Table:
        rows = [
            entries(
                study.method,
                study.backbone,
                ", ".join(f"{n} {s.low:.3g} to {s.high:.3g}" for n, s in study.space.items()),
            )
            for study in self.studies
        ]
        title = f"{self.runs} runs on the dev split"
        return Table(title, ["method", "backbone", "search ranges"], rows, prose=True)

    def _found(self) -> Table:
        def error(trial: Trial | None) -> str:
            return "lost" if trial is None or trial.error is None else f"{trial.error:.2f}"

        rows = []
        for study in self.studies:
            lost = sum(trial.error is None for trial in study.trials)
            count = f"{len(study.trials)}" + (f", {lost} lost" if lost else "")
            errors = error(study.trials[0]), error(study.best)
            rows.append(entries(study.method, study.backbone, count, *errors))
        caption = (
            "Mean dev error in per cent, balanced over the classes where those are unbalanced. "
            "In regression it is the RMSE, in per cent of the targets' sd. "
            "A lost trial failed or diverged. The best of many trials flatters its method, so "
            "compare them on the test set:"
        )
        header = ["method", "backbone", "trials", "recipe", "best trial"]
        suite = f"./{self.output}" if str(self.output).startswith("-") else str(self.output)
        command = shlex.join(["bench", "run", suite])
        return Table("Tuning", header, rows, caption, keys=2, wraps=True, commands=(command,))


def tune(request: Suite, trials: int, output: Path, progress: bool) -> TuningResult:
    suite = _on_the_dev_split(request, trials)
    first = build_grid(suite, progress)
    note_idle_flags(suite, first)
    studies = _studies(first.jobs, suite)
    runs = sum(trials if studies[_pair(job.spec)].space else 1 for job in first.jobs)
    if runs > MAX_RUNS:
        raise InputError(f"that is over {MAX_RUNS:,} runs. Give fewer --trials.")
    if suite.dry_run:
        return TuningResult(list(studies.values()), None, runs)
    datasets = {job.spec.dataset: job.dataset for job in first.jobs}
    outputs = Outputs("tune", "--output", suite.force, opening=OPENING)

    def check_output() -> None:
        outputs.check(output)
        if not suite.force:
            require_same_data(output, tuned_suite(request, [], datasets, output))

    check_output()

    with Runner(suite, progress) as runner:
        for size in round_sizes(trials):
            asked = {pair: study.ask(size) for pair, study in studies.items()}
            # A method with no new trial keeps its finished one, and so its baseline's place.
            settings = {pair: [t.settings for t in new] or [{}] for pair, new in asked.items()}
            grid = runner.placed(build_grid(suite, progress, [*datasets.values()], settings))
            _score(asked, grid, runner.run(grid), first.jobs)
            for study in studies.values():
                study.tell()

    found = [_tuned(study, first.jobs) for study in studies.values() if study.best]
    check_output()  # another command may have written it meanwhile
    outputs.write(output, tuned_suite(request, found, datasets, output).encode())
    return TuningResult(list(studies.values()), output, runs)


def _on_the_dev_split(request: Suite, trials: int) -> Suite:
    given = request.model_fields_set
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"--trials is {trials}; give 1 to {MAX_TRIALS:,}.")
    if "split" in given and request.split == "test":
        raise InputError("bench tune never sees the test set. Leave out --split.")
    if request.folds:
        raise InputError("bench tune scores on the dev split. Leave out --folds.")
    if request.sweep:
        raise InputError("bench tune chooses the values itself. Give --sweep to bench run.")
    if request.reference:
        log.warning("--reference has no effect on tuning, as those records are of the test set.")
    if request.ablate or request.controls:
        log.warning("controls are not tuned. The suite that is written will train them.")

    if request.also:
        log.warning("the runs under `also` are not tuned, and the written suite leaves them out.")

    # The seeds of a paper's table are kept for the test set.
    seeds = list(dict.fromkeys(seed + FIRST_SEED * (seed < FIRST_SEED) for seed in request.seeds))
    if "seeds" in given and seeds != list(request.seeds):
        log.warning("tuning takes its seeds from %d, so it has %s.", FIRST_SEED, seeds)
    return load_suite(
        request, split="dev", seeds=seeds, ablate=False, controls=(), tuned=(), reference=False,
        also=(), out=request.out if "out" in given else OUT,
    )  # fmt: skip


def _pair(spec: Spec) -> Pair:
    return spec.method, spec.backbone


def _studies(jobs: list[Job], suite: Suite) -> dict[Pair, Study]:
    """A study for each method, with ranges around its recipe for the first dataset and labels."""
    studies: dict[Pair, Study] = {}
    for job in jobs:
        if (pair := _pair(spec := job.spec)) in studies:
            continue
        shared = getattr(job.method.settings_type, "shared_network", ()) if suite.backbone else ()
        kinds = {(j.dataset.x_train.ndim == 2, j.dataset.edges is not None) for j in jobs}
        idle = set.intersection(*({*idle_settings(job.method, spec.settings, *k)} for k in kinds))
        fixed = {*spec.overrides, *shared, *idle}
        space = search_space(job.method, spec.backbone, spec.settings, fixed)
        if not space:
            log.warning("%s has no setting with a Search range, so it has one trial.", spec.method)
        studies[pair] = Study(*pair, spec.settings, space, suite.seeds[0])
    return studies


def _score(
    asked: dict[Pair, list[Trial]], grid: Grid, records: list[Record], first: list[Job]
) -> None:
    """Gives each trial its error, if it has a score in every cell that the recipe has."""
    errors: dict[tuple[Pair, int], list[float | None]] = defaultdict(list)
    for job, record in zip(grid.jobs, records, strict=True):
        errors[_pair(job.spec), job.variant].append(_error(record))
    for pair, trials in asked.items():
        expected = sum(_pair(job.spec) == pair for job in first)
        for index, trial in enumerate(trials):
            scores = [error for error in errors[pair, index] if error is not None]
            trial.error = statistics.fmean(scores) if len(scores) >= expected else None


def _error(record: Record) -> float | None:
    """A run's error in per cent. It is balanced, lest a trial gain by the commonest class."""
    if not record.problem.has_classes:  # free of the target's units, so that datasets average
        return 100 * math.sqrt(1 - record.scores["r2"]) if "r2" in record.scores else None
    if record.error is None or not is_unbalanced(record, RARE):
        return record.error
    return 100 - (balanced_accuracy(record) or 0)


def _tuned(study: Study, jobs: list[Job]) -> Tuned:
    assert study.best
    own = {j.spec.dataset: j for j in jobs if _pair(j.spec) == (study.method, study.backbone)}
    return Tuned(
        method=study.method,
        backbone=study.backbone,
        trials=len(study.trials),
        budget=jobs[0].spec.budget,
        scale=jobs[0].spec.scale,
        datasets=tuple(own),
        dev_labels=sum(len(job.split.scored) for job in own.values()),
        settings=study.best.settings,
    )
