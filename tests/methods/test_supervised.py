"""The baseline."""

import pytest
import torch
from sklearn.linear_model import LogisticRegression
from support import ONE, FixedBatches, assert_terms, digits, nll, outputs_of, ready, training_data


@pytest.mark.parametrize(("backbone", "count"), [("mlp", 0), ("cnn", 3)])
def test_supervised_sees_half_its_rows_strongly_augmented_on_cnn(backbone, count):
    method, _ = ready("supervised", backbone=backbone)
    batches, strong = FixedBatches(training_data("m2"), 6, 2), outputs_of(method.strong_augment)
    terms = method.eval().loss(batches, ONE)
    x = torch.cat([*(views for _, views in strong), batches.x[count:]])
    assert torch.equal(x, batches.x) == (count == 0)
    assert_terms(terms, {"cross_entropy": nll(method.predict(x), batches.y)})


def test_the_baseline_keeps_up_with_a_linear_model_on_small_rows():
    method, data = ready("supervised", budget="quick", scale=1)
    x, y = data.task.scale(torch.from_numpy(digits().x_test)), digits().y_test
    linear = LogisticRegression().fit(data.task.scale(data.x_labelled).flatten(1), data.y_labelled)
    ours = (method.eval().predict(x).argmax(1).numpy() == y).mean()
    assert ours > linear.score(x.flatten(1), y) - 0.05
