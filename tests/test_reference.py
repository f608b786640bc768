"""The committed tables and the figures in the docs are those of the committed records."""

import json
import re
import shutil
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import benchmark
from benchmark.data.uci import TABLES
from benchmark.migrations import retired_settings
from benchmark.plan.adaptation import Target
from benchmark.plan.entries import choose_entries, choose_methods
from benchmark.plan.identity import code_digest
from benchmark.plan.recipes import resolve
from benchmark.plan.variants import tuned
from benchmark.records import load_declined
from benchmark.report.metrics import balanced_accuracy
from benchmark.store import Store
from methods.registry import registered

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results/reference"


@cache
def records():
    return benchmark.load_records(REFERENCE)


@cache
def board():
    return benchmark.leaderboard(records(), load_declined(REFERENCE))


def score(row):
    if "error_sd" not in row:  # its table has another metric
        return ""
    spread = "" if row["error_sd"] is None else f" ± {row['error_sd']:.2f}"
    return f"{row['error_mean']:.2f}{spread}"


def test_the_tables_regenerate(tmp_path):
    """From what is committed: a table points to weights where it finds them, and git has none."""
    folder = shutil.copytree(
        REFERENCE, tmp_path / "reference", ignore=shutil.ignore_patterns("*.safetensors")
    )
    made = benchmark.leaderboard(benchmark.load_records(folder), load_declined(folder))
    for format in ("md", "csv"):
        assert (REFERENCE / f"leaderboard.{format}").read_text("utf-8") == made.render(format)
    assert (REFERENCE / "report.md").read_text("utf-8") == benchmark.report(folder).render("md")


def target(record):
    embeddings = "encoder" in record.scenario
    graph = "graph" in record.scenario
    vectors = embeddings or graph or record.dataset in TABLES or record.task == "regression"
    return Target(
        record.dataset,
        record.labels,
        False,
        vectors,
        embeddings,
        record.task,
        graph,
        "imbalance" in record.scenario,
    )


def test_no_record_is_stale():
    """Each would be reused if its run were asked for today."""
    digest, stale, tables = cache(code_digest), set(), benchmark.load_suite("tables")
    for record in records():
        method = registered()[record.method]
        names = {*record.overrides, *record.control_replaces} - retired_settings(record.method)
        overrides = {name: record.settings[name] for name in names}
        if record.tuning and record.dataset in TABLES:
            suite = benchmark.load_suite("mismatch") if record.scenario else tables
            overrides = {**tuned(suite, record.method, record.backbone)[0], **overrides}
        settings = resolve(
            method, record.budget, record.backbone, record.scale, overrides,
            shortened=record.shortened, target=target(record),
        )  # fmt: skip
        digests = record.digests.model_copy(update={"code": digest(method, record.backbone)})
        today = {"settings": settings.model_dump(mode="json"), "digests": digests}
        found = Store(REFERENCE).finished(record.model_copy(update=today))
        if not found or found.folder != record.folder:
            stale.add(f"{record.method} ({record.backbone})")
    assert not stale, (
        f"the reference records of {', '.join(sorted(stale))} are not of today's code. If their "
        "results are unchanged, run `bench parity --update`; if not, retrain them."
    )


def sections():
    """The parts of the results page, each from its heading to the next."""
    return (ROOT / "docs/results.md").read_text("utf-8").split("\n## ")


@pytest.mark.parametrize(
    "name",
    [
        "noiseless-targets",
        "survey",
        "hundred-labels",
        "kingma2014",
        "core",
        "same-backbone",
        "controls",
        "colour",
        "longer",
    ],
)
def test_a_suite_has_every_seed_of_todays_recipes_and_shows_them(name):
    suite = benchmark.load_suite(name)
    datasets = ["cifar10-jpeg"] if name == "colour" else suite.datasets
    own_budgets = {backbone: [labels] for backbone, labels in suite.backbone_labels.items()}
    runs = [
        (entry, dataset, labels)
        for dataset, labels in product(datasets, [*suite.labels, *suite.backbone_labels.values()])
        for on in [Target(dataset, labels)]
        for entry in choose_entries(choose_methods(suite.methods, on), suite, on)
        if labels in own_budgets.get(entry.backbone, suite.labels)
    ]
    (section,) = [part for part in sections() if f"bench run {name} " in part]
    not_run = section.partition("**Not yet run")[2].partition("\n\n")[0]
    for entry, dataset, labels in runs:
        cell = (entry.method.name, entry.backbone, dataset, labels)
        found = [
            record
            for record in records()
            if (record.method, record.backbone, record.dataset, record.labels) == cell
            and (record.control, record.scenario) == (entry.control, {})
            and all(
                entry.settings.get(key, value) == value for key, value in record.settings.items()
            )
        ]
        if f"`{entry.method.name}`" in not_run:
            assert not found, cell
            continue
        assert sorted(record.seed for record in found) == list(suite.seeds), cell
        assert {(record.status, record.split) for record in found} == {("ok", "test")}, cell
        as_methods = [record.model_copy(update={"control": None}) for record in found]
        (row,) = benchmark.leaderboard(as_methods).rows()
        lines = [line for line in section.splitlines() if f"| `{entry.method.name}` |" in line]
        assert any(f"| {score(row)} |" in line for line in lines), cell


