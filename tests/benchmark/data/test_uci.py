"""The UCI tables, from small files in their formats."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from own_data import folder, frame, saved, trained

import benchmark
from benchmark import InputError
from benchmark.data.sources import load_dataset
from benchmark.data.uci import TABLES


def archive(name, *texts):
    (path := Path("data", TABLES[name].file)).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as file:
        for member, text in zip(TABLES[name].members, texts, strict=True):
            file.writestr(member, text)


def test_adult_with_its_comment_and_full_stops_trains_and_predicts(caplog):
    rows = "30000, State-gov, <=50K\n50000, ?, >50K\n"
    archive("adult", 10 * rows, "|1x3 Cross validator\n" + rows.replace("K\n", "K.\n") + "\n")
    dataset = load_dataset("adult")
    assert dataset.x_test.tolist() == [[30000, 0, 1], [50000, 1, 0]] and list(dataset.y_test) == [
        0,
        1,
    ]
    run = trained("adult", methods="extra_trees", labels=4)
    assert benchmark.predict(run, dataset.x_test).tolist() == [[1, 0], [0, 1]]
    assert "differ from the published data" in caplog.text


def test_spaces_and_a_label_in_front():
    archive("satimage", "1 2 7\n3  4 1\n", "5 6 7\n")
    assert load_dataset("satimage").x_train.tolist() == [[1, 2], [3, 4]]
    archive("letter", "".join(f"{'AB'[n % 2]},{n}\n" for n in range(4010)))
    dataset = load_dataset("letter")
    assert np.array_equal(dataset.x_test[:, 0], np.arange(10, 4010)) and dataset.y_train[1] == 1


def test_a_missing_or_damaged_archive_is_named():
    with pytest.raises(InputError, match=r"(?s)static/public/94/spambase\.zip.*tabular"):
        load_dataset("spambase")
    archive("spambase", "")
    Path("data/tabular/spambase.zip").write_text("no zip")
    with pytest.raises(InputError, match="is damaged"):
        load_dataset("spambase")


def test_a_users_data_may_have_the_name_of_a_built_in_dataset():
    runs = benchmark.plan(
        datasets=[folder("./letter"), saved(frame(), "adult.csv")], methods="logistic"
    )
    assert {(run.spec.dataset, run.spec.labels) for run in runs} == {("letter", 8), ("adult", 96)}


def test_our_own_split_keeps_copies_together_and_a_published_one_counts_them():
    archive("spambase", "".join(f"{n % 50},{n % 2}\n" for n in range(200)))
    own = load_dataset("spambase")
    assert len(own.y_test) == 40 and not np.isin(own.x_test, own.x_train).any()
    archive("satimage", "1 2 7\n3 4 1\n", "5 6 7\n1 2 7\n")
    published = load_dataset("satimage")
    assert len(published.y_test) == 2 and "1 of the 2 published" in published.leak_notes[0]
