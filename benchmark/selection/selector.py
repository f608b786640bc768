"""Cross-validates a shortlist, blends the best, and refits them on all the labels."""

import json
import logging
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import torch

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.splits import FEW_PER_CLASS
from benchmark.engines.runner import Runner
from benchmark.errors import InputError
from benchmark.planning.datasets import label_budgets
from benchmark.planning.grid import Grid, build_grid
from benchmark.planning.job import Job
from benchmark.planning.unused_flags import note_idle_flags
from benchmark.plugins.loading import load_plugins
from benchmark.selection.evidence import Evidence, InnerFolds, UnlabelledGain
from benchmark.selection.folder import ROOT, SelectionFolder
from benchmark.selection.photos import read_data
from benchmark.selection.rules import (
    ACCURACY,
    BALANCED_ACCURACY,
    DecisionRule,
    HeldOut,
    rule_for,
)
from benchmark.selection.shortlist import (
    FOLDS,
    shortlist,
    with_labels,
)
from benchmark.selection.summary import ClassReport, Selection
from benchmark.stats.rows import clusterings, recall_and_precision
from benchmark.storage.records import NO_UNLABELLED, WEIGHTS_FILE, Record, Spec
from benchmark.storage.store import Store
from benchmark.suite.model import Suite, load_suite
from benchmark.train.build import conditions, set_up
from benchmark.train.loop import TrainState, predict_rows, train
from benchmark.train.model import Model, StoredModel
from benchmark.train.reuse import is_current
from benchmark.train.weights import dump_weights, is_whole, load_weights
from benchmark.util.files import write_atomically
from benchmark.util.text import csv_text

log = logging.getLogger("benchmark")


class FoldRunner(Runner):
    """A runner that trains a fold again if it lacks the weights, which predict its rows."""

    def reusable(self, spec: Spec) -> Record | None:
        record = super().reusable(spec)
        return record if record and _has_weights(record) else None


def _has_weights(record: Record) -> bool:
    return record.folder is not None and is_whole(record.folder / WEIGHTS_FILE)


def prepare(
    request: Suite, progress: bool, metric: str | None = None
) -> tuple[Suite, Dataset, Grid, SelectionFolder]:
    if len(request.labels) != 1:
        raise InputError("bench select makes one model. Give --labels one value.")
    out = request.out if "out" in request.model_fields_set else ROOT
    reading = load_suite(request, out=out.expanduser(), folds=request.folds or FOLDS)
    load_plugins(reading.plugin)
    reading, dataset = read_data(reading, progress)
    if metric and not dataset.problem.has_classes:
        raise InputError("a measured target is scored by its RMSE. Leave out --metric.")
    folder = SelectionFolder.of(request, dataset)
    (labels,) = label_budgets(reading, dataset, lambda note: None)
    dataset = with_labels(dataset, labels, request.seeds[0])

    suite = shortlist(load_suite(reading, out=folder.path), dataset)
    grid = build_grid(suite, progress, [dataset])
    note_idle_flags(suite, grid)
    return suite, dataset, grid, folder


def plan(request: Suite, progress: bool, metric: str | None) -> list[tuple[Job, bool]]:
    """Each fold's run, and whether it would be reused."""
    suite, _, grid, _ = prepare(request, progress, metric)
    store = Store(suite.out)

    def is_reused(job: Job) -> bool:
        record = None if suite.force else store.finished(job.spec)
        return record is not None and _has_weights(record) and is_current(record, job.dataset)

    return [(job, is_reused(job)) for job in grid.jobs]


