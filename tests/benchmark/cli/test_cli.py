import json
import subprocess
import sys

import pytest
import torch
from support import EVERY_METHOD

DIGITS = ("--datasets", "digits")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--methods", "adgn"], "Did you mean 'adgm'"),
        (["--methods", ","], "methods"),
        (["--datasets", "cifar1000"], "Did you mean 'cifar100'"),
        (["--datasets", "svhn"], "train_32x32.mat"),
        (["--methods", "m2", "--set", "m2.alhpa=1"], "Did you mean 'alpha'"),
        (["--methods", "m2", "--set", "m2.lr=-1"], "greater than 0"),
        (["--methods", "m2", "--set", "m2.lr=nan"], "finite"),
        (["--methods", "m2", "--set", "m2.lr"], "METHOD.SETTING=VALUE"),
        (["--methods", "m2", "--set", "adgm.lr=1"], "not in this run"),
        (["--methods", "m2", "--backbone", "mlp", "--set", "m2.widths=9"], "same network"),
        (["--methods", "m1", "--backbone", "cnn", *DIGITS], "mlp backbone only"),
        (["--methods", "m2", "--labels", "1438", *DIGITS], "needs unlabelled rows"),
        (["--labels", "9", *DIGITS], "from 10 to 1438"),
        (["--labels", "100,5000", *DIGITS], "from 10 to 1438"),
        (["--labels", "ten"], "valid integer"),
        (["--seeds", "2-0"], "rising"),
        (["--seeds", "0-99999999999999999999"], "at most 10000"),
        (["--budget", "fast"], "'smoke', 'quick' or 'paper'"),
        (["--scale", "0"], "greater than 0"),
        (["--jobs", "0"], "greater than 0"),
        (["--device", "tpu"], "unknown device"),
        (["--device", "cuda"], "needs a GPU"),
        (["--plugin", "absent.py"], "not a Python file"),
        (["absent.yaml"], "cannot read the suite"),
        (["smok"], "Did you mean 'smoke'"),
        (["--out", "a-file/results", *DIGITS], "another --out"),
    ],
)
def test_bad_input_is_refused_before_training(bench, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    (tmp_path / "a-file").touch()
    status, out, err = bench("run", *arguments)
    assert (status, out) == (2, "") and cause in err and "Traceback" not in err
    assert not (tmp_path / "results").exists()


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "benchmark", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "describe" in done.stdout and "typer" in done.stderr and "torch" not in done.stderr


def test_a_dry_run_lists_the_runs_and_writes_nothing(bench, tmp_path):
    status, out, _ = bench("run", "--methods", "m2", "--seeds", "0-1", *DIGITS, "--dry-run")
    assert status == 0 and "4 runs" in out and out.count("supervised") == 2
    assert not list(tmp_path.iterdir())


def test_list(bench):
    listed = json.loads(bench("list", "methods", "--format", "json")[1])
    assert [method["name"] for method in listed] == EVERY_METHOD
    assert {"name": "m2", "family": "vae"}.items() <= listed[EVERY_METHOD.index("m2")].items()
    assert "fashion-mnist" in bench("list", "datasets")[1]
    assert "survey" in bench("list", "suites")[1]


def test_describe(bench):
    status, out, _ = bench("describe", "M1+M2")
    assert status == 0
    assert all(part in out for part in ("Kingma", "p(z1|y,z2)", "Departures", "m1_steps"))
