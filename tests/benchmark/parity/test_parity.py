"""`bench parity`, in a small clone of this source."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from benchmark.parity.compare import _judge, _trials
from benchmark.parity.trees import Request
from methods.registry import registered

RUN = ["run", "--methods=gmm_em,tsvm", "--datasets=digits", "--budget=smoke", "--no-supervised"]
SCRIPT = """
from benchmark.cli import main
from benchmark.parity import compare

requests = compare._requests
compare._requests = lambda *arguments: requests(*arguments)[:1]  # smoke alone, to be quick
main()
"""


def replace_in(file, old, new):
    text = Path(file).read_text("utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new), "utf-8")


@pytest.mark.skipif(not shutil.which("git") or os.name != "posix", reason="needs git and links")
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
    Path("benchmark/configs").symlink_to(tmp_path / "configs")
    assert bench(*RUN, "--jobs=1").returncode == 0

    replace_in("methods/classical/gmm_em.py", "log_joint", "log_density")
    replace_in("methods/optim.py", "eps=1e-8", "eps=1.1e-8")
    done = bench("parity", "--methods=gmm_em,tsvm", "--update")
    assert done.returncode == 1 and "1 of 2 recipes match" in done.stdout, done.stderr
    assert "tsvm" in done.stdout and "weights" in done.stdout and "gmm_em" not in done.stdout
    assert json.loads(Path("configs/parity.json").read_text())["carried"][-1]["method"] == "gmm_em"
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
    finding = _judge(Request("m2", "quick", None, 1), trials, "0" * 40)
    assert difference in finding.difference and not finding.carried


@pytest.mark.parametrize(("on_vectors", "carried"), [(1, 0), (2, 1)])
def test_a_change_on_vectors_spares_images_only_if_vectors_have_their_own_recipe(
    on_vectors, carried
):
    changed = runs("b", {"weights": "v"}, lr=on_vectors)["digits"]
    now = runs("b", lr=1) | {"vectors": changed}
    then = runs("a", lr=1) | {"vectors": runs("a", lr=1)["digits"]}
    finding = _judge(Request("m2", "quick", None, 1), [(now, then)], "0" * 40)
    assert "on vectors" in finding.difference and len(finding.carried) == carried


def test_an_unknown_commit_is_refused(bench):
    status, _, err = bench("parity", "no-such-commit")
    assert status == 2 and ("is not a commit" in err or "needs git" in err)


def test_a_convolutional_recipe_is_tried_with_every_augmentation_and_a_low_threshold():
    trials = _trials(registered()["fixmatch"], Request("fixmatch", "quick", "wrn", 1))
    assert {trial.augmentation for trial in trials} == {None, "none", "garments", "photos"}
    assert any(trial.overrides.get("threshold", 1) < 0.5 for trial in trials)