def select(request: Suite, progress: bool, metric: str | None = None) -> Selection:
    suite, dataset, grid, folder = prepare(request, progress, metric)
    folder.check()
    rows = _scored_in_every_repeat(grid.jobs)
    y, rule = dataset.y_train[rows], rule_for(dataset, rows, metric)
    folds = _inner_folds(grid.jobs, rows)
    unlabelled = np.flatnonzero(~has_label(dataset.y_train))

    with FoldRunner(suite, progress) as runner:
        # Cross-validate the shortlist.
        grid = runner.placed(grid)
        held_out = _held_out(grid.jobs, runner, rows)
        jobs = {_name(job.spec): job for job in grid.jobs}
        if all(jobs[name].method.uses_unlabelled for name in held_out):
            raise InputError(f"every model of the labels alone failed. See {suite.out}.")

        # Another selection may have finished meanwhile. From here on, it would have to wait.
        runner.enter_context(runner.store.lock("model"))
        folder.check()

        # Refit the members on all the labels.
        evidence = Evidence(y, rule, folds, dataset.dependence[rows])
        members = evidence.members(held_out)
        files = {name: _refit(jobs[name], folder, suite.force) for name in members}
        model = Model.of(folder.model, files, rule.blend(members, y))
        if isinstance(rule, DecisionRule):
            rule = _fit_decision(model, rule, evidence, members, dataset)
            evidence = replace(evidence, rule=rule)

        # Say what to expect of it.
        outputs = evidence.nested_outputs(held_out)
        answers = rule.answers(outputs)
        classes = None
        if isinstance(rule, DecisionRule):
            recall, precision = recall_and_precision(answers, y, rule.shares)
            of_other_rule = evidence.means(rule.other.answers(outputs))
            classes = ClassReport(model.classes, rule, recall, precision, of_other_rule)
        selection = Selection(
            dataset=dataset.name,
            labels=len(dataset.y_train) - len(unlabelled),
            unlabelled=len(unlabelled),
            held_out=len(rows),
            encoder=dataset.encoder.name if dataset.encoder else None,
            leak_notes=dataset.leak_notes,
            folds=len(folds),
            repeats=len(set(suite.seeds)),
            metric=rule.metric,
            scores=evidence.scores(held_out),
            labels_only=[name for name in held_out if not jobs[name].method.uses_unlabelled],
            lost=sorted(jobs.keys() - held_out.keys()),
            members=list(members),
            comparison=_unlabelled_gain(evidence, held_out, jobs, runner, rows),
            expected=evidence.estimates(answers),
            no_model=rule.no_model,
            of_no_model=evidence.means(rule.answers_of_no_model(y)),
            tested=_test_scores(model, dataset),
            classes=classes,
            budget=suite.budget,
            out=folder.path,
        )

        weights, source = model.decision_weights, folder.source
        folder.save(
            StoredModel(files=files, blend=model.blend, decision_weights=weights, source=source),
            _predictions_csv(model, dataset, unlabelled),
            selection.render("md"),
            json.dumps(selection.summary(), indent=1) + "\n",
        )
    return selection


def _scored_in_every_repeat(jobs: list[Job]) -> np.ndarray:
    """The held-out rows. Some labelled rows only ever train, such as the only one of a class."""
    scored = defaultdict(list)
    for (seed, _), job in {(job.spec.seed, job.spec.fold): job for job in jobs}.items():
        scored[seed].append(job.split.scored)
    return reduce(np.intersect1d, (np.unique(np.concatenate(rows)) for rows in scored.values()))


def _inner_folds(jobs: list[Job], rows: np.ndarray) -> InnerFolds:
    """The first repeat's folds, within the held-out rows. So they too respect groups and time."""
    first = {job.spec.fold: job for job in jobs if job.spec.seed == jobs[0].spec.seed}
    splits = [job.split for job in first.values()]
    return [(np.isin(rows, split.labelled), np.isin(rows, split.scored)) for split in splits]


def _fit_decision(
    model: Model, rule: DecisionRule, evidence: Evidence, members: HeldOut, dataset: Dataset
) -> DecisionRule:
    """Gives the model the classes' shares, and has it answer by the rule that is returned."""
    assert model.blend
    unlabelled = ~has_label(dataset.y_train)
    if unlabelled.sum() >= FEW_PER_CLASS * len(model.classes):
        outputs = model.blend(members), model.of_inputs(dataset.x_train[unlabelled])
        dependence = dataset.dependence[unlabelled]
        clusters = evidence.clusterings, clusterings(dependence.groups, dependence.times)
        rule = rule.with_estimated_shares(evidence.y, *outputs, clusters)
    model.blend = replace(model.blend, shares=rule.shares.tolist())
    if rule.metric == BALANCED_ACCURACY:
        model.decision_weights = (rule.decision_shares / rule.shares).tolist()
    return rule


def _test_scores(model: Model, dataset: Dataset) -> dict[str, float]:
    if not len(y := dataset.y_test):
        return {}
    problem, outputs = dataset.problem, model.of_inputs(dataset.x_test)
    if not problem.has_classes:
        return {problem.metric: problem.error(outputs, y)}
    hits = model.decide(outputs) == y
    recalls = [hits[y == label].mean() for label in np.unique(y)]
    return {ACCURACY: 100 * float(hits.mean()), BALANCED_ACCURACY: 100 * float(np.mean(recalls))}


