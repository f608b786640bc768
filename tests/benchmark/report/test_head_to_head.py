"""`bench compare`."""

import json
import shlex

import pytest
from made_records import record, seeds, stored
from scipy import stats

import benchmark
from benchmark import InputError
from benchmark.util.shipped import REFERENCE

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


def test_each_dataset_counts_once_in_the_ranks(tmp_path):
    records = [
        record(method, error + n, dataset=f"d{n}", labels=labels)
        for n in range(6)
        for labels in ([10, 20, 30] if n == 0 else [10])
        for method, error in {"mine": 1 + 5 * (n == 0), "m2": 2, "adgm": 3}.items()
    ]
    found = compared(tmp_path, records, "mine", "m2", "adgm")
    (ranks,) = found["ranks"]
    rated = {rating["method"]: rating["mean_rank"] for rating in found["ratings"]}
    assert rated == pytest.approx(ranks["mean_ranks"])
    assert ranks["mean_ranks"] == pytest.approx({"mine": 8 / 6, "m2": 11 / 6, "adgm": 17 / 6})
    (png,) = benchmark.compare("mine", "m2", "adgm", results=tmp_path).save_plots("figures")
    assert "mine (1.33)" in png.with_suffix(".svg").read_text("utf-8")


def test_the_reference_records_are_rivals(tmp_path):
    shipped = [
        r
        for r in benchmark.load_records(REFERENCE / "mnist-100")
        if (r.method, r.backbone, r.budget, r.scale) == ("improved_gan", "mlp", "quick", 1)
    ]
    mine = [r.model_copy(update={"method": "mine", "error": r.error + 1}) for r in shipped]
    made = benchmark.compare("mine", "improved_gan", results=stored(tmp_path, mine))
    (row,) = json.loads(made.render("json"))["differences"]
    assert (row["gain_mean"], row["gain_n"]) == (pytest.approx(-1), 10)
    assert "reference records stand in for improved_gan" in made.render("md")
    with pytest.raises(InputError, match="two or more"):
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


def test_a_family_is_its_members_or_as_first_its_median_member(tmp_path):
    errors = {"m1": 30, "m2": 8, "adgm": 6, "improved_gan": 3, "catgan": 5}
    records = [r for name, e in errors.items() for r in seeds(name, [e, e + 0.2, e - 0.2])]
    rows = compared(tmp_path, records, "catgan", "vae")["differences"]
    assert {row["rival"]: row["verdict"] for row in rows} == dict.fromkeys(
        ["m1", "m2", "adgm"], "better"
    )
    made = benchmark.compare("vae", "gan", results=tmp_path, labels=100, backbone="mlp")
    (row,) = json.loads(made.render("json"))["differences"]
    assert (row["method_mean"], row["rival_mean"]) == pytest.approx((8, 4))
    assert row["verdict"] == "worse"


def test_a_tuned_and_an_untuned_baseline_are_one_rival_across_datasets(tmp_path):
    effort = {"trials": 6, "budget": "quick", "datasets": ["d0"], "dev_labels": 9}
    records = [
        run
        for n in range(6)
        for name, errors in {"mine": MINE, "supervised": M2}.items()
        for run in seeds(name, errors, dataset=f"d{n}", tuning=effort if n < 3 else None)
    ]
    found = compared(tmp_path, records, "mine", "supervised")
    (pooled,), (ranks,) = found["pooled"], found["ranks"]
    assert (pooled["verdict"], pooled["won"], len(ranks["datasets"])) == ("better", 6, 6)


def test_the_shipped_improved_gan_beats_m2():
    made = benchmark.compare(
        "improved_gan", "m2", datasets="mnist", labels=100, backbone="mlp", scale=1
    )
    (row,) = json.loads(made.render("json"))["differences"]
    assert row["verdict"] == "better" and 30 < row["removed_low"] < row["removed"] < 60


@pytest.mark.parametrize(
    ("names", "budget", "filters"),
    [
        (["m2", "vat"], "quick", {"datasets": "mnist", "labels": 100}),
        (["m2", "vat"], "smoke", {"labels": 100, "budget": "quick"}),
        (["vae", "gan"], "quick", {"labels": 1000}),
    ],
)
def test_an_unrelated_local_run_hides_no_reference_record(tmp_path, names, budget, filters):
    def differences(folder):
        made = benchmark.compare(*names, results=folder, **filters)
        return json.loads(made.render("json"))["differences"]

    (empty := tmp_path / "empty").mkdir()
    local = [record("m2", dataset="digits", budget=budget, labels=filters["labels"])]
    assert differences(stored(tmp_path / "local", local)) == differences(empty) != []


def test_tuned_and_untuned_runs_are_rated_in_one_league():
    made = benchmark.report(REFERENCE, backbone="mlp", datasets="mnist,pendigits", tables="compute")
    rows = [line.split("|") for line in made.render("md").splitlines()]
    ranks = [(row[2].strip(), row[4].split()[0]) for row in rows if len(row) == 8 and "(" in row[4]]
    first = dict(reversed(ranks))
    assert "supervised [tuned]" not in first and float(first["sdgm"]) < float(first["supervised"])


def test_pooled_advice_adds_seeds_only_where_they_count_and_stays_out_of_a_paper(tmp_path):
    cells = [{"dataset": "a"}, {"dataset": "b"}, {"dataset": "a", "budget": "smoke"}]
    errors = {"m2": [5, 6.4, 5.4], "supervised": [6.5, 5.8, 7.6]}
    runs = [run for cell in cells for name in errors for run in seeds(name, errors[name], **cell)]
    made = benchmark.compare("m2", "supervised", results=stored(tmp_path, runs))
    (pooled,) = (table for table in made._tables() if table.kind == "pooled")
    assert len(pooled.commands) == 3 and "smoke" not in "".join(pooled.commands)

    families = benchmark.report(tmp_path, tables="families")
    assert "bench compare FAMILY supervised" in families.render("table")
    assert "bench compare" not in families.render("latex")
