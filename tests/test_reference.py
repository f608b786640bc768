"""The committed tables and the figures in the docs are those of the committed records."""

import re
from functools import cache
from itertools import product

import numpy as np
import pytest

import benchmark
from benchmark.data.uci import TABLES
from benchmark.planning.entries import choose_entries, methods_at
from benchmark.planning.identity import code_digest
from benchmark.planning.variants import tuned
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.resolve import resolve
from benchmark.storage.migrations import retired_settings
from benchmark.storage.store import Store
from benchmark.suite.model import parts_of, shipped_suites
from benchmark.util.shipped import REFERENCE
from docs.generate.lookup import ROOT, everything, find, records
from docs.generate.pages import MARKED_TABLE, texts, with_tables
from docs.generate.pages import TABLES as TABLE_MAKERS
from docs.generate.vectors import ENCODED, encoded
from methods.registry import registered

pytestmark = pytest.mark.xdist_group("reference")  # they share what is read once


def test_the_generated_tables_are_those_of_the_records():
    outdated = [str(path) for path, text in texts().items() if path.read_text("utf-8") != text]
    assert not outdated, "run: python -m docs.generate"


def test_a_marked_table_is_replaced_and_the_text_around_it_kept():
    page = "Before.\n\n<!-- generated: one_label -->\n| Old |\n|---|\n\n| Other |\n"
    before, new, other = with_tables(page).split("\n\n")
    assert (before, other) == ("Before.", "| Other |\n")
    errors = [r.error for r in records() if (r.method, r.labels) == ("freematch", 10)]
    assert "Old" not in new and f"| {np.mean(errors):.2f} ± {np.std(errors, ddof=1):.2f} |" in new


def test_every_generated_table_is_on_one_page():
    marked = [name for text in texts().values() for _, name in MARKED_TABLE.findall(text)]
    assert sorted(marked) == sorted(TABLE_MAKERS)


def test_the_records_are_packed_and_take_under_15_mb():
    assert not list(REFERENCE.rglob("result.json")), "run: python -m docs.generate"
    patterns = "*.*", "*/*.xz", "*/*-seed0-*/*.png"
    assert sum(path.stat().st_size for kind in patterns for path in REFERENCE.glob(kind)) < 15e6


def target(record):
    embeddings, graph = "encoder" in record.scenario, "graph" in record.scenario
    vectors = embeddings or graph or record.dataset in TABLES or record.task == "regression"
    return RunContext(
        record.dataset, record.labels, colour=record.dataset == "cifar10-jpeg", vectors=vectors,
        embeddings=embeddings, task=record.task, graph=graph,
        long_tailed="imbalance" in record.scenario,
    )  # fmt: skip


def test_no_record_is_stale():
    """Each would be reused if its run were asked for today."""
    digest, stale, tuned_values = cache(code_digest), set(), {}
    for suite in map(benchmark.load_suite, shipped_suites()):
        for found in suite.tuned:
            values, effort = tuned(suite, found.method, found.backbone)
            tuned_values[found.method, found.backbone, effort] = values
    for record in records():
        method = registered()[record.method]
        names = {*record.overrides, *record.control_replaces} - retired_settings(record.method)
        overrides = dict(tuned_values.get((record.method, record.backbone, record.tuning), {}))
        overrides |= {name: record.settings[name] for name in names}
        settings = resolve(
            method, record.budget, record.backbone, record.scale, overrides,
            shortened=record.shortened, target=target(record),
        )  # fmt: skip
        digests = record.digests.model_copy(update={"code": digest(method, record.backbone)})
        today = {"settings": settings.model_dump(mode="json"), "digests": digests}
        found = Store(REFERENCE).finished(record.model_copy(update=today))
        if not found or found.folder.name != record.folder.name:
            stale.add(f"{record.method} ({record.backbone})")
    assert not stale, (
        f"the reference records of {', '.join(sorted(stale))} are not of today's code. If their "
        "results are unchanged, run `bench parity --update`; if not, retrain them."
    )


