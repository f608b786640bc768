"""Notes on the flags that have no effect on a request. Those for own data come from its readers."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from benchmark.data.sources import SOURCES
from benchmark.planning.grid import Grid
from benchmark.problems.tasks import problem_of
from benchmark.recipes.resolve import assign
from benchmark.suite.fields import flag_of
from benchmark.suite.model import Suite
from benchmark.util.names import plain
from methods.networks.backbones import like

log = logging.getLogger("benchmark")


def note_idle_flags(suite: Suite, grid: Grid) -> None:
    found = list(_idle_in_the_command(suite, grid))
    for request, own_grid in grid.parts or [(suite, grid)]:
        found += _idle_in_one_request(request, own_grid)
    for request, own_grid in grid.parts[1:]:
        found += _idle_settings("`also`: set", request.file_set, own_grid)
    for flag, why in dict.fromkeys(found):
        log.warning("%s has no effect %s.", flag, why)


def _idle_settings(
    flag: str, assignments: Mapping[str, Any], grid: Grid
) -> Iterator[tuple[str, str]]:
    taking_part = {*(job.spec.method for job in grid.jobs), *(d.method for d in grid.declined)}
    for key, value in assignments.items():
        if not any(assign({key: value}, taking_part, False).values()):
            yield f"{flag} {key}", "here, as no method that has it applies to this data"


def _idle_in_one_request(suite: Suite, grid: Grid) -> Iterator[tuple[str, str]]:
    jobs = grid.jobs
    if suite.ablate and not any(job.spec.control for job in jobs):
        yield "--ablate", "here, as none of these methods has a control"
    trained = {plain(job.spec.method) for job in jobs}
    for control in suite.controls:
        if (owner := control.rpartition(".")[0]) and plain(owner) not in trained:
            yield f"--controls {control}", f"here, as {owner} is not in this run"
    baseline = problem_of(suite.task).baseline
    if suite.no_supervised and any(job.spec.method == baseline for job in jobs):
        yield "--no-supervised", f"on {baseline} where --methods includes it"
    yield from _idle_settings("--sweep", suite.sweep, grid)

    if suite.test_data and suite.score == "unlabelled" and not suite.edges:
        yield "--test-data", "with --score unlabelled, where its rows neither train nor are scored"

    augmented = (job for job in jobs if like(job.spec.backbone) == "cnn")
    if suite.augmentation and all(job.dataset.x_train.ndim == 2 for job in augmented):
        why = "here, as it needs images and a convolutional backbone"
        yield f"--augmentation {suite.augmentation}", why


def _idle_in_the_command(suite: Suite, grid: Grid) -> Iterator[tuple[str, str]]:
    jobs, given = grid.jobs, suite.model_fields_set
    yield from _idle_settings("--set", suite.set, grid)

    may_have_gpus = suite.engine == "ray" and suite.device == "auto"
    if suite.precision == "tf32" and jobs[0].spec.device_kind == "cpu" and not may_have_gpus:
        yield "--precision tf32", "on a CPU, which trains in fp32"
    if suite.reference and suite.force:
        yield "--reference", "with --force"
    untuned = {(j.spec.method, j.spec.backbone) for j in jobs if not j.spec.tuning}
    for method, backbone in sorted(untuned):
        if any(found.method == method for found in suite.tuned):
            yield f"the suite's tuning of {method}", f"on {backbone}, as it was on another backbone"

    if suite.data_dir and all(j.dataset.intake or not SOURCES[j.spec.dataset].files for j in jobs):
        yield "--data-dir", "here, as no dataset is read from it"

    for name in sorted(given & {"ray_cpus", "ray_gpus", "ray_retries"}):
        if suite.engine != "ray":
            yield flag_of(name), "on the local engine"
        elif name == "ray_gpus" and suite.device == "cpu":
            yield "--ray-gpus", "with --device cpu"
