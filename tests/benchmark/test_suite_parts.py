"""A suite with further requests under `also`."""

from pathlib import Path

import pytest
import yaml

import benchmark
from benchmark import InputError

SUITE = """
methods: logistic
datasets: digits
labels: 20
seeds: 0-1
no_supervised: true
device: cpu
also:
- {methods: gcn, datasets: sbm, labels: 80, no_supervised: true, set: {steps: 60, hidden: 16}}
- {methods: ridge, datasets: diabetes, labels: 50, no_supervised: true}
"""


@pytest.fixture(autouse=True)
def suite_file(isolated):
    Path("mine.yaml").write_text(SUITE)


def runs(**options):
    return [run.spec for run in benchmark.plan("mine.yaml", **options)]


def test_each_request_keeps_its_own_data_task_and_seeds(in_this_process):
    records = benchmark.run("mine.yaml", out="elsewhere")
    assert [(r.method, r.dataset, r.labels, r.task, r.seed, r.status) for r in records] == [
        ("logistic", "digits", 20, "classification", 0, "ok"),
        ("logistic", "digits", 20, "classification", 1, "ok"),
        ("gcn", "sbm", 80, "classification", 0, "ok"),
        ("ridge", "diabetes", 50, "regression", 0, "ok"),
    ]
    assert len(benchmark.load_records("elsewhere")) == 4


def test_flags_for_how_to_run_reach_every_request():
    specs = runs(seeds=7, split="dev", init_seed=3, precision="bf16", set="gcn.hidden=6")
    assert [(s.seed, s.split, s.init_seed, s.precision) for s in specs] == [
        (7, "dev", 3, "bf16")
    ] * 3
    assert (specs[1].settings["hidden"], specs[1].settings["steps"]) == (6, 60)
    with pytest.raises(InputError, match="m2 is not in this run"):
        runs(set="m2.z=3")


@pytest.mark.parametrize("flag", [{"methods": "m2"}, {"labels": 30}, {"datasets": "digits"}])
def test_a_flag_for_what_to_run_leaves_the_further_requests_out(flag, caplog):
    assert {spec.dataset for spec in runs(**flag)} == {"digits"}
    assert "`also` are left out" in caplog.text


def test_a_run_that_two_requests_share_is_planned_once():
    shared = {"datasets": "digits", "labels": 20}
    planned = benchmark.plan(methods="m2", **shared, also=[{"methods": "vat", **shared}])
    assert [run.spec.method for run in planned] == ["m2", "supervised", "vat"]


def test_data_beside_the_file_is_found_for_every_request():
    Path("folder").mkdir()
    Path("folder/table.csv").touch()
    Path("folder/suite.yaml").write_text("also: [{datasets: table.csv}]")
    (part,) = benchmark.load_suite("folder/suite.yaml").also
    assert part.datasets == (str(Path("folder/table.csv").absolute()),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("also: gcn", "a list of requests"),
        ("also: [gcn]", "a list of requests"),
        ("also: [{}, {lables: 3}]", "request 2 under `also`.*lables"),
        ("also: [{seeds: x}]", "request 1 under `also`.*seeds"),
        ("also: [{out: there}]", "`out` is for the whole suite"),
        ("also: [{also: [{}]}]", "`also` is for the whole suite"),
    ],
)
def test_a_bad_request_is_named(text, message):
    Path("mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        benchmark.load_suite("mine.yaml")


def test_the_tuner_takes_the_first_request_and_says_so(in_this_process, caplog):
    result = benchmark.tune("mine.yaml", trials=1)
    assert [study.method for study in result.studies] == ["logistic"]
    assert "are not tuned" in caplog.text
    assert "also" not in yaml.safe_load(Path("tuned.yaml").read_text())


def test_the_gate_judges_every_request(in_this_process):
    assert benchmark.check("mine.yaml", update=True, repeats=3, seeds=0).passed
    verdict = benchmark.check("mine.yaml", seeds=0, set="gcn.lr=1e-9")
    statuses = {finding.key.method: finding.status for finding in verdict.findings}
    assert statuses == {"logistic": "ok", "gcn": "regressed", "ridge": "ok"}


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("{methods: vat, datasets: digits, ablate: true}", "not controls"),
        ("{methods: logistic, datasets: digits, labels: 20, set: {c: 9}}", "in 2 forms"),
    ],
)
def test_the_gate_refuses_a_request_that_it_cannot_judge(part, message):
    Path("mine.yaml").write_text(f"{SUITE}- {part}")
    with pytest.raises(InputError, match=message):
        benchmark.check("mine.yaml", update=True)
