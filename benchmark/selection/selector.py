"""Races a shortlist, blends the best, and fits them to all the labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from benchmark.data.dataset import Dataset, has_label
from benchmark.data.splits import FEW_PER_CLASS, available_labels
from benchmark.errors import InputError
from benchmark.planning.datasets import label_budgets
from benchmark.planning.grid import Grid, build_grid
from benchmark.planning.job import Job
from benchmark.planning.unused_flags import note_idle_flags
from benchmark.plugins.loading import load_plugins
from benchmark.selection.class_report import ClassReport
from benchmark.selection.evidence import Evidence
from benchmark.selection.folder import ROOT, SelectionFolder
from benchmark.selection.folds import (
    Bar,
    FoldRunner,
    has_weights,
    inner_folds,
    name_of,
    scored_in_every_repeat,
)
from benchmark.selection.photos import read_data
from benchmark.selection.race import Race
from benchmark.selection.result import Refit, given_classes
from benchmark.selection.row_files import held_out_csv, names_of, predictions_csv, records_of
from benchmark.selection.rules import ACCURACY, BALANCED_ACCURACY, DecisionRule, HeldOut, rule_for
from benchmark.selection.shortlist import FOLDS, shortlist, with_labels
from benchmark.selection.summary import Selection
from benchmark.stats.rows import clusterings
from benchmark.storage.store import Store
from benchmark.suite.model import Suite, load_suite
from benchmark.train.abstention import Conformal, Limits
from benchmark.train.build import conditions, set_up
from benchmark.train.loop import TrainState, train
from benchmark.train.model import Model, StoredModel
from benchmark.train.reuse import is_current
from benchmark.train.weights import dump_weights, is_whole
from benchmark.util.files import write_atomically


class Prepared(NamedTuple):
    """A selection's request with its shortlist, its data, its folds and its folder."""

    suite: Suite
    dataset: Dataset
    grid: Grid
    folder: SelectionFolder


def prepare(
    request: Suite, progress: bool, metric: str | None = None, last_winners: bool = False
) -> Prepared:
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

    methods = [name.split()[0] for name in folder.earlier()[1]["scores"]] if last_winners else None
    suite = shortlist(load_suite(reading, out=folder.path, methods=methods), dataset)
    grid = build_grid(suite, progress, [dataset])
    note_idle_flags(suite, grid)
    return Prepared(suite, dataset, grid, folder)


def plan(request: Suite, progress: bool, metric: str | None) -> list[tuple[Job, bool]]:
    """Each fold's run, and whether it would be reused. The race may spare some."""
    suite, _, grid, _ = prepare(request, progress, metric)
    store = Store(suite.out)

    def is_reused(job: Job) -> bool:
        record = None if suite.force else store.finished(job.spec)
        return record is not None and has_weights(record) and is_current(record, job.dataset)

    return [(job, is_reused(job)) for job in grid.jobs]


def select(request: Suite, progress: bool, metric: str | None = None) -> Selection:
    suite, dataset, grid, folder = prepare(request, progress, metric)
    folder.check()
    rows = scored_in_every_repeat(grid.jobs)
    y, rule = dataset.y_train[rows], rule_for(dataset, rows, metric)
    evidence = Evidence(y, rule, inner_folds(grid.jobs, rows), dataset.dependence[rows])
    labels = available_labels(dataset, "test")

    with FoldRunner(suite, progress) as runner:
        # Race the shortlist.
        race = Race(runner.placed(grid).jobs, rows, evidence, runner)
        held_out, stopped = race.run()
        if not held_out.keys() & race.labels_only:
            raise InputError(f"every model of the labels alone failed. See {suite.out}.")

        # Another selection may have finished meanwhile. From here on, it would have to wait.
        runner.enter_context(runner.store.lock("model"))
        folder.check()

        # Fit the members to all the labels.
        members = evidence.members(held_out)
        files = _fit_members([*members], race.jobs, folder, runner.bar)
        model = Model.of(folder.model, files, rule.blend(members, y))
        if isinstance(rule, DecisionRule):
            rule = _with_shares(rule, model, evidence, members, dataset)
            _answer_by(rule, model)
            race = race._replace(evidence=(evidence := replace(evidence, rule=rule)))

        # Say what to expect of it, when to abstain, and which labels to doubt.
        nested = evidence.nested_outputs(held_out)
        answers, stated = rule.answers(nested), rule.stated(nested)
        model.conformal = Conformal.fit(rule.conformal_scores(stated, y), rule.row_weights(y))
        order, doubtful = rule.by_doubt(stated.mean(0), y)
        has_unlabelled = labels < len(dataset.y_train)
        selection = Selection(
            model=model,
            out=folder.path,
            given=given_classes(folder.data, model),
            dataset=dataset.name,
            labels=labels,
            unlabelled=len(dataset.y_train) - labels,
            held_out=len(rows),
            encoder=dataset.encoder.name if dataset.encoder else None,
            leak_notes=dataset.leak_notes,
            folds=len(evidence.folds),
            repeats=len(set(suite.seeds)),
            metric=rule.metric,
            scores=evidence.scores(held_out) | stopped,
            labels_only=race.labels_only,
            stopped=[*stopped],
            lost=sorted({name_of(job.spec) for job in race.jobs} - {*held_out, *stopped}),
            comparison=race.unlabelled_gain(held_out, [*stopped]) if has_unlabelled else None,
            expected=evidence.estimates(answers),
            no_model=rule.no_model,
            of_no_model=evidence.means(rule.answers_of_no_model(y)),
            tested=_test_scores(model, dataset),
            classes=ClassReport.of(model.classes, evidence, nested),
            doubtful=records_of(names_of(dataset, rows[order[:doubtful]])),
            budget=suite.budget,
        )
        _save_model(model, files, dataset, folder)
        outputs = held_out_csv(model, dataset, rows[order], stated.mean(0)[order], doubtful)
        folder.save_account(selection, outputs)
    return selection