def _name(spec: Spec) -> str:
    """A candidate's name. It has the backbone, as the baseline may run on several."""
    return spec.title if spec.backbone == "mlp" else f"{spec.title} ({spec.backbone})"


def _held_out(jobs: list[Job], runner: Runner, rows: np.ndarray) -> HeldOut:
    """The outputs for the held-out rows, of each method whose every fold finished."""
    records = runner.run(Grid(jobs, []))
    seeds = sorted({job.spec.seed for job in jobs})
    shape = len(seeds), len(rows), jobs[0].dataset.classes
    found: HeldOut = defaultdict(lambda: np.zeros(shape))
    lost = {_name(job.spec) for job, r in zip(jobs, records, strict=True) if r.status != "ok"}
    for job, record in zip(jobs, records, strict=True):
        if (name := _name(job.spec)) not in lost:
            scored = np.intersect1d(job.split.scored, rows)
            p = _predictions(record, job.dataset.x_train[scored])
            found[name][seeds.index(job.spec.seed), np.searchsorted(rows, scored)] = p
    return dict(found)


def _predictions(record: Record, x: np.ndarray) -> np.ndarray:
    assert record.folder
    return predict_rows(load_weights(record.folder, WEIGHTS_FILE)[0], x)


def _unlabelled_gain(
    evidence: Evidence, held_out: HeldOut, jobs: dict[str, Job], runner: Runner, rows: np.ndarray
) -> UnlabelledGain | None:
    ours = {name: p for name, p in held_out.items() if jobs[name].method.uses_unlabelled}
    alone = {name: p for name, p in held_out.items() if name not in ours}
    dataset = next(iter(jobs.values())).dataset
    if not ours or has_label(dataset.y_train).all():
        return None
    found = evidence.gain(ours, alone)
    if not found.beats_labels_alone:
        return found

    # It may just be a better model. So it must also beat itself without the unlabelled rows.
    method = jobs[found.method].spec.method
    suite = load_suite(runner.suite, controls=NO_UNLABELLED)
    grid = runner.placed(build_grid(suite, datasets=[dataset]))
    controls = [job for job in grid.jobs if job.spec.control and job.spec.method == method]
    control = _held_out(controls, runner, rows) if controls else {}

    # A rival that failed might have been ahead.
    untested = [n for n, job in jobs.items() if not job.method.uses_unlabelled and n not in alone]
    untested += [] if control else [f"{method}/{NO_UNLABELLED}"]
    return evidence.gain(ours, alone | control)._replace(untested=tuple(untested))


def _refit(job: Job, folder: SelectionFolder, force: bool) -> str:
    """Fits a member to all the labels, unless that was done before, and names its file."""
    spec = job.spec.model_copy(update={"folds": 0, "fold": 0, "split": "test"})
    path = folder.member(spec)
    if force or not is_whole(path):
        log.warning("fitting %s to all the labels.", _name(spec))
        device = job.device if torch.cuda.is_available() else "cpu"  # the GPU may be a cluster's
        whole = replace(job, spec=spec, device=device)
        with conditions(whole):
            method, data = set_up(whole)
            keys = list(method.state_dict())
            for _ in train(method, method.stages(data), TrainState()):
                pass
        write_atomically(path, dump_weights(method, keys, job.dataset.stored_intake))
    return path.name


def _predictions_csv(model: Model, dataset: Dataset, unlabelled: np.ndarray) -> str:
    """The answers for the unlabelled rows, each numbered within its own file."""
    places = dataset.train_rows[unlabelled]
    extra: dict[str, list[Any]] = {"row": places.tolist()}
    if len(dataset.parts) > 1:
        names, sizes = zip(*dataset.parts, strict=True)
        starts = np.cumsum([0, *sizes])
        parts = np.searchsorted(starts, places, "right") - 1
        extra = {"row": (places - starts[parts]).tolist(), "source": [names[n] for n in parts]}
    if dataset.files:
        extra["file"] = [dataset.files[place] for place in places]
    rows = model.rows(model.of_inputs(dataset.x_train[unlabelled]), extra) if len(places) else []
    answer = ["predicted", "confidence"] if dataset.problem.has_classes else ["predicted"]
    header = list(dict.fromkeys(["row", *answer, *extra]))
    return csv_text(rows, header)
