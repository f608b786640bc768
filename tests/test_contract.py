"""What every registered method must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from support import CPU, METHODS, blobs, build, digits, fit, training_data
from torch.utils._python_dispatch import TorchDispatchMode

from benchmark.catalogue import description
from benchmark.data.splits import make_split
from benchmark.run.handover import hand_over
from benchmark.run.loop import looking, probabilities, seeded, train
from benchmark.run.recipes import resolve
from benchmark.run.weights import WEIGHTS_FILE, dump_weights, load_weights
from methods import Adam
from methods.registry import registered

every_method = pytest.mark.parametrize("name", METHODS)
every_backbone = pytest.mark.parametrize(
    ("name", "backbone"), [(n, b) for n, m in registered().items() for b in m.backbones]
)
BRIEF = 0.1


@cache
def trained(name):
    return fit(name, training_data(name))


def brief(name, data=None, dataset=None, **options):
    method = fit(name, data or training_data(name, dataset), scale=BRIEF, **options)
    return probabilities(method, digits().x_test)


@every_method
def test_learns(name):
    predicted = probabilities(trained(name), digits().x_test)
    np.testing.assert_allclose(predicted.sum(1), 1, atol=1e-5)
    assert (predicted.argmax(1) == digits().y_test).mean() > 0.6


@every_method
def test_repeats_exactly_for_a_seed(name):
    first = brief(name)
    assert np.array_equal(first, brief(name))
    assert not np.array_equal(first, brief(name, seed=1))


@every_method
def test_looking_at_a_run_does_not_change_it(name):
    data = training_data(name)
    with seeded(0, CPU):
        method = build(name, data, scale=BRIEF)
        for _ in train(method, data, lambda: probabilities(method, digits().x_test).mean()):
            with looking(method):
                method.pictures(data)
    assert np.array_equal(probabilities(method, digits().x_test), brief(name))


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
        assert np.array_equal(brief(name, other), brief(name))
    else:
        # The statistics stay, so that pixel selection alone cannot pass for using the rows.
        other = replace(other, task=training_data(name).task)
        assert np.abs(brief(name, other) - brief(name)).max() > 1e-4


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
    brief(name)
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
    assert np.array_equal(brief(name, data), brief(name))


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


@every_method
@pytest.mark.parametrize("shape", [(3, 6, 6), (12,)])
def test_learns_colour_images_and_vectors(name, shape):
    dataset = blobs(shape, rows=900)
    method = fit(name, training_data(name, dataset, labels=9), backbone="mlp", scale=0.5)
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


class Trace(TorchDispatchMode):
    """Every operation with its shapes and its Python-side arguments."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        leaves = torch.utils._pytree.tree_leaves((args, kwargs))
        self.calls.append((str(operation), [a.shape if torch.is_tensor(a) else a for a in leaves]))
        return operation(*args, **(kwargs or {}))


def static_faults(method, stage):
    """Why a step could not be recorded once and replayed."""
    traces = []
    stage.step(torch.tensor(0.0))
    homes = [tensor.data_ptr() for tensor in method.state_dict().values()]
    for progress in (0.1, 0.9):
        argument = torch.tensor(progress)
        with Trace() as trace:
            stage.step(argument)
        traces.append(trace.calls)
    reads = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh")
    faults = {"host read" for operation, _ in traces[0] if any(read in operation for read in reads)}
    if traces[0] != traces[1]:
        faults.add("steps differ")
    if homes != [tensor.data_ptr() for tensor in method.state_dict().values()]:
        faults.add("state rebound")
    return faults


@every_backbone
def test_static_steps_are_static(name, backbone):
    data = training_data(name, blobs((1, 6, 6)), labels=6)
    method = build(name, data, backbone)
    stages = method.stages(data)
    assert any(stage.static for stage in stages)
    for stage in stages:
        if stage.static:
            assert not static_faults(method, stage), stage.name
        else:
            stage.step(torch.tensor(0.5))


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        (lambda method, progress: progress.item(), "host read"),
        (lambda method, progress: next(method.ramp), "steps differ"),
    ],
)
def test_the_static_check_finds_planted_faults(fault, found):
    data = training_data("supervised")
    method = build("supervised", data)
    loss, method.ramp = method.loss, iter([0.1, 0.2, 0.3])
    method.loss = lambda d, p: {k: fault(method, p) * v for k, v in loss(d, p).items()}
    assert found in static_faults(method, method.stages(data)[-1])


@every_method
def test_static_steps_keep_to_their_device(name, monkeypatch):
    """The meta device refuses to mix with the CPU, as a GPU does. It has no fused Adam."""
    monkeypatch.setattr("methods.parts.optim.adam", lambda *state, **options: None)
    data = training_data(name)
    method = build(name, data).to("meta")
    tensors = {k: v.to("meta") for k, v in vars(data).items() if torch.is_tensor(v)}
    for stage in method.stages(replace(data, **tensors)):
        if stage.static:
            terms = stage.step(torch.zeros((), device="meta"))
            assert terms and all(term.is_meta for term in terms.values())


@every_method
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_learns_on_cuda(name):
    method = fit(name, training_data(name, device="cuda"))
    assert (probabilities(method, digits().x_test).argmax(1) == digits().y_test).mean() > 0.6
