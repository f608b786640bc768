"""Conformal sets and intervals, unfamiliar rows, and doubtful labels."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from crepes import ConformalClassifier, ConformalRegressor
from own_data import frame, saved, trained

import benchmark
from benchmark import InputError
from benchmark.selection import shortlist
from benchmark.train.abstention import Conformal, Limits

pytestmark = pytest.mark.usefixtures("in_this_process")
STORED = Path(__file__).parents[2] / "stored/v2"
BRIEF = {"budget": "smoke", "folds": 3, "out": "out", "set": "supervised.steps=1"}


@pytest.fixture(autouse=True)
def linear_models(monkeypatch):
    monkeypatch.setattr(shortlist, "baselines", lambda data: data.problem.table_baselines[:1])
    monkeypatch.setattr(shortlist, "SEMI_SUPERVISED", dict.fromkeys(shortlist.SEMI_SUPERVISED, ()))


def blobs(shares, gap, labels=300):
    """A table of 3,000 rows, and the same with most labels hidden."""
    random = np.random.RandomState(0)
    y = random.choice(len(shares), 3000, p=shares)
    table = pd.DataFrame(random.randn(3000, 3) + gap * np.eye(3)[y] + 20, columns=[*"uvw"])
    table["label"] = np.array([*"abc"])[y]
    return table, table.assign(label=table.label[:labels])


def covers(rows):
    return np.array(
        [a in b.split("|") for a, b in zip(rows.label, rows.prediction_set.fillna(""), strict=True)]
    )


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9, 0.95])
def test_the_thresholds_are_those_of_crepes(coverage):
    random = np.random.RandomState(0)
    scores, new = random.rand(136), random.rand(500, 3)
    threshold = Conformal.fit(scores[None], np.full(136, 1 / 136)).threshold(coverage)
    sets = ConformalClassifier().fit(scores).predict_set(new, confidence=coverage, smoothing=False)
    assert np.array_equal(new <= threshold, sets)
    interval = ConformalRegressor().fit(scores).predict_int(np.zeros(1), confidence=coverage)
    assert interval[0] == pytest.approx([-threshold, threshold])


def test_weights_and_many_rows_keep_the_coverage():
    scores = np.random.RandomState(0).rand(2, 5000)
    scores[:, :2500] += 1  # half of the rows stand for a fifth of the new ones
    conformal = Conformal.fit(scores, np.repeat([0.2, 0.8], 2500) / 2500)
    assert len(conformal.scores) <= 1000
    assert conformal.threshold(0.9) == pytest.approx(1.5, abs=0.03)


def test_a_coverage_that_the_labels_cannot_show_names_one_that_they_can():
    conformal = Conformal.fit(np.arange(6.0)[None], np.full(6, 1 / 6))
    with pytest.raises(InputError, match=r"needs 9 .*--coverage 0\.857 "):
        conformal.threshold(0.9)
    assert conformal.threshold(0.857) == 5
    for coverage in (0, 1, 90, np.nan):
        with pytest.raises(InputError, match=r"--coverage.*0\.9"):
            conformal.threshold(coverage)


def test_sets_cover_and_the_surest_rows_are_as_right_as_stated(bench):
    truth, table = blobs([0.3, 0.3, 0.4], 1.5)
    found = benchmark.select(table, **BRIEF)
    truth[300:].to_csv("new.csv", index=False)
    _, out, _ = bench("predict", "out", "new.csv", "--coverage", 0.9, "--id-column", "label")
    rows = pd.read_csv(io.StringIO(out))
    assert covers(rows).mean() == pytest.approx(0.9, abs=0.03) and not rows.unfamiliar.any()
    assert 0.2 < rows.prediction_set.str.contains("|", regex=False).mean() < 0.7

    curve = found.summary()["surest_rows"]
    assert [point["answered"] for point in curve] == pytest.approx([100, 90, 75, 50], abs=1)
    for point in curve:
        answered = rows[rows.confidence >= point["confidence"]]
        assert 100 * len(answered) / len(rows) == pytest.approx(point["answered"], abs=6)
        right = 100 * (answered.predicted == answered.label).mean()
        assert right == pytest.approx(point["accuracy"], abs=6)

    # After a change of unit, nothing is ruled out.
    changed = truth[:3].assign(v=truth.v[:3] * [1, 1000, 0.001])
    _, out, notes = bench("predict", "out", saved(changed, "unit.csv"), "--coverage", 0.9)
    rows = pd.read_csv(io.StringIO(out))
    assert list(rows.unfamiliar) == [0, 1, 1] and "'v'" in notes
    assert list(rows.prediction_set[1:]) == ["a|b|c"] * 2 and rows.confidence[1:].max() < 0.34
    assert found.predict_proba(changed)[1:].to_numpy() == pytest.approx(1 / 3, abs=1e-3)


def test_the_sets_do_not_lose_a_rare_class():
    truth, table = blobs([0.93, 0.07], 1.5)
    rows = pd.DataFrame(benchmark.select(table, **BRIEF).classify(truth, coverage=0.9))
    covered = covers(rows.assign(label=truth.label))
    assert covered.mean() == pytest.approx(0.9, abs=0.04)
    assert covered[truth.label == "b"].mean() > 0.7


def test_intervals_cover_and_a_mistyped_value_is_doubted():
    truth = blobs([1], 0)[0]
    truth["label"] = 3 * truth.u + np.random.RandomState(1).randn(3000)
    table = truth.assign(label=truth.label[:300])
    table.loc[17, "label"] += 12
    found = benchmark.select(table, task="regression", **BRIEF)
    assert found.doubtful[0] == {"row": 17} and len(found.doubtful) < 5
    rows = pd.DataFrame(found.classify(truth, coverage=0.8))
    assert truth.label.between(rows.low, rows.high).mean() == pytest.approx(0.8, abs=0.04)
    (far,) = found.classify(truth[:1] * 100, coverage=0.8)
    assert (far["unfamiliar"], far["low"], far["high"]) == (1, -np.inf, np.inf)


def test_flipped_labels_come_first_among_the_held_out_rows():
    _, table = blobs([0.3, 0.3, 0.4], 3, labels=150)
    table.loc[:14, "label"] = table.label[:15].map({"a": "b", "b": "c", "c": "a"})
    table["ticket"] = [f"t{n}x" for n in range(3000)]
    found = benchmark.select(table, id_column="ticket", **BRIEF)
    rows = pd.read_csv("out/held_out.csv")
    assert sorted(rows.row) == list(range(150)) and (rows.row[:15] < 15).sum() >= 12
    assert list(rows.ticket) == list(table.ticket[rows.row])
    assert list(rows.label) == list(table.label[rows.row])
    assert rows.query("doubtful == 1")[["row", "ticket"]].to_dict("records") == found.doubtful
    assert rows.filter(like="probability_").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    assert 100 * (rows.predicted == rows.label).mean() == pytest.approx(
        found.expected["accuracy"].mean
    )
    assert list(pd.read_csv("out/predictions.csv").ticket) == list(table.ticket[150:])


@pytest.mark.parametrize("rows", [60, 3000])
@pytest.mark.parametrize("kind", ["standard_normal", "lognormal", "poisson"])
def test_ordinary_rows_are_seldom_unfamiliar(rows, kind):
    x = getattr(np.random.RandomState(0), kind)(size=(rows + 2000, 30))
    limits = Limits.fit(x[:rows])
    assert limits.beyond(x[rows:]).any(1).mean() < 0.05
    assert limits.beyond(1000 * x[rows:]).any(1).all()


def test_models_without_held_out_rows_name_the_cure():
    models = {
        STORED / "selected/classes": STORED / "data/plants.csv",
        STORED / "selected/values": STORED / "data/yields.csv",
        trained(saved(frame())): "pets.csv",
    }
    for model, rows in models.items():
        assert "unfamiliar" not in benchmark.classify(model, rows)[0]
        with pytest.raises(InputError, match=r"--coverage.*bench select"):
            benchmark.classify(model, rows, coverage=0.9)
