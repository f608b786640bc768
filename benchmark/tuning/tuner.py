"""Rounds of trials for every method of a suite, on the dev split."""

import logging
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmark.engines.runner import Runner
from benchmark.errors import InputError
from benchmark.planning.grid import MAX_RUNS, Grid
from benchmark.planning.job import Job
from benchmark.planning.unused_flags import note_idle_flags
from benchmark.planning.variants import tuned_code
from benchmark.recipes.ranges import search_space
from benchmark.recipes.resolve import idle_settings
from benchmark.suite.model import Suite, Tuned, load_suite
from benchmark.tuning import recipe_writer
from benchmark.tuning.halving import (
    FURTHER_SEEDS,
    LEADERS,
    Halving,
    finalist_count,
    further_seeds,
    margin_for,
    search_scale,
)
from benchmark.tuning.held_out import dev_labels, plan_recipes, scored_rows
from benchmark.tuning.result import TuningResult
from benchmark.tuning.scoring import Pair, TrialScorer, pair_of
from benchmark.tuning.study import Study, round_sizes
from benchmark.tuning.suite_writer import OPENING, require_same_data, save_data, tuned_suite
from benchmark.util.files import Outputs

FIRST_SEED = 1000
OUT = Path("results/tuning")
MAX_TRIALS = 1000
FOR_EVERY_PART = ("methods", "seeds", "scale", "no_supervised")
"""The keys that a search's further requests, under `also`, take from its first."""
log = logging.getLogger("benchmark")


def tune(request: Suite, trials: int, output: Path, progress: bool) -> TuningResult:
    """Searches each method's settings, and writes a suite with them."""
    suite = _on_the_dev_split(request, trials)
    recipes = plan_recipes([suite], progress)
    note_idle_flags(suite, recipes)
    searches = _searches(recipes.jobs, suite)
    runs = _most_runs(recipes.jobs, searches, trials)
    if suite.dry_run:
        return TuningResult(list(searches.values()), None, runs)
    datasets = dict.fromkeys(job.spec.dataset for job in recipes.jobs)
    outputs = Outputs("tune", "--output", suite.force, opening=OPENING)

    def check_output() -> None:
        outputs.check(output)
        if not suite.force:
            require_same_data(output, tuned_suite(request, [], datasets, output))

    check_output()
    _search(searches, trials, suite, recipes, progress)

    found = [_tuned(s, _of(pair, recipes.jobs)) for pair, s in searches.items() if s.chosen]
    check_output()  # another command may have written it meanwhile
    save_data(request, output)
    outputs.write(output, tuned_suite(request, found, datasets, output).encode())
    return TuningResult(list(searches.values()), output, runs)


def update_recipes(requests: Sequence[Suite], trials: int, progress: bool) -> TuningResult:
    """Searches the methods that have not had this search, and writes to configs/recipes."""
    for request in requests:
        recipe_writer.require_plain(request)
    suite = _on_the_dev_split(requests[0], trials)
    shared = {key: getattr(suite, key) for key in FOR_EVERY_PART}
    others = [_on_the_dev_split(load_suite(other, **shared), trials) for other in requests[1:]]
    recipes = plan_recipes([suite, *others], progress)
    note_idle_flags(suite, recipes)
    condition = recipe_writer.condition_of(recipes.jobs)
    path = recipe_writer.path_of(condition)

    # A second search would start from the first one's values, and so give a method more effort.
    searches, entries, done = {}, {}, []
    for pair, search in _searches(recipes.jobs, suite).items():
        recipe_writer.require_last_word(condition, search.study, own := _of(pair, recipes.jobs))
        entries[pair] = recipe_writer.described(condition, own, trials)
        if recipe_writer.is_written(condition, entries[pair], search.study.method):
            done.append(f"{search.study.method} ({search.study.backbone})")
        else:
            searches[pair] = search
    if done:
        log.warning("%s has this search already for %s.", path, ", ".join(done))
    runs = _most_runs(recipes.jobs, searches, trials)
    if suite.dry_run:
        return TuningResult(list(searches.values()), None, runs)

    _search(searches, trials, suite, recipes, progress)
    for pair, search in searches.items():
        if search.chosen:
            recipe_writer.write(
                condition, entries[pair], search.study.method, search.chosen.settings
            )
    return TuningResult(list(searches.values()), path, runs, is_suite=False)


