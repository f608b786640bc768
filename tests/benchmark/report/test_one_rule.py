"""One rule for every pair of cells, in every command and for every metric."""

import json
import shlex

import numpy as np
import pytest
from made_records import record, seeds, stored
from scipy.stats import rankdata

import benchmark
from benchmark.problems.classification import hits, scores
from benchmark.report.model.cells import FAMILY_TITLES
from benchmark.report.tables.commands import AUGMENTATIONS, SHARED_WIDTHS
from benchmark.util.shipped import REFERENCE, results_folder
from methods.augment.weak import POLICIES
from methods.registry import FAMILIES
from methods.settings import SHARED_MLP

BASE, M2, WILD = [20, 22, 19.5, 21], [8, 9, 8.5, 8.2], [3, 80, 10, 45]
INTERVALS = ("gain_low", "gain_high", "removed_low", "removed_high")


def rows(records):
    return {row["method"]: row for row in benchmark.leaderboard(records).rows()}


def caption(records):
    return " ".join(str(benchmark.leaderboard(records)).split())


def content(made):
    return json.loads(made.render("json"))


def failed(method, seed, **fields):
    return record(method, None, seed, status="diverged", confusion=None, **fields)


def test_what_reports_repeat_to_avoid_importing_torch_is_as_in_methods():
    assert tuple(FAMILY_TITLES) == FAMILIES and list(SHARED_MLP) == SHARED_WIDTHS
    assert list(POLICIES) == AUGMENTATIONS


def test_a_pair_has_one_interval_in_every_command_whoever_else_ran(tmp_path):
    pair = [*seeds("supervised", BASE), *seeds("m2", M2)]
    stored(tmp_path, [*pair, *seeds("adgm", WILD)])
    reported = content(benchmark.report(tmp_path))["cells"]
    compared = content(benchmark.compare("m2", "supervised", "adgm", results=tmp_path))
    found = [next(c for c in reported if c["method"] == "m2"), compared["differences"][0]]
    for row in found:
        assert [row[key] for key in INTERVALS] == pytest.approx(
            [rows(pair)["m2"][k] for k in INTERVALS]
        )


def test_marks_follow_the_means_and_the_gains_and_are_seldom_false():
    random, told_apart = np.random.default_rng(0), []
    names = ["supervised", *(f"m{n}" for n in range(5))]
    runs = [run for name in names for run in seeds(name, [1] * 3)]
    for gap in [0] * 200 + [0.4] * 40:
        sds = random.choice([0.03, 0.1, 0.6], (6, 1))
        errors = 5 * np.exp(
            gap * random.standard_normal((6, 1)) + sds * random.standard_normal((6, 3))
        )
        made = [
            r.model_copy(update={"error": e})
            for r, e in zip(runs, errors.ravel().tolist(), strict=True)
        ]
        found = rows(made)
        marked = [bool(row["mark"]) for row in found.values()]
        assert marked == sorted(marked, reverse=True)
        assert not any(row["verdict"] == "worse" and row["mark"] for row in found.values())
        assert not (
            found["supervised"]["mark"] and any(r["verdict"] == "better" for r in found.values())
        )
        told_apart.append(not all(marked))
    assert np.mean(told_apart[:200]) <= 0.06 and np.mean(told_apart[200:]) > 0.6


def test_a_failed_seed_bars_a_claim_for_its_own_side_only():
    base = seeds("supervised", BASE)
    good, bad = ([*seeds("m2", errors), failed("m2", 3)] for errors in (M2[:3], [60, 65, 58]))
    assert [rows([*base, *good])["m2"][key] for key in ("verdict", "gain_p")] == ["cannot tell", 1]
    assert rows([*base, *bad])["m2"]["verdict"] == "worse"
    assert rows([*base[:3], failed("supervised", 3), *seeds("m2", M2)])["m2"]["verdict"] == "better"


@pytest.mark.parametrize(("first", "count", "n"), [(0, 1, 1), (7, 4, None)])
def test_too_few_shared_seeds_cannot_tell_and_ask_for_five(first, count, n):
    ours = [record("m2", 8, first + seed) for seed in range(count)]
    board = benchmark.leaderboard([*seeds("supervised", BASE), *ours])
    found = [board.rows()[0][key] for key in ("verdict", "gain_p", "gain_n", "seeds_needed")]
    assert found == ["cannot tell", None, n, 5] and "--seeds 0-4" in board.render()


