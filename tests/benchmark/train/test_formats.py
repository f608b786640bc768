"""What a release stored opens whole. The files under stored/ are never regenerated."""

import json

import numpy as np
from support import CPU, ROOT, build, digits, training_data

import benchmark
from benchmark.train.checkpoint import restore_checkpoint
from benchmark.train.loop import predict_rows, seeded, train

STORED = ROOT / "tests/stored"


def test_a_version_1_record_loses_nothing():
    (record,) = benchmark.load_records(STORED / "v1")
    stored = json.loads((STORED / "v1/result.json").read_text())
    named = {"draw": "balanced", "precision": "fp32"}
    assert record.model_dump(mode="json", exclude_unset=True) == stored | named


def test_version_1_weights_predict_as_they_did():
    expected = np.loadtxt(STORED / "v1/predictions.csv", int, delimiter=",", skiprows=1)[:, 1]
    assert np.array_equal(benchmark.predict(STORED / "v1", digits().x_test).argmax(1), expected)


def test_a_version_1_checkpoint_resumes():
    content = (STORED / "v1/checkpoint.safetensors").read_bytes()
    with seeded(0, CPU):
        method = build("supervised", data := training_data("supervised"), widths=[16])
        stages = method.stages(data)
        position = restore_checkpoint(method, content).position
        assert (position.step, len(position.curve)) == (95, 19)
        list(train(method, stages, position))
    assert (predict_rows(method, digits().x_test).argmax(1) == digits().y_test).mean() > 0.6
