"""The scikit-learn classifier."""

import pickle

import numpy as np
import pandas as pd
import pytest
from own_data import bar, frame
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmark import SemiSupervisedClassifier

TABLE = frame()
X = TABLE.drop(columns="label")
KNOWN = np.arange(120) % 4 == 0


def model(**options):
    return SemiSupervisedClassifier("gmm_em", budget="smoke", **options)


@pytest.mark.parametrize(
    "y",
    [
        *(TABLE.label.where(KNOWN, marker) for marker in ("", "?", "NA", "unlabeled", "-1", None)),
        TABLE.label.astype(object).where(KNOWN, -1).tolist(),
        TABLE.label.where(KNOWN).astype("category"),
        np.where(KNOWN, pd.factorize(TABLE.label)[0], -1),
        [
            int(k) if known else "?"
            for k, known in zip(pd.factorize(TABLE.label)[0], KNOWN, strict=True)
        ],
        np.where(KNOWN, pd.factorize(TABLE.label)[0], np.nan),
        pd.Series(pd.factorize(TABLE.label)[0], dtype="Int64").where(KNOWN),
    ],
)
def test_unlabelled_rows_are_neither_a_class_nor_scored(y):
    fitted = model().fit(X, y)
    assert len(fitted.classes_) == 3 and fitted.score(X, y) == 1


def test_the_score_weighs_its_rows_and_serves_cross_validation():
    y = TABLE.label.where(KNOWN, "")
    fitted, wrong = (
        model().fit(X, y),
        y.mask(np.arange(120) == 0, "emu" if y[0] != "emu" else "cat"),
    )
    assert fitted.score(X, wrong, sample_weight=[29] + [1] * 119) == 0.5
    assert cross_val_score(model(), X, y, cv=2).min() > 0.8
    with pytest.raises(ValueError, match="no labelled rows"):
        fitted.score(X, [-1] * 120)


def test_a_frame_is_read_as_the_command_reads_a_table():
    x = X.assign(day=pd.date_range("2024-01-01", periods=120), rate=["5%", "?", "9%"] * 40)
    fitted = model().fit(x, TABLE.label)
    assert list(fitted.feature_names_in_) == list(x.columns)
    assert [len(getattr(rule, "values", "")) for rule in fitted.intake_.columns[-3:]] == [3, 0, 0]
    assert np.array_equal(fitted.predict_proba(x.iloc[:, ::-1]), fitted.predict_proba(x))
    with pytest.raises(ValueError, match="no column named 'town'"):
        fitted.predict(x.drop(columns="town"))


def test_ids_subjects_and_copies_of_the_label_are_no_features_unless_they_are_kept():
    rows = np.arange(120)
    x = X.assign(
        id=rows, code=[f"R{n:04}" for n in rows], count=rows[::-1] + 5,
        patient=pd.Categorical(rows // 4), answer=TABLE.label.str.upper(),
    )  # fmt: skip
    fitted = model().fit(x, TABLE.label)
    assert [rule.name for rule in fitted.intake_.columns] == list(X.columns)
    assert np.array_equal(fitted.predict_proba(x), model().fit(X, TABLE.label).predict_proba(X))
    fitted = model(keep_columns=["count", "patient"]).fit(x, TABLE.label)
    assert [rule.name for rule in fitted.intake_.columns] == [*X.columns, "count", "patient"]


def test_na_among_codes_is_a_class_in_training_and_in_the_score():
    y = TABLE.label.map({"cat": "EU", "dog": "NA", "emu": "AS"})
    fitted = model().fit(X, y.where(KNOWN))
    assert list(fitted.classes_) == ["AS", "EU", "NA"] and fitted.score(X, y) > 0.9
    assert fitted.score(X[y == "EU"], ["NA"] * 40) == 0


def test_a_column_of_vectors_is_as_many_features():
    numbers = X[["tiny", "huge", "below"]]
    x = pd.DataFrame({"embedding": list(numbers.to_numpy())})
    expected = model().fit(numbers, TABLE.label).predict_proba(numbers)
    assert np.array_equal(model().fit(x, TABLE.label).predict_proba(x), expected)


def test_random_state_follows_the_glossary():
    def fitted(state):
        estimator = SemiSupervisedClassifier(
            "supervised", budget="smoke", scale=0.05, random_state=state
        )
        return estimator.fit(X, TABLE.label).predict_proba(X).tolist()

    shared = np.random.RandomState(3)
    first = fitted(shared)
    assert first != fitted(shared) and first == fitted(np.random.RandomState(3))
    np.random.seed(3)
    assert fitted(None) == first != fitted(None)
    assert fitted(5) == fitted(np.int64(5)) != fitted(6)


def test_the_estimator_in_a_pipeline():
    table = frame((100, 100, 100), (7, 1, 2))
    x, truth = table.drop(columns="label"), table.label.to_numpy(int)
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    estimator = make_pipeline(encode, SemiSupervisedClassifier("M2", budget="smoke"))
    estimator.fit(x, y := np.where(np.arange(300) < 30, truth, -1))
    assert list(estimator.classes_) == [1, 2, 7] and estimator.score(x, truth) > 0.85
    p = estimator.predict_proba(x)
    assert np.array_equal(estimator.classes_[p.argmax(1)], estimator.predict(x))
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).predict_proba(x), p)
    assert np.array_equal(clone(estimator).fit(x, y).predict_proba(x), p)
    with pytest.raises(ValueError, match="-1 means unlabelled"):
        estimator.fit(x, np.where(truth == 1, 1, -1))


def test_the_estimator_on_images_with_words_for_labels():
    x = np.stack([bar(n % 2, n) for n in range(40)]) / 255
    y = np.array(["up", "down"] * 3 + [-1] * 34, object)
    estimator = SemiSupervisedClassifier("poisson", budget="smoke").fit(x, y)
    assert list(estimator.predict(x)) == ["up", "down"] * 20


def test_a_pickle_without_the_intakes_later_fields_predicts():
    fitted = model().fit(x := X.drop(columns="town").to_numpy(), TABLE.label)
    expected = fitted.predict_proba(x)
    for name in ("layout", "bands", "signals"):
        del vars(fitted.intake_)[name]
    for rule in fitted.intake_.columns:
        del vars(rule)["notation"]
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(x), expected)


def test_a_pickle_from_before_columns_had_names_predicts_a_data_frame():
    table = X.drop(columns="town")
    fitted = model().fit(table.to_numpy(), TABLE.label)
    expected = fitted.predict_proba(table.to_numpy())
    fitted.feature_names_in_, fitted.intake_.layout = table.columns.to_numpy(object), None
    assert np.array_equal(fitted.predict_proba(table), expected)