def refit(request: Suite, progress: bool, metric: str | None = None) -> Refit:
    """Fits the last selection's members to today's labels, and keeps its calibration."""
    suite, dataset, grid, folder = prepare(request, progress, metric, last_winners=True)
    with FoldRunner(suite, progress) as runner, runner.store.lock("model"):
        folder.check(held_out=False)
        (earlier, summary), jobs = folder.earlier(), runner.placed(grid).jobs
        classes = dataset.intake.classes if dataset.intake and earlier.blend else None
        for differs, what in (
            (bool(earlier.blend) != dataset.problem.has_classes, "--task"),
            (earlier.files.keys() - {name_of(job.spec) for job in jobs}, "--backbone"),
            (summary.get("encoder") != (dataset.encoder and dataset.encoder.name), "--encoder"),
            (metric and metric != summary["metric"], "--metric"),
            (classes and classes != [*summary.get("class_shares", ())], "set of classes"),
        ):
            if differs:
                raise InputError(f"{folder.model} is for another {what}. Leave out --refit.")

        files = _fit_members([*earlier.files], jobs, folder, runner.bar)
        model = Model.of(folder.model, files, earlier.blend)
        model.conformal = earlier.conformal
        rule = rule_for(dataset, scored_in_every_repeat(jobs), summary["metric"])
        if isinstance(rule, DecisionRule) and (blend := earlier.blend):
            estimated = blend.shares != blend.trained_shares
            _answer_by(replace(rule, shares=np.array(blend.shares)) if estimated else rule, model)

        given, labels = given_classes(folder.data, model), available_labels(dataset, "test")
        found = Refit(model, folder.path, given, summary, labels)
        _save_model(model, files, dataset, folder)
        folder.save_refit(found)
    return found


def _fit_members(
    names: list[str], jobs: list[Job], folder: SelectionFolder, bar: Bar
) -> dict[str, str]:
    """Fits each to all the labels, unless that was done before, and names its file."""
    bar.begin(f"Fitting {len(names)} of the methods to all the labels", len(names))
    by_name, files = {name_of(job.spec): job for job in jobs}, {}
    for name in names:
        job = by_name[name]
        spec = job.spec.model_copy(update={"folds": 0, "fold": 0, "split": "test"})
        if not is_whole(path := folder.member(spec)) or folder.request.force:
            # The GPU may be a cluster's.
            job = replace(job, spec=spec, device=job.device if torch.cuda.is_available() else "cpu")
            with conditions(job):
                method, data = set_up(job)
                keys, state = list(method.state_dict()), TrainState()
                for _ in train(method, method.stages(data), state):
                    bar.reach(spec, state.step)
            write_atomically(path, dump_weights(method, keys, job.dataset.stored_intake))
        bar.reach(spec, spec.total_steps)
        files[name] = path.name
    return files


def _with_shares(
    rule: DecisionRule, model: Model, evidence: Evidence, members: HeldOut, dataset: Dataset
) -> DecisionRule:
    """The rule with the classes' shares among the unlabelled rows, if those differ."""
    assert model.blend
    unlabelled = ~has_label(dataset.y_train)
    if unlabelled.sum() < FEW_PER_CLASS * len(model.classes):
        return rule
    outputs = model.blend(members), model.of_inputs(dataset.x_train[unlabelled])
    dependence = dataset.dependence[unlabelled]
    clusters = evidence.clusterings, clusterings(dependence.groups, dependence.times)
    return rule.with_estimated_shares(evidence.y, *outputs, clusters)


def _answer_by(rule: DecisionRule, model: Model) -> None:
    """Gives the model the rule's shares, and has it answer as the rule does."""
    assert model.blend
    trained, shares = rule.trained_shares.tolist(), rule.shares.tolist()
    model.blend = replace(model.blend, trained_shares=trained, shares=shares)
    if rule.metric == BALANCED_ACCURACY:
        model.decision_weights = (rule.decision_shares / rule.shares).tolist()


def _save_model(
    model: Model, files: dict[str, str], dataset: Dataset, folder: SelectionFolder
) -> None:
    if dataset.inputs == "vectors":  # an encoder's features have no unit to change
        columns = dataset.x_train[:, : -dataset.encoder.size if dataset.encoder else None]
        model.limits = Limits.fit(columns) if columns.size else None
    stored = StoredModel(
        files=files, blend=model.blend, decision_weights=model.decision_weights,
        source=folder.source, conformal=model.conformal, limits=model.limits,
    )  # fmt: skip
    folder.save(stored, predictions_csv(model, dataset))


def _test_scores(model: Model, dataset: Dataset) -> dict[str, float]:
    if not len(y := dataset.y_test):
        return {}
    problem, outputs = dataset.problem, model.of_inputs(dataset.x_test)
    if not problem.has_classes:
        return {problem.metric: problem.error(outputs, y)}
    hits = model.decide(outputs) == y
    recalls = [hits[y == label].mean() for label in np.unique(y)]
    return {ACCURACY: 100 * float(hits.mean()), BALANCED_ACCURACY: 100 * float(np.mean(recalls))}
