"""Long-tailed classes, unknown classes and fewer unlabelled rows, from the draw to the plot."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import blobs, digits

import benchmark
from benchmark.data.scenarios import long_tail, rare_classes, with_unknown_classes
from benchmark.data.splits import make_split
from benchmark.planning.grid import build_grid
from benchmark.report.render.plots import pictures

LARGE = blobs((2,), 10, 15_000)
BRIEF = {"budget": "smoke", "scale": 0.2, "jobs": 1}


def counts(dataset, rows):
    return np.bincount(dataset.y_train[rows], minlength=dataset.classes)


def split(dataset=LARGE, labels=1000, seed=0, name="test", **scenario):
    return make_split(dataset, labels, seed, name, scenario=scenario)


def jobs(**options):
    usual = {"methods": "supervised", "datasets": "digits"}
    return build_grid(benchmark.load_suite(**usual | options)).jobs


@pytest.mark.parametrize(("kind", "power"), [("equal", 1), ("flat", 0), ("reversed", -1)])
def test_both_kinds_of_rows_follow_the_exponential_law(kind, power):
    drawn, law = split(imbalance=50, unlabelled_ratio=kind), 50 ** (-np.arange(10) / 9)
    assert len(drawn.labelled) == 1000 and len(np.unique(drawn.examples)) == 1000 + len(
        drawn.unlabelled
    )
    for rows, shape in ((drawn.labelled, law), (drawn.unlabelled, law**power)):
        assert np.abs(counts(LARGE, rows) - len(rows) * shape / shape.sum()).max() < 1.5
    assert (counts(LARGE, drawn.examples) >= 999).any()  # as many as the law allows
    assert np.array_equal(drawn.scored, split().scored)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=8), st.floats(1, 500), st.integers(0, 99))
def test_a_tail_starts_with_every_class_and_never_favours_a_rarer_one(sizes, ratio, seed):
    y, classes = np.repeat(np.arange(len(sizes)), sizes), len(sizes)
    tail = long_tail(y, ratio ** -np.linspace(0, 1, classes), np.random.RandomState(seed))
    assert len(set(tail)) == len(tail) and set(y[tail[:classes]]) == set(range(classes))
    for end in range(classes, len(tail) + 1):
        assert np.diff(np.bincount(y[tail[:end]])).max() <= 1


def test_the_mildest_scenarios_have_the_standard_labels():
    for scenario in ({"imbalance": 1}, {"unlabelled_rows": 50}):
        assert np.array_equal(split(labels=95, **scenario).labelled, split(labels=95).labelled)


@pytest.mark.parametrize("scenario", [{}, {"imbalance": 10}])
def test_more_unlabelled_rows_contain_fewer_and_never_a_dev_row(scenario):
    few, many = (split(name="dev", unlabelled_rows=n, **scenario) for n in (100, 700))
    assert (len(few.unlabelled), len(many.unlabelled)) == (100, 700)
    assert set(few.unlabelled) < set(many.unlabelled) and not set(many.examples) & set(many.scored)
    other = split(name="dev", seed=1, unlabelled_rows=100, **scenario)
    assert set(other.unlabelled) != set(few.unlabelled)


def test_the_tail_of_unbalanced_data_follows_its_own_sizes():
    y = np.random.RandomState(0).choice(3, len(LARGE.y_train), p=[0.1, 0.2, 0.7])
    dataset = replace(LARGE, y_train=y, classes=3)
    assert counts(dataset, split(dataset, 111, imbalance=100).labelled).tolist() == [1, 10, 100]
    assert (rare_classes(dataset), rare_classes(LARGE)) == ((0,), (7, 8, 9))


@pytest.mark.parametrize("name", ["test", "dev"])
def test_mismatch_changes_the_share_of_unknown_rows_and_nothing_else(name):
    known = with_unknown_classes(LARGE)
    assert known.classes == 6 and set(known.y_test) == set(range(6))
    assert np.array_equal(known.x_test, LARGE.x_test[LARGE.y_test < 6])
    first = split(known, 60, name=name, mismatch=0)
    assert counts(LARGE, first.labelled).tolist() == [10] * 6 + [0] * 4
    for share in (0, 0.25, 1):
        drawn = split(known, 60, name=name, mismatch=share)
        assert (LARGE.y_train[drawn.unlabelled] >= 6).mean() == share
        assert len(drawn.unlabelled) == 4000 and np.array_equal(drawn.labelled, first.labelled)
        assert np.array_equal(drawn.scored, first.scored)


def test_the_scenarios_combine():
    drawn = split(with_unknown_classes(LARGE), 60, imbalance=32, mismatch=0.5, unlabelled_rows=1260)
    assert counts(LARGE, drawn.unlabelled)[:6].tolist() == [320, 160, 80, 40, 20, 10]


def test_the_baseline_adjusts_its_logits_under_imbalance_alone():
    cases = {}, {"imbalance": 5}, {"imbalance": 5, "set": ["logit_adjustment=0"]}
    assert [jobs(**case)[0].spec.settings["logit_adjustment"] for case in cases] == [0, 1, 0]


def test_a_ratio_that_so_few_labels_cannot_have_is_noted(caplog):
    jobs(imbalance=10, labels=100)
    assert "not a ratio" not in caplog.text
    jobs(imbalance=100, labels=20)
    assert "of 20 labels the classes have 7 to 1, which is not a ratio of 100" in caplog.text


def test_a_backbone_can_have_its_own_label_budget():
    suite = benchmark.load_suite(
        methods="m2,fixmatch", datasets="digits", backbone_labels={"cnn": 20}
    )

    def cells(**options):
        planned = build_grid(benchmark.load_suite(suite, **options)).jobs
        return {(job.spec.method, job.spec.backbone, job.spec.labels) for job in planned}

    assert cells() == {
        ("m2", "mlp", 100), ("supervised", "mlp", 100),
        ("fixmatch", "cnn", 20), ("supervised", "cnn", 20),
    }  # fmt: skip
    assert {labels for *_, labels in cells(labels=50)} == {50}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"imbalance": 0.5}, "imbalance.* 1"),
        ({"imbalance": "nan"}, "imbalance"),
        ({"mismatch": 50}, "mismatch.* 1"),
        ({"unlabelled_rows": "1,000"}, "write 1000"),
        ({"unlabelled_rows": 0}, "unlabelled.rows.* 10"),
        ({"unlabelled_rows": 5000}, f"up to {len(digits().y_train) - 100}"),
        ({"unlabelled_ratio": "flat"}, "Add --imbalance"),
        ({"imbalance": 100, "labels": 1000}, "runs out at"),
        ({"mismatch": 0.5, "labels": "100%"}, "0 rows to be unlabelled with --mismatch 0.5"),
        ({"imbalance": 5, "folds": 3}, "Leave out --folds"),
        ({"mismatch": 1, "score": "unlabelled"}, "Leave out --score"),
        ({"mismatch": 0.5, "task": "clustering"}, "does not apply to clustering"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(benchmark.InputError, match=message):
        jobs(**options)


def table(path, names):
    y = np.arange(600) % len(names)
    x = np.random.RandomState(0).randn(600, 3) + 4 * y[:, None]
    labels = [names[k] if row < 540 else "" for row, k in enumerate(y)]
    pd.DataFrame(x, columns=[*"abc"]).assign(label=labels).to_csv(path, index=False)
    return path


def test_two_classes_leave_none_to_be_unknown(tmp_path):
    with pytest.raises(benchmark.InputError, match="two known classes and an unknown one"):
        jobs(datasets=table(tmp_path / "two.csv", ["no", "yes"]), mismatch=0.5, labels=20)


def test_own_data_needs_a_label_budget_and_the_one_suggested_works(tmp_path):
    options = {"datasets": table(tmp_path / "two.csv", ["no", "yes"]), "imbalance": 5}
    with pytest.raises(benchmark.InputError, match="--labels 10%"):
        jobs(**options)
    assert jobs(**options, labels="10%")[0].spec.labels == 43


def test_own_data_is_scored_and_predicted_in_its_known_classes(tmp_path, caplog, in_this_process):
    path = table(tmp_path / "pets.csv", ["cat", "dog", "eel", "fox", "gnu"])
    options = {"datasets": path, "labels": 30, "mismatch": 0.5, "out": tmp_path / "out"}
    benchmark.run(methods="logistic", no_supervised=True, **options, **BRIEF)
    (record,) = benchmark.load_records(tmp_path / "out")
    assert record.classes == ["cat", "dog", "eel"] and record.error < 5
    assert "are fox, gnu." in caplog.text and "60 rows without a label are left out" in caplog.text
    assert set(pd.read_csv(record.folder / "predictions.csv").predicted) == {"cat", "dog", "eel"}


@pytest.mark.parametrize(
    ("name", "values"),
    [("imbalance", [2, 10]), ("mismatch", [0, 0.5, 1]), ("unlabelled_rows", [50, 400])],
)
def test_each_severity_is_a_column_and_a_plot_joins_them(name, values, tmp_path, in_this_process):
    usual = {"methods": "pseudo_label", "datasets": "digits", "out": tmp_path, **BRIEF}
    benchmark.run(**usual)
    benchmark.run(**usual, **{name: ",".join(map(str, values))})
    board = benchmark.leaderboard(benchmark.load_records(tmp_path))
    standard, sheet = board.sheets
    assert [column.data for column in standard.columns] == ["digits"]
    assert [column.data for column in sheet.columns] == [f"digits [{name}={v}]" for v in values]

    (plot,) = pictures([sheet])
    lines = {line.get_label().strip(): line for line in plot.figure.axes[0].lines}
    assert lines["supervised"].get_linestyle() == "--"
    assert list(lines["pseudo_label"].get_xdata()) == values

    runs = [sheet.at(sheet.rows[1], column).ok_runs[0] for column in sheet.columns]
    errors = [run.error for run in runs]
    if name == "imbalance":
        recalls = [100 * np.diag(run.confusion) / np.sum(run.confusion, 1) for run in runs]
        errors = [100 - recall.mean() for recall in recalls]
        row = [row for row in board.rows() if row["method"] == "pseudo_label"][-1]
        assert row["balanced_accuracy_mean"] == pytest.approx(recalls[-1].mean())
        assert row["rare_recall_mean"] == pytest.approx(recalls[-1][7:].mean())
        assert "rare classes' recall %" in board.render("md")
    assert list(lines["pseudo_label"].get_ydata()) == pytest.approx(errors)
