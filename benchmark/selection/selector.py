"""Cross-validates a shortlist, blends the best, and refits them on all the labels."""

import json
import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.splits import FEW_PER_CLASS
from benchmark.engines.runner import Runner
from benchmark.errors import InputError
from benchmark.files import require_writable, write_atomically
from benchmark.plan.datasets import label_budgets, load_datasets
from benchmark.plan.grid import Grid, build_grid
from benchmark.plan.idle import note_idle_flags
from benchmark.plan.job import Job
from benchmark.plan.plugins import load_plugins
from benchmark.problems.calibration import Blend, estimate_shares
from benchmark.problems.classification import error_rate
from benchmark.problems.regression import rmse
from benchmark.records import NO_UNLABELLED, REGRESSION, WEIGHTS_FILE, Record, Spec
from benchmark.selection.evidence import Evidence, HeldOut, Verdict
from benchmark.selection.page import ClassSelection, Selection, ValueSelection
from benchmark.selection.shortlist import (
    FOLDS,
    require_held_out_rows,
    require_one_question,
    shortlist,
    with_labels,
)
from benchmark.selection.value_evidence import ValueEvidence
from benchmark.store import run_key
from benchmark.suite import Suite, load_suite
from benchmark.text import csv_text
from benchmark.train.build import conditions, set_up
from benchmark.train.loop import Position, predict_rows, train
from benchmark.train.model import Model, save_blend
from benchmark.train.weights import dump_weights, load_weights

OUT = Path("results/selection")
log = logging.getLogger("benchmark")


def prepare(request: Suite, progress: bool) -> tuple[Suite, Dataset, Grid]:
    require_one_question(request)
    out = request.out if "out" in request.model_fields_set else OUT
    request = load_suite(request, out=out.expanduser(), folds=request.folds or FOLDS)
    load_plugins(request.plugin)
    (dataset,) = load_datasets(request, log.warning, progress)
    require_held_out_rows(dataset)
    (labels,) = label_budgets(request, dataset, lambda note: None)
    dataset = with_labels(dataset, labels, request.seeds[0])

    suite = shortlist(request, dataset)
    grid = build_grid(suite, progress, [dataset])
    note_idle_flags(suite, grid)
    return suite, dataset, grid


def select(request: Suite, progress: bool) -> Selection:
    suite, dataset, grid = prepare(request, progress)
    out = suite.out.parent
    require_writable(out, "--out")
    rows = np.unique(np.concatenate([job.split.scored for job in grid.jobs]))
    evidence = _evidence(dataset, rows, suite.folds or FOLDS)

    with Runner(suite, progress) as runner:
        grid = runner.placed(grid)
        held_out = _held_out(grid.jobs, runner, rows)
        jobs = {_name(job.spec): job for job in grid.jobs}
        verdict = _verdict(evidence, held_out, jobs, runner, rows)

    # Refit the members on all the labels.
    members = evidence.members(held_out)
    files = {name: _refit(jobs[name], out / "model", suite.force) for name in members}
    model = Model.of(out / "model", files, None)
    unlabelled = np.flatnonzero(~has_label(dataset.y_train))
    shared: dict[str, Any] = {
        "dataset": dataset.name,
        "labels": len(dataset.y_train) - len(unlabelled),
        "unlabelled": len(unlabelled),
        "folds": evidence.folds,
        "repeats": len(set(suite.seeds)),
        "labels_only": [name for name in held_out if not jobs[name].method.uses_unlabelled],
        "lost": sorted(jobs.keys() - held_out.keys()),
        "members": members,
        "verdict": verdict,
        "budget": suite.budget,
        "out": out,
    }
    selection: Selection
    if isinstance(evidence, ValueEvidence):
        selection = _of_values(evidence, held_out, model, dataset, shared)
    else:
        model.blend = _blend(evidence, held_out, model, dataset.x_train[unlabelled])
        selection = _of_classes(evidence, held_out, model, dataset, shared)

    save_blend(out / "model", files, model.blend)
    _write_predictions(model, dataset, unlabelled, out / "predictions.csv")
    write_atomically(out / "selection.md", selection.render("md").encode())
    write_atomically(
        out / "selection.json", (json.dumps(selection.summary(), indent=1) + "\n").encode()
    )
    return selection


def _evidence(dataset: Dataset, rows: np.ndarray, folds: int) -> Evidence | ValueEvidence:
    if dataset.task == REGRESSION:
        return ValueEvidence(dataset.y_train[rows], folds)
    counts = np.bincount(dataset.y_train[has_label(dataset.y_train)])
    return Evidence(dataset.y_train[rows], counts / counts.sum(), folds)


def _blend(evidence: Evidence, held_out: HeldOut, model: Model, unlabelled: np.ndarray) -> Blend:
    """The unlabelled rows say how common each class is."""
    blend = evidence.blend(held_out)
    if len(unlabelled) < FEW_PER_CLASS * len(model.classes):
        return blend
    p = Model(model.members, model.intake, blend).of_inputs(unlabelled)
    return replace(blend, shares=estimate_shares(p, evidence.shares).tolist())


