"""What is a class, what means no label, and what is neither."""

import numpy as np
import pytest
from own_data import frame, read, saved

from benchmark import InputError


def with_labels(labels):
    return saved(frame().assign(label=np.resize(np.array(labels, object), 120)))


@pytest.mark.parametrize(
    "marker",
    [
        "unlabeled",
        "Unlabelled",
        "no_label",
        "NAN",
        "-1.0e+00",
        "-1.",
        "-1e0",
        "-1.000E+00",
        "\u22121",
    ],
)
def test_markers_of_no_label(marker):
    dataset, summary = read(with_labels(["0.000e+00", "1.0e+01", marker]))
    assert dataset.intake.classes == ["0", "10"] and "40 unlabelled" in summary


@pytest.mark.parametrize("name", ["inf", "-Infinity"])
def test_an_infinite_label_is_refused_with_its_row(name):
    with pytest.raises(InputError, match=rf"row 2 \(line 4\), column 'label' is {name}"):
        read(with_labels(["0", "1", name]))
    assert read(with_labels(["sup", "lat", name]))[0].classes == 3


@pytest.mark.parametrize(
    ("labels", "noted"),
    [
        (["oak", "elm", "oak|elm"], True),
        (["oak", "elm", "elm oak"], True),
        (["oak;ash", "oak;elm", "fir"], True),
        (["['a', 'b']", "['a']", "['b']"], True),
        (["oak#ash", "oak#elm", "fir"], True),
        (["C", "C#", "Group #1", "Group #2"], False),
        (["red oak", "white oak", "oak"], False),
        (["T-shirt/top", "coat", "C++"], False),
    ],
)
def test_several_labels_in_a_cell_get_a_note(labels, noted, caplog):
    read(with_labels(labels))
    assert ("Multi-label" in caplog.text) == noted


def test_a_class_that_may_mean_no_label_gets_a_note(caplog):
    assert read(with_labels(["a", "b", "Unknown"]))[0].classes == 3
    assert "'Unknown' is a class" in caplog.text


def test_a_measurement_is_refused_until_it_is_called_classes():
    path = with_labels(np.random.RandomState(0).randint(100, 160, 120))
    with pytest.raises(InputError, match=r"like a measurement.*--task classification"):
        read(path)
    assert read(path, task="classification")[0].classes > 40
    assert read(with_labels(np.arange(30)))[0].classes == 30


@pytest.mark.parametrize(
    ("labels", "marker", "flag"),
    [
        (["-1", "0", "1"], "-1", "keep_minus_one"),
        (["-2", "-1", "1", "2"], "-1", "keep_minus_one"),
        (["NA", "EU", "AS"], "NA", "keep_na"),
        (["NA", "NA", "NA", "EMEA", "APAC"], "NA", "keep_na"),
    ],
)
def test_a_marker_that_is_like_the_classes_is_refused_until_a_flag_decides(labels, marker, flag):
    path = with_labels(labels)
    with pytest.raises(InputError, match=f"{flag.replace('_', '-')}.*--missing-labels={marker}"):
        read(path)
    assert {*read(path, **{flag: True})[0].intake.classes} == {*labels}
    assert {*read(path, missing_labels=marker)[0].intake.classes} == {*labels} - {marker}


@pytest.mark.parametrize(
    "labels",
    [
        ["-1", "-1", "-1", "0", "1"],
        ["-1", "0", "1", "2"],
        ["NA", "YES", "NO"],
        [*"?MB"],
        ["NA", "SPAM", "HAM"],
    ],
)
def test_a_plain_marker_needs_no_flag_and_is_counted(labels):
    count = 120 * labels.count(labels[0]) // len(labels)
    assert f"no label: {labels[0]!r} ({count} rows)" in read(with_labels(labels))[1]


@pytest.mark.parametrize("stand_in", [-999, 9999])
def test_a_target_that_stands_for_none_has_a_note_whose_flag_works(stand_in):
    path = with_labels([stand_in, -3.5, 0.5, 2, 7.5, stand_in])
    assert f"40 rows have the target {stand_in}" in read(path, task="regression")[1]
    summary = read(path, task="regression", missing_labels=stand_in)[1]
    assert "40 unlabelled" in summary and "from -3.5 to 7.5" in summary