def entries_of(suite, datasets):
    for dataset, labels in product(datasets, {*suite.labels, *suite.backbone_labels.values()}):
        colour = dataset == "cifar10-jpeg"
        on = RunContext(dataset, labels, colour=colour, vectors=dataset in TABLES)
        for entry in choose_entries(methods_at(suite, on, labels in suite.labels), suite, on):
            if entry.backbone == "mlp" or not on.vectors:  # the others decline a table
                yield entry, dataset, labels


@pytest.mark.parametrize(
    "name",
    ["noiseless-targets", "survey", "kingma2014", "core", "weak-augmentation", "controls", "colour",
     "longer", "tables"],
)  # fmt: skip
def test_a_suite_has_every_seed_of_todays_recipes(name):
    for suite in parts_of(benchmark.load_suite(name)):
        datasets = ["cifar10-jpeg"] if name == "colour" else suite.datasets
        for entry, dataset, labels in entries_of(suite, datasets):
            cell = (entry.method.name, entry.backbone, dataset, labels, entry.control)
            found = [
                r
                for r in records()
                if (r.method, r.backbone, r.dataset, r.labels, r.control) == cell and not r.scenario
                if all(entry.settings.get(key, value) == value for key, value in r.settings.items())
            ]
            assert sorted(r.seed for r in found if r.seed in suite.seeds) == [*suite.seeds], cell


def test_no_seed_is_dropped():
    assert {(record.status, record.split) for record in records()} == {("ok", "test")}
    for result in everything():
        for cell in (result.cell, *result.cell.controls.values()):
            assert sorted(cell.values) == list(range(len(cell.values))), result.row


@pytest.mark.parametrize("labels, backbone", [(100, "mlp"), (20, "cnn")])
def test_every_method_of_the_survey_has_run_without_unlabelled_rows(labels, backbone):
    survey = find("mnist", labels, backbone).values()
    assert [r.name for r in survey if r.row.is_baseline == bool(r.without_unlabelled)] == []


def test_the_encoders_suite_has_every_method_and_seed_on_each_dataset():
    suite = benchmark.load_suite("encoders")
    on = RunContext("banking77", 154, vectors=True, embeddings=True)
    names = {method.name for method in methods_at(suite, on, True)}
    for dataset in ENCODED:
        seeds = {name: sorted(r.cell.values) for name, r in encoded(dataset).items()}
        assert seeds == {name: [*suite.seeds] for name in names}, dataset
        vectors = {run.digests.data for r in encoded(dataset).values() for run in r.cell.ok_runs}
        assert len(vectors) == 1, dataset


@pytest.mark.parametrize("name", ["imbalance", "mismatch", "unlabelled-rows"])
def test_a_scenario_has_every_method_at_every_severity(name):
    suite, key = benchmark.load_suite(name), name.replace("-", "_")
    ran = [r for r in records() if key in r.scenario and r.labels in suite.labels]
    expected = product([*suite.methods, "supervised"], getattr(suite, key))
    assert {(r.method, r.scenario[key]) for r in ran} == set(expected)


def test_no_page_has_a_score_of_its_own():
    scores = {result.cell.score for result in everything()}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        prose = MARKED_TABLE.sub("", page.read_text("utf-8"))
        assert set(re.findall(r"\d+\.\d\d ± \d+\.\d\d", prose)) <= scores, page


def test_built_in_datasets_keep_their_augmentation():
    """It is in no digest, so a change would go on reusing records. Give it a new dataset's name."""
    released = {
        "mnist": "handwriting", "mnist-5k": "handwriting", "digits": "handwriting",
        "fashion-mnist": "garments", "svhn": "house-numbers", "cifar10": "photos",
        "cifar100": "photos",
    }  # fmt: skip
    today = {dataset["name"]: dataset["augmentation"] for dataset in benchmark.list_datasets()}
    assert released.items() <= today.items()