def _of(pair: Pair, jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if pair_of(job.spec) == pair]


def _search(
    searches: dict[Pair, Halving], trials: int, suite: Suite, recipes: Grid, progress: bool
) -> None:
    with Runner(suite, progress) as runner:
        scorer = TrialScorer(runner, recipes, trials)

        # Every trial takes a short run.
        share = search_scale(trials)
        scale = float(f"{suite.scale * share:.3g}") if share < 1 else None
        for size in round_sizes(trials):
            asked = {pair: search.study.ask(size) for pair, search in searches.items()}
            for pair, errors in scorer.errors(asked, scale=scale).items():
                searches[pair].study.tell({t: geometric_mean(errors[t]) for t in errors})

        # The best of them, and the recipe, run at full length.
        finalists = {pair: search.finalists() for pair, search in searches.items()}
        for pair, errors in scorer.errors(finalists).items():
            searches[pair].full_length = errors

        # The leaders meet the recipe again on seeds that did not choose them.
        leaders = {pair: search.leaders() for pair, search in searches.items()}
        for pair, errors in scorer.errors(leaders, seeds=further_seeds(suite.seeds)).items():
            searches[pair].confirmed = errors

    # The fewer the rows that scored them, the further a leader must be ahead.
    for pair, search in searches.items():
        own, error = _of(pair, recipes.jobs), search.last_errors[0] or 100
        rows = [*scored_rows(own).values()]
        search.margin = margin_for(error, rows, own[0].spec.problem.has_classes)


def _most_runs(recipes: list[Job], searches: dict[Pair, Halving], trials: int) -> int:
    runs = 0
    for spec in (job.spec for job in recipes if pair_of(job.spec) in searches):
        tried = trials if searches[pair_of(spec)].study.space else 1
        runs += tried + (finalist_count(tried) + 1) * (search_scale(trials) < 1)
        if tried > 1 and spec.seed == recipes[0].spec.seed:
            runs += FURTHER_SEEDS * min(LEADERS + 1, tried)
    if runs > MAX_RUNS:
        raise InputError(f"that is over {MAX_RUNS:,} runs. Give fewer --trials.")
    return runs


def _on_the_dev_split(request: Suite, trials: int) -> Suite:
    given = request.model_fields_set
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"--trials is {trials}; give 1 to {MAX_TRIALS:,}.")
    if "split" in given and request.split == "test":
        raise InputError("bench tune never sees the test set. Leave out --split.")
    if request.folds:
        raise InputError("bench tune chooses between folds and the dev split. Leave out --folds.")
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


def _searches(jobs: list[Job], suite: Suite) -> dict[Pair, Halving]:
    """A search for each method, with ranges around its recipe for the first dataset and labels."""
    searches: dict[Pair, Halving] = {}
    for job in jobs:
        if (pair := pair_of(spec := job.spec)) in searches:
            continue
        shared = getattr(job.method.settings_type, "shared_network", ()) if suite.backbone else ()
        kinds = {(j.dataset.x_train.ndim == 2, j.dataset.edges is not None) for j in jobs}
        idle = set.intersection(*({*idle_settings(job.method, spec.settings, *k)} for k in kinds))
        fixed = {*spec.overrides, *shared, *idle}
        space = search_space(job.method, spec.backbone, spec.settings, fixed)
        if not space:
            log.warning("%s has no setting with a Search range, so it has one trial.", spec.method)
        searches[pair] = Halving(Study(*pair, spec.settings, space, suite.seeds[0]))
    return searches


def _tuned(search: Halving, jobs: list[Job]) -> Tuned:
    assert search.chosen
    study = search.study
    return Tuned(
        method=study.method,
        backbone=study.backbone,
        trials=len(study.trials),
        budget=jobs[0].spec.budget,
        scale=jobs[0].spec.scale,
        datasets=tuple(dict.fromkeys(job.spec.dataset for job in jobs)),
        dev_labels=dev_labels(jobs),
        settings=search.chosen.settings,
        plugin_digest=tuned_code(jobs[0].method, study.backbone),
    )
