import json
import shlex
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_records import record
from support import doc_example

import benchmark
from benchmark.contract import clauses
from benchmark.engines import local
from benchmark.gate import measure, runs
from benchmark.gate.baseline import CellKey, Expectation, read_baseline, require_same_data
from benchmark.gate.judge import judge
from benchmark.gate.result import CheckResult
from benchmark.suite.model import suite_path
from methods.registry import registered

SUITE = "methods: supervised\ndatasets: digits\nlabels: 100\nbudget: smoke\ndevice: cpu\n"
TWO_CELLS = SUITE.replace("supervised", "vat")
BASELINE = Path("mine.baseline.json")
STORED = Path(__file__).parents[2] / "stored/v2"
NOISE = (-1, -1, 0, 1, 1)  # by initial seed; its sd is 1


def cell_of(errors):
    return Expectation.of([record(error=e, init_seed=n) for n, e in enumerate(errors)])


def cells():
    return {cell.method: cell for cell in read_baseline(BASELINE).cells}


@pytest.fixture
def made_up(monkeypatch):
    """Nothing trains. A run has its title's error here, and noise; `ran` lists the runs."""
    errors = {"vat": 10, "vat/no_unlabelled": 30, "supervised": 30, "ran": []}
    Path("mine.yaml").write_text(TWO_CELLS)

    def finish(spec):
        errors["ran"].append((spec.title, spec.init_seed))
        if (error := errors[spec.title]) is None:
            return record(error=None, status="diverged", **dict(spec))
        return record(error=error + NOISE[spec.init_seed % 5], **dict(spec))

    @contextmanager
    def training(suite, progress):
        suite.out.mkdir(parents=True, exist_ok=True)
        yield lambda jobs: [finish(job.spec) for job in jobs]

    monkeypatch.setattr(runs, "training", training)
    monkeypatch.setattr(measure, "training", training)
    return errors


def test_repeats_that_tie_have_a_floor():
    # Half a standard error of 10% on 1,000 rows, and then two rows.
    assert cell_of([10, 10, 10]).tolerance == pytest.approx(0.4743, abs=1e-3)
    assert cell_of([0, 0, 0]).tolerance == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("name", "tolerances"),
    [
        ("gate_classes", [3.885, 36.502, 20.75]),
        ("gate_tasks", [11.779, 33.083, 33.083, 8.988, 3.99, 3.357]),
    ],
)
def test_a_baseline_of_an_earlier_format_keeps_its_tolerances(name, tolerances):
    baseline = read_baseline(STORED / f"{name}.baseline.json")
    BASELINE.write_bytes(baseline.dump())
    assert read_baseline(BASELINE).format_version == 3
    for stored in baseline.cells, read_baseline(BASELINE).cells:
        assert [cell.tolerance for cell in stored] == pytest.approx(tolerances, abs=1e-3)
        result = judge(CellKey.of(stored[0]), stored[0], [record()], {"lr": 9})
        assert result.passed and result.figures["gain"] == "not measured"


@pytest.mark.parametrize(
    ("records", "status", "passed", "message"),
    [
        ([record(error=15)], "ok", True, "7.38"),
        ([record(error=15.1)], "regressed", False, "5.10"),
        ([record(error=20), record(error=10, init_seed=1)], "ok", True, "15.00"),
        (
            [record(error=16, settings={"lr": 9}, code="x")],
            "regressed",
            False,
            "0.1 to 9, the code",
        ),
        ([record(error=4)], "improved", True, "--update"),
        ([record(error=None, status="diverged", failure="at step 3")], "diverged", False, "step 3"),
        ([record(error=None, status="failed", failure="a\n<&\x1b")], "failed", False, "<&"),
        ([], "missing", False, "10.00"),
    ],
)
def test_a_cells_status(records, status, passed, message):
    cell = cell_of([9, 9, 10, 11, 11])
    result = CheckResult([judge(CellKey.of(cell), cell, records, {})])
    assert [finding.status for finding in result.findings] == [status]
    assert result.passed == passed and message in result.render()
    suite = ElementTree.fromstring(result.render("junit"))[0]
    assert len(suite) == int(suite.get("tests")) == 1
    assert len(suite.findall("*/failure")) == int(suite.get("failures")) == (not passed)


