"""Any number of bands, more than 8 bits, and signals."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from own_data import bar, inputs, put, read, trained
from PIL import Image

import benchmark
from benchmark import InputError

pytestmark = pytest.mark.filterwarnings("ignore:<tifffile")  # on how it would write four bands
Y = np.arange(40) // 20
BARS = np.stack([bar(label, seed) for seed, label in enumerate(Y)])


def with_bands(count):
    """Only the last band tells the class."""
    noise = np.random.RandomState(0).randint(256, size=(40, count - 1, 8, 8), dtype=np.uint8)
    return np.concatenate([noise, BARS[:, None]], 1)


def npz(x, **others):
    np.savez("data.npz", x=x, y=Y, **others)
    return read("data.npz")


def files(x, write, ending):
    for row, image in enumerate(x):
        Path(f"scans/{Y[row]}").mkdir(parents=True, exist_ok=True)
        write(f"scans/{Y[row]}/{row:02}.{ending}", image)
    return read("scans")


def alike(found, expected):
    return np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("count", [2, 4, 5, 13])
def test_every_band_is_kept(count):
    x = with_bands(count)
    last = x.transpose(0, 2, 3, 1)
    assert np.array_equal(inputs(npz(x)[0]), x) and np.array_equal(inputs(npz(last)[0]), x)
    assert np.array_equal(inputs(files(x, tifffile.imwrite, "tif")[0]), x)
    if count >= 4:  # tifffile writes four bands that come last as colours and transparency
        assert np.array_equal(inputs(files(last[..., :4], tifffile.imwrite, "tif")[0]), x[:, :4])
    assert read("data.npz", image_size=4)[0].x_test.shape[1:] == (count, 4, 4)


def test_bands_train_draw_and_predict():
    npz(x := with_bands(2))
    run = trained("data.npz", methods="m2")
    assert (benchmark.predict(run, x).argmax(1) == Y).all() and (run / "samples.png").is_file()
    with pytest.raises(InputError, match="has 5 bands"):
        benchmark.predict(run, with_bands(5))


@pytest.mark.parametrize(
    "x",
    [
        BARS / 1e5,
        200 + BARS / 1000,
        30_000 + BARS.astype("u2"),
        BARS.astype("u2") * 16,
        BARS - 1000.0,
    ],
    ids=["faint", "narrow", "offset", "12 bits", "negative"],
)
def test_values_are_scaled_by_the_range_in_use(x):
    deep = x if x.dtype == "u2" else x.astype("f4")
    for dataset, _ in (npz(x), files(deep, tifffile.imwrite, "tif")):
        assert alike(inputs(dataset), BARS) and np.ptp(inputs(dataset)) > 240


def test_a_faint_band_and_a_hot_pixel_lose_nothing():
    x = with_bands(3) * np.array([40.0, 40, 0.01])[:, None, None]
    assert alike(inputs(npz(x)[0])[:, 2], BARS)
    hot = BARS.astype("u2")
    hot[:2, 0, 0] = 65_535
    assert alike(inputs(files(hot, put, "png")[0])[2:], BARS[2:])


def test_faint_16_bit_files_in_colour_and_their_range_is_stored():
    x = (with_bands(3) // 2).astype("u2")
    dataset, summary = files(
        x, lambda path, image: imagecodecs.imwrite(path, image.transpose(1, 2, 0).copy()), "png"
    )
    assert alike(inputs(dataset), x) and "over 8 bits are read as 0 to 127" in summary
    run = trained("scans")
    np.testing.assert_allclose(
        benchmark.predict(run, "scans"), benchmark.predict(run, x), atol=1e-6
    )
    assert (benchmark.predict(run, "scans").argmax(1) == Y).all()


@pytest.mark.parametrize("channels", [1, 3, 22])
def test_signals_keep_their_length(channels):
    wave = np.sin(np.pi / 2 * np.arange(256) * (1 + Y[:, None, None] / 2))
    x = wave + np.random.RandomState(0).randn(40, channels, 256) / 9
    for given in (x, x.transpose(0, 2, 1)):
        dataset, summary = npz(given)
        assert dataset.x_test.shape[1:] == (channels, 1, 256) and alike(inputs(dataset), x)
    assert f"{channels}-channel signals of length 256" in summary
    run = trained("data.npz", backbone="cnn", set="steps=60")
    assert (benchmark.predict(run, x).argmax(1) == Y).all()


def test_the_parts_of_an_npz():
    dataset, summary = npz(BARS, x_unlabeled=BARS[:7], X_val=BARS[:4], y_val=[0, 1, 0, 1])
    assert "51 rows: 40 labelled, 7 unlabelled, 4 test" in summary
    np.savez(
        "med.npz", train_images=BARS, train_labels=Y, test_images=BARS[:4], test_labels=[0, 1, 0, 1]
    )
    np.save("more.npy", BARS[:7])
    assert read("med.npz", unlabelled_data="more.npy")[0].x_train.shape == dataset.x_train.shape


def test_a_signals_rare_peaks_are_not_clipped():
    x = np.random.RandomState(0).randn(40, 1, 2000) / 100
    x[:, 0, 100] = 1 + 4 * Y
    assert [round(p / 51) for p in inputs(npz(x)[0])[:, 0, 0, 100]] == list(1 + 4 * Y)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_upright_at_any_depth(orientation):
    stored = np.random.RandomState(0).randint(256, size=(10, 4, 6, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[274] = orientation
    expected = inputs(files(stored[Y * 5], lambda p, x: put(p, x, exif=exif), "png")[0])
    for file in Path("scans").glob("*/*"):
        file.unlink()
    for x in (stored, stored.astype(np.uint16) * 257):
        tags = {"photometric": "rgb", "extratags": [(274, "H", 1, orientation)]}
        found = inputs(files(x[Y * 5], partial(tifffile.imwrite, **tags), "tif")[0])
        assert found.shape == expected.shape and alike(found, expected)


def test_only_the_files_that_need_imagecodecs_ask_for_it():
    deep = np.arange(192, dtype=np.uint16).reshape(8, 8, 3)
    Path("deep.png").write_bytes(imagecodecs.png_encode(deep))
    for compression in ("lzw", "zlib"):
        tifffile.imwrite(f"{compression}.tif", deep, photometric="rgb", compression=compression)
    program = """
import pathlib, sys
sys.modules["imagecodecs"] = None
from benchmark.data.own.images import picture
for name in ("deep.png", "lzw.tif", "zlib.tif"):
    try:
        print(picture(pathlib.Path(name), []).size)
    except ValueError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    png, lzw, plain = done.stdout.splitlines()
    assert "install imagecodecs" in png and "install imagecodecs" in lzw and plain == "(8, 8)"
