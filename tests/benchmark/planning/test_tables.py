"""The recipes for vectors, on a table with skewed and categorical columns."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support import METHODS, blobs, build, doc_example, fit, training_data

import benchmark
from benchmark.contract.fake_cuda import fake_gpu
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.resolve import resolve
from benchmark.train.cuda_graphs import graph_stepper
from benchmark.train.loop import TrainState, predict_rows, seeded, train
from benchmark.train.packing import pack, unpack
from methods.registry import registered

ON_VECTORS = [name for name in METHODS if "mlp" in registered()[name].backbones]


@cache
def mixed():
    def widened(x, y):
        return np.column_stack([x, np.exp((x[:, 1] - 1000) / 5), np.eye(3)[y]]).astype(np.float32)

    d = blobs((4,))
    return replace(d, x_train=widened(d.x_train, d.y_train), x_test=widened(d.x_test, d.y_test))


def briefly(name):
    on_tables = benchmark.describe(name)["quick_on_tables"]
    return {"backbone": "mlp", "budget": "quick", "scale": 1e-6} | on_tables


@pytest.mark.parametrize("name", ON_VECTORS)
def test_the_recipe_trains_and_its_weights_open_again(name):
    data = training_data(name, mixed(), labels=6)
    assert data.task.columns.group.tolist()[-3:] == [5, 5, 5]
    method = fit(name, data, **briefly(name))
    again = unpack(*pack(method, build(name, data, **briefly(name)).state_dict()))
    predicted = predict_rows(method, mixed().x_test)
    assert np.isfinite(predicted).all()
    assert np.array_equal(predict_rows(again, mixed().x_test), predicted)


@pytest.mark.parametrize("name", ["m2", "adgm", "m1m2", "improved_gan", "vat", "scarf", "vime"])
def test_the_recipe_is_replayed_on_a_pretend_gpu(name):
    with fake_gpu() as card, seeded(0, card):
        data = training_data(name, mixed(), labels=6, device=str(card))
        method = build(name, data, **briefly(name))
        list(train(method, method.stages(data), TrainState(), stepper=graph_stepper))
        assert np.isfinite(predict_rows(method, mixed().x_test)).all()


def test_the_columns_of_a_baseline_are_fitted_to_the_labelled_rows_alone():
    data = training_data("logistic", mixed(), labels=6)
    assert np.isin(data.task.columns.quantiles[1], data.x_labelled[:, 1]).all()


def test_a_length_for_tables_is_not_shortened():
    def steps(vectors, shortened):
        target = RunContext("t", 9, vectors=vectors)
        return resolve(registered()["ladder"], shortened=shortened, target=target).steps

    assert steps(True, 0.1) == steps(True, 1) > 500
    assert steps(False, 0.1) == steps(False, 1) / 10


@pytest.mark.parametrize(
    ("dataset", "assignment", "note"),
    [
        ("digits", "m2.by_column=true", "m2.by_column has no effect on images"),
        ("t.npz", "m2.colour_alpha=2", "m2.colour_alpha has no effect on vectors"),
        ("t.npz", "poisson.m1_z=3", "poisson.m1_z has no effect with features=pca"),
    ],
)
def test_a_setting_that_the_data_leaves_idle_is_noted(bench, dataset, assignment, note):
    np.savez("t.npz", x=mixed().x_train, y=mixed().y_train)
    run = ["run", "--methods=m2,poisson", "--labels=12", "--dry-run", f"--datasets={dataset}"]
    assert note in " ".join(bench(*run, f"--set={assignment}")[2].split())


def test_a_plugin_sees_the_columns_that_its_rivals_do_unless_it_asks_not_to(own_plugins):
    np.savez("t.npz", x=mixed().x_train, y=mixed().y_train)
    options = {"methods": "confident", "plugin": "mine.py", "datasets": "t.npz", "labels": 12}
    stored = []
    for extra, by_column in (('    vector_recipe = {"by_column": False}\n', False), ("", True)):
        Path("mine.py").write_text(doc_example("class Confident(") + extra)
        record, baseline = benchmark.run(**options, scale=0.01, jobs=1)
        assert record.settings["by_column"] == by_column and baseline.settings["by_column"]
        stored.append((record.folder, benchmark.predict(record.folder, mixed().x_test)))

    # Weights that were trained on standardised columns go on getting those.
    (earlier, predicted), (_, by_kind) = stored
    assert np.array_equal(benchmark.predict(earlier, mixed().x_test), predicted)
    assert not np.allclose(predicted, by_kind)
