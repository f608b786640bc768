"""Every method's weights and checkpoints, as the release of format 1 stored them, open whole."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from support import CPU, METHODS, ROOT, blobs, training_data

import benchmark
from benchmark.storage.migrations import MIGRATIONS, Migration, migrate_settings, migrate_state
from benchmark.train.checkpoint import restore_checkpoint
from benchmark.train.loop import ends, predict_rows, seeded
from benchmark.train.weights import WEIGHTS_FILE, load_weights
from methods.registry import registered

MODELS = ROOT / "tests/stored/v1/models"
PREDICTIONS = json.loads((MODELS / "predictions.json").read_text())
CHECKPOINTS = sorted(path.name.partition(".")[0] for path in MODELS.glob("*.checkpoint.xz"))


def stored(stem, kind):
    return lzma.decompress((MODELS / f"{stem}.{kind}.xz").read_bytes())


def inputs(stem):
    with np.load(MODELS / "inputs.npz") as arrays:
        return arrays[stem.rpartition("-")[2]]


@pytest.mark.parametrize("stem", PREDICTIONS)
def test_weights_predict_as_they_did(stem):
    Path(WEIGHTS_FILE).write_bytes(stored(stem, "weights"))
    np.testing.assert_allclose(benchmark.predict(".", inputs(stem)), PREDICTIONS[stem], atol=2e-5)
    Path(WEIGHTS_FILE).unlink()  # unpacked, they would add up to hundreds of MB


@pytest.mark.parametrize("stem", CHECKPOINTS)
def test_a_checkpoint_restores_the_whole_state(stem):
    Path(WEIGHTS_FILE).write_bytes(stored(stem, "weights"))
    saved, _ = load_weights(Path())
    with seeded(0, CPU):
        data = training_data(saved.name, blobs((1, 4, 4)), labels=9)
        method = type(saved)(saved.settings, data.task, saved.backbone)
        for parameter in method.parameters():  # as make_models.py froze them
            parameter.requires_grad &= parameter.numel() <= 500
        stages = method.stages(data)
        position = restore_checkpoint(method, stored(stem, "checkpoint")).position
    assert position.step == ends(stages)[-1]
    np.testing.assert_allclose(predict_rows(method, inputs(stem)), PREDICTIONS[stem], atol=2e-5)


@pytest.mark.parametrize("name", METHODS)
def test_each_revision_has_its_migration(name):
    assert registered()[name].revision == 1 + len(MIGRATIONS.get(name, []))


def test_migrations_apply_in_turn_from_the_stored_revision(monkeypatch):
    first = Migration({"a": "b"}, retired=("dead",))
    second = Migration({"b.0": "c"}, added={"new": False})
    monkeypatch.setitem(MIGRATIONS, "mine", [first, second])
    assert migrate_state("mine", 1, {"a.0.w": 1, "a.1": 2, "ab": 3}) == {
        "c.w": 1,
        "b.1": 2,
        "ab": 3,
    }
    assert migrate_state("mine", 2, {"a.0": 1, "b.0": 2}) == {"a.0": 1, "c": 2}
    assert migrate_settings("mine", 1, {"dead": 1, "lr": 2}) == {"lr": 2, "new": False}
    assert migrate_settings("mine", 3, {"new": True}) == {"new": True}
