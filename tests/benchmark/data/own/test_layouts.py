"""Images in every arrangement of folders, or listed in a table."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_data import bar, folder, inputs, put, read, saved, trained

import benchmark
from benchmark import InputError


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("Training", "Testing"),
        ("training_set", "test_set"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("archive/TrainSet", "archive/TestSet"),
        ("train", "val"),
        ("TRAIN", "Validation"),
    ],
)
def test_names_of_a_training_and_a_test_set(train, test):
    folder("clean/train"), folder("clean/test", 2)
    folder(f"pets/{train}"), folder(f"pets/{test}", 2)
    assert read("pets")[0].digest == read("clean")[0].digest


def test_sets_within_the_classes_and_classes_that_sound_like_sets():
    folder("pets", 5, ("cat/train", "dog/train")), folder("pets", 2, ("cat/test", "dog/test"))
    assert "cat (5 + 2), dog (5 + 2)" in read("pets")[1]
    names = ["bullet_train", "car", "test_tube"]
    assert read(folder("things", names=names))[0].intake.classes == names
    folder("places", names=("beach/c", "beach/d")), folder("places/train_station", names="ab")
    assert read("places")[0].intake.classes == ["beach", "train_station"]
    put("pets/unlabeled_images/0.png", bar(0))
    assert "10 labelled, 1 unlabelled, 4 test" in read("pets")[1]


def test_a_test_set_beside_the_classes(caplog):
    folder("pets"), folder("pets/test", 2)
    assert "cat (5 + 2), dog (5 + 2)" in read("pets")[1] and not caplog.text
    read(folder("flat", names=("cat", "dog", "test")))
    assert "test is taken for a class" in caplog.text


def test_folds_are_refused_until_the_depth_of_the_classes_is_given():
    for fold in range(4):
        folder(f"pets/fold{fold}")
    with pytest.raises(InputError, match="--class-depth"):
        read("pets")
    assert [read("pets", class_depth=depth)[0].classes for depth in (1, 2)] == [4, 2]


def test_unknown_sets_are_refused_and_the_cure_works():
    folder("pets/lernen"), folder("pets/pruefen", 2)
    with pytest.raises(InputError, match=r"lernen.*--datasets.*pruefen.*--test-data"):
        read("pets")
    assert "cat (5 + 2), dog (5 + 2)" in read("pets/lernen", test_data="pets/pruefen")[1]


def test_an_unsorted_test_folder_and_further_images_are_unlabelled():
    folder("pets/train"), put("pets/test/0.png", bar(0, 9)), folder("more", 3)
    summary = read("pets", unlabelled_data="more")[1]
    assert "17 rows: 8 labelled, 7 unlabelled, 2 test" in summary


def test_the_cache_notices_swapped_folders():
    for label, name in enumerate(("cat", "dog")):
        for index in range(5):
            put(path := f"pets/{name}/{index}.bmp", bar(label, index))
            os.utime(path, (0, 0))
    before = inputs(read("pets")[0])
    for old, new in (("cat", "x"), ("dog", "cat"), ("x", "dog")):
        Path("pets", old).rename(Path("pets", new))
    assert np.array_equal(inputs(read("pets")[0]), np.roll(before, 5, 0))


def listing(root="img", **others):
    folder(f"set/{root}")
    names = [f"{name}/{index}.png" for name in ("cat", "dog") for index in range(5)]
    return pd.DataFrame({"image": names, "label": [name[:3] for name in names]} | others)


def test_images_listed_in_a_table():
    table = listing(age=range(10))
    path = saved(table.assign(image="img\\" + table.image), "set/list.csv")
    dataset, summary = read(path, file_column="IMAGE")
    assert dataset.digest == read("set/img")[0].digest and "'age' are not used" in summary
    run = trained(path, file_column="image")
    new = benchmark.classify(run, saved("image\nimg/dog/1.png\nimg/cat/2.png\n", "set/new.csv"))
    assert [(r["file"], r["predicted"]) for r in new] == [
        ("img/dog/1.png", "dog"),
        ("img/cat/2.png", "cat"),
    ]


def test_a_table_of_files_alone_needs_no_flag_and_missing_files_are_counted():
    path = saved(listing("train"), "set/train.csv")
    assert read(path)[0].digest == read("set/train")[0].digest
    Path("set/train/dog/3.png").unlink()
    with pytest.raises(InputError, match=r"1 of the 10 files .* are missing: .* row 8"):
        read(path)


def test_file_names_beside_other_columns_name_the_flag():
    table = pd.DataFrame({"f": [f"{n}.JPG" for n in range(30)], "age": 1, "label": list("ab") * 15})
    with pytest.raises(InputError, match="the files that 'f' lists, give --file-column"):
        read(saved(table))
