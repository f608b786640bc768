"""Users' methods and backbones, from the examples in the docs."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, digits, doc_example

import benchmark
import methods
from benchmark.contract.clauses import (
    Subject,
    learns,
    repeats_and_resumes_exactly,
    static_steps_are_static,
    uses_unlabelled_rows_as_declared,
)
from benchmark.plugins.loading import load_plugins

METHOD = doc_example("class Confident(")
FIXMATCH = doc_example("class SoftFixMatch(")
GAN = doc_example("class TinyGAN(")
BACKBONE = doc_example("@register_backbone")
AUGMENTATION = doc_example("@register_augmentation")
RUN = "run --methods confident --backbone wide --datasets digits --budget smoke --no-supervised"


def bench(command, **environment):
    call = [sys.executable, "-m", "benchmark", *command.split()]
    return subprocess.run(call, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.slow
def test_the_example_meets_the_contract_and_faults_are_named():
    Path("my_method.py").write_text(METHOD)
    done = bench("contract confident --plugin my_method.py")
    assert done.returncode == 0 and done.stdout.count("ok ") == 10, done.stdout + done.stderr
    broken = METHOD.replace("* progress", "* 0 * float(progress)") + (
        "\n    def predict(self, x):\n        return super().predict(x - x.mean() / 9)\n"
    )
    Path("my_method.py").write_text(broken)
    done = bench("contract confident --plugin my_method.py")
    assert done.returncode == 1
    failed = re.findall(r"FAIL (\w+)", done.stdout)
    assert failed == ["predicts", "uses", "every", "static", "runs"], done.stdout


@pytest.mark.slow
def test_an_installed_method_on_a_plugins_backbone(tmp_path):
    info = tmp_path / "site/mine-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[semibench.plugins]\na = my_method\nb = absent\n")
    (info.parent / "my_method.py").write_text(METHOD)
    site = {"PYTHONPATH": str(info.parent)}
    for width in ("512", "64"):  # editing the file retrains
        Path("wide.py").write_text(BACKBONE.replace("512", width))
        done = bench(f"{RUN} --plugin wide.py", **site)
        assert done.returncode == 0 and "plugin absent failed to load" in done.stderr, done.stderr
    old, new = benchmark.load_records("results/local")
    assert (old.method, old.backbone) == ("confident", "wide") and old.error < 40
    assert old.digests.code != new.digests.code
    Path("images").mkdir()
    done = bench(f"predict {old.folder} images --plugin wide.py", **site)
    assert done.returncode == 2 and "do not fit confident as it is now" in done.stderr


@pytest.mark.parametrize(
    ("name", "source"), [("soft_fixmatch", FIXMATCH), ("tiny_gan", GAN)], ids=["fixmatch", "gan"]
)
def test_the_further_examples_meet_the_contract(own_plugins, name, source):
    Path("mine.py").write_text(source)
    assert not any(benchmark.check_method(name, ["mine.py"]).values())


def test_the_subclass_is_m2_with_one_more_term(own_plugins):
    Path("mine.py").write_text(doc_example("methods.get("))
    np.savez("t.npz", x=digits().x_train[:300].reshape(300, -1), y=digits().y_train[:300])
    options = {"plugin": "mine.py", "datasets": "t.npz", "labels": 20, "scale": 0.02, "jobs": 1}
    m2, mine = benchmark.run(**options, methods="m2,m2_entropy", no_supervised=True)
    assert mine.settings == m2.settings | {"entropy": 0.1}
    assert set(mine.curve[-1].losses) == {*m2.curve[-1].losses, "unlabelled_entropy"}


def test_a_fixmatch_variant_can_use_sgd(own_plugins):
    sgd = doc_example("def build_optimiser")
    Path("mine.py").write_text(
        f"from methods import SGD\n{FIXMATCH}\n{textwrap.indent(sgd, '    ')}"
    )
    load_plugins("mine.py")
    trial = Subject("soft_fixmatch")
    assert isinstance(trial.trained.optimiser, methods.SGD)
    repeats_and_resumes_exactly(trial)
    static_steps_are_static(trial)


def test_the_example_learns_from_unlabelled_rows_with_sgd(own_plugins):
    method = METHOD.replace("weight: float", "lr: float = 0.1\n    weight: float")
    sgd = textwrap.indent(doc_example("def build_optimiser"), "    ")
    Path("mine.py").write_text(f"from methods import SGD\n{method}\n{sgd}")
    load_plugins("mine.py")
    trial = Subject("confident")
    assert isinstance(trial.trained.optimiser, methods.SGD)
    learns(trial)
    uses_unlabelled_rows_as_declared(trial)


def test_a_missing_plugin_is_called_missing():
    with pytest.raises(benchmark.InputError, match="does not exist"):
        load_plugins("absent.py")


def test_a_registered_augmentation_trains_and_gets_its_own_column(own_plugins):
    Path("mine.py").write_text(AUGMENTATION)
    options = {"methods": "supervised", "backbone": "cnn", "datasets": "digits", "budget": "smoke"}
    (usual,) = benchmark.run(**options)
    options |= {"plugin": "mine.py", "augmentation": "fade"}
    (faded,) = benchmark.run(**options)
    assert faded.curve != usual.curve and faded.error < 40
    columns = [row["dataset"] for row in benchmark.leaderboard([usual, faded]).rows()]
    assert columns == ["digits", "digits [augmentation=fade]"]
    right = benchmark.predict(faded.folder, digits().x_test).argmax(1) == digits().y_test
    assert 100 * (1 - right.mean()) == pytest.approx(faded.error)
    assert benchmark.plan(**options)[0].cached
    Path("mine.py").write_text(AUGMENTATION.replace("0.5", "0.6"))
    assert not benchmark.plan(**options)[0].cached


def test_the_registered_dataset_is_read(own_plugins):
    Path("mine.py").write_text(doc_example("register_dataset"))
    (run,) = benchmark.plan(
        plugin="mine.py", datasets="wine", methods="logistic", no_supervised=True
    )
    assert (run.spec.dataset, run.spec.labels) == ("wine", 142)


def test_every_public_name_is_documented():
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    names = [*methods.__all__, *benchmark.__all__]
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []
    assert re.findall(r"(?m)^ *- `[^`]+`$", text) == [], "give these a docstring"


def test_an_edit_to_a_method_that_a_plugin_takes_from_get_retrains_it(own_plugins):
    Path("mine.py").write_text(
        "import methods\n"
        "@methods.register\n"
        "class Mine(methods.get('pi_model')):\n"
        "    name = 'mine'\n"
        "    def loss(self, data, progress):\n"
        "        return methods.get('confident').loss(self, data, progress)\n"
    )

    def digest(source):
        Path("other.py").write_text(source)
        options = {"methods": "mine", "datasets": "digits", "no_supervised": True}
        (run,) = benchmark.plan(plugin=["other.py", "mine.py"], **options)
        return run.spec.digests.code

    source = doc_example("class Confident(")
    assert digest(source) == digest(f"# a comment\n{source}") != digest(f"{source}\nWEIGHT = 2")
