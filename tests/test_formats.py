"""What a release stored opens whole. The files under stored/ are never regenerated."""

import json
from pathlib import Path

import numpy as np
from support import digits

import benchmark

STORED = Path(__file__).parent / "stored"


def test_a_version_1_record_loses_nothing():
    (record,) = benchmark.load_records(STORED / "v1")
    stored = json.loads((STORED / "v1/result.json").read_text())
    assert record.model_dump(mode="json") == stored


def test_version_1_weights_predict_as_they_did():
    expected = np.loadtxt(STORED / "v1/predictions.csv", int, delimiter=",", skiprows=1)[:, 1]
    assert np.array_equal(benchmark.predict(STORED / "v1", digits().x_test).argmax(1), expected)


def test_the_documented_results_are_the_committed_records():
    root = STORED.parent.parent
    rows = benchmark.leaderboard(benchmark.load_records(root / "results/reference")).rows()
    page = (root / "docs/results.md").read_text("utf-8")
    assert rows
    for row in rows:
        score = f"{row['error_mean']:.2f} ± {row['error_sd']:.2f}"
        assert f"| `{row['method']}` | {row['backbone']} | {score} |" in page
