"""Where a table starts, and what its columns are called."""

import numpy as np
import pandas as pd
import pytest
from own_data import frame, inputs, read, saved, trained

import benchmark
from benchmark import InputError

TABLE = frame().drop(columns="gappy")
WORDS = pd.DataFrame(
    {"size": ["big", "small"] * 30, "coat": list("abc") * 20, "label": list("xy") * 30}
)
COUNTS = pd.DataFrame({"a": np.arange(60) % 3, "b": np.arange(60) % 4, "label": np.arange(60) % 2})


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("table", [TABLE, WORDS], ids=["numbers", "words"])
def test_a_class_with_its_columns_name_is_no_header(table, index):
    name = table.label[3]
    text = table.rename(columns={"label": name}).to_csv(index=index)
    dataset, _ = read(saved(text), label_column=name)
    assert dataset.digest == read(saved(table))[0].digest


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_a_name_on_several_lines_is_whole(separator):
    text = TABLE.rename(columns={"tiny": "pressure\n(mmHg)"}).to_csv(index=False, sep=separator)
    dataset, summary = read(saved("Export\n" + text))
    assert dataset.intake.columns[0].name == "pressure\n(mmHg)"
    assert "120 rows" in summary and "lines above the table, which are left out: 1" in summary


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ", "])
@pytest.mark.parametrize("table", [TABLE, WORDS, COUNTS], ids=["numbers", "words", "counts"])
def test_without_a_header_the_message_names_a_flag_that_keeps_every_row(table, separator):
    clean = read(saved(table))[0]
    path = saved(table.to_csv(index=False, header=False).replace(",", separator))
    for options in ({}, {"label_column": str(table.label[0])}):
        with pytest.raises(InputError, match=r"has no header.*--no-header"):
            read(path, **options)
    dataset, summary = read(path, no_header=True)
    assert np.array_equal(inputs(dataset), inputs(clean)) and f"{len(table)} rows" in summary
    assert f"last column, '{table.shape[1] - 1}'" in summary


@pytest.mark.parametrize("position", [0, "0", "-6"])
def test_a_label_column_by_position(position):
    text = "|a comment\n" + TABLE.iloc[:, ::-1].to_csv(index=False, header=False)
    dataset, _ = read(saved(text), no_header=True, label_column=position, drop_columns=[1])
    assert dataset.intake.classes == ["cat", "dog", "emu"] and len(inputs(dataset)) == 120
    assert [rule.name for rule in dataset.intake.columns] == ["2", "3", "4", "5"]


@pytest.mark.parametrize(
    "names", [["0", "1", "2"], ["400", "410", "label"], ["2019", "2020", "2021"]]
)
def test_numbers_may_be_names(names):
    table = COUNTS.assign(label=np.arange(60) % 3).set_axis(names, axis=1)
    assert len(inputs(read(saved(table), label_column=names[-1])[0])) == 60


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(sep=" ", index_label=False, quoting=2),  # R's write.table
        "# " + TABLE.to_csv(sep=" ", index=False),  # numpy.savetxt
        TABLE.to_csv(sep="\t", index=False).replace("\t", "  \t ", 9).replace("\t", "   "),
        TABLE[:50].to_csv(index=False) + TABLE[50:].to_csv(index=False),  # two files joined
    ],
    ids=["r", "savetxt", "aligned", "joined"],
)
def test_as_other_programs_write_them(text):
    assert read(saved(text, "pets.dat"))[0].digest == read(saved(TABLE))[0].digest


def test_new_rows_without_a_header_with_or_without_their_labels():
    run = trained(
        saved(TABLE.iloc[:, ::-1].to_csv(index=False, header=False)), no_header=True, label_column=0
    )
    new = TABLE.iloc[:, ::-1]
    for table in (new, new.drop(columns="label")):
        path = saved(table.to_csv(index=False, header=False), "new.csv")
        assert [row["predicted"] for row in benchmark.classify(run, path)] == list(TABLE.label)
    with pytest.raises(InputError, match="has 2 columns and no header"):
        benchmark.classify(run, saved("1,2\n", "new.csv"))


def test_a_cell_more_in_every_row_shifts_no_column():
    header, body = TABLE.assign(note="seen").to_csv(index=False).split("\n", 1)
    unnamed = read(saved(header.removesuffix("note") + "\n" + body))[0]
    assert unnamed.digest == read(saved(TABLE))[0].digest
    with pytest.raises(InputError, match="line 2, has 7 cells"):
        read(saved(header.removesuffix(",note") + "\n" + body))


def test_a_repeated_header_over_words():
    assert len(inputs(read(saved(2 * WORDS.to_csv(index=False)))[0])) == 120
