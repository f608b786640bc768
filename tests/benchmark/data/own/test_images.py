"""Image folders and arrays."""

from pathlib import Path

import numpy as np
import pytest
from own_data import bar, folder, put, read
from PIL import ExifTags, Image

import benchmark
from benchmark import InputError
from benchmark.data.own import arrays, images

Y = np.arange(20) % 2
BARS = np.stack([bar(label, seed) for seed, label in enumerate(Y)])


def on_its_side(pixels):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return Image.fromarray(np.rot90(pixels)), {"exif": exif}


@pytest.mark.parametrize(
    "made",
    [
        *(lambda p, m=m: (Image.fromarray(p).convert(m), {}) for m in ("RGB", "RGBA", "LA", "P")),
        lambda pixels: (pixels.astype(np.uint16) * 257, {}),
        on_its_side,
    ],
)
def test_every_mode_gives_the_same_pixels(made):
    clean = read(folder("clean"))[0]
    image, options = made(bar(0, 3))
    Path(folder("other"), "cat/3.png").unlink()
    put("other/cat/3.PNG", image, **options)
    assert clean.x_train.shape[1:] == (1, 8, 8) and read("other")[0].digest == clean.digest


def test_mixed_sizes_colours_and_transparency():
    folder("pets")
    put("pets/unlabeled/a.JPG", Image.new("RGB", (300, 200), "red"))
    put("pets/unlabeled/b.png", Image.new("RGBA", (3, 5), (0, 0, 0, 0)))
    dataset = read("pets")[0]
    assert dataset.x_train.shape == (10, 3, 8, 8) and list(dataset.y_train[-2:]) == [-1, -1]
    np.testing.assert_allclose(dataset.x_train[-2:].mean((2, 3)), [[255, 0, 0], [255] * 3], atol=2)
    assert read("pets", image_size=12)[0].x_test.shape == (2, 3, 12, 12)


def test_litter_changes_nothing_and_nothing_is_written():
    clean = read(folder("clean"))[0]
    root = Path(folder("pets"))
    put("pets/.ipynb_checkpoints/0.png", bar(0))
    put("pets/cat/.ipynb_checkpoints/0.png", bar(0))
    for name in (".DS_Store", "cat/._0.png", "cat/Thumbs.db", "README.txt"):
        (root / name).write_text("no image")
    (root / "empty").mkdir()
    (root / "dog/loop").symlink_to("..")
    before = sorted(root.rglob("*"))
    dataset, summary = read("pets")
    assert dataset.digest == clean.digest and sorted(root.rglob("*")) == before
    assert "11 rows: 8 labelled, 0 unlabelled, 2 test, 1 skipped" in summary
    with pytest.raises(InputError, match="lies within the data"):
        benchmark.plan(datasets="pets", out="pets/results")


def test_train_test_and_unlabelled_folders():
    folder("pets/Train"), folder("pets/test", 2), folder("pets/val", 1)
    put("pets/unlabelled/deep/0.png", bar(1))
    dataset, summary = read("pets")
    assert "17 rows: 12 labelled, 1 unlabelled, 4 test, 0 skipped" in summary
    assert "the 2 rows of val/ join the training rows" in summary
    assert list(dataset.test_rows) == [0, 1, 2, 3] and list(dataset.y_test) == [0, 0, 1, 1]
    put("pets/test/emu/0.png", bar(2))
    with pytest.raises(InputError, match="'emu' in its test set alone"):
        read("pets")
    assert read(folder("vehicles", names=("car", "train")))[0].intake.classes == ["car", "train"]


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png"])
def test_a_truncated_image_is_named(name):
    path = Path(folder("pets"), "dog", name)
    put(path, np.random.RandomState(0).randint(255, size=(40, 40), dtype=np.uint8))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=f"pets/dog/{name}"):
        read("pets")


def test_a_folder_is_decoded_once_until_it_changes(monkeypatch):
    calls, decode = [], images.decode
    monkeypatch.setattr(images, "decode", lambda *given: calls.append(1) or decode(*given))
    first = read(folder("pets"))[0].digest
    assert read("pets")[0].digest == first and len(calls) == 1
    put("pets/cat/0.png", bar(2))
    assert read("pets")[0].digest != first and len(calls) == 2


def npz(**content):
    np.savez("data.npz", **content)
    return read("data.npz")


@pytest.mark.parametrize(
    "x", [BARS[:, None], BARS[..., None], BARS / 255, BARS.astype("f2"), BARS.astype(">i4")]
)
def test_layouts_and_units_of_an_array(x):
    dataset = npz(x=x, y=Y.astype(float)[:, None])[0]
    assert np.array_equal(dataset.x_train[:, 0], BARS[dataset.train_rows])
    assert dataset.intake.classes == ["0", "1"]


def test_colour_channels_first_or_last():
    x = np.stack([BARS, BARS // 2, BARS // 3], 1)
    dataset = npz(x=x.transpose(0, 2, 3, 1), y=Y)[0]
    assert np.array_equal(dataset.x_test, x[dataset.test_rows])
    assert dataset.digest == npz(x=x, y=Y)[0].digest


def test_a_given_test_set_whose_unlabelled_rows_train():
    x = BARS.reshape(20, -1)
    dataset, summary = npz(x=x, y=np.array(["a", "b"])[Y], x_test=x[:3], y_test=["b", "?", "a"])
    assert "23 rows: 20 labelled, 1 unlabelled, 2 test" in summary
    assert list(dataset.test_rows) == [0, 2] and list(dataset.y_test) == [1, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"x": BARS}, "needs the arrays x and y"),
        ({"x": BARS, "y": Y, "x_test": BARS[:, 1:]}, "Give rows of one shape"),
        ({"x": BARS, "y": Y[1:]}, r"y is \(19,\)"),
        ({"x": BARS, "y": Y.astype(object)}, "Save arrays of numbers or text"),
        ({"x": np.ones((20, 3, 5, 3)), "y": Y}, "channels are unclear"),
        ({"x": np.where(np.eye(20, 4, -2), np.inf, 0), "y": Y}, "row 2, column '0' is inf"),
        ({"x": np.where(BARS > 0, np.nan, 0), "y": Y}, "row 0, pixel"),
        ({"x": BARS / 255, "y": Y, "x_test": BARS, "y_test": Y}, "Scale them alike"),
    ],
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        npz(**content)


def test_limits_are_checked_before_the_work(monkeypatch):
    monkeypatch.setattr(arrays, "MAX_UNPACKED", 1000)
    monkeypatch.setattr(images, "MAX_BYTES", 1000)
    monkeypatch.setattr(images, "pixels", None)
    with pytest.raises(InputError, match="limit of 1,000 bytes when unpacked"):
        npz(x=BARS, y=Y)
    with pytest.raises(InputError, match="smaller --image-size"):
        read(folder("pets"))
