"""Tables as people save them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_data import folder, frame, read, saved

import benchmark
from benchmark import InputError
from benchmark.data.intake import Categories
from benchmark.data.own import delimited, features, formats, new_rows
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import InputTable
from benchmark.data.splits import make_split

CLEAN = frame(unlabelled=30).to_csv(index=False)
GERMAN = frame(unlabelled=30).to_csv(index=False, sep=";", decimal=",")
SAVED_AS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": frame(unlabelled=30).to_csv(index=False, decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,\n", 3) + "\n \n",
    "title": "Pets, by label,,,,,\nlabel\n\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "padded": CLEAN.replace(",", " ,\u00a0 "),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "row numbers": frame(unlabelled=30).to_csv(),
    "upper-case header": CLEAN.replace("label", "LABEL"),
    "all at once": "\ufeffExport;;\r\n\r\n" + GERMAN.replace(";", " ; ").replace("\n", "\r\n"),
    **{codec: CLEAN.encode(codec) for codec in ("utf-16", "utf-32")},
    "big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    **{f"mark {m}": CLEAN.replace(",\n", f",{m}\n") for m in ("NA", "?", "-1", "-1.0")},
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_as_it_is_saved_equals_the_clean_one(way):
    assert read(saved(SAVED_AS[way]))[0].digest == read(saved(CLEAN))[0].digest


def test_parquet_equals_csv():
    frame(unlabelled=30).replace("", None).sample(frac=1).sort_index().to_parquet("pets.parquet")
    assert read("pets.parquet")[0].digest == read(saved(CLEAN))[0].digest


def test_a_stored_category_with_a_separate_accent_keeps_its_feature(caplog):
    stored = Categories(name="town", values=["a\u030are", "bath"])
    table = InputTable("new.csv", pd.DataFrame({"town": ["\u00c5re", "A\u030are", "Bath"]}))
    assert features.apply(table, [stored], ReadOptions()).tolist() == [[1, 0], [1, 0], [0, 1]]
    assert not caplog.text


def test_a_stored_class_with_a_separate_accent_is_known_as_a_label():
    table = InputTable("new.csv", pd.DataFrame({"label": ["n\u00e9gatif"]}))
    new_rows._require_labels(table, "label", ["ne\u0301gatif", "positif"])
    with pytest.raises(InputError, match="where the training table has its labels"):
        new_rows._require_labels(table, "label", ["negatif", "positif"])


def test_features_are_fitted_on_training_rows_alone():
    table = frame()
    dataset, _ = read(saved(table))
    gappy = table.gappy.fillna(table.gappy[dataset.train_rows].median())
    train = gappy[dataset.train_rows]
    expected = (gappy[dataset.test_rows] - train.mean()) / train.std(ddof=0)
    np.testing.assert_allclose(dataset.x_test[:, 4], expected, atol=1e-6)
    assert np.array_equal(dataset.x_test[:, 6], table.town[dataset.test_rows] == "Cork")
    table.loc[dataset.test_rows, ["huge", "town"]] = 0, "Oslo"
    assert np.array_equal(read(saved(table))[0].x_train, dataset.x_train)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(8, 30), min_size=2, max_size=3), st.integers(0, 4), st.integers(0, 3))
def test_the_counts_add_up_and_no_unlabelled_row_is_scored(sizes, unlabelled, blank):
    table = frame(sizes, unlabelled=unlabelled)
    dataset, summary = read(saved(table.to_csv(index=False) + "\n" * blank))
    total, *parts = map(int, re.findall(r"\d+", summary)[:5])
    assert total == sum(parts) == sum(sizes) + blank and parts[1::2] == [unlabelled, blank]
    names = [dataset.intake.classes[y] for y in dataset.y_test]
    assert names == list(table.label[dataset.test_rows])
    split = make_split(dataset, len(sizes), 0, "test")
    assert set(range(unlabelled)) <= set(dataset.train_rows[split.unlabelled])


@pytest.mark.parametrize(
    ("written", "names"),
    [
        (["7", "1", "10", "2"], ["1", "2", "7", "10"]),
        (["1.0", "1", "2.00", "007"], ["1", "2", "007"]),
        (["None", "no", "1.1", "1.10"], ["1.1", "1.10", "None", "no"]),
    ],
)
def test_labels_keep_their_names(written, names):
    assert read(saved(frame([10] * 4, written)))[0].intake.classes == names


@pytest.mark.parametrize("twin", ["Cat", "cat.", "\uff43at"])
def test_labels_that_look_alike_get_a_note(twin, caplog):
    assert read(saved(frame(names=("cat", twin, "dog"))))[0].classes == 3
    assert "are separate classes" in caplog.text and "dog" not in caplog.text


def test_minus_one_beside_one_is_ambiguous(bench):
    path = saved(frame((20, 20), ("-1", "1")))
    status, _, error = bench("run", "--datasets", path, "--dry-run")
    assert status == 2 and "ambiguous" in error and "--keep-minus-one" in error
    status, _, notes = bench("run", "--datasets", path, "--dry-run", "--keep-minus-one")
    assert status == 0 and "-1 (16 + 4), 1 (16 + 4)" in notes


@pytest.mark.parametrize(("budget", "counts"), [(30, [2, 14, 14]), (31, [2, 14, 15])])
def test_a_rare_class_leaves_no_shortfall(budget, counts):
    dataset, _ = read(saved(frame((200, 100, 3))))
    labelled = make_split(dataset, budget, 0, "test").labelled
    assert sorted(np.bincount(dataset.y_train[labelled])) == counts
    with pytest.raises(InputError, match="only 242 labelled"):
        make_split(dataset, 243, 0, "test")


def test_all_labels_are_used_by_default_and_quick_scales_down():
    def spec(data, **options):
        return benchmark.plan(datasets=data, methods="sdgm", **options)[0].spec

    table, full = saved(CLEAN), spec("digits")
    assert (spec(table).labels, spec(table, labels=12).labels, full.labels) == (72, 12, 100)

    # On a table its recipe for tables stands, so only images show the shortening.
    images = folder(Path("photos"), count=20)
    assert spec(images).settings["steps"] == full.settings["steps"] / 10
    assert spec(images, set="steps=7000").settings["steps"] == 7000


def changed(column, value, row=5):
    table = frame().astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (changed("huge", "inf"), r"row 5 \(line 7\), column 'huge' is inf"),
        (changed("huge", "-1e999"), "column 'huge' is -inf"),
        (changed("huge", "unknown"), "line 7.*'unknown', in a column of numbers"),
        (changed("same", "-"), "line 7.*'-', in a column of numbers"),
        (changed("below", "1,5"), "'1,5', in a column of numbers"),
        (frame().assign(pay=[f"{n} kg" for n in range(120)]), "'0 kg', in a column"),
        (frame().assign(pay=[f"{'$€'[n % 2]}{n}" for n in range(120)]), "'€1', in a column"),
        (frame().assign(pay=[f"{n}{'%' * (n < 99)}" for n in range(120)]), "'99', in a column"),
        (frame().assign(note=[f"pet{n}x" for n in range(120)]), "'note'.*--drop-columns"),
        (frame().rename(columns={"label": "kind"}), "no column named 'label'.*--label-column"),
        (frame().assign(label=np.arange(120) / 7), "like a measurement"),
        (frame().assign(label="cat"), "only the class 'cat'"),
        (frame((2, 2)), "too few labelled rows"),
        (CLEAN.replace("same", "tiny"), "several columns named 'tiny'"),
        (CLEAN[:-12], "line 121, has 5 cells"),
        (CLEAN.replace("Bath", '"Bath', 1), "quotation marks"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(content))


def test_columns_can_be_named_dropped_and_made_categorical():
    table = frame().rename(columns={"label": "Kind"})
    table = table.assign(id=range(120), code=["1", "2", "3+"] * 40)
    options = {"label_column": "kind", "drop_columns": "ID,tiny", "categorical_columns": "code"}
    _, summary = read(saved(table), **options)
    assert "4 numeric columns and 2 categorical: town, code" in summary


@pytest.mark.parametrize("name", ["pets.csv", "pets.parquet"])
def test_the_row_limit(name, monkeypatch):
    for module in (delimited, formats):
        monkeypatch.setattr(module, "MAX_ROWS", 119)
    (pd.DataFrame.to_csv if name.endswith("csv") else pd.DataFrame.to_parquet)(frame(), name)
    with pytest.raises(InputError, match=r"limit of 119 rows\. Give a sample"):
        read(name)


def test_paths_and_names(tmp_path):
    (tmp_path / "in").mkdir()
    paths = [saved(CLEAN, name) for name in ("a, b.csv", "in/mnist.csv")]
    runs = benchmark.plan(datasets=[paths[0], tmp_path / paths[1]], methods="supervised")
    assert [run.spec.dataset for run in runs] == ["a, b", "own-mnist"]
    suite = saved("datasets: [mnist.csv, digits]\nmethods: supervised", "in/suite.yaml")
    assert [run.spec.labels for run in benchmark.plan(suite)] == [72, 100]
    with pytest.raises(InputError, match=r"cannot read nowhere\.csv: No such file"):
        benchmark.plan(datasets="nowhere.csv")