@pytest.mark.parametrize(
    ("task", "metric", "ours", "theirs"),
    [
        ("regression", "rmse", 1e-9, 2e-9),
        ("regression", "r2", 0.99995, 0.9999),
        ("clustering", "nmi", 0.8, 0.6),
        ("clustering", "accuracy", 90, 80),
    ],
)
def test_every_metric_is_compared_by_its_distance_from_perfect(
    tmp_path, task, metric, ours, theirs
):
    def run(method, value, seed):
        error = None if task == "regression" else 100 - value
        return record(method, error, seed, task=task, scores={"rmse": 1} | {metric: value})

    runs = [
        run(*side, seed) for side in (("m2", ours), ("supervised", theirs)) for seed in range(3)
    ]
    _, cell = content(benchmark.report(stored(tmp_path, runs), metric=metric))["cells"]
    assert (cell["verdict"], cell["removed"]) == ("better", pytest.approx(50))


def test_unbalanced_classes_are_judged_by_balanced_error_and_keep_their_plain_error(tmp_path):
    lazy = seeds("supervised", [9] * 3, confusion=[[900, 0], [90, 10]])
    fair = seeds("m2", [20] * 3, confusion=[[720, 180], [20, 80]])
    stored(tmp_path, [*lazy, *fair, *seeds("m2", M2, dataset="even")])
    cells = {(c["dataset"], c["method"]): c for c in content(benchmark.report(tmp_path))["cells"]}
    names = "metric", "balanced_error_mean", "error_mean", "gain_mean", "verdict"
    assert [cells["mnist", "m2"][name] for name in names] == [
        "balanced_error",
        20,
        20,
        25,
        "better",
    ]
    assert cells["mnist", "supervised"]["error_mean"] == 9
    assert cells["even", "m2"]["metric"] == "error"
    plain = content(benchmark.report(tmp_path, metric="error", datasets="mnist"))["cells"]
    assert (plain[1]["gain_mean"], plain[1]["verdict"]) == (-11, "worse")


def test_on_own_data_the_interval_counts_the_scored_rows():
    random, y, covered = np.random.RandomState(0), np.arange(60) % 2, []

    def runs(method, rate):
        p = np.eye(2)[np.where(random.rand(60) < rate, 1 - y, y)]
        fields = scores(p, y) | {"classes": ["well", "ill"], "hits": hits(p, y)}
        return [record(method, seed=seed, **fields) for seed in range(3)]

    for _ in range(200):
        gain = rows([*runs("m2", 0.1), *runs("supervised", 0.2)])["m2"]
        covered.append(gain["gain_low"] <= 10 <= gain["gain_high"])
    assert 0.93 <= np.mean(covered) < 0.995


def test_a_large_family_is_not_flattered_by_its_luckiest_member(tmp_path):
    random = np.random.default_rng(0)
    errors = 10 * np.exp(0.3 * random.standard_normal((40, 4)))
    runs = [run for n, found in enumerate(errors.tolist()) for run in seeds(f"v{n}", found)]
    runs += [*seeds("supervised", [10] * 4), *seeds("catgan", [5, 5.2, 4.9, 5.1])]
    gan, vae = content(benchmark.report(stored(tmp_path, runs)))["families"]
    assert (gan["data"], gan["verdict"], round(gan["removed"])) == ("images", "better", 50)
    assert vae["verdict"] != "better" and len(vae["methods"]) == 40
    assert vae["best_removed"] < 100 * (1 - errors.mean(1).min() / 10) - 10


def test_a_family_leaves_out_a_member_that_ran_other_seeds(tmp_path):
    runs = [*seeds("supervised", BASE), *seeds("m1", M2), *seeds("m2", M2)]
    runs += [record("adgm", 1, seed) for seed in (7, 8, 9)]
    (vae,) = content(benchmark.report(stored(tmp_path, runs)))["families"]
    assert (vae["methods"], vae["verdict"]) == (["m1", "m2"], "better")


def test_families_stand_together_only_on_the_columns_that_they_share(tmp_path):
    runs = [*seeds("catgan", M2), *seeds("m2", M2), *seeds("m2", [1] * 4, labels=10)]
    runs += [*seeds("supervised", BASE), *seeds("supervised", BASE, labels=10)]
    vae, gan = content(benchmark.report(stored(tmp_path, runs)))["families"]
    assert vae["removed"] == gan["removed"] and vae["columns"] == ["mnist/100"]


