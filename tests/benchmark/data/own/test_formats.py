"""Tables in each format, and in several files."""

import bz2
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_data import frame, read, saved, trained
from sklearn.datasets import dump_svmlight_file

import benchmark
from benchmark import InputError
from benchmark.data.own import formats

TABLE = frame(unlabelled=30).replace("Åre", "Are")
CLEAN = TABLE.to_csv(index=False)


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["label"]}).to_excel(book, sheet_name="notes", index=False)
        TABLE.to_excel(book, sheet_name="pets", index=False, startrow=2)


def arff(path):
    numeric = "".join(f"@attribute {name} numeric\n" for name in TABLE.columns[:5])
    nominal = "@attribute town {Are,Bath,Cork}\n@attribute class {cat,dog,emu}\n"
    data = TABLE.replace("", None).to_csv(index=False, header=False, na_rep="?")
    saved(f"% pets\n@relation pets\n{numeric}{nominal}@data\n{data}", path)


WRITERS = {
    "pets.data": lambda path: saved(CLEAN, path),
    "pets": lambda path: saved(CLEAN, path),
    "pets.csv.gz": lambda path: saved(gzip.compress(CLEAN.encode()), path),
    "pets.tsv.bz2": lambda path: saved(bz2.compress(CLEAN.replace(",", "\t").encode()), path),
    "pets.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "pets.jsonl.gz": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "pets.json": lambda path: TABLE.to_json(path, orient="records"),
    "pets.xlsx": workbook,
    "pets.arff": arff,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_equals_the_csv(name):
    WRITERS[name](name)
    assert read(name)[0].digest == read(saved(CLEAN, "clean.csv"))[0].digest
    assert benchmark.plan(datasets=name, methods="supervised")[0].spec.dataset == "pets"


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name.endswith(("z", "2", "x", "n", "f"))]
)
def test_a_file_that_was_cut_short_is_refused(name):
    WRITERS[name](name)
    Path(name).write_bytes(Path(name).read_bytes()[:-17])
    with pytest.raises(InputError, match=f"cannot read {name}"):
        read(name)


def test_a_workbook_accounts_for_its_other_sheets():
    workbook("pets.xlsx")
    assert "its sheet 'notes', of 2 rows, is not read" in read("pets.xlsx")[1]


def test_the_limit_is_on_the_unpacked_size(monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", len(CLEAN) - 1)
    with pytest.raises(InputError, match="more than the limit"):
        read(saved(gzip.compress(CLEAN.encode()), "pets.csv.gz"))


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_whose_test_file_lacks_the_first_and_last_features(zero_based):
    x, y = np.random.RandomState(0).randint(1, 9, (40, 4)), np.arange(40) % 2
    x[30:, [0, 3]] = 0
    dump_svmlight_file(x[:30], y[:30], "a1a", zero_based=zero_based)
    dump_svmlight_file(x[30:], y[30:], "a1a.t", zero_based=zero_based)
    dataset = read("a1a", test_data="a1a.t")[0]
    np.testing.assert_allclose(dataset.x_test, (x[30:] - x[:30].mean(0)) / x[:30].std(0), atol=1e-5)
    assert list(dataset.y_test) == list(y[30:])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_the_encoding_that_the_message_names_reads_it_and_is_stored(encoding):
    text = frame().to_csv(index=False)
    path = saved(text.encode(encoding), "other.csv")
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding)[0].digest == read(saved(text))[0].digest
    run = trained(path, encoding=encoding)
    assert benchmark.classify(run, path) == benchmark.classify(run, "pets.csv")


