"""`bench compare`."""

import json
import shlex

import numpy as np
import pytest
from made_records import record, seeds, stored
from scipy import stats

import benchmark
from benchmark import InputError
from benchmark.stats.ranks import Ranking
from benchmark.storage.reference import reference_folder

MINE, M2 = [5, 6, 5.4], [8, 9.5, 8.6]


def compared(folder, records, *methods):
    made = benchmark.compare(*methods, results=stored(folder, records))
    return json.loads(made.render("json"))


def test_a_paired_difference_in_each_shared_cell(tmp_path, bench):
    records = [*seeds("mine", MINE), *seeds("m2", M2), *seeds("mine", MINE, labels=50)]
    found = compared(tmp_path, records, "Mine", "M2")
    (row,) = found["differences"]
    low, high = stats.ttest_rel(M2, MINE).confidence_interval()
    assert [row["gain_low"], row["gain_high"]] == pytest.approx([low, high])
    assert row["verdict"] == "better" and found["not_comparable"][0]["cell"] == "mnist, 50 labels"
    for format in ("table", "md", "csv", "latex", "html"):
        status, out, _ = bench("compare", "mine", "m2", "--results", tmp_path, "--format", format)
        assert status == 0 and "better" in out


@pytest.mark.parametrize(
    ("ours", "rival", "theirs", "why"),
    [
        (
            {},
            "fixmatch",
            {"backbone": "cnn"},
            "the backbone differs: vat has mlp, and fixmatch cnn",
        ),
        ({"backbone": "cnn"}, "m1", {}, "the backbone differs"),
        (
            {"budget": "smoke", "scale": 2},
            "m2",
            {},
            "the budget differs: vat has smoke, and m2 quick",
        ),
        ({"split": "dev"}, "m2", {"labels": 50}, "has no run"),
    ],
)
def test_unlike_runs_are_not_compared_and_the_command_makes_like_ones(
    tmp_path, bench, ours, rival, theirs, why
):
    records = [
        *seeds("vat", MINE, dataset="digits", **ours),
        *seeds(rival, M2, dataset="digits", **theirs),
    ]
    found = compared(tmp_path / "my runs", records, "vat", rival)
    (mismatch,) = found["not_comparable"]
    assert not found["differences"] and why in mismatch["why"]

    words = shlex.split(mismatch["command"], comments=True)
    options = {flag[2:]: value for flag, value in zip(words[2::2], words[3::2], strict=True)}
    specs = [run.spec for run in benchmark.plan(**options)] + records[:3]
    cells = {
        name: {
            (s.backbone, s.budget, s.scale, s.split, s.labels, s.seed)
            for s in specs
            if s.method == name
        }
        for name in ("vat", rival)
    }
    assert len(cells["vat"] & cells[rival]) == 3 and options["out"] == str(tmp_path / "my runs")
    assert mismatch["command"] in bench("compare", "vat", rival, "--results", options["out"])[1]


def test_ranks_agree_with_scipy_and_with_demsars_critical_difference():
    losses = np.random.RandomState(0).randn(14, 4).round() + np.arange(4) / 2
    ranking = Ranking(list("abcd"), list(range(14)), losses)
    test = stats.friedmanchisquare(*losses.T)
    assert ranking.chi_square == pytest.approx(test.statistic)
    assert ranking.p == pytest.approx(test.pvalue, abs=0.01)
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)  # 2006, section 3.2.2
    ordered = Ranking(list("abcd"), list(range(14)), np.tile(np.arange(4.0), (14, 1)))
    assert ordered.cliques() == [(1, 2), (2, 3), (3, 4)]


def test_each_dataset_counts_once_in_the_ranks(tmp_path):
    records = [
        record(method, error + n, dataset=f"d{n}", labels=labels)
        for n in range(6)
        for labels in ([10, 20, 30] if n == 0 else [10])
        for method, error in {"mine": 1 + 5 * (n == 0), "m2": 2, "adgm": 3}.items()
    ]
    (ranks,) = compared(tmp_path, records, "mine", "m2", "adgm")["ranks"]
    assert ranks["mean_ranks"] == pytest.approx({"mine": 8 / 6, "m2": 11 / 6, "adgm": 17 / 6})
    (png,) = benchmark.compare("mine", "m2", "adgm", results=tmp_path).save_plots("figures")
    assert "mine (1.33)" in png.with_suffix(".svg").read_text("utf-8")


def test_the_reference_records_are_rivals(tmp_path):
    shipped = [
        r
        for r in benchmark.load_records(reference_folder() / "mnist-100")
        if (r.method, r.backbone, r.scale) == ("improved_gan", "mlp", 1)
    ]
    mine = [r.model_copy(update={"method": "mine", "error": r.error + 1}) for r in shipped]
    made = benchmark.compare("mine", "improved_gan", results=stored(tmp_path, mine))
    (row,) = json.loads(made.render("json"))["differences"]
    assert (row["gain_mean"], row["gain_n"]) == (pytest.approx(-1), 3)
    assert "reference records stand in for improved_gan" in made.render("md")
    with pytest.raises(InputError, match="two or more methods"):
        benchmark.compare("mine", results=tmp_path)
    with pytest.raises(InputError, match="unknown method 'mine'"):
        benchmark.compare("mine", "m2")


def test_neither_a_sweep_nor_unshared_seeds_are_ranked(tmp_path, caplog):
    rival = [record("m2", dataset=f"d{n}") for n in range(6)]
    swept = [
        record("mine", dataset=f"d{n}", settings={"w": w}, overrides=("w",))
        for n in range(6)
        for w in (0, 1)
    ]
    assert not compared(tmp_path / "a", rival + swept, "mine", "m2")["ranks"]
    assert "mine is not ranked" in caplog.text
    apart = [record("mine", 1, seed=7, dataset=f"d{n}") for n in range(6)]
    assert not compared(tmp_path / "b", rival + apart, "mine", "m2")["ranks"]


def test_each_effort_is_a_row_and_an_untuned_rival_is_told_to_tune(tmp_path):
    def tuned(trials):
        effort = {
            "trials": trials,
            "budget": "quick",
            "scale": 0.1,
            "datasets": ["mnist"],
            "dev_labels": 9,
        }
        return seeds("vat", MINE, tuning=effort, settings={"lr": trials}, adapted={"lr": 0.1})

    board = benchmark.leaderboard(tuned(3) + tuned(8))
    assert {row["variant"] for row in board.rows()} == {"tuned, 3 trials", "tuned, 8 trials"}
    assert "8 quick trials at 0.1 times the steps" in board.render("md")
    (found,) = compared(tmp_path, tuned(8) + seeds("m2", M2), "vat", "m2")["not_comparable"]
    assert found["why"] == "only vat was tuned" and found["command"].startswith("bench tune")
