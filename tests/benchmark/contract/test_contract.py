"""The contract on every built-in method, and what more we ask of those."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import get_type_hints

import numpy as np
import pytest
import torch
from support import EVERY_METHOD, METHODS, blobs, build, fit, training_data

from benchmark.contract.clauses import CLAUSES, Subject, runs_on_a_pretend_gpu
from benchmark.contract.trials import as_task, to_train_data, trial_split
from benchmark.data.handover import make_train_data
from benchmark.recipes.catalogue import description
from benchmark.recipes.resolve import resolve, unused_settings
from benchmark.recipes.scope import SLOW_BACKBONES, problems_of
from benchmark.train.loop import TrainState, predict_rows, train
from methods.registry import registered
from methods.settings import BareSettings


def each(names):
    """A method's tests share its runs, so they share a process."""
    grouped = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("name", grouped)


every_method, every_classifier = each(EVERY_METHOD), each(METHODS)
every_problem = pytest.mark.parametrize(
    ("name", "problem"),
    [
        pytest.param(name, problem, marks=pytest.mark.xdist_group(name))
        for name in EVERY_METHOD
        for problem in problems_of(registered()[name])
    ],
)
FITTED = ("baseline", "classical", "graph")  # families with methods that take no gradient steps
trial_of = cache(Subject)


def trial(name, problem=None):
    return trial_of(name, problem or problems_of(registered()[name])[0])


@every_problem
@pytest.mark.parametrize(
    "clause",
    [pytest.param(c, marks=pytest.mark.slow) if c is runs_on_a_pretend_gpu else c for c in CLAUSES],
)
def test_contract(name, problem, clause):
    clause(trial(name, problem))


@pytest.mark.parametrize("name", ["supervised", "m2", "co_training"])
def test_depends_on_the_seed(name):
    assert not np.array_equal(trial(name).usual, trial(name).brief(seed=1))


@every_method
def test_makes_no_use_of_the_contracts_exemptions(name):
    kind, data = registered()[name], trial(name).data
    assert kind.uses_unlabelled == (kind.info.family != "baseline" or name == "kmeans")
    assert not any(kind.declines(data.task, backbone) for backbone in kind.backbones)
    stages = build(name, data).stages(data)
    assert any(stage.static for stage in stages) or kind.info.family in FITTED
    assert all(stage.static or stage.steps == 1 for stage in stages)


def everything_in(part):
    """All the tensors and plain values that can be reached from it, by their paths."""
    if isinstance(part, torch.Tensor | np.ndarray):
        return {(): part.tolist()}
    members = dict(enumerate(part)) if isinstance(part, list | tuple) else part
    if not isinstance(members := getattr(members, "__dict__", members), dict):
        return {(): part}
    return {(k, *path): v for k, m in members.items() for path, v in everything_in(m).items()}


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize(
    ("name", "problem"),
    [("vat", "classification"), ("rankup", "regression"), ("dcc", "clustering"), ("gcn", "graph")],
)
def test_hidden_and_test_labels_never_reach_a_method(name, problem, by_column):
    """A method is given its `TrainData` and nothing else."""
    dataset, random = as_task(name, blobs((12,), rows=300), problem), np.random.RandomState(0)
    split = trial_split(dataset)

    def given(rows):
        y = dataset.y_train.copy()
        y[rows] = random.permutation(y[rows])
        changed = replace(dataset, y_train=y, y_test=random.permutation(dataset.y_test))
        return everything_in(make_train_data(changed, split, by_column=by_column))

    hidden = np.setdiff1d(np.arange(len(dataset.y_train)), split.labelled)
    assert given(hidden) == everything_in(make_train_data(dataset, split, by_column=by_column))
    assert given(hidden) != given(split.labelled)


@pytest.mark.parametrize("name", [n for n, m in registered().items() if "wrn" in m.backbones])
@pytest.mark.parametrize("backbone", SLOW_BACKBONES)
def test_runs_on_the_slow_backbones(name, backbone):
    dataset = blobs((3, 4, 4))
    sizes = registered()[name].settings_type.model_fields
    small = {key: 4 for key in sizes if key.endswith("batch")}
    method = fit(name, training_data(name, dataset, 3), backbone=backbone, scale=0.01, **small)
    assert predict_rows(method, dataset.x_test[:2]).shape == (2, method.task.classes)


