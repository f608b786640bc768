"""The stored tensors predict as the fitted estimators do."""

import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from support import blobs, digits, fit, training_data

import benchmark
from benchmark.train.loop import predict_rows

ESTIMATORS = {
    "logistic": LogisticRegression,
    "extra_trees": ExtraTreesClassifier,
    "boosting": GradientBoostingClassifier,
}


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("dataset", [digits(), blobs((5,), 2)], ids=["ten classes", "two"])
def test_the_probabilities_are_the_estimators(name, dataset, monkeypatch):
    fitted, original = [], ESTIMATORS[name].fit
    monkeypatch.setattr(ESTIMATORS[name], "fit", lambda s, *a: fitted.append(s) or original(s, *a))
    data = training_data(name, dataset, labels=30)
    method = fit(name, data)
    x = data.task.scale(torch.from_numpy(dataset.x_test)).flatten(1).numpy()
    expected = fitted[0].predict_proba(x)
    np.testing.assert_allclose(predict_rows(method, dataset.x_test), expected, atol=1e-5)


def test_all_labels_is_an_upper_bound_that_is_not_ranked(in_this_process):
    options = {"datasets": "digits", "labels": 20, "budget": "smoke", "no_supervised": True}
    few, bound = records = benchmark.run(methods="logistic", controls="all_labels", **options)
    assert bound.control == "all_labels" and bound.error < 6 < 15 < few.error
    assert len(benchmark.leaderboard(records).rows()) == 1
