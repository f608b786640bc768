"""Free text as people save it. Each file must give the very texts that are in it."""

import csv
from pathlib import Path

import numpy as np
import pytest
from tiny_encoders import messages, photos

import benchmark
from benchmark import InputError, SemiSupervisedClassifier
from benchmark.data.encoders import tfidf
from benchmark.data.own import features
from benchmark.data.own.formats import read_table
from benchmark.data.own.in_memory import kind_of
from benchmark.data.own.options import ReadOptions

AWKWARD = [
    '"cash is bank',
    "goal, team; ball",
    'team 12"',
    '"cash" is bank',
    "NA",
    "cash " * 30_000,
]


def texts(name):
    table = read_table(Path(name), ["label", "text"], ReadOptions(text_column=("text",)))
    return features.texts(table, ["text"])


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("extra", [[], ["two\nlines\tand a tab"]])
def test_quoted_as_a_program_writes_it(separator, extra):
    with open("t.csv", "w", newline="") as file:
        rows = [("label", "text"), *(("a", text) for text in AWKWARD + extra)]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert texts("t.csv") == [text.strip() for text in AWKWARD + extra]


@pytest.mark.parametrize("given", [AWKWARD[:3], AWKWARD[:5]])
def test_between_tabs_without_quoting(given):
    Path("t.tsv").write_text("label\ttext\n" + "".join(f"a\t{text}\n" for text in given))
    assert texts("t.tsv") == given


def test_rows_that_stray_marks_may_have_joined_are_noted():
    Path("t.csv").write_text('label,text\na,"cash\nb,goal\nb,12"\na,bank\n')
    table = read_table(Path("t.csv"), ["label"], ReadOptions(text_column=("text",)))
    assert "span lines, from line 2" in table.remarks[0]


@pytest.mark.parametrize(
    "given", [["please text me", "goal team ball", "send the cash"], ["a, b", '"c" d, e']]
)
def test_one_column_is_never_split(given):
    Path("t.txt").write_text("\n".join(["text", *given]))
    assert texts("t.txt") == given


def test_without_a_header_a_comma_is_not_taken_to_set_off_a_label(in_this_process):
    messages()[["text", "label"]].to_csv("m.csv", index=False)
    (record,) = benchmark.run(
        methods="logistic",
        datasets="m.csv",
        text_column="text",
        encoder="tfidf",
        no_supervised=True,
    )
    model, new = benchmark.load_model(record.folder), Path("new.txt")
    new.write_text("thanks, goal team\nhello, cash bank\n")
    with pytest.raises(InputError, match="put each text in quotation marks"):
        model.predict(new, no_header=True)
    for cured in (
        '"thanks, goal team"\n"hello, cash bank"\n',
        "hi goal\nhi cash\n",
        "goal,sport\ncash,\n",
    ):
        new.write_text(cured)
        assert model.predict(new, no_header=True).tolist() == ["sport", "money"]


def test_one_odd_file_does_not_turn_paths_into_text():
    files = [*map(str, Path(photos(each=2)).glob("*/*")), "x.avif"]
    assert kind_of(files) == "images" and kind_of(["see a.png", "b", "c"]) == "text"
    Path("x.wav").touch()
    with pytest.raises(InputError, match=r"takes images, which x\.wav is not"):
        SemiSupervisedClassifier("logistic").fit([*files[:-1], "x.wav"], np.arange(5) % 2)


def test_tfidf_keeps_a_word_with_its_vowel_signs():
    assert set(tfidf.fit(["मुझे पैसे चाहिए।"] * 2)) == {"मुझे", "पैसे", "चाहिए"}
