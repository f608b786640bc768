"""When `bench select` takes the default image encoder, and when it keeps to pixels."""

from pathlib import Path

import numpy as np
import pytest
from own_data import folder
from tiny_encoders import image_model, photos

import benchmark
from benchmark.data.encoders.encode import DEFAULTS
from benchmark.selection import shortlist

pytestmark = [pytest.mark.xdist_group("encoders"), pytest.mark.usefixtures("in_this_process")]
BRIEF = {"budget": "smoke", "folds": 2, "seeds": 0, "out": "out", "device": "cpu"}
PLUGIN = """
from methods import register
from methods.registry import registered

@register
class Painter(registered()["pseudo_label"]):
    name = "painter"

    @classmethod
    def declines(cls, task, backbone):
        return "it paints" if task.kind == "vector" else None
"""


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    monkeypatch.setattr(shortlist, "baselines", lambda dataset: ["logistic"])
    monkeypatch.setitem(DEFAULTS, "images", name := str(Path(image_model()).resolve()))
    return name


def array(side, bands=3, name="x.npz"):
    Path(name).parent.mkdir(exist_ok=True)
    x = np.random.RandomState(0).randint(256, size=(12, side, side, bands), dtype=np.uint8)
    np.savez(name, x=x, y=np.arange(12) % 2)
    return Path(name).parts[0]


def is_encoded(data, **options):
    runs = benchmark.select(data, dry_run=True, **BRIEF | options)
    (encoded,) = {"encoder" in run.spec.scenario for run in runs}
    return encoded


def test_photos_go_through_the_encoder_and_it_is_named(encoder, caplog):
    found = benchmark.select(photos(), methods="logistic", **BRIEF)
    assert found.summary()["encoder"] == encoder and "/vit" in found.render("md")
    assert encoder in caplog.text and "--encoder" not in caplog.text
    assert list(benchmark.load_model("out").predict("photos")) == ["green"] * 12 + ["red"] * 12


def test_only_large_grey_or_colour_images_are_photos():
    assert is_encoded(array(70)) and is_encoded(array(70, 1, "parts/train.npz"))
    assert not any(is_encoded(array(*shape)) for shape in ((32, 3), (64, 3), (70, 5)))
    assert not is_encoded(folder("small")) and not is_encoded("digits")


def test_a_request_for_pixels_is_followed(own_plugins, monkeypatch):
    monkeypatch.setattr(shortlist, "baselines", lambda dataset: ["supervised"])
    Path("painter.py").write_text(PLUGIN)
    data = photos(each=4)
    for options in (
        {"backbone": "cnn"},
        {"image_size": 32},
        {"augmentation": "none"},
        {"methods": "poisson,s4l", "labels": 4},
        {"methods": "painter", "plugin": "painter.py", "labels": 4},
    ):
        assert not is_encoded(data, **options), options
    assert is_encoded(data, methods="fixmatch,pseudo", labels=4)


def test_without_the_model_pixels_train_and_the_cure_is_named(monkeypatch, caplog):
    monkeypatch.setitem(DEFAULTS, "images", "nobody/absent")
    found = benchmark.select(photos(each=4), methods="logistic", **BRIEF)
    assert found.summary()["encoder"] is None and "hf download nobody/absent" in caplog.text
