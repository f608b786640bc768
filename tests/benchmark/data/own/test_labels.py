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
    dataset, account = read(with_labels(["0.000e+00", "1.0e+01", marker]))
    assert dataset.intake.classes == ["0", "10"] and "40 unlabelled" in account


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
