"""The commands of docs/own-method.md, from a plugin to a paper, at the smoke budget."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, doc_example

PAGE = (ROOT / "docs/own-method.md").read_text("utf-8")
STEPS = PAGE.partition("## From the plugin to a paper")[2].partition("\n## ")[0]
PAPER = (ROOT / "docs/examples/paper.tex").read_text("utf-8")


@pytest.mark.slow
def test_from_a_plugin_to_a_pdf(bench, own_plugins, in_this_process):
    Path("my_method.py").write_text(doc_example("class Confident("))
    smaller = "--datasets digits --budget smoke --scale 0.3"
    for line in re.findall(r"(?m)^bench (?!contract)(.*)", STEPS):  # test_plugins.py has that one
        line = line.replace("--datasets mnist", smaller).replace("--trials 12", "--trials 2")
        status, _, notes = bench(*shlex.split(line))
        assert status == 0 and "no effect" not in notes, notes

    assert "Confident (tuned)" in Path("results.tex").read_text("utf-8")
    assert "labels alone" in Path("ablation.tex").read_text("utf-8")
    assert Path(re.search(r"figures/[\w-]+", PAPER)[0] + ".pdf").is_file()
    if shutil.which("pdflatex"):
        Path("paper.tex").write_text(PAPER)
        for command in re.findall(r"(?:pdflatex|bibtex) paper", PAPER):
            done = subprocess.run(command.split(), capture_output=True, input=b"")
            assert done.returncode == 0, done.stdout[-600:]
        assert not re.findall("undefined|Overfull", Path("paper.log").read_text("latin-1"))