def test_seeds_are_added_until_a_lost_gain_is_caught(made_up):
    made_up["vat/no_unlabelled"] = 14
    assert benchmark.check("mine.yaml", update=True).passed
    vat, supervised = cells().values()
    assert (len(vat.errors), len(vat.control_errors), vat.runs, vat.gain) == (10, 10, 2, 4)
    assert (len(supervised.errors), supervised.runs, supervised.gain) == (5, 1, None)
    assert len(set(made_up["ran"])) == len(made_up["ran"]) == 25

    made_up["ran"].clear()
    assert benchmark.check("mine.yaml").passed
    assert made_up["ran"] == [("vat", 0), ("vat", 1), ("supervised", 0)]
    for name in "summary.md", "junit.xml":
        assert f"{vat.smallest_drop:.2f}" in Path("results/check", name).read_text("utf-8")
    made_up["vat"] = 14
    assert [f.status for f in benchmark.check("mine.yaml").findings] == ["regressed", "ok"]


@pytest.mark.parametrize(("control", "status"), [(10, "blind"), (None, "diverged")])
def test_a_blind_cell_is_written_only_if_it_is_accepted(bench, made_up, control, status):
    made_up["vat/no_unlabelled"] = control
    code, printed, _ = bench("check", "mine.yaml", "--update")
    assert code == 1 and status in printed and not BASELINE.exists()
    assert "--accept-blind vat" in printed and ("vat.steps" in printed) == bool(control)

    assert bench("check", "mine.yaml", "--update", "--accept-blind", "vat")[0] == 0
    assert bench("check", "mine.yaml", "--update")[0] == 0  # the baseline remembers
    code, printed, _ = bench("check", "mine.yaml")
    assert code == 0 and "blind" in printed and cells()["vat"].runs == 1

    made_up["vat/no_unlabelled"] = 30
    assert benchmark.check("mine.yaml", update=True).passed and not cells()["vat"].blind


def test_a_diverged_run_leaves_the_baseline_alone(made_up):
    BASELINE.write_text("as it was")
    made_up["vat"] = None
    assert not benchmark.check("mine.yaml", update=True, accept_blind="vat").passed
    assert BASELINE.read_text() == "as it was"


def test_some_cells_can_be_renewed_or_judged(made_up):
    benchmark.check("mine.yaml", update=True)
    before = cells()
    made_up |= {"vat": 2, "supervised": 50, "ran": []}
    assert benchmark.check("mine.yaml", update=True, only="vat").passed
    assert cells()["vat"].mean == 2 and cells()["supervised"] == before["supervised"]
    assert benchmark.check("mine.yaml", only=["VAT"]).passed
    assert {title for title, _ in made_up["ran"]} == {"vat", "vat/no_unlabelled"}
    assert not benchmark.check("mine.yaml").passed

    with pytest.raises(benchmark.InputError, match="vat, supervised"):
        benchmark.check("mine.yaml", only="m2")
    with pytest.raises(benchmark.InputError, match="other splits"):  # of the cell that is kept
        benchmark.check("mine.yaml", update=True, only="vat", seeds=1)


def test_cells_that_come_and_go(made_up):
    Path("mine.yaml").write_text(SUITE)
    benchmark.check("mine.yaml", update=True)
    Path("mine.yaml").write_text(TWO_CELLS + "no_supervised: true")
    findings = benchmark.check("mine.yaml").findings
    assert [(f.status, f.passed) for f in findings] == [("new", True), ("missing", False)]
    assert benchmark.check("mine.yaml", update=True, only="vat").passed
    assert list(cells()) == ["vat"]


def test_a_changed_default_that_the_suite_overrides_is_seen(made_up, monkeypatch):
    Path("mine.yaml").write_text(TWO_CELLS + "set: {vat.steps: 7}")
    benchmark.check("mine.yaml", update=True)
    assert benchmark.check("mine.yaml", set="vat.lr=0.5").passed

    vat, steps = registered()["vat"], cells()["vat"].defaults["steps"]
    monkeypatch.setattr(vat, "budgets", {"smoke": {"steps": 1}})
    result = benchmark.check("mine.yaml")
    assert [f.status for f in result.findings] == ["untested", "ok"] and not result.passed
    assert f"steps {steps} to 1." in result.render() and "--only vat" in result.render()

    benchmark.check("mine.yaml", update=True, only="supervised")
    assert not benchmark.check("mine.yaml").passed
    benchmark.check("mine.yaml", update=True, only="vat")
    assert benchmark.check("mine.yaml").passed