@pytest.mark.parametrize(
    "flags",
    [
        {"methods": "fixmatch", "backbone": "mlp"},
        {"methods": "m2", "set": ["m2.lr=0.00123456789"], "split": "dev", "seeds": 1000},
        {"methods": "vat,m2", "ablate": True},
    ],
)
def test_the_command_for_more_seeds_adds_to_the_same_cells(tmp_path, flags):
    def specs(**options):
        return [run.spec for run in benchmark.plan(**options)]

    ran = specs(**{"datasets": "digits", "budget": "smoke", "device": "cpu"} | flags)
    stored(tmp_path / "my runs", [record(**spec.model_dump()) for spec in ran])
    text = benchmark.report(tmp_path / "my runs").render()
    planned = []
    for command in [line for line in text.splitlines() if line.startswith("bench run")]:
        words = shlex.split(command.replace(" --no-supervised", ""), comments=True)
        options = {flag[2:]: value for flag, value in zip(words[2::2], words[3::2], strict=True)}
        assert options["out"] == "my runs"
        assert ("--no-supervised" in command) == ("controls" in options)
        planned += specs(**options)
    assert all(spec in planned for spec in ran) and len({spec.seed for spec in planned}) == 5


@pytest.mark.parametrize(
    "fields, lacking",
    [
        ({"draw": "given pairs"}, "# with the path and flags of your data"),
        ({"scenario": {"augmentation": "fade"}}, "# with your --plugin"),
        ({"scenario": {"augmentation": "photos"}}, "--seeds 0-4"),
    ],
)
def test_the_command_for_more_seeds_names_what_no_record_holds(tmp_path, fields, lacking):
    runs = [record("m2", 8, **fields), record("supervised", 20, **fields)]
    text = benchmark.report(stored(tmp_path, runs)).render()
    (command,) = [line for line in text.splitlines() if line.startswith("bench run")]
    assert lacking in command and ("#" in command) == ("#" in lacking)


def test_the_shipped_records_have_their_name_outside_a_clone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert results_folder("results/reference") == REFERENCE
    stored(tmp_path / "results/reference", [record()])
    assert len(benchmark.load_records("results/reference")) == 1


def test_the_command_for_tuned_reference_records_names_their_suite():
    text = benchmark.report(REFERENCE / "adult-100", tables="gains").render()
    (command,) = [line for line in text.splitlines() if line.startswith("bench run")]
    assert command.startswith("bench run tables ") and "--out" not in command


def test_an_easy_seed_that_a_rival_lacks_wins_no_place():
    # m2 is behind adgm, and logistic behind supervised, on every seed that they share.
    runs = [
        *seeds("supervised", [20, 22, 21]),
        *seeds("logistic", [21, 23, 22, 5, 5, 5], family="baseline"),
        *seeds("adgm", [8, 9, 10]),
        *seeds("m2", [9, 10, 11, 1, 1, 1]),
    ]
    found = rows(runs)
    assert list(found) == ["adgm", "m2", "supervised", "logistic"]
    assert [row["rank"] for row in found.values()] == [1, 2, 3, 4]
    assert found["adgm"]["mark"] == "best"
    assert found["adgm"]["gain_mean"] == pytest.approx(21 - 9)
    assert "Not all methods ran the same seeds" in caption(runs)
    assert "Not all methods ran" not in caption(runs[:3] + runs[9:12])


def test_methods_that_beat_each_other_in_a_circle_keep_the_order_of_those_with_the_same_seeds():
    errors = {"m0": [7, 7, 7, 10, 10, 10], "m1": [6, 6, 6], "m2": [5, 5, 5, 30, 30, 30]}
    found = rows([run for name, values in errors.items() for run in seeds(name, values)])
    assert {name: row["rank"] for name, row in found.items()} == {"m0": 1, "m1": 2, "m2": 3}


def test_a_rival_with_fewer_seeds_does_not_reverse_two_methods_that_have_the_same():
    runs = [*seeds("m2", [4, 9]), *seeds("vat", [7, 4]), *seeds("m1", [5]), *seeds("adgm", [6])]
    assert list(rows(runs)) == ["vat", "m1", "adgm", "m2"]


def test_methods_without_a_shared_seed_are_ordered_by_their_means():
    assert list(rows([record("m2", 9, 0), record("adgm", 10, 1)])) == ["m2", "adgm"]
    assert list(rows([record("m2", 10, 0), record("adgm", 9, 1)])) == ["adgm", "m2"]


def test_on_equal_seeds_the_ranks_are_those_of_the_means():
    random = np.random.default_rng(0)
    for _ in range(20):
        errors = random.integers(1, 4, (6, 3)).astype(float)  # few values, so that some tie
        found = rows([run for n, row in enumerate(errors) for run in seeds(f"m{n}", list(row))])
        assert [found[f"m{n}"]["rank"] for n in range(6)] == list(rankdata(errors.sum(1)))