@pytest.mark.parametrize("companion", ["utf-8", "utf-16", "cp1252"])
def test_the_encoding_garbles_no_other_file(companion):
    path = saved(frame().to_csv(index=False).encode("cp1252"))
    more = saved(frame((9, 9, 9)).to_csv(index=False).encode(companion), "more.csv")
    dataset, _ = read(path, encoding="cp1252", unlabelled_data=more)
    assert dataset.intake.columns[-1].values == ["bath", "cork", "åre"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "klingon"}, "unknown --encoding"),
        ({"encoding": "zip"}, "unknown --encoding"),
        ({"decimal": ";"}, "--decimal is"),
        ({"decimal": ",", "thousands": ","}, "are both"),
        ({"task": "ranking"}, "give one of classification, regression"),
        ({"test_data": "pets.csv"}, "given twice"),
        ({"test_data": "nowhere.csv"}, "cannot read nowhere.csv"),
    ],
)
def test_bad_flags(options, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(CLEAN), **options)


def test_test_and_unlabelled_files_in_any_order_of_columns_and_format():
    table = frame()
    table[100:].iloc[:, ::-1].assign(label=lambda t: t.label + ".").to_parquet("held.parquet")
    extra = saved(table[80:100].drop(columns="label").assign(note="x"), "extra.csv")
    dataset, summary = read(saved(table[:80]), test_data="held.parquet", unlabelled_data=extra)
    assert "120 rows: 80 labelled, 20 unlabelled, 20 test, 0 skipped" in summary
    assert "'cat.' in held.parquet" in summary and "'note'" in summary
    assert list(dataset.test_rows) == list(range(20))
    assert [dataset.intake.classes[y] for y in dataset.y_test] == list(table.label[100:])
    expected = (table.below[100:] - table.below[:100].mean()) / table.below[:100].std(ddof=0)
    np.testing.assert_allclose(dataset.x_test[:, 2], expected, atol=1e-5)


def test_unlabelled_data_changes_neither_the_test_rows_nor_the_labels():
    alone = read(saved(frame()))[0]
    dataset, summary = read("pets.csv", unlabelled_data=saved(frame((9, 9)), "more.csv"))
    assert (
        list(dataset.test_rows) == list(alone.test_rows) and "18 labels, which are not" in summary
    )
    assert list(dataset.y_train) == [*alone.y_train, *[-1] * 18]


def test_a_fault_is_placed_in_its_own_file():
    bad = saved(frame().astype({"huge": object}).assign(huge=["1", "oops"] * 60), "test.csv")
    with pytest.raises(InputError, match=r"test\.csv, row 1 \(line 3\), column 'huge'"):
        read(saved(frame()), test_data=bad)
    with pytest.raises(InputError, match="one dataset of your own"):
        benchmark.plan(datasets="digits", test_data=bad)


@pytest.mark.parametrize(
    ("files", "counts"),
    [
        ({"train.csv": True, "test.csv": True}, "120 labelled, 0 unlabelled, 120 test"),
        ({"train.csv": True, "test.csv": False}, "96 labelled, 96 unlabelled, 24 test, 24 skipped"),
        (
            {"Train.csv": True, "val.csv": True, "test.csv": False},
            "120 labelled, 120 unl.*120 test",
        ),
        ({"pets.trn": True, "dev.csv": True, "pets.tst": True}, "240 labelled, 0 unl.*120 test"),
    ],
)
def test_a_folder_of_tables(files, counts):
    Path("set").mkdir()
    saved("id,label\n", "set/sample_submission.csv")
    if "test.csv" in files:
        saved("id,label\n", "set/test_labels.csv")
    for name, labelled in files.items():
        saved(frame() if labelled else frame().drop(columns="label"), f"set/{name}")
    summary = read("set")[1]
    assert pd.Series([summary]).str.contains(counts)[0] and "not read: sample_sub" in summary


def test_a_share_of_the_labels():
    def budgets(labels, datasets):
        return [
            r.spec.labels
            for r in benchmark.plan(datasets=datasets, methods="supervised", labels=labels)
        ]

    assert budgets("25%,12,100%", saved(frame())) == [24, 12, 96]
    assert budgets("2.5%", "mnist-5k") == [100]
    with pytest.raises(InputError, match="above 0% and up to 100%"):
        budgets("120%", "digits")