def test_the_page_on_tables_has_the_records_balanced_errors():
    suite, page = benchmark.load_suite("tables"), (ROOT / "docs/tables.md").read_text("utf-8")
    header, _, *lines = [line.split("|")[1:-1] for line in page.splitlines() if line.count("|") > 8]
    tables = [name.strip(" `") for name in header[1:7]]

    def error(method, table, control=None):
        runs = [
            r
            for r in records()
            if (r.method, r.dataset, r.control) == (method, table, control) and not r.scenario
        ]
        assert sorted(run.seed for run in runs) == list(suite.seeds)
        return 100 - np.mean([balanced_accuracy(run) for run in runs])

    shown = {name.strip(" `"): [cell.strip() for cell in cells] for name, *cells in lines}
    assert set(tables) == set(suite.datasets)
    assert shown.keys() == {
        m.name for m in choose_methods(suite.methods, Target("", 100, vectors=True))
    }
    for method, (*cells, without) in shown.items():
        errors = [error(method, table) for table in tables]
        assert cells == [f"{value:.1f}" for value in (*errors, np.mean(errors))]
        if without not in ("", "labels alone"):
            assert without == f"{np.mean([error(method, t, 'no_unlabelled') for t in tables]):.1f}"


@pytest.mark.parametrize(
    "page", ["README.md", "docs/results.md", "docs/encoders.md", "docs/fine-tuning.md"]
)
def test_no_page_has_a_score_of_its_own(page):
    shown = re.findall(r"\d+\.\d\d ± \d+\.\d\d", (ROOT / page).read_text("utf-8"))
    controls = json.loads(benchmark.report(REFERENCE).render("json"))["controls"]
    assert shown and set(shown) <= set(map(score, [*board().rows(), *controls]))


def test_built_in_datasets_keep_their_augmentation():
    """It is in no digest, so a change would go on reusing records. Give it a new dataset's name."""
    released = {
        "mnist": "handwriting", "mnist-5k": "handwriting", "digits": "handwriting",
        "fashion-mnist": "garments", "svhn": "house-numbers", "cifar10": "photos",
        "cifar100": "photos",
    }  # fmt: skip
    today = {dataset["name"]: dataset["augmentation"] for dataset in benchmark.list_datasets()}
    assert released.items() <= today.items()


def task_rows(suite):
    """For each method and control of a suite's results, its cells in the order of the columns."""
    found = defaultdict(dict)
    for sheet in board().sheets:
        for column in sheet.columns:
            for row, cell in sheet.present(column).items():
                run = next(iter(cell.runs.values()), None)
                if run and run.problem == PROBLEMS[suite]:
                    found[row.method, None][column] = cell
                    for name, control in cell.controls.items():
                        found[row.method, name][column] = control
    return {key: list(cells.values()) for key, cells in found.items()}


PROBLEMS = {
    "regression": "regression",
    "clustering": "clustering constraints",
    "graphs": "graph",
    "transductive": "score",
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_each_tasks_page_shows_every_method_with_all_its_seeds(name):
    suite, found = benchmark.load_suite(name), task_rows(name)
    page = (ROOT / f"docs/{name.replace('transductive', 'graphs')}.md").read_text("utf-8")
    (section,) = [part for part in page.split("\n## ") if f"bench run {name} " in part]
    assert len(found) > 2
    for (method, control), cells in found.items():
        assert len(cells) == len(suite.datasets) * len(suite.labels)
        assert all(sorted(cell.values) == list(suite.seeds) for cell in cells)
        if name == "regression" and control:
            falls = [
                100 * (1 - a.mean / b.mean) for a, b in zip(found[method, None], cells, strict=True)
            ]
            shown = f" {np.median(falls):+z.1f} |"
        elif name == "regression":
            shown = " | ".join(f"{cell.mean:#.3g}" for cell in cells)
        elif name == "graphs" and control:
            shown = ", ".join(f"{cell.mean:.1f}" for cell in cells)
        else:
            shown = " | ".join(cell.score for cell in cells)
        lines = [line for line in section.splitlines() if line.startswith(f"| `{method}` |")]
        assert any(shown in line for line in lines), (method, control, shown)


@pytest.mark.parametrize("name", ["imbalance", "mismatch", "unlabelled-rows"])
def test_the_page_on_scenarios_shows_every_method_at_every_severity(name):
    suite, key = benchmark.load_suite(name), name.replace("-", "_")
    page = (ROOT / "docs/scenarios.md").read_text("utf-8")
    (sheet,) = [sheet for sheet in board().sheets if sheet.protocol.realistic == key]
    assert {row.method for row in sheet.rows} == {*suite.methods, "supervised"}
    for row in sheet.rows:
        cells = [sheet.at(row, column) for column in sheet.columns]
        assert [cell.ok_runs[0].scenario[key] for cell in cells] == list(getattr(suite, key))
        cells += [control for cell in cells for control in cell.controls.values()]
        assert all(sorted(cell.values) == list(suite.seeds) for cell in cells)
        assert f"| `{row.method}` | {' | '.join(cell.score for cell in cells)} |" in page
