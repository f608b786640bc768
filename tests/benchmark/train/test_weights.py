"""Weights open as the model that was saved, or not at all."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import build, digits, doc_example, fit, training_data

import benchmark
from benchmark.plugins.loading import load_plugins
from benchmark.train.packing import pack, unpack
from benchmark.train.weights import WEIGHTS_FILE, dump_weights

FILE = Path(WEIGHTS_FILE)
PLUGIN = doc_example("class Confident(")


def save(name="supervised"):
    data = training_data(name)
    FILE.write_bytes(dump_weights(fit(name, data), build(name, data).state_dict()))


def predict(**options):
    return benchmark.predict(".", digits().x_test, **options)


def rewrite(change):
    with safe_open(FILE, "pt") as file:
        header = json.loads(file.metadata()["semibench"])
    tensors = {key: tensor.clone() for key, tensor in load_file(FILE).items()}
    change(header)
    save_file(tensors, FILE, {"semibench": json.dumps(header)})


def test_zeroed_bytes_are_refused(bench):
    save()
    content = FILE.read_bytes()
    FILE.write_bytes(content[:-9000] + bytes(4096) + content[-9000 + 4096 :])
    np.save("x.npy", digits().x_test)
    status, out, err = bench("predict", ".", "x.npy")
    assert (status, out) == (2, "") and "checksum is wrong" in err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header: header["settings"].update(activation="silu"), "checksum is wrong"),
        (lambda header: header.pop("checksum"), "checksum is wrong"),
        (lambda header: header.update(format_version=1), "checksum is wrong"),
        (lambda header: header.update(format_version=4), "Upgrade semibench"),
        (lambda header: header.pop("format_version"), "cannot read"),
    ],
)
def test_a_changed_header_is_refused(change, cause):
    save()
    expected = predict()
    rewrite(lambda header: None)
    assert np.array_equal(predict(), expected)
    rewrite(change)
    with pytest.raises(benchmark.InputError, match=cause):
        predict()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header: header["settings"].pop("activation"), "without the setting activation"),
        (lambda header: header.update(revision=2), "revision 2, and this is 1"),
        (lambda header: header["task"].pop("n_labelled"), "n_labelled"),
    ],
)
def test_weights_that_no_migration_covers_are_refused(change, cause):
    method = build("supervised", training_data("supervised"))
    header, tensors = pack(method, method.state_dict())
    change(header)
    with pytest.raises(benchmark.InputError, match=cause):
        unpack(header, tensors)


def test_an_edited_plugin_is_noticed(own_plugins, caplog):
    def edited(source):
        caplog.clear()
        Path("mine.py").write_text(source)
        return predict(plugin="mine.py")

    Path("mine.py").write_text(PLUGIN)
    load_plugins("mine.py")
    save("confident")
    expected = edited(f"# a comment\n{PLUGIN}")
    assert not caplog.text
    assert np.array_equal(edited(PLUGIN.replace("(32)", "(64)")), expected)
    assert "has been edited" in caplog.text
    with pytest.raises(benchmark.InputError, match="edited, and predicts otherwise"):
        edited(f"{PLUGIN}\n    def predict(self, x):\n        return super().predict(x / 2)\n")
    with pytest.raises(benchmark.InputError, match="revision 1, and this is 2"):
        edited(f"{PLUGIN}    revision = 2\n")
    assert np.array_equal(edited(PLUGIN), expected)


def test_a_change_outside_an_unedited_plugin_is_refused(own_plugins, monkeypatch):
    scaled = (
        "\n    def predict(self, x):\n        return super().predict(x * len(os.environ['BY']))\n"
    )
    Path("mine.py").write_text(f"import os\n{PLUGIN}{scaled}")
    monkeypatch.setenv("BY", "x")
    load_plugins("mine.py")
    save("confident")
    monkeypatch.setenv("BY", "xxx")
    with pytest.raises(benchmark.InputError, match="predict otherwise than when they were saved"):
        predict()
    monkeypatch.setenv("BY", "x")
    assert np.isfinite(predict()).all()
