"""Which records share a row, a column and a cell."""

import json

import pytest
from made_records import record, seeds, stored

import benchmark


def shown(records):
    rows = benchmark.leaderboard(records).rows()
    return [(row["dataset"], row["variant"], row["error_mean"], row["n"]) for row in rows]


def test_another_split_of_a_seed_replaces_nothing():
    usual = seeds("m2", [1, 2, 3])
    other = [record("m2", 30, seed, drawn=f"other{seed}") for seed in range(3)]
    assert shown(other + usual) == [("mnist", "", 2, 3), ("mnist [split 2]", "", 30, 3)]


def test_a_scenario_has_its_own_column_and_format(tmp_path):
    records = [record(error=2), record(error=30, scenario={"mismatch": 0.5})]
    assert shown(records) == [("mnist", "", 2, 1), ("mnist [mismatch=0.5]", "", 30, 1)]
    stored(tmp_path, records)
    files = [json.loads((made.folder / "result.json").read_text()) for made in records]
    assert [file["format_version"] for file in files] == [2, 2]
    assert shown(benchmark.load_records(tmp_path)) == shown(records)
    published = json.loads(benchmark.report(records[1].folder).render("json"))["published"]
    assert not published and json.loads(benchmark.report(tmp_path).render("json"))["published"]


@pytest.mark.parametrize("order", [1, -1], ids=["added", "removed"])
def test_a_setting_that_some_records_lack_leaves_one_row(order):
    settings = [{"lr": 0.1}, {"lr": 0.1, "precision": "fp32"}][::order]
    records = [record(error=10 * (n + 1), seed=n, settings=s) for n, s in enumerate(settings)]
    assert shown(records) == [("mnist", "", 15, 2)]


@pytest.mark.parametrize("with_default", [False, True])
def test_a_new_setting_that_was_changed_makes_a_variant(with_default):
    records = [
        record(error=10),
        record(error=40, settings={"lr": 0.1, "precision": "bf16"}, overrides=("precision",)),
    ]
    if with_default:
        records.append(record(error=10, settings={"lr": 0.1, "precision": "fp32"}))
    assert shown(records) == [("mnist", "", 10, 1), ("mnist", "precision=bf16", 40, 1)]


def test_new_seeds_join_the_split_that_came_last():
    records = [
        record(error=2),
        *(record("m2", 30, seed, drawn=f"other{seed}") for seed in range(3)),
    ]
    assert shown(records) == [("mnist", "", 2, 1), ("mnist [split 2]", "", 30, 3)]


def test_a_record_from_before_a_methods_correction_is_a_variant():
    old = record("pseudo_label", 4)
    new = record("pseudo_label", 18, settings={"lr": 0.1, "noiseless_targets": False})
    assert shown([old, new]) == [("mnist", "noiseless_targets=True", 4, 1), ("mnist", "", 18, 1)]


def test_a_recipe_that_follows_the_labels_is_one_row():
    many = record(error=3, labels=1000, settings={"lr": 0.5}, adapted={"lr": 0.1})
    assert shown([record(error=10), many]) == [("mnist", "", 10, 1), ("mnist", "", 3, 1)]


def test_a_new_general_recipe_does_not_split_the_runs_that_it_leaves_as_they_were():
    before = record(error=3, labels=1000, settings={"lr": 0.5}, adapted={"lr": 0.2})
    after = record(error=5, labels=1000, seed=1, settings={"lr": 0.5}, adapted={"lr": 0.1})
    assert shown([before, after]) == [("mnist", "", 4, 2)]
    assert shown([before, record(error=10)]) == [("mnist", "", 10, 1), ("mnist", "", 3, 1)]


def test_equal_runs_are_pooled_though_a_further_setting_has_come_to_be_adapted():
    settings = {"lr": 0.5, "decay": 0}
    before = record(error=3, settings=settings, adapted={"lr": 0.1})
    after = record(error=5, seed=1, settings=settings, adapted={"lr": 0.1, "decay": 1})
    assert shown([before, after]) == [("mnist", "", 4, 2)]


def test_an_adapted_run_of_an_earlier_recipe_is_still_a_variant():
    before = record(error=3, labels=1000, settings={"lr": 0.5, "decay": 0}, adapted={"lr": 0.1})
    after = record(error=10, settings={"lr": 0.1, "decay": 1})
    assert shown([before, after]) == [("mnist", "decay=1", 10, 1), ("mnist", "decay=0", 3, 1)]


def test_an_adapted_recipe_is_never_pooled_with_the_general_one():
    adapted = record(error=3, seed=1, settings={"lr": 0.5}, adapted={"lr": 0.1})
    rows = shown([record(error=10), adapted])
    assert rows == [("mnist", "lr=0.5", 3, 1), ("mnist", "lr=0.1", 10, 1)]


def test_an_encoder_names_its_column_without_a_digest():
    runs = [record(data=name, scenario={"encoder": name}) for name in ("bert", "tfidf")]
    titles = [row["dataset"] for row in benchmark.leaderboard(runs).rows()]
    assert titles == ["mnist [encoder=bert]", "mnist [encoder=tfidf]"]


@pytest.mark.parametrize(("features", "steps"), [("vae", 1100), ("pca", 100)])
def test_steps_leave_out_a_vae_that_is_not_trained(features, steps):
    run = record("poisson", settings={"steps": 100, "m1_steps": 1000, "features": features})
    assert benchmark.leaderboard([run]).rows()[0]["steps"] == steps
