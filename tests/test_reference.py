"""The committed tables and the figures in the docs are those of the committed records."""

import re
from functools import cache
from pathlib import Path

import pytest

import benchmark
from benchmark.records import load_declined
from methods.registry import registered

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results/reference"


@cache
def board():
    return benchmark.leaderboard(benchmark.load_records(REFERENCE), load_declined(REFERENCE))


def score(row):
    spread = "" if row["error_sd"] is None else f" ± {row['error_sd']:.2f}"
    return f"{row['error_mean']:.2f}{spread}"


def test_the_tables_regenerate():
    for format in ("md", "csv"):
        assert (REFERENCE / f"leaderboard.{format}").read_text("utf-8") == board().render(format)
    assert (REFERENCE / "report.md").read_text("utf-8") == benchmark.report(REFERENCE).render("md")


def test_the_survey_has_every_method_on_three_seeds():
    rows = [row for row in board().rows() if not row["variant"]]
    cells = {(r["method"], r["backbone"], r["dataset"], r["labels"]): r for r in rows}
    page = (ROOT / "docs/results.md").read_text("utf-8")
    for name, method in registered().items():
        row = cells[name, method.backbones[0], "mnist", 100]
        assert row["n"] == 3 and f"| `{name}` | {score(row)} |" in page


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_no_page_has_a_score_of_its_own(page):
    shown = re.findall(r"\d+\.\d\d ± \d+\.\d\d", (ROOT / page).read_text("utf-8"))
    assert shown and set(shown) <= set(map(score, board().rows()))