@every_classifier
@pytest.mark.parametrize("shape", [(3, 6, 6), (12,)])
def test_learns_colour_images_and_vectors(name, shape):
    dataset = blobs(shape, rows=900)
    data, kind = training_data(name, dataset, labels=9), registered()[name]
    backbone = "mlp" if "mlp" in kind.backbones else None
    if reason := kind.declines(data.task, backbone or kind.backbones[0]):
        assert len(shape) == 1 and "vectors" in reason
        return
    method = fit(name, data, backbone=backbone, scale=0.5)
    assert (predict_rows(method, dataset.x_test).argmax(1) == dataset.y_test).mean() > 0.9


@every_method
def test_the_paper_recipe_runs_and_is_longer(name):
    kind = registered()[name]
    smoke, quick, paper = (resolve(kind, b).steps for b in ("smoke", "quick", "paper"))
    assert smoke < quick < paper or (smoke < quick == paper and name in ("gcn", "coreg"))
    dataset = trial(name).blobs()
    method = fit(name, to_train_data(name, dataset, labels=6), budget="paper", scale=1e-6)
    assert np.isfinite(predict_rows(method, dataset.x_test)).all()


@every_method
def test_is_described(name):
    described = description(registered()[name])
    assert described["objective"] and all(setting["help"] for setting in described["settings"])
    if described["family"] != "baseline":
        assert str(described["year"]) in described["citation"]
        assert described["bibtex"].startswith("@") and described["departures"]


@every_method
def test_mypy_knows_the_type_of_its_settings(name):
    kind = registered()[name]
    assert get_type_hints(kind).get("settings") is kind.settings_type


@every_method
def test_every_setting_is_read(name, monkeypatch):
    """Under some recipe, on some backbone and kind of data. One that is not does nothing."""
    kind, read = registered()[name], set()

    def spy(settings, attribute):
        read.add(attribute)
        return object.__getattribute__(settings, attribute)

    unread = set(kind.settings_type.model_fields) - unused_settings(kind, *kind.backbones)
    unread -= {"by_column", "every_label", "strong"}  # the runner's, as it hands over the data
    backbones = [backbone for backbone in kind.backbones if backbone != "wrn"]
    for budget, backbone, shape in product(
        ("smoke", "quick", "paper"), backbones, [(1, 4, 4), (3, 4, 4), (5,)]
    ):
        if unread - read and (len(shape) > 1 or backbone == "mlp"):
            data = training_data(name, blobs(shape), labels=6)
            counts = {name: 2 for name in kind.settings_type.model_fields if name.endswith("steps")}
            switched_on = dict.fromkeys({"consistency"} & {*kind.settings_type.model_fields}, 1)
            settings = resolve(kind, budget, backbone, overrides=counts | switched_on)
            with monkeypatch.context() as patch:
                patch.setattr(BareSettings, "__getattribute__", spy)
                method = kind(settings, data.task, backbone)
                list(train(method, method.stages(data), TrainState()))
    assert sorted(unread - read) == []


@every_method
def test_a_setting_that_is_left_out_as_unused_has_no_effect(name):
    others = {
        "widths": [3], "activation": "silu", "norm": "weight", "min_sd": 0.3, "augment": False,
        "strong": 0.9, "weak_targets": True, "operations": 3, "geometry": 0.9, "cutout": 0.9,
        "backbone_lr": 0.1, "layer_decay": 0.1, "min_side": 9, "rotation": 0.9,
    }  # fmt: skip
    kind, data = registered()[name], trial(name).data
    for backbone in trial(name).backbones:
        if changed := {setting: others[setting] for setting in unused_settings(kind, backbone)}:
            usual, other = (
                fit(name, data, backbone=backbone, scale=0.02, **s) for s in ({}, changed)
            )
            torch.testing.assert_close(other.state_dict(), usual.state_dict(), rtol=0, atol=0)
