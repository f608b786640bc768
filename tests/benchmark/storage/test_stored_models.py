"""Every method's weights and checkpoints, as the release of format 2 stored them, open whole."""

import json
import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load
from support import CPU, ROOT, blobs

import benchmark
from benchmark.contract.trials import as_task, trial_split
from benchmark.data.handover import make_train_data
from benchmark.storage.migrations import migrate_settings, migrate_state
from benchmark.train.checkpoint import restore_checkpoint
from benchmark.train.loop import ends, predict_examples, predict_rows, seeded, train
from benchmark.train.weights import WEIGHTS_FILE, load_weights
from methods.graph._nodes import NodeMethod

MODELS = ROOT / "tests/stored/v2/models"
PREDICTIONS = json.loads((MODELS / "predictions.json").read_text())
CHECKPOINTS = sorted(path.name.partition(".")[0] for path in MODELS.glob("*.checkpoint.xz"))
INPUTS, TRAINING_ROWS = (dict(np.load(MODELS / f"{n}.npz")) for n in ("inputs", "training_rows"))


def stored(stem, kind):
    return lzma.decompress((MODELS / f"{stem}.{kind}.xz").read_bytes())


@pytest.fixture
def saved(stem):
    """The method, loaded from its weights. They are unpacked into the working folder."""
    Path(WEIGHTS_FILE).write_bytes(stored(stem, "weights"))
    yield load_weights(Path())[0]
    Path(WEIGHTS_FILE).unlink()  # unpacked, they would add up to hundreds of MB


def training_data(stem, saved):
    """As make_models.py handed it over."""
    name, _, problem, _, inputs = stem.split("-")
    dataset = blobs(INPUTS[inputs].shape[1:])
    if (x := TRAINING_ROWS.get(inputs)) is not None:
        dataset = replace(dataset, x_train=x[:60], x_test=x[60:])
    dataset = as_task(name, dataset, problem)
    split, by_column = trial_split(dataset, 9), saved.settings.by_column
    return make_train_data(dataset, split, saved.uses_unlabelled, by_column=by_column)


def under(prefix, tensors):
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def assert_same(tensors, expected):
    assert tensors.keys() == expected.keys()
    assert [key for key in expected if not torch.equal(tensors[key], expected[key])] == []


def assert_predicts_as_it_did(stem, method):
    x = INPUTS[stem.rpartition("-")[2]]
    if isinstance(method, NodeMethod):
        found = benchmark.predict(".", x, edges=MODELS / "edges.csv")
    elif method.task.is_graph and method.uses_unlabelled:  # it labels only the graph that it ran on
        found = predict_examples(method, training_data(stem, method))[-len(x) :]
    else:
        found = predict_rows(method, x)
        found = found[:, 0] if method.task.is_regression else found
    np.testing.assert_allclose(found, PREDICTIONS[stem], rtol=0, atol=2e-5 * method.task.y_sd)


@pytest.mark.parametrize("stem", PREDICTIONS)
def test_weights_lose_nothing_and_predict_as_they_did(stem, saved):
    with safe_open(WEIGHTS_FILE, "pt") as file:
        header = json.loads(file.metadata()["semibench"])
    tensors, task = load(Path(WEIGHTS_FILE).read_bytes()), vars(saved.task)
    since = saved.name, header["revision"]

    settings = migrate_settings(*since, header["settings"])
    assert saved.settings.model_dump(mode="json", include=settings.keys()) == settings
    assert json.loads(json.dumps({name: task[name] for name in header["task"]})) == header["task"]
    assert_same(saved.state_dict(), migrate_state(*since, under("model.", tensors)))
    assert_same({name: task[name] for name in ("mean", "sd")}, under("task.", tensors))
    assert_same(vars(task["columns"]) if task["columns"] else {}, under("columns.", tensors))
    assert_predicts_as_it_did(stem, saved)


@pytest.mark.parametrize("stem", CHECKPOINTS)
def test_a_checkpoint_restores_the_whole_state_and_resumes(stem, saved):
    tensors = load(content := stored(stem, "checkpoint"))
    fields = json.loads(tensors["header"].numpy().tobytes())
    state = migrate_state(saved.name, fields["revision"], under("state.", tensors))

    with seeded(0, CPU):
        data = training_data(stem, saved)
        method = type(saved)(saved.settings, data.task, saved.backbone)
        for parameter in method.parameters():  # as make_models.py froze them
            parameter.requires_grad &= parameter.numel() <= 500
        stages = method.stages(data)
        header = restore_checkpoint(method, content)
        assert header.model_dump(mode="json", exclude_unset=True) == fields
        assert torch.equal(torch.get_rng_state(), tensors["random.cpu"])
        assert_same(method.state_dict(), state)
        if not isinstance(method, NodeMethod):  # a new graph is given to weights, not to a method
            assert_predicts_as_it_did(stem, method)

        # It was saved two steps short of the end, or at the end if it could not resume from there.
        assert ends(stages)[-1] - header.position.step in (0, 2)
        list(train(method, stages, header.position))
    assert header.position.step == ends(stages)[-1]
