import json
from xml.etree import ElementTree

import pytest
from made_records import record

import benchmark
from benchmark.gate.baseline import CellKey, make_baseline, read_baseline, require_same_data
from benchmark.gate.result import judge
from benchmark.suite.model import suite_path

SUITE = "methods: supervised\ndatasets: digits\nlabels: 100\nbudget: smoke\njobs: 1\n"


def baseline_of(errors):
    return make_baseline([record(error=e, init_seed=n) for n, e in enumerate(errors)])


def test_tolerance_follows_the_noise_down_to_a_floor():
    # sd 1 over 5 runs: t(0.995, 4) = 4.604, times sqrt(1 + 1/5)
    assert baseline_of([9, 9, 10, 11, 11]).cells[0].tolerance == pytest.approx(5.0435, abs=1e-3)
    # two standard errors of 10% on 1,000 rows
    assert baseline_of([10, 10, 10]).cells[0].tolerance == pytest.approx(1.8974, abs=1e-3)
    assert baseline_of([0, 0, 0]).cells[0].tolerance == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("runs", "statuses", "passed", "message"),
    [
        ([record(error=11.8)], ["ok"], True, "passed"),
        ([record(error=12)], ["regressed"], False, "dropped by 2.00 points"),
        (
            [record(error=12, settings={"lr": 9}, code="x")],
            ["regressed"],
            False,
            "lr 0.1 to 9, the code",
        ),
        ([record(error=8)], ["improved"], True, "--update"),
        (
            [record(error=None, status="diverged", failure="at step 3")],
            ["diverged"],
            False,
            "step 3",
        ),
        ([record(error=None, status="failed", failure="a\n<&\x1b")], ["failed"], False, "<&"),
        ([record("adgm")], ["missing", "new"], False, "no longer runs"),
        ([record(), record("adgm")], ["ok", "new"], True, "not judged"),
    ],
)
def test_verdicts(runs, statuses, passed, message):
    verdict = judge(baseline_of([10, 10, 10]), runs)
    assert [finding.status for finding in verdict.findings] == statuses
    assert verdict.passed == passed and message in verdict.render()
    suite = ElementTree.fromstring(verdict.render("junit"))[0]
    assert len(suite) == len(statuses)
    assert len(suite.findall("*/failure")) == int(suite.get("failures")) == (not passed)


@pytest.mark.slow
def test_the_gate_from_end_to_end(bench, tmp_path):
    (suite := tmp_path / "mine.yaml").write_text(SUITE)
    path, out = tmp_path / "mine.baseline.json", tmp_path / "results/check"
    status, _, err = bench("check", suite)
    assert status == 2 and "--update" in err
    assert bench("check", suite, "--update", "--repeats", 3)[0] == 0
    assert len(set(read_baseline(path).cells[0].errors)) > 1
    written = path.read_bytes()

    assert bench("check", suite, "--init-seed", 101)[0] == 0
    assert len(benchmark.load_records(out)) == 4  # retrained, though that very run was there
    status, printed, _ = bench("check", suite, "--set", "lr=1e-6")
    assert status == 1 and "supervised (mlp) digits/100 regressed" in printed
    assert "FAILED" in (out / "summary.md").read_text("utf-8")
    assert ElementTree.parse(out / "junit.xml").find(".//failure").get("type") == "regressed"

    for change in ("seeds: 1", "split: dev"):
        suite.write_text(SUITE + change)
        status, _, err = bench("check", suite)
        assert status == 2 and "other splits" in err
    suite.write_text(SUITE.replace("100", "50"))
    assert "other datasets or label budgets" in bench("check", suite)[2]
    suite.write_text(SUITE)
    content = json.loads(written)
    content["cells"][0]["data"] = "other"
    path.write_text(json.dumps(content))
    status, _, err = bench("check", suite)
    assert status == 2 and "other digits data" in err
    assert len(benchmark.load_records(out)) == 5


def test_a_diverged_run_leaves_the_baseline_alone(tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text(SUITE)
    (path := tmp_path / "mine.baseline.json").write_text("as it was")
    diverged = [record(error=None, status="diverged")]
    monkeypatch.setattr("benchmark.gate.check.retrain", lambda *suite, **options: diverged)
    assert not benchmark.check("mine.yaml", update=True).passed
    assert path.read_text() == "as it was"


@pytest.mark.parametrize("name", ["notes.json", "out/summary.md", "out/junit.xml"])
def test_a_file_of_the_users_is_replaced_only_with_force(tmp_path, monkeypatch, name):
    (tmp_path / "mine.yaml").write_text(SUITE)
    (tmp_path / "out").mkdir()
    (path := tmp_path / name).write_text("mine")
    monkeypatch.setattr(
        "benchmark.gate.check.retrain", lambda suite, progress: [record(init_seed=suite.init_seed)]
    )
    options = {"update": True, "baseline": "notes.json", "out": "out"}
    with pytest.raises(benchmark.InputError, match="--force"):
        benchmark.check("mine.yaml", **options)
    assert path.read_text() == "mine"
    assert benchmark.check("mine.yaml", force=True, **options).passed
    assert benchmark.check("mine.yaml", **options).passed and path.read_text() != "mine"


def test_the_shipped_baseline_covers_the_shipped_suite():
    baseline = read_baseline(suite_path("ci").with_suffix(".baseline.json"))
    planned = {CellKey.of(run.spec): run.spec.digests.data for run in benchmark.plan("ci")}
    assert {CellKey.of(cell): cell.data for cell in baseline.cells} == planned


def test_a_baseline_of_another_scenario_is_refused():
    faded = [record(init_seed=seed, scenario={"augmentation": "fade"}) for seed in range(3)]
    require_same_data(make_baseline(faded), faded, "baseline.json")
    with pytest.raises(benchmark.InputError, match="another task or scenario"):
        require_same_data(make_baseline(faded), [record()], "baseline.json")
