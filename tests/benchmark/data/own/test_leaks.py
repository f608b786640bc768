"""Tables on which a careless split, or a careless feature, would promise skill."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_data import bar, frame, put, read, saved, trained

import benchmark
from benchmark import InputError
from benchmark.data.splits import hold_out
from benchmark.storage.records import Spec
from benchmark.storage.store import run_key

ROWS = np.arange(120)
SUBJECTS = np.random.RandomState(0).permutation(ROWS // 4)
DAYS = (pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS // 3, "D")).to_series(index=ROWS)
FEATURES = ["tiny", "huge", "below", "same", "gappy", "town"]


def features(dataset):
    return [rule.name for rule in dataset.intake.columns]


def apart(dataset, groups):
    groups = np.asarray(groups)
    return not {*groups[dataset.train_rows]} & {*groups[dataset.test_rows]}


def noise(units):
    """The rows of one unit are alike, and its class is random."""
    random = np.random.RandomState(0)
    x = random.randn(120, 4)[units] + 0.01 * random.randn(120, 4)
    return pd.DataFrame(x.round(4), columns=list("abcd")).assign(label=units % 2)


@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("patient", "W1{:03}"),
        ("PatientID", "{}"),
        ("subject", "{}"),
        ("customer_no", "{}"),
        ("id", "{}"),
        ("well_id", "{}"),
        ("tag", "AB-{:04}"),
        ("email", "p{}@example.org"),
        ("name", "Person {}"),
    ],
)
def test_a_column_that_names_subjects_is_the_group(name, spelling, dropped):
    table = frame().assign(**{name: list(map(spelling.format, SUBJECTS))})
    dataset, summary = read(saved(table), drop_columns=[name] * dropped)
    assert apart(dataset, SUBJECTS) and features(dataset) == FEATURES
    assert f"each {name!r}" in summary and 16 <= len(dataset.y_test) <= 32


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("city", [f"city {n}" for n in SUBJECTS]),
        ("region_id", SUBJECTS),
        ("product_id", ROWS % 30),
        ("StoreID", 100 + ROWS % 30),
        ("sku", [f"AB-{1000 + n % 30}" for n in ROWS]),
        ("zip_code", 10_000 + SUBJECTS),
        ("subject", np.resize(["maths", "art", "law", "music"], 120)),
        ("subject1", SUBJECTS),
        ("customer", np.resize(["new", "old", "lapsed"], 120)),
        ("num_employee", SUBJECTS),
        ("patient_age", SUBJECTS),
        ("heat_index", np.random.RandomState(0).permutation(10_000)[:120]),
        ("pay", np.sort(np.random.RandomState(0).permutation(10**5)[:120])),
        ("day", ROWS % 31),
        ("month", 1 + ROWS // 10),
        ("temperature", 20 + 5 * ROWS),
        ("icd_code", [f"E{100 + n}" for n in SUBJECTS]),
        ("subject", np.resize(["Math101", "Bio101", "Chem101", "Law101"], 120)),
        ("respondent", np.resize(["mother", "father", "aunt", "self", "other"], 120)),
        ("visit", DAYS.sample(frac=1, random_state=0).to_numpy()),
        ("date_of_birth", DAYS),
    ],
)
def test_an_ordinary_column_stays_a_feature_and_the_split_is_by_rows(name, values):
    dataset, _ = read(saved(frame().assign(**{name: values})))
    assert features(dataset) == [*FEATURES, name] and not dataset.leak_notes
    assert np.array_equal(dataset.test_rows, hold_out(pd.factorize(frame().label)[0], 0.2)[1])


def test_the_flags_choose_the_group_or_none():
    path = saved(frame().assign(farm=ROWS % 12, patient=SUBJECTS))
    assert apart(read(path, group_column="Farm")[0], ROWS % 12)
    dataset = read(path, group_column="none")[0]
    assert not apart(dataset, SUBJECTS) and "patient" in features(dataset)
    dataset = read(path, keep_columns="patient")[0]
    assert apart(dataset, SUBJECTS) and "patient" in features(dataset)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group_column": "farm"}, "no column named 'farm'.*--group-column"),
        ({"group_column": "label"}, "is the column of labels"),
        ({"group_column": "same"}, "hold one out.*--group-column none"),
        ({"time_column": "same"}, "too few values.*--time-column none"),
        ({"time_column": "town"}, "has words"),
        ({"keep_columns": "farm"}, "no column named 'farm'.*--keep-columns"),
    ],
)
def test_a_flag_that_cannot_be_followed_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(frame()), **options)


def test_the_unlabelled_rows_of_a_tested_subject_do_not_train():
    dataset, summary = read(saved(frame(unlabelled=40).assign(patient=SUBJECTS)))
    left_out = 120 - len(dataset.y_train) - len(dataset.y_test)
    assert apart(dataset, SUBJECTS) and left_out > 0 and f"{left_out} skipped" in summary


def test_copies_stay_together_though_their_ids_differ():
    table = pd.concat([frame()] * 3).assign(id=range(360))
    dataset, _ = read(saved(table))
    assert apart(dataset, np.tile(ROWS, 3)) and len(dataset.y_test) == 72


def test_equal_texts_stay_together_whoever_labelled_them():
    table = pd.DataFrame({"text": [f"w{n} w{n + 1} words" for n in SUBJECTS], "by": ROWS % 4})
    path = saved(table.assign(label=SUBJECTS % 2))
    assert apart(read(path, text_column="text", encoder="tfidf")[0], SUBJECTS)


def test_equal_images_and_those_of_one_patient_stay_together():
    copies = ROWS[:40] // 2
    np.savez("bars.npz", x=np.stack([bar(n % 2, n) for n in copies]), y=copies % 2)
    for row, n in enumerate(copies):
        put(f"copies/{n // 10}/{row:02}.{'png' if row % 2 else 'bmp'}", bar(n // 10, n))
        put(f"images/{row}.png", bar(n % 2, row))
    listing = pd.DataFrame({"file": [f"{row}.png" for row in range(40)], "patient": copies})
    path = saved(listing.assign(label=copies % 2))
    assert apart(read("bars.npz")[0], copies) and apart(read("copies")[0], copies)
    assert apart(read(path, file_column="file")[0], copies)


def test_a_table_of_few_possible_rows_is_split_by_rows():
    table = pd.DataFrame({"a": ROWS % 2, "b": ROWS % 3, "label": ROWS % 6 < 2})
    dataset, summary = read(saved(table))
    assert len(dataset.y_test) == 24 and "separate examples" in summary


@pytest.mark.parametrize(
    ("name", "times", "options"),
    [
        ("date", DAYS, {}),
        ("date", DAYS, {"drop_columns": "date"}),
        ("seen", DAYS[::-1].to_numpy(), {}),
        ("seen", np.tile(DAYS[::3], 3), {}),
        ("timestamp", 1_700_000_000 + 60 * (ROWS // 3), {}),
        ("created_at", 1_700_000_000 + 60 * (ROWS // 3), {}),
        ("month", [f"{2020 + n // 36}-{n // 3 % 12 + 1:02}" for n in ROWS], {}),
        ("shift", SUBJECTS, {"time_column": "shift"}),
    ],
)
def test_rows_in_order_of_time_are_scored_forward(name, times, options):
    table = frame().assign(**{name: times})
    dataset, summary = read(saved(table), **options)
    assert table[name][dataset.train_rows].max() < table[name][dataset.test_rows].min()
    assert len(dataset.y_test) == 24 and features(dataset) == FEATURES and "forward" in summary


def sparse(rows, cause=0.0):
    """Independent rows of rare flags, which share a `cause` with that probability."""
    random = np.random.RandomState(0)
    x = random.rand(rows, 10) < np.where(random.rand(rows, 1) < cause, 0.6, 0.04)
    return pd.DataFrame(1 * x, columns=list("abcdefghij")).assign(label=1 * x.any(1))


@pytest.mark.parametrize("cause", [0.0, 0.1])
def test_a_sparse_table_has_the_same_classes_on_both_sides(cause):
    dataset, _ = read(saved(sparse(1000, cause)))
    assert dataset.y_test.mean() == pytest.approx(dataset.y_train.mean(), abs=0.03)
    assert 190 <= len(dataset.y_test) <= 210


@pytest.mark.parametrize("columns", [["a"], ["a", "flag"], ["a", "b", "c"]])
def test_copies_of_few_columns_stay_together(columns):
    table = noise(ROWS).assign(flag=ROWS // 2 % 2)[[*columns, "label"]]
    assert apart(read(saved(pd.concat([table] * 3)))[0], np.tile(ROWS, 3))


def test_rows_that_are_alike_but_for_their_date_all_count():
    random = np.random.RandomState(0)
    table = pd.DataFrame({"promo": random.randint(0, 2, 120), "heat": random.randint(0, 30, 120)})
    dataset, summary = read(saved(table.assign(date=DAYS, label=ROWS % 2)))
    assert (len(dataset.y_train), len(dataset.y_test)) == (96, 24) and "forward" in summary


def test_a_year_guides_the_split_and_stays_a_feature():
    dataset, _ = read(saved(frame().assign(year=2000 + ROWS // 12)))
    assert dataset.test_rows.min() > dataset.train_rows.max() and "year" in features(dataset)


def test_an_id_with_one_slip_does_not_hide_the_groups():
    table = frame().assign(person_id=ROWS.clip(1), household_id=SUBJECTS)
    dataset, _ = read(saved(table))
    assert apart(dataset, SUBJECTS) and features(dataset) == FEATURES


def test_subjects_that_share_their_dates_are_scored_forward_in_any_order_of_subjects():
    dates = np.tile(pd.date_range("2024-01-01", periods=30), 20)
    table = sparse(600).assign(store_id=np.arange(600) // 30, date=dates)
    dataset, _ = read(saved(table))
    assert dates[dataset.train_rows].max() < dates[dataset.test_rows].min()


def test_classes_that_were_collected_in_turn_are_all_scored():
    dataset, summary = read(saved(noise(ROWS).assign(label=ROWS // 60, date=DAYS)))
    assert np.bincount(dataset.y_test).tolist() == [12, 12] and "nothing of later rows" in summary


def test_order_may_be_said_not_to_matter():
    dataset, _ = read(saved(frame().assign(date=DAYS)), time_column="none")
    assert np.array_equal(dataset.test_rows, read(saved(frame()))[0].test_rows)
    assert "date" in features(dataset)


def test_unlabelled_rows_that_all_come_after_the_labels_train():
    dataset, _ = read(saved(frame(unlabelled=40).assign(date=DAYS[::-1].to_numpy())))
    assert (dataset.y_train < 0).sum() >= 39


@pytest.mark.parametrize(
    "column",
    [
        {"id": 5000 + ROWS},
        {"id": [f"pet{n}x" for n in ROWS]},
        {"order_id": np.random.RandomState(0).permutation(10**6)[:120]},
        {"n": 1000 + np.random.RandomState(0).permutation(120)},
        {"kind": frame().label.str.upper()},
        {"code": frame().label.map({"cat": 7, "dog": 0, "emu": 3})},
        {"kind": frame().label.where(ROWS % 10 > 0)},
    ],
)
def test_an_id_or_the_label_under_another_name_is_no_feature(column):
    (name,), path = column, saved(frame().assign(**column))
    dataset, _ = read(path)
    assert features(dataset) == FEATURES and repr(name) in dataset.leak_notes[0]
    assert name in features(read(path, categorical_columns=name)[0])


def test_a_column_that_follows_rows_sorted_by_class_is_no_feature():
    table = frame().sort_values("label").assign(at=ROWS**2, score=np.sqrt(ROWS))
    assert features(read(saved(table))[0]) == [*FEATURES, "score"]


def test_a_target_in_another_unit_is_no_feature():
    price = np.random.RandomState(0).lognormal(5, 1, 120).round(2)
    table = frame().assign(label=price, euros=(0.9 * price).round(), log=-np.log(price))
    near = table.assign(guess=price * np.random.RandomState(1).uniform(0.95, 1.05, 120))
    assert features(read(saved(near), task="regression")[0]) == [*FEATURES, "guess"]


@pytest.mark.parametrize("law", [np.exp, np.tanh, lambda x: -(x**3)])
def test_a_cause_that_moves_the_target_without_fail_stays_a_feature(law):
    dose = np.random.RandomState(0).uniform(0, 3, 120)
    dataset, _ = read(saved(frame().assign(dose=dose, label=law(dose))), task="regression")
    assert features(dataset) == [*FEATURES, "dose"]
    assert "'dose'" in dataset.leak_notes[0] and "--drop-columns" in dataset.leak_notes[0]


def test_a_product_that_has_one_label_is_a_subject_and_one_that_has_one_row_is_an_id():
    dataset, _ = read(saved(noise(SUBJECTS).assign(product_id=SUBJECTS)))
    assert apart(dataset, SUBJECTS) and features(dataset) == list("abcd")
    dataset, _ = read(saved(frame().assign(product_id=[f"P{n:03}" for n in ROWS])))
    assert features(dataset) == FEATURES


def test_a_given_test_set_is_kept_and_its_overlap_is_counted():
    table = frame().assign(patient=ROWS // 4)
    saved(table[98:], "test.csv"), saved(frame()[:9].assign(tiny=9.0), "more.csv")
    dataset, summary = read(saved(table[:100]), test_data="test.csv", unlabelled_data="more.csv")
    assert (len(dataset.y_train), len(dataset.y_test)) == (109, 22)
    assert (
        "2 of the 22 given test rows repeat" in summary
        and "2 of the 22 given test rows share" in summary
    )


def test_few_subjects_make_fewer_folds():
    path = saved(frame().assign(patient=ROWS % 3))
    runs = benchmark.plan(datasets=path, methods="logistic", no_supervised=True, folds=5)
    assert [(run.spec.fold, run.spec.folds) for run in runs] == [(0, 3), (1, 3), (2, 3)]


def test_the_decisions_are_stored_and_reported_and_prediction_needs_no_group_or_time():
    table = noise(ROWS // 4).assign(patient=ROWS // 4, date=DAYS)
    folder = trained(saved(table), methods="extra_trees")
    (record,) = benchmark.load_records(folder)
    assert record.error >= 25 and "forward in time, by 'date'" in " ".join(record.leak_notes)
    assert "each 'patient'" in benchmark.leaderboard([record]).render("md")
    assert run_key(record, Spec) == run_key(record.model_copy(update={"leak_notes": ()}), Spec)
    assert len(benchmark.predict(folder, Path(saved(table[list("abcd")], "new.csv")))) == 120


def test_another_split_of_the_same_features_is_another_run():
    path = saved(noise(SUBJECTS).assign(farm=SUBJECTS))
    request = {"datasets": path, "methods": "logistic", "drop_columns": "farm", "folds": 3}
    plans = benchmark.plan(**request), benchmark.plan(**request, group_column="farm")
    assert len({run_key(runs[0].spec, Spec) for runs in plans}) == 2
