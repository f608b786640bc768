import json
import re
import subprocess
import sys

import pytest
import torch
from support import EVERY_METHOD

import benchmark
from benchmark.suite.fields import FLAGS, flag_of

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
        (["--methods", "m2", "--set", "adgm.lr=1"], "--methods"),
        (["--methods", "m2", "--backbone", "mlp", "--set", "m2.widths=9"], "--backbone"),
        (["--methods", "m1", "--backbone", "cnn", *DIGITS], "mlp"),
        (["--methods", "m2", "--labels", "1438", *DIGITS], "unlabelled"),
        (["--labels", "9", *DIGITS], "from 10 to 1438"),
        (["--labels", "100,5000", *DIGITS], "from 10 to 1438"),
        (["--labels", "ten"], "valid integer"),
        (["--seeds", "2-0"], "rising"),
        (["--seeds", "0-99999999999999999999"], "at most 10000"),
        (["--budget", "fast"], "'smoke', 'quick', 'standard' or 'paper'"),
        (["--scale", "0"], "greater than 0"),
        (["--jobs", "0"], "greater than 0"),
        (["--device", "tpu"], "unknown device"),
        (["--device", "cuda"], "--device cpu"),
        (["--plugin", "absent.py"], "absent.py"),
        (["absent.yaml"], "absent.yaml"),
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


def help_of(bench, command):
    """Each flag's help, on one line."""
    text = bench(command, "--help")[1]
    assert max(map(len, text.splitlines())) <= 80
    return {
        row.split()[0].rstrip(","): " ".join(row.split()) for row in re.split(r"\n  (?=-)", text)
    }


def test_every_field_with_help_is_a_flag_of_run(bench):
    shown = help_of(bench, "run")
    for name in FLAGS:
        field = benchmark.Suite.model_fields[name]
        assert field.description.split()[0] in shown[flag_of(name)]
        if isinstance(field.default, tuple | dict):
            assert field.json_schema_extra["metavar"].endswith("...")


@pytest.mark.parametrize(
    ("command", "flag", "default"),
    [
        ("run", "--out", "results/local"),
        ("run", "--ray-gpus", "0.25"),
        ("tune", "--out", "results/tuning"),
        ("tune", "--seeds", "1000"),
        ("select", "--out", "results/selection"),
        ("select", "--folds", "5"),
        ("check", "--out", "results/check"),
    ],
)
def test_a_commands_help_has_its_own_defaults(bench, command, flag, default):
    assert f"Default: {default}" in help_of(bench, command)[flag]


@pytest.mark.parametrize(
    ("command", "function", "option", "value"),
    [
        ("tune", benchmark.tune, "reference", True),
        ("tune", benchmark.tune, "folds", 3),
        ("select", lambda **options: benchmark.select("digits", **options), "datasets", "sbm"),
        ("select", lambda **options: benchmark.select("digits", **options), "edges", "e.csv"),
        ("check", benchmark.check, "dry_run", True),
        ("speed", benchmark.measure_speed, "jobs", 2),
        ("speed", benchmark.measure_speed, "out", "there"),
    ],
)
def test_another_commands_flag_is_refused(bench, command, function, option, value):
    flag = flag_of(option)
    status, _, error = bench(command, f"{flag}={value}")
    assert status == 2 and flag in error and flag not in help_of(bench, command)
    with pytest.raises(benchmark.InputError, match=flag):
        function(**{option: value})


def test_flags_reach_the_suite_and_one_left_out_overrides_nothing(bench, tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text("ablate: true\ncompile: true\nscale: 3\nlabels: 20")
    suites = []
    monkeypatch.setattr(
        benchmark, "plan", lambda suite, progress: suites.append(suite) or sys.exit()
    )
    flags = "--no-compile --seeds 1 --seeds 3-4 --unlabeled-rows 50 --ray-retries 0 --dry-run"
    bench("run", "mine.yaml", *flags.split())
    given = {"compile": False, "seeds": [1, 3, 4], "unlabelled_rows": 50, "ray_retries": 0}
    assert suites == [benchmark.load_suite("mine.yaml", dry_run=True, **given)]
    assert (suites[0].ablate, suites[0].scale, suites[0].labels) == (True, 3, (20,))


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
