"""Submitting a plugin's row, verifying it, and showing it, on a small leaderboard of digits."""

import json
import shlex
import shutil
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from made_records import record
from support import ROOT

import benchmark
from benchmark.api import reports
from benchmark.engines import runner
from benchmark.engines.local import ThisProcess
from benchmark.plugins import snapshots
from benchmark.storage.submitted import leaderboard_version, submissions_under
from benchmark.submission import archive, verifying
from benchmark.submission.protocol import arena, require_like_rivals
from benchmark.submission.reading import load_submitted, read_sound
from benchmark.suite import model
from benchmark.util import shipped

pytestmark = pytest.mark.xdist_group("submission")  # they share what is trained once

SURVEY = "methods: all\ndatasets: digits\nlabels: [50, 100]\nseeds: 0-2\nbudget: smoke\n"
PLUGIN = """
from pathlib import Path
import methods
from parts.losses import labelled_loss

Path("imported").touch()

class MineSettings(methods.ClassifierSettings):
    steps: int = 3

@methods.register
class Mine(methods.Method):
    name = "mine"
    info = methods.Info("<i>Mine</i>", "pseudo", "</script>", bibtex=r"@misc{a, x={\\input{b}}}")
    settings: MineSettings
    budgets = {"smoke": {"steps": 3}}

    def __init__(self, settings, task, backbone):
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)

    def loss(self, data, progress):
        return {"labels": labelled_loss(self.classifier, data)}
"""
LOSSES = """
from torch.nn import functional as F

def labelled_loss(classifier, data):
    x, y = data.labelled(32)
    return F.cross_entropy(classifier(x), y)
"""