def test_a_plugin_must_meet_the_contract(made_up, monkeypatch, own_plugins):
    plugin = doc_example("class Agree(")
    Path("agree.py").write_text(plugin)
    Path("mine.yaml").write_text(SUITE.replace("supervised", "agree") + "plugin: agree.py")
    made_up |= {"agree": 10, "agree/no_unlabelled": 30}
    monkeypatch.setattr(clauses, "CLAUSES", (clauses.uses_unlabelled_rows_as_declared,))
    monkeypatch.setattr(clauses, "faults", lambda name: clauses._faults(clauses.Subject(name)))
    result = benchmark.check("mine.yaml", update=True)
    assert result.passed and result.breaches == {"agree": []}

    Path("agree.py").write_text(plugin.replace("data.unlabelled(96)", "data.labelled(96)[0]"))
    result = benchmark.check("mine.yaml")
    assert all(finding.passed for finding in result.findings) and not result.passed
    assert "unlabelled rows" in result.render("md")
    assert ElementTree.parse("results/check/junit.xml").find(".//failure").get("type") == "contract"
    made_up["ran"].clear()
    assert not benchmark.check("mine.yaml", update=True).passed and not made_up["ran"]


def test_a_stopped_update_resumes_unless_a_plugin_changed(
    in_this_process, own_plugins, monkeypatch
):
    suite = SUITE + "plugin: patch.py\nset: {steps: 5}"
    Path("mine.yaml").write_text(suite)
    Path("patch.py").write_text("RATE = 1")
    execute, trained = local.execute, []

    def update(stop_at=None):
        def counting(job):
            if job.spec.init_seed == stop_at:
                raise KeyboardInterrupt
            trained.append(job.spec.init_seed)
            return execute(job)

        trained.clear()
        monkeypatch.setattr(local, "execute", counting)
        return benchmark.check("mine.yaml", update=True, repeats=3)

    with pytest.raises(KeyboardInterrupt):
        update(stop_at=103)
    assert update().passed and trained == [103] and len(cells()["supervised"].errors) == 3
    with pytest.raises(KeyboardInterrupt):
        update(stop_at=103)
    assert trained == [101, 102]  # a finished update is not reused
    Path("patch.py").write_text("RATE = 2")
    assert update().passed and trained == [101, 102, 103]


@pytest.mark.slow
def test_the_gate_from_end_to_end(bench, in_this_process):
    (suite := Path("my suite.yaml")).write_text(SUITE)
    path, out = Path("my suite.baseline.json"), Path("results/check")
    status, _, err = bench("check", suite)
    assert status == 2
    assert bench(*shlex.split(err.split("`")[1])[1:], "--repeats", 3)[0] == 0
    assert len(set(read_baseline(path).cells[0].errors)) > 1
    written = path.read_bytes()

    for _ in range(2):
        assert bench("check", suite, "--init-seed", 101)[0] == 0
    assert len(benchmark.load_records(out)) == 5  # retrained, though that very run was there
    status, printed, _ = bench("check", suite, "--set", "lr=1e-6")
    assert status == 1 and "supervised (mlp) digits/100 regressed" in printed
    assert "FAILED" in (out / "summary.md").read_text("utf-8")
    assert ElementTree.parse(out / "junit.xml").find(".//failure").get("type") == "regressed"

    for change in ("seeds: 1", "split: dev"):
        suite.write_text(SUITE + change)
        status, _, err = bench("check", suite)
        assert status == 2 and "other splits" in err
    suite.write_text(SUITE.replace("100", "50"))
    assert "label budgets" in bench("check", suite)[2]
    suite.write_text(SUITE)
    content = json.loads(written)
    content["cells"][0]["data"] = "other"
    path.write_text(json.dumps(content))
    status, _, err = bench("check", suite)
    assert status == 2 and "other digits data" in err
    assert len(benchmark.load_records(out)) == 6


@pytest.mark.parametrize("name", ["notes.json", "out/summary.md", "out/junit.xml"])
def test_a_file_of_the_users_is_replaced_only_with_force(made_up, name):
    Path("out").mkdir()
    (path := Path(name)).write_text("mine")
    options = {"update": True, "baseline": "notes.json", "out": "out"}
    with pytest.raises(benchmark.InputError, match="--force"):
        benchmark.check("mine.yaml", **options)
    assert path.read_text() == "mine" and not made_up["ran"]
    assert benchmark.check("mine.yaml", force=True, **options).passed
    assert benchmark.check("mine.yaml", **options).passed and path.read_text() != "mine"


def test_the_shipped_baseline_covers_the_shipped_suite():
    baseline = read_baseline(suite_path("ci").with_suffix(".baseline.json"))
    planned = {CellKey.of(run.spec): run.spec.digests.data for run in benchmark.plan("ci")}
    assert {CellKey.of(cell): cell.data for cell in baseline.cells} == planned


def test_a_baseline_of_another_scenario_is_refused():
    faded = [record(init_seed=seed, scenario={"augmentation": "fade"}) for seed in range(3)]
    require_same_data(Expectation.of(faded), faded, "baseline.json", "")
    with pytest.raises(benchmark.InputError, match="scenario"):
        require_same_data(Expectation.of(faded), [record()], "baseline.json", "")