def _of_classes(
    evidence: Evidence, held_out: HeldOut, model: Model, dataset: Dataset, shared: dict[str, Any]
) -> ClassSelection:
    assert model.blend
    accuracy, balanced = evidence.expected(held_out, np.array(model.blend.shares))
    x, y = dataset.x_test, dataset.y_test
    return ClassSelection(
        **shared,
        scores={name: evidence.score(evidence.calibrated(p)) for name, p in held_out.items()},
        classes=model.classes,
        unbalanced=evidence.unbalanced,
        unscored=[model.classes[k] for k in np.flatnonzero(~evidence.scored)],
        blend=model.blend,
        accuracy=accuracy,
        balanced_accuracy=balanced,
        test_accuracy=100 - error_rate(model.of_inputs(x), y) if len(y) else None,
    )


def _of_values(
    evidence: ValueEvidence,
    held_out: HeldOut,
    model: Model,
    dataset: Dataset,
    shared: dict[str, Any],
) -> ValueSelection:
    x, y = dataset.x_test, dataset.y_test
    return ValueSelection(
        **shared,
        scores={name: evidence.score(p) for name, p in held_out.items()},
        rmse=evidence.expected(held_out),
        rmse_of_the_mean=float(np.sqrt(evidence.of_no_model.mean())),
        test_rmse=rmse(model.of_inputs(x), y) if len(y) else None,
    )


def _name(spec: Spec) -> str:
    """The baseline may run on several backbones."""
    return spec.title if spec.backbone == "mlp" else f"{spec.title} ({spec.backbone})"


def _held_out(jobs: list[Job], runner: Runner, rows: np.ndarray) -> HeldOut:
    """Of the methods whose every fold finished."""
    records = runner.run(Grid(jobs, []))
    seeds = sorted({job.spec.seed for job in jobs})
    shape = len(seeds), len(rows), jobs[0].dataset.classes
    found: HeldOut = defaultdict(lambda: np.zeros(shape))
    lost = {_name(job.spec) for job, r in zip(jobs, records, strict=True) if r.status != "ok"}
    for job, record in zip(jobs, records, strict=True):
        if (name := _name(job.spec)) not in lost:
            scored = job.split.scored
            p = _predictions(record, job.dataset.x_train[scored])
            found[name][seeds.index(job.spec.seed), np.searchsorted(rows, scored)] = p
    return dict(found)


def _predictions(record: Record, x: np.ndarray) -> np.ndarray:
    assert record.folder
    return predict_rows(load_weights(record.folder, WEIGHTS_FILE)[0], x)


def _verdict(
    evidence: Evidence | ValueEvidence,
    held_out: HeldOut,
    jobs: dict[str, Job],
    runner: Runner,
    rows: np.ndarray,
) -> Verdict | None:
    ours = {name: p for name, p in held_out.items() if jobs[name].method.uses_unlabelled}
    alone = {name: p for name, p in held_out.items() if name not in ours}
    if not alone:
        raise InputError(f"every model of the labels alone failed. See {runner.suite.out}.")
    dataset = next(iter(jobs.values())).dataset
    if not ours or has_label(dataset.y_train).all():
        return None
    verdict = evidence.verdict(ours, alone)
    if not verdict.beats_labels_alone:
        return verdict

    # It may just be a better model. So it must also beat itself without the unlabelled rows.
    method = jobs[verdict.method].spec.method
    suite = load_suite(runner.suite, controls=NO_UNLABELLED)
    grid = runner.placed(build_grid(suite, datasets=[dataset]))
    controls = [job for job in grid.jobs if job.spec.control and job.spec.method == method]
    if not (control := _held_out(controls, runner, rows)):
        log.warning("%s failed without the unlabelled rows, so that comparison is lacking.", method)
    return evidence.verdict(ours, alone | control)


def _refit(job: Job, folder: Path, force: bool) -> str:
    """The name of its file of weights, which a later command finds again."""
    spec = job.spec.model_copy(update={"folds": 0, "fold": 0, "split": "test"})
    path = folder / f"{spec.method}-{run_key(spec, Spec)}.safetensors"
    if force or not path.is_file():
        log.warning("fitting %s to all the labels.", _name(spec))
        whole = replace(job, spec=spec, device=job.device if _has_cards() else "cpu")
        with conditions(whole):
            method, data = set_up(whole)
            keys = list(method.state_dict())
            for _ in train(method, method.stages(data), Position()):
                pass
        write_atomically(path, dump_weights(method, keys, job.dataset.stored_intake))
    return path.name


def _has_cards() -> bool:
    """A cluster's are not this machine's."""
    return torch.cuda.is_available()


def _write_predictions(model: Model, dataset: Dataset, unlabelled: np.ndarray, path: Path) -> None:
    """Each row counts within its own file."""
    places = dataset.train_rows[unlabelled]
    extra: dict[str, list[Any]] = {"row": places.tolist()}
    if len(dataset.parts) > 1:
        names, sizes = zip(*dataset.parts, strict=True)
        starts = np.cumsum([0, *sizes])
        parts = np.searchsorted(starts, places, "right") - 1
        extra = {"row": (places - starts[parts]).tolist(), "source": [names[n] for n in parts]}
    if dataset.files:
        extra["file"] = [dataset.files[place] for place in places]
    p = model.of_inputs(dataset.x_train[unlabelled]) if len(places) else np.zeros((0, 2))
    answer = ["predicted"] if dataset.task == REGRESSION else ["predicted", "confidence"]
    header = list(dict.fromkeys(["row", *answer, *extra]))
    write_atomically(path, csv_text(model.rows(p, extra), header).encode())
