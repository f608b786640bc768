"""What every registered method must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from support import CPU, METHODS, blobs, build, digits, fit, training_data

from benchmark.catalogue import description
from benchmark.data.splits import make_split
from benchmark.run.checkpoint import Header, Strays, dump_checkpoint, restore_checkpoint
from benchmark.run.handover import hand_over
from benchmark.run.loop import Position, ends, looking, probabilities, seeded, train
from benchmark.run.recipes import resolve
from benchmark.run.static import static_faults
from benchmark.run.weights import WEIGHTS_FILE, dump_weights, load_weights
from methods import Adam
from methods.registry import registered

every_method = pytest.mark.parametrize(  # a method's tests share its runs, so they share a process
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in METHODS]
)
every_backbone = pytest.mark.parametrize(
    ("name", "backbone"),
    [(n, b) for n, m in registered().items() for b in m.backbones if b != "wrn"],
)
BRIEF = 0.04
FITTED = ("classical", "graph")  # families with methods that take no gradient steps


@cache
def trained(name):
    return fit(name, training_data(name))


def brief(name, data=None, dataset=None, **options):
    method = fit(name, data or training_data(name, dataset), scale=BRIEF, **options)
    return probabilities(method, digits().x_test)


@cache
def usual(name):
    return brief(name)


@every_method
def test_learns(name):
    predicted = probabilities(trained(name), digits().x_test)
    np.testing.assert_allclose(predicted.sum(1), 1, atol=1e-5)
    assert (predicted.argmax(1) == digits().y_test).mean() > 0.6


@pytest.mark.parametrize("name", ["supervised", "m2", "co_training"])
def test_depends_on_the_seed(name):
    assert not np.array_equal(usual(name), brief(name, seed=1))


@every_method
def test_resumes_exactly_from_within_and_between_stages(name):
    """The run that is cut is also looked at, which must not change it either."""
    data, x = training_data(name), digits().x_test
    cuts, whole = {}, Position()
    with seeded(0, CPU):
        method = build(name, data, scale=BRIEF)
        stages, strays = method.stages(data), Strays(method)
        wanted = {end - back for end in ends(stages)[-4:] for back in (0, 1)}
        with strays.watching():
            for resumable in train(method, stages, whole, read_every=1):
                if resumable and whole.step in wanted:
                    probabilities(method, x[:3])
                    with looking(method):
                        method.pictures(data)
                    cuts[whole.step] = dump_checkpoint(method, Header(position=whole))
    assert not strays.found() and set(cuts) == wanted - {0}
    assert np.array_equal(probabilities(method, x), usual(name))
    for step, checkpoint in cuts.items():
        with seeded(0, CPU):
            method = build(name, data, scale=BRIEF)
            stages = method.stages(data)
            position = restore_checkpoint(method, checkpoint).position
            list(train(method, stages, position))
        assert np.array_equal(probabilities(method, x), usual(name)) and position == whole, step


@every_method
def test_predicts_independently_of_the_batch(name):
    x = digits().x_test
    together = probabilities(trained(name), x)
    for rows in ([5], [300, 2, 17]):
        np.testing.assert_allclose(probabilities(trained(name), x[rows]), together[rows], atol=1e-5)


@every_method
def test_other_unlabelled_inputs_change_all_but_the_baseline(name):
    dataset = digits()
    x = dataset.x_train.copy()
    rows = make_split(dataset, 50, 0, "test").unlabelled
    x[rows] = x[rows, :, ::-1]
    other = training_data(name, replace(dataset, x_train=x))
    if name == "supervised":
        assert np.array_equal(brief(name, other), usual(name))
    else:
        # The statistics stay, so that pixel selection alone cannot pass for using the rows.
        other = replace(other, task=training_data(name).task)
        assert np.abs(brief(name, other) - usual(name)).max() > 1e-4


@every_method
def test_every_loss_term_has_a_gradient(name, monkeypatch):
    moved, minimise = {}, Adam.minimise

    def spy(self, terms, progress, keep_graph=False):
        for term, value in terms.items():
            grads = torch.autograd.grad(value, self.targets, retain_graph=True, allow_unused=True)
            size = sum(float(g.abs().sum()) for g in grads if g is not None)
            moved[term] = moved.get(term, 0) + size
        return minimise(self, terms, progress, keep_graph)

    monkeypatch.setattr(Adam, "minimise", spy)
    unmasked = (
        {"threshold": 0} if "threshold" in registered()[name].settings_type.model_fields else {}
    )
    brief(name, **unmasked)
    assert all(size > 0 for size in moved.values()), moved
    assert (set(moved) == {"cross_entropy"}) == (name == "supervised")


@every_method
def test_hidden_and_test_labels_change_nothing(name):
    dataset, random = digits(), np.random.RandomState(0)
    split = make_split(dataset, 50, 0, "test")
    y = dataset.y_train.copy()
    y[split.unlabelled] = random.permutation(y[split.unlabelled])
    changed = replace(dataset, y_train=y, y_test=random.permutation(dataset.y_test))
    data = hand_over(changed, split, registered()[name].uses_unlabelled)
    assert np.array_equal(brief(name, data), usual(name))


@every_method
def test_weights_open_again(name, tmp_path):
    method, data = trained(name), training_data(name)
    (tmp_path / WEIGHTS_FILE).write_bytes(dump_weights(method, build(name, data).state_dict()))
    x = digits().x_test
    assert np.array_equal(probabilities(load_weights(tmp_path), x), probabilities(method, x))


@every_backbone
@pytest.mark.parametrize(("shape", "classes"), [((1, 9, 6), 2), ((3, 10, 12), 13), ((5,), 3)])
def test_follows_the_data(name, backbone, shape, classes):
    dataset = blobs(shape, classes)
    data = training_data(name, dataset, labels=classes)
    if reason := registered()[name].declines(data.task, backbone):
        assert len(shape) == 1 and backbone != "mlp" and "vectors" in reason
        return
    method = fit(name, data, backbone=backbone, scale=0.02)
    assert probabilities(method, dataset.x_test).shape == (len(dataset.x_test), classes)
    with looking(method):
        pictures = method.pictures(data)
    assert ("samples" in pictures) == ("generator" in method.info.components)
    assert all(grid.shape[2:] == shape for grid in pictures.values())


@pytest.mark.parametrize("name", [n for n, m in registered().items() if "wrn" in m.backbones])
def test_runs_on_wrn(name):
    dataset = blobs((3, 4, 4))
    sizes = registered()[name].settings_type.model_fields
    small = {key: 4 for key in sizes if key.endswith("batch")}
    method = fit(name, training_data(name, dataset, 3), backbone="wrn", scale=0.01, **small)
    assert probabilities(method, dataset.x_test[:2]).shape == (2, 3)


@every_method
@pytest.mark.parametrize("shape", [(3, 6, 6), (12,)])
def test_learns_colour_images_and_vectors(name, shape):
    dataset = blobs(shape, rows=900)
    data, kind = training_data(name, dataset, labels=9), registered()[name]
    backbone = "mlp" if "mlp" in kind.backbones else None
    if reason := kind.declines(data.task, backbone or kind.backbones[0]):
        assert len(shape) == 1 and "vectors" in reason
        return
    method = fit(name, data, backbone=backbone, scale=0.5)
    assert (probabilities(method, dataset.x_test).argmax(1) == dataset.y_test).mean() > 0.9


@every_method
def test_the_paper_recipe_runs_and_is_longer(name):
    kind = registered()[name]
    assert (
        resolve(kind, "smoke").steps < resolve(kind, "quick").steps < resolve(kind, "paper").steps
    )
    data = training_data(name, blobs((1, 6, 6)), labels=6)
    method = fit(name, data, budget="paper", scale=1e-6)
    assert np.isfinite(probabilities(method, blobs((1, 6, 6)).x_test)).all()


@every_method
def test_is_described(name):
    described = description(name)
    assert described["objective"] and all(setting["help"] for setting in described["settings"])
    if described["family"] != "baseline":
        assert str(described["year"]) in described["citation"]
        assert described["bibtex"].startswith("@") and described["departures"]


@every_backbone
def test_static_steps_are_static(name, backbone):
    data = training_data(name, blobs((1, 6, 6)), labels=6)
    method = build(name, data, backbone)
    stages = method.stages(data)
    assert any(stage.static for stage in stages) or method.info.family in FITTED
    assert all(stage.static or stage.steps == 1 for stage in stages)
    for stage in stages:
        if stage.static:
            assert not static_faults(method, stage), stage.name
        else:
            stage.step(torch.tensor(0.5))


@every_method
def test_static_steps_keep_to_their_device(name, monkeypatch):
    """The meta device refuses to mix with the CPU, as a GPU does. It has no fused Adam."""
    for kernel in ("_fused_adam_", "_fused_adamw_"):
        monkeypatch.setattr(torch, kernel, lambda *state, **options: None)
    data = training_data(name)
    method = build(name, data).to("meta")
    tensors = {k: v.to("meta") for k, v in vars(data).items() if torch.is_tensor(v)}
    for stage in method.stages(replace(data, **tensors)):
        if stage.static:
            terms = stage.step(torch.zeros((), device="meta"))
            assert terms and all(term.is_meta for term in terms.values())
