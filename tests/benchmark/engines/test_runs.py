"""Whole runs, through real worker processes."""

import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix
from support import digits, doc_example

import benchmark
from benchmark.problems.classification import calibration_error

SMOKE = {"datasets": "digits", "budget": "smoke", "labels": 50}
FAULTY = """
import os
from methods import register
from methods.baselines.supervised import Supervised

@register
class Raises(Supervised):
    name = "raises"
    def loss(self, data, progress):
        print("chatter")
        raise KeyError("planted")

@register
class Diverges(Supervised):
    name = "diverges"
    def loss(self, data, progress):
        return {"late": super().loss(data, progress)["cross_entropy"] / (progress < 0.5)}

@register
class Dies(Supervised):
    name = "dies"
    def loss(self, data, progress):
        os._exit(9)
"""


def command(*arguments, cwd):
    full = [sys.executable, "-m", "benchmark", *map(str, arguments)]
    return subprocess.run(full, capture_output=True, encoding="utf-8", cwd=cwd, timeout=600)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    benchmark.run(methods="m2", seeds="0-1", jobs=2, out=folder, **SMOKE)
    return folder


@pytest.fixture
def m2(out):
    return next(r for r in benchmark.load_records(out) if (r.method, r.seed) == ("m2", 1))


def test_a_record_agrees_with_its_predictions(m2):
    stored = json.loads((m2.folder / "result.json").read_text())
    expected = {
        "format_version": 2,
        "family": "vae",
        "backbone": "mlp",
        "status": "ok",
        "labels": 50,
    }
    assert expected.items() <= stored.items() and stored["cpu_seconds"] > 0
    with (m2.folder / "predictions.csv").open() as file:
        rows, predicted = np.array(
            [(r["row"], r["predicted"]) for r in csv.DictReader(file)], int
        ).T
    truth = load_digits().target[rows]
    assert stored["error"] == pytest.approx(100 * (truth != predicted).mean())
    assert stored["confusion"] == confusion_matrix(truth, predicted).tolist()
    assert m2.curve[-1].step == m2.settings["steps"] and m2.curve[-1].error == m2.error
    assert Image.open(m2.folder / "samples.png").size == (100, 100)
    assert np.array_equal(benchmark.predict(m2.folder, digits().x_test).argmax(1), predicted)
    with pytest.raises(benchmark.InputError, match="read as 0 to 255"):
        benchmark.predict(m2.folder, digits().x_test / 255)


def test_the_leaderboard_is_written(out):
    errors = [r.error for r in benchmark.load_records(out) if r.method == "m2"]
    with (out / "leaderboard.csv").open() as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    assert set(rows) == {"m2", "supervised"}
    assert float(rows["m2"]["error_mean"]) == pytest.approx(np.mean(errors))
    page = (out / "leaderboard.md").read_text("utf-8")
    assert f"{np.mean(errors):.2f} ± {np.std(errors, ddof=1):.2f}" in page and "smoke" in page


def test_finished_runs_are_reused_only_when_nothing_changed(out, bench):
    def cached(**options):
        request = SMOKE | {"methods": "m2", "no_supervised": True, "out": out} | options
        return benchmark.plan(**request)[0].cached

    assert cached() and cached(jobs=1, methods="M2")
    changes = [{"force": True}, {"set": "m2.z=3"}, {"init_seed": 9}, {"split": "dev"}, {"scale": 2}]
    assert not any(cached(**change) for change in changes)
    flags = [part for key, value in SMOKE.items() for part in (f"--{key}", value)]
    status, printed, err = bench("run", "--methods", "m2", "--out", out, *flags)
    assert status == 0 and "reused: 2" in err and "m2" in printed
    assert len(benchmark.load_records(out)) == 4


def test_retraining_repeats_the_result_and_keeps_the_old_record(out, m2, tmp_path):
    shutil.copytree(out, tmp_path / "copy")
    options = {"seeds": 1, "jobs": 1, "force": True, "no_supervised": True}
    (again,) = benchmark.run(methods="m2", out="copy", **SMOKE, **options)
    for name in ("predictions.csv", "curve.csv"):
        assert (again.folder / name).read_bytes() == (m2.folder / name).read_bytes()
    records = benchmark.load_records("copy")
    assert len(records) == 5
    assert [row["n"] for row in benchmark.leaderboard(records).rows()] == [2, 2]


@pytest.mark.slow
def test_a_fault_ends_only_its_own_run(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    done = command(
        *("run", "--plugin", "faulty.py", "--methods", "dies,raises,diverges", "--jobs", 1),
        *("--datasets", "digits", "--budget", "smoke", "--set", "steps=20"),
        cwd=tmp_path,
    )
    assert done.returncode == 1 and "chatter" not in done.stdout and "diverged" in done.stdout
    records = {r.method: r for r in benchmark.load_records("results/local")}
    assert {name: (r.status, r.error is None) for name, r in records.items()} == {
        "dies": ("failed", True),
        "raises": ("failed", True),
        "diverges": ("diverged", True),
        "supervised": ("ok", False),
    }
    assert "exit status 9" in records["dies"].failure and "planted" in records["raises"].failure
    assert "late term is not finite at step 11" in records["diverges"].failure


@pytest.mark.slow
def test_the_documented_method_runs_as_a_plugin_and_in_a_script(tmp_path):
    source = doc_example("class Confident(")
    (tmp_path / "my_method.py").write_text(source)
    options = f"methods='confident', no_supervised=True, force=True, **{SMOKE}"
    for head, more in ((source, ""), ("", "plugin='my_method.py'")):
        script = f"{head}\nimport benchmark\nbenchmark.run({options}, {more})\n"
        (tmp_path / "script.py").write_text(script)
        subprocess.run([sys.executable, "script.py"], check=True, timeout=600)
    first, second = benchmark.load_records("results/local")
    assert first.error == second.error < 40 and first.digests.code != second.digests.code


def test_calibration_error():
    predicted = np.array([[0.9, 0.1], [0.1, 0.9], [0.62, 0.38], [1.0, 0.0]])
    expected = 100 * (2 * abs(0.9 - 0.5) + abs(0.62 - 1) + 0) / 4
    assert calibration_error(predicted, np.array([0, 0, 0, 0])) == pytest.approx(expected)
