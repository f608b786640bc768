"""Any name compiles."""

import shutil
import subprocess
from pathlib import Path

import pytest
from made_records import PREAMBLE

from benchmark.report.render.latex import latex
from benchmark.report.render.latex_text import escape
from benchmark.report.table import Table, entries


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("β-VAE", r"$\beta$-VAE"),
        ("Данные", "Dannye"),
        ("数据", "ShuJu"),
        ("Slepc\u030cev, Åre", "Slepčev, Åre"),
        ("Łęk", "Łek"),
        ("\uff05\uff3c", r"\%\textbackslash{}"),
    ],
)
def test_letters_that_the_font_lacks_are_spelt_in_latin(name, written):
    assert escape(name) == written


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_takes_every_script():
    codes = [*range(32, 0x700), *range(0x1E00, 0x2300), *range(0x3040, 0x3100), 0x4E2D, 0x1F600]
    rows = [entries("".join(map(chr, codes[i : i + 20]))) for i in range(0, len(codes), 20)]
    body = latex([Table("Δεδομένα", ["имя"], rows)], "数据")
    start = PREAMBLE
    Path("a.tex").write_text(f"{start}\n{body}\\end{{document}}", "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-600:]
