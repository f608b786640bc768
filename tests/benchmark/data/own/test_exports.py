"""Files as labelling tools, spreadsheets and recorders write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_data import bar, folder, frame, put, read, saved, trained

import benchmark
from benchmark import InputError
from benchmark.data.encoders.sound import read_sound
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import from_frame
from benchmark.data.own.totals import without_totals

NAMES = np.resize(["sport", "money", ""], 60)
TEXTS = pd.DataFrame(
    {"text": [f"{name} news w{n}" for n, name in enumerate(NAMES)], "label": NAMES}
)
TEXT = {"text_column": "text", "encoder": "tfidf"}
WRITERS = {
    "t.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "t.parquet": lambda table, path: table.to_parquet(path),
    "t.csv": lambda table, path: table.to_csv(path, index=False),
}


def written(table, path):
    WRITERS[path](table, path)
    return path


def clean():
    return read(saved(TEXTS), **TEXT)[0].digest


@pytest.mark.parametrize("path", WRITERS)
def test_labels_in_lists(path):
    lists = TEXTS.assign(label=[[str(name)] if name else [] for name in NAMES])
    assert read(written(lists, path), **TEXT)[0].digest == clean()


def test_spans_are_no_classes():
    spans = TEXTS.assign(label=[[[0, 5, name]] for name in NAMES])
    with pytest.raises(InputError, match="like spans"):
        read(written(spans, "t.jsonl"), **TEXT)


def test_a_rejected_label_is_none():
    answers = np.where(NAMES == "", np.resize(["reject", "ignore"], 60), "accept")
    path = written(TEXTS.replace("", "sport").assign(answer=answers), "t.jsonl")
    assert read(path, **TEXT)[0].digest == clean()
    assert "0 unlabelled" in read(path, **TEXT, keep_columns="answer")[1]
    assert (read(saved(TEXTS), **TEXT, test_data=path)[0].y_test >= 0).sum() == 40


def test_fasttext_trains_and_predicts_plain_lines():
    lines = [f"{name and f'__label__{name} '}{text}" for text, name in TEXTS.to_numpy()]
    path = saved("\n".join(lines), "news.txt")
    assert read(path, encoder="tfidf")[0].digest == clean()
    run = trained(path, encoder="tfidf", methods="logistic")
    for new in ("sport, news\nmoney\n", "text\nsport\nmoney\n", "__label__a sport\nmoney\n"):
        assert [row["predicted"] for row in benchmark.classify(run, saved(new))] == [*NAMES[:2]]


def test_a_column_of_vectors_is_its_items():
    x = np.random.RandomState(0).randn(60, 3).round(3)
    table = pd.DataFrame({"v": x.tolist(), "label": NAMES})
    flat = pd.DataFrame(x, columns=["v[0]", "v[1]", "v[2]"]).assign(label=NAMES)
    run = trained(written(table, "t.parquet"), methods="logistic")
    for path in WRITERS:
        assert read(written(table, path))[0].digest == read(saved(flat))[0].digest
        assert benchmark.classify(run, path) == benchmark.classify(run, "pets.csv")
    with pytest.raises(InputError, match="no list of 3 numbers"):
        benchmark.classify(run, table.assign(v=[[1, 2, 3, 4]] * 60))


@pytest.mark.parametrize("word", ["Total", "", "Average"])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}])
def test_a_row_of_totals_is_left_out(word, dialect):
    table = frame().assign(label=np.arange(120) * 7 % 50 + 0.5)
    numbers = table.drop(columns="town").agg("mean" if word == "Average" else "sum")
    whole = pd.concat([table, numbers.to_frame().T.assign(town=word)])
    dataset, summary = read(saved(whole.to_csv(index=False, **dialect)), task="regression")
    assert dataset.digest == read(saved(table), task="regression")[0].digest
    assert "totals or averages: line 122" in summary


@pytest.mark.parametrize(
    ("word", "summed", "above"),
    [
        ("Subtotal", ["label"], False),
        ("{} Total", ["huge", "label"], False),
        ("Total for {}", ["tiny", "label"], True),
        ("", ["huge", "below", "label"], False),
    ],
)
def test_subtotals_are_left_out(word, summed, above):
    table = frame().assign(label=np.arange(120) * 7 % 50 + 0.5).sort_values("town")
    parts = []
    for town, block in table.groupby("town"):
        subtotal = block[summed].sum().to_frame().T.assign(town=word.format(town))
        parts += [subtotal, block] if above else [block, subtotal]
    whole = pd.concat(parts)[table.columns]
    if word == "{} Total":  # a sum over the subtotals too, with its word in another column
        whole = pd.concat([whole, whole[summed].sum().to_frame().T.assign(tiny="Total")])
    else:
        whole = pd.concat([whole, table[summed].sum().to_frame().T.assign(town="Grand Total")])
    dataset, summary = read(saved(whole), task="regression")
    assert dataset.digest == read(saved(table), task="regression")[0].digest
    assert "4 skipped" in summary


@pytest.mark.parametrize("word", ["total knee replacement", ""])
@pytest.mark.parametrize("share", [0.01, 0.05, 0.3])
def test_a_category_that_reads_like_a_subtotal_stays(word, share):
    for seed in range(5):
        random = np.random.RandomState(seed)
        table = pd.DataFrame(random.poisson(0.7, (200, 4))).add_prefix("count")
        table = table.assign(kind=np.where(random.rand(200) < share, word, "hip"), same=1)
        assert len(without_totals(from_frame("t", table), ReadOptions()).cells) == 200


def test_a_row_that_only_says_total_stays_and_near_twins_are_named():
    table = frame()
    table.loc[118:, "town"] = "Bath.", "Total"
    summary = read(saved(table))[1]
    assert "0 skipped" in summary and "'bath' and 'bath.' in 'town'" in summary


def described(root, folders, column="label", name="metadata.csv"):
    files = [f"{folders[n % len(folders)]}/{n}.png" for n in range(20)]
    for n, file in enumerate(files):
        put(f"{root}/{file}", bar(n // 10, len(root) * 20 + n))
    table = pd.DataFrame({"file_name": files, column: ["cat"] * 10 + ["dog"] * 10, "by": "ann"})
    WRITERS[f"t{Path(name).suffix}"](table, f"{root}/{name}")
    return root


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl"])
def test_the_labels_of_a_metadata_file(name):
    for root in (described("batches", "ab", name=name), described("flat", ".", name=name)):
        assert read(root)[0].intake.classes == ["cat", "dog"]
    described("sets/train", ".", name=name), described("sets/test", ".", name=name)
    assert "20 labelled, 0 unlabelled, 20 test" in read("sets")[1]
    assert "20 test" in read("flat", test_data="sets/test")[1]


def test_a_missing_file_does_not_make_classes_of_the_folders():
    Path(described("batches", "ab"), "a/0.png").unlink()
    with pytest.raises(InputError, match="1 of the 20 files"):
        read("batches")


def test_metadata_under_another_name_is_refused_unless_it_repeats_the_folders():
    with pytest.raises(InputError, match=r"'species' of .*--label-column"):
        read(described("batches", "ab", "species"))
    assert read("batches", label_column="species")[0].intake.classes == ["cat", "dog"]
    sorted_in = described("pets", ["cat"] * 10 + ["dog"] * 10, "species")
    assert read(sorted_in)[0].intake.layout is None


def test_a_class_in_a_format_that_is_not_read_is_refused():
    Path(folder("pets"), "emu").mkdir()
    Path("pets/emu/1.heic").touch()
    with pytest.raises(InputError, match=r"emu would be lost, as \.heic"):
        read("pets")


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.au"])
def test_channels_of_opposite_sign_keep_their_sound(name):
    soundfile = pytest.importorskip("soundfile")
    tone = 0.5 * np.sin(np.arange(800) / 5)
    for other, level in ((-1, 1), (-0.9, 1), (0, 0.5)):
        soundfile.write(name, np.column_stack([tone, other * tone]), 8000)
        np.testing.assert_allclose(read_sound(Path(name), 8000)[0], level * tone, atol=1e-3)
