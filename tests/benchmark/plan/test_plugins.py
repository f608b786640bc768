"""Users' methods and backbones, from the examples in the docs. Each runs in its own process."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT

import benchmark

DOC = (ROOT / "docs/own-method.md").read_text("utf-8")
METHOD, BACKBONE = re.findall(r"```python\n(.*?)```", DOC, re.DOTALL)
RUN = "run --methods confident --backbone wide --datasets digits --budget smoke --no-supervised"


def bench(command, **environment):
    call = [sys.executable, "-m", "benchmark", *command.split()]
    return subprocess.run(call, capture_output=True, text=True, env=os.environ | environment)


def test_the_example_meets_the_contract_and_faults_are_named():
    Path("my_method.py").write_text(METHOD)
    done = bench("contract confident --plugin my_method.py")
    assert done.returncode == 0 and done.stdout.count("ok ") == 8, done.stdout + done.stderr
    broken = METHOD.replace("* progress", "* 0 * float(progress)") + (
        "\n    def predict(self, x):\n        return super().predict(x - x.mean() / 9)\n"
    )
    Path("my_method.py").write_text(broken)
    done = bench("contract confident --plugin my_method.py")
    assert done.returncode == 1
    failed = re.findall(r"FAIL (\w+)", done.stdout)
    assert failed == ["predicts", "uses", "every", "static"], done.stdout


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