def use(folder, patch):
    patch.chdir(folder)
    patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    patch.setattr(model, "CONFIGS", folder / "configs")
    for module in (shipped, reports):
        patch.setattr(module, "REFERENCE", folder / "reference")
    patch.setattr(runner, "local_workers", lambda *request: [ThisProcess()])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Reference records, a plugin with its results, and their submission."""
    folder = tmp_path_factory.mktemp("trained")
    files = {"configs/survey.yaml": SURVEY, "mine.py": PLUGIN, "parts/losses.py": LOSSES}
    for name, text in (files | {"private.py": "SECRET = 1"}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        use(folder, patch)
        flags = {"device": "cpu", "reference": False}
        benchmark.run("survey", methods="supervised", out="reference", **flags)
        plugins = ["private.py", "mine.py"]
        benchmark.run(
            "survey", methods="mine", plugin=plugins, no_supervised=True, out="out", **flags
        )
        benchmark.submit("out", "mine.zip", tuning="By hand | <b>once</b>")
    for snapshot in list(snapshots._IMPORTER.snapshots):
        snapshots.withdraw(snapshot)
    for path in [folder / "imported", *folder.rglob("*.safetensors")]:
        path.unlink()
    return folder


@pytest.fixture
def here(trained, tmp_path, monkeypatch, own_plugins):
    shutil.copytree(trained, tmp_path / "copy", ignore=shutil.ignore_patterns("cache"))
    use(tmp_path / "copy", monkeypatch)
    return tmp_path / "copy"


def members(path="mine.zip"):
    with zipfile.ZipFile(path) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def rewrite(files=(), manifest=(), each=(), records=lambda found: found):
    """Edits mine.zip by hand."""
    content = members()
    content["submission.json"] = json.dumps(json.loads(content["submission.json"]) | dict(manifest))
    found = [json.loads(line) | dict(each) for line in content["records.jsonl"].splitlines()]
    content["records.jsonl"] = "\n".join(map(json.dumps, records(found)))
    with zipfile.ZipFile("mine.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in (content | dict(files)).items():
            packed.writestr(name, data)


def marks(*paths):
    return {row["variant"] for row in benchmark.report(*paths).rows() if row["method"] == "mine"}


def follow(bench, message):
    commands = [line for line in message.splitlines() if line.startswith("  bench run")]
    for command in commands:
        assert bench(*shlex.split(command)[1:])[0] == 0
    return commands


SUBMIT = "submit", "out", "--output", "new.zip"


def test_a_submission_has_the_suites_runs_and_only_the_source_that_they_use(here, trained):
    content = members()
    sources = {"plugin/mine.py", "plugin/parts/__init__.py", "plugin/parts/losses.py"}
    assert set(content) == {"submission.json", "records.jsonl", *sources}
    assert content["plugin/mine.py"] == PLUGIN.encode()
    assert not any(bytes(trained) in data for data in content.values())
    submission, _ = read_sound(Path("mine.zip"))
    assert submission.manifest.leaderboard_version == leaderboard_version()
    stored = {(r.labels, r.seed): r.error for r in benchmark.load_records("out")}
    assert {(r.labels, r.seed): r.error for r in submission.records} == stored and len(stored) == 6


def test_missing_failed_and_unlike_runs_are_named_with_a_command_that_trains_them(here, bench):
    changes = {
        (50, 0): {"status": "failed", "error": None}, (50, 1): {"split": "dev"},
        (50, 2): {"scale": 0.5}, (100, 1): None,
    }  # fmt: skip
    for run in benchmark.load_records("out"):
        if (change := changes.get((run.labels, run.seed), {})) != {}:
            shutil.rmtree(run.folder)
        if change:
            (folder := run.folder.with_name(f"other-{run.seed}")).mkdir()
            (folder / "result.json").write_text(run.model_copy(update=change).model_dump_json())

    assert "--plugin" in bench(*SUBMIT)[2]  # as this user has not trained it
    status, _, message = bench(*SUBMIT, "--plugin", "mine.py")
    assert status == 2 and "4 of the 6" in message and not Path("new.zip").exists()
    assert all(cause in message for cause in ("0: failed", "dev, not test", "0.5, not 1.0"))
    assert len(follow(bench, message)) == 2
    assert bench(*SUBMIT)[0] == 0 and len(benchmark.load_records("out")) == 9


def test_an_edit_or_a_setting_from_the_command_line_is_another_method(here, bench):
    Path("parts/losses.py").write_text(LOSSES.replace("32", "16"))
    status, _, message = bench(*SUBMIT, "--plugin", "mine.py")
    assert status == 2 and "6 of the 6" in message and "version" in message
    (command,) = {line for line in message.splitlines() if "--labels 50" in line}
    follow(bench, f"{command} --set mine.lr=0.5")
    message = bench(*SUBMIT)[2]
    assert "6 of the 6" in message and "0,1,2: it ran with --set" in message


def test_a_tuned_recipe_is_completed_disclosed_and_verified(here, bench):
    tuned = {"method": "mine", "backbone": "mlp", "trials": 7, "budget": "smoke", "dev_labels": 90}
    tuned |= {"datasets": ["digits", "patients"], "settings": {"lr": 0.01}}
    flags = {"labels": 50, "seeds": 0, "no_supervised": True, "device": "cpu", "out": "out"}
    benchmark.run("survey", plugin="mine.py", methods="mine", tuned=[tuned], **flags)
    message = bench(*SUBMIT)[2]
    assert "5 of the 6" in message and follow(bench, message)

    made = benchmark.submit("out", "new.zip")
    assert {(r.settings["lr"], r.tuning.trials) for r in made.records} == {(0.01, 7)}
    assert b"patients" not in members("new.zip")["records.jsonl"]
    assert benchmark.verify("new.zip", run_code=True).passed
    assert marks("new.zip") == {"tuned, verified"}


def test_nothing_private_is_packed_and_no_other_file_replaced(here, bench):
    submit = "submit", "out", "--plugin", "mine.py", "--output"
    for other in ("mine.zip", "mine.py"):  # the first was written by somebody else
        before = Path(other).read_bytes()
        assert bench(*submit, other)[0] == 2 and Path(other).read_bytes() == before
    assert bench(*submit, "new.zip")[0] == bench(*submit, "new.zip", "--tuning", "None.")[0] == 0
    Path("mine.py").write_text(f"# See {here}/notes.txt\n{PLUGIN}")
    status, _, message = bench(*submit, "new.zip")
    assert status == 2 and "plugin/mine.py" in message


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"family": "baseline"}, "family"),
        ({"data": "other"}, "data"),
        ({"drawn": "other"}, "split"),
        ({"settings": {"augment": True, "strong": 1.0}}, "strong=1.0"),
        ({"settings": {}}, "augment=None"),
        ({"backbone": "mlp", "settings": {"widths": [4096]}}, "widths"),
        ({"backbone": "mlp", "settings": {"by_column": True}}, "by_column=True"),
        ({"settings": {"augment": True, "strong": 0.5, "steps": 21}}, "21 steps"),
    ],
)
def test_a_run_must_be_like_its_rivals(change, named):
    like = {"backbone": "cnn", "settings": {"augment": True, "strong": 0.5, "steps": 10}}
    baselines = [record("supervised", **like), record("supervised")]
    rivals = {arena(baseline): [baseline] for baseline in baselines}
    require_like_rivals(record("mine", **like), rivals)
    with pytest.raises(benchmark.InputError, match=named):
        require_like_rivals(record("mine", **like | change), rivals)


def test_rows_are_marked_and_stay_text_and_no_code_runs(here, bench):
    rewrite(each={"mark": "verified", "provenance": "Trusted.", "folder": str(here)})
    version = leaderboard_version()
    for format in ("table", "md", "json", "latex", "html"):
        for command in (["report"], ["compare", "mine", "supervised", "--results"]):
            status, text, _ = bench(*command, "mine.zip", "--format", format)
            assert status == 0 and "submitted" in text and "supervised" in text.lower()
            assert "verified" not in text and "Trusted" not in text and r"\input" not in text
            assert version in text or (format, command[0]) == ("json", "compare")
            if format in ("md", "latex", "html"):
                assert "<b>once" not in text and "<i>Mine" not in text
    assert "once" in benchmark.report("mine.zip").render("html")
    assert not json.loads(benchmark.report("mine.zip").render("json"))["families"]
    assert {r.folder for r in load_submitted(Path("mine.zip"))} == {None}

    status, _, message = bench("verify", "mine.zip")
    assert status == 2 and "--run-code" in message and not Path("imported").exists()


FORGERIES = {
    "a claim": {"manifest": {"verified": True}},
    "a later format": {"manifest": {"format_version": 2}},
    "an unknown suite": {"manifest": {"suite": "easy"}},
    "no plugin": {"manifest": {"plugins": ["other.py"]}},
    "a path out of the folder": {"files": {"plugin/../../evil.py": ""}},
    "too much": {"files": {"plugin/large.py": b"#" * archive.MAX_BYTES}},
    "no records": {"records": lambda found: []},
    "no record": {"records": lambda found: [[1]]},
    "a dropped seed": {"records": lambda found: found[1:]},
    "a repeated seed": {"records": lambda found: [*found, found[0]]},
    "two methods": {"records": lambda found: [found[0] | {"method": "yours"}, *found[1:]]},
    "a rival's name": {"each": {"method": "fix_match"}},
    "a path for a name": {"each": {"method": "/mine"}},
    "other rows": {"each": {"confusion": [[99, 0], [0, 1]]}},
    "a packed matrix": {"each": {"confusion": "eJyLjjaMjQUABGMBog=="}},
    "no count of steps": {"each": {"settings": {"steps": "many"}}},
    "an overflow": {"each": {"cpu_seconds": 1e308}},
    "half a character": {"each": {"about": {"title": "\ud800"}}},
    "the dev split": {"each": {"split": "dev"}},
}


@pytest.mark.parametrize("name", [*FORGERIES, "cut short"])
def test_an_unsound_file_is_refused(name, here, bench):
    if name in FORGERIES:
        rewrite(**FORGERIES[name])
    else:
        Path("mine.zip").write_bytes(Path("mine.zip").read_bytes()[:-30])
    for command in (["report"], ["verify", "--run-code"]):
        status, _, message = bench(*command, "mine.zip")
        assert status == 2 and "mine.zip" in message and not Path("imported").exists()


def test_verifying_marks_only_that_file_and_only_for_that_user(here, bench, monkeypatch):
    shutil.rmtree("parts")
    assert bench("verify", "mine.zip", "--run-code")[0] == 0 and Path("imported").exists()
    assert marks("mine.zip") == {"verified"}
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(here / "other"))
        assert marks("mine.zip") == {"submitted"}

    # A better score is another file, and on this machine must be repeated exactly.
    rewrite(records=lambda found: [run | {"error": run["error"] - 0.01} for run in found])
    assert marks("mine.zip") == {"submitted"}
    assert bench("verify", "mine.zip", "--run-code")[0] == 1 and marks("mine.zip") == {"submitted"}


def test_a_lucky_draw_undoes_no_disagreement(here, monkeypatch):
    rewrite(records=lambda found: [found[0] | {"error": 0}, *found[1:]])
    for drawn, passed in [(1, True), (0, False), (1, False)]:
        monkeypatch.setattr(verifying.secrets, "choice", lambda runs, drawn=drawn: runs[drawn])
        assert benchmark.verify("mine.zip", run_code=True).passed == passed


@pytest.mark.parametrize(
    "edit",
    [{"files": {"plugin/parts/losses.py": LOSSES.replace("32", "16")}},
     {"records": lambda found: found[:3]}],
)  # fmt: skip
def test_other_source_or_a_dropped_cell_is_not_verified(edit, here, bench):
    rewrite(**edit)
    assert bench("verify", "mine.zip", "--run-code")[0] == 2 and marks("mine.zip") == {"submitted"}


def test_a_shipped_submission_is_in_every_report_and_in_the_version(here, bench, monkeypatch):
    assert benchmark.verify("mine.zip", run_code=True).passed
    before = leaderboard_version()
    (folder := here / "reference/submissions").mkdir()
    shutil.copy("mine.zip", folder)
    assert marks("reference") == {"submitted"} and leaderboard_version() != before
    assert benchmark.verify(folder / "mine.zip", run_code=True).passed
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "other"))
    assert {row["rival"] for row in benchmark.compare("supervised", "mine").rows()} == {
        "mine [verified]"
    }

    # Neither a damaged file nor one that takes its name disturbs it.
    rewrite(each={"error": 0})
    shutil.copy("mine.zip", folder / "other.zip")
    (folder / "damaged.zip").write_text("no")
    assert bench("report", "reference")[2].count("skipped") == 2 and marks("reference") == {
        "verified"
    }


def test_the_version_follows_the_records_and_is_not_shown_on_a_users_own(here):
    def first_line(folder):
        return benchmark.leaderboard(benchmark.load_records(folder)).render("md").split("\n")[0]

    before = leaderboard_version()
    assert before in first_line("reference") and before not in first_line("out")
    assert before not in benchmark.report("out").render()
    shutil.rmtree(benchmark.load_records("reference")[0].folder)
    assert leaderboard_version() != before


@pytest.mark.parametrize(("claimed", "low", "high"), [(0, 0.98, 1), (-8, 0, 0.12)])
def test_on_another_machine_honest_scores_pass_and_those_8_sd_better_fail(claimed, low, high):
    random, run = np.random.default_rng(0), record(confusion=None, scored_rows=10_000)

    def drawn(gap=0, **fields):
        return run.model_copy(update={"error": 20 + gap + random.normal(), **fields})

    def agrees():
        submitted = drawn(claimed, device="cpu (another)")
        return verifying.judged(submitted, lambda by: [drawn() for _ in by], "").agrees

    assert low <= np.mean([agrees() for _ in range(1000)]) <= high


def test_every_shipped_submission_fits_the_leaderboard(caplog):
    methods = {read_sound(path)[0].method for path in submissions_under(shipped.REFERENCE)}
    assert {run.method for run in load_submitted(shipped.REFERENCE)} == methods
    assert not caplog.records


def test_the_citation_is_of_this_release():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
    assert citation["title"] == f"{project['name']}: {project['description']}"
    assert citation["authors"][0]["name"] in (ROOT / "LICENSE").read_text("utf-8")
