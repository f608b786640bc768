"""`bench parity`, in a small clone of this source."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from benchmark.parity.compare import _judge, _locked, _trials
from benchmark.parity.trees import Request
from benchmark.planning.identity import source_digest
from benchmark.storage.code_lock import LOCK_FILE, LockLine, read_lock
from methods.registry import registered

RUN = ["run", "--methods=gmm_em,tsvm", "--datasets=digits", "--budget=smoke", "--no-supervised"]
SCRIPT = """
from benchmark.cli import main
from benchmark.parity import compare

requests = compare._requests
compare._requests = lambda *arguments: requests(*arguments)[:1]  # smoke alone, to be quick
compare.RUNNER_PATHS.clear()
main()
"""


def replace_in(file, old, new):
    text = Path(file).read_text("utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new), "utf-8")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.slow
def test_a_refactoring_is_carried_over_and_a_change_in_the_last_bits_is_not(tmp_path):
    def bench(*arguments):
        call = [sys.executable, "-c", SCRIPT, *arguments]
        return subprocess.run(call, capture_output=True, encoding="utf-8")

    for package in ("benchmark", "methods", "configs"):
        shutil.copytree(ROOT / package, package, ignore=shutil.ignore_patterns("__pycache__"))
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "before"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    assert bench(*RUN, "--jobs=1").returncode == 0

    replace_in("methods/classical/gmm_em.py", "log_joint", "log_density")
    replace_in("methods/training/optim.py", "eps=1e-8", "eps=1.1e-8")
    done = bench("parity", "--methods=gmm_em,tsvm", "--update")
    assert done.returncode == 1 and "1 of 2 recipes match" in done.stdout, done.stderr
    assert "tsvm" in done.stdout and "weights" in done.stdout and "gmm_em" not in done.stdout
    before, after = read_lock(LOCK_FILE), read_lock(Path("configs/code.lock"))
    assert [name for name in after if after[name] != before.get(name)] == ["gmm_em"]
    actions = [line.split() for line in bench(*RUN, "--dry-run").stdout.splitlines()[-2:]]
    assert [(row[0], row[-1]) for row in actions] == [("gmm_em", "reuse"), ("tsvm", "train")]


def runs(code, fingerprint=None, **settings):
    run = {"backbone": "mlp", "code": code, "settings": settings}
    return {"digits": run | {"fingerprint": fingerprint or {"weights": "w"}}}


@pytest.mark.parametrize(
    ("trials", "difference"),
    [
        ([(runs("b", lr=1), runs("a", lr=2))], "other settings: lr"),
        ([(runs("b"), {})], "cannot be run at that commit"),
        ([(runs("b", {"failure": "x"}), runs("a", {"failure": "x"}))], "it fails"),
        ([(runs("b"), runs("a")), (runs("b"), runs("a", {"weights": "v"}))], "other weights"),
    ],
)
def test_nothing_is_carried_unless_every_trial_matches(trials, difference):
    check = _judge(Request("m2", "quick", None, 1), trials)
    assert difference in check.difference and _locked({}, [check]) == {}


def test_a_method_is_carried_only_if_all_its_recipes_match_and_gains_its_new_settings():
    m2 = registered()["m2"]
    settings = m2.settings_type().model_dump(mode="json")
    earlier = {name: value for name, value in settings.items() if name != "beta2"}
    request = Request("m2", "quick", None, 1)
    same = _judge(request, [(runs("b", **settings), runs("a", **earlier))])
    other = _judge(request, [(runs("b"), runs("a", {"weights": "v"}))])
    lock = {"m2": LockLine("edited since", "a", {"beta1": 0.9})}
    assert _locked(lock, [same, other]) == lock

    carried = {"m2": LockLine(source_digest(m2), "a", {"beta1": 0.9, "beta2": 0.999})}
    assert _locked(lock, [same]) == carried

    # A change in the runner may touch a method whose own recipes never show it.
    in_bf16 = Request("supervised", "smoke", None, 1, problem="bf16")
    shared = _judge(in_bf16, [(runs("b"), runs("a", {"weights": "v"}))])
    assert _locked(lock, [same, shared]) == lock

    # A comparison with a still earlier commit must not orphan the records made since.
    older = _judge(request, [(runs("b", **settings), runs("older", **settings))])
    assert _locked(carried, [older]) == carried


def test_an_unknown_commit_is_refused(bench):
    status, _, err = bench("parity", "no-such-commit")
    assert status == 2 and ("is not a commit" in err or "needs git" in err)


def test_a_convolutional_recipe_is_tried_with_every_augmentation_and_a_low_threshold():
    trials = _trials(registered()["fixmatch"], Request("fixmatch", "quick", "wrn", 1))
    assert {trial.augmentation for trial in trials} == {None, "none", "garments", "photos"}
    assert any(trial.overrides.get("threshold", 1) < 0.5 for trial in trials)
