"""What only a GPU can show. `.ci/gpu methods` runs these."""

import numpy as np
import pytest
import torch
from support import METHODS, build, digits, training_data

import benchmark
from benchmark.train.checkpoint import Header, dump_checkpoint, restore_checkpoint
from benchmark.train.cuda_graphs import graph_stepper
from benchmark.train.loop import TrainState, eager_stepper, predict_rows, seeded, train
from methods.registry import registered

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SYNCS = """
from methods import register
from methods.baselines.supervised import Supervised

@register
class Syncs(Supervised):
    name = "syncs"
    def loss(self, data, progress):
        progress.tolist()
        return super().loss(data, progress)
"""


def predictions(name, stepper, scale=1.0, checkpoint=None):
    """Also gives a checkpoint from about halfway."""
    with seeded(0, torch.device("cuda"), registered()[name].tf32):
        data = training_data(name, device="cuda")
        method = build(name, data, scale=scale)
        stages = method.stages(data)
        position = restore_checkpoint(method, checkpoint).position if checkpoint else TrainState()
        cuts = [
            dump_checkpoint(method, Header(position=position))
            for resumable in train(method, stages, position, stepper=stepper)
            if resumable
        ]
        return predict_rows(method, digits().x_test), cuts[len(cuts) // 2] if cuts else None


@pytest.mark.parametrize("name", METHODS)
def test_learns_with_graphs(name):
    scale = 2 if name == "meta_pseudo_labels" else 1  # under `smoke` its student only reaches 60%
    predicted, _ = predictions(name, graph_stepper, scale)
    assert (predicted.argmax(1) == digits().y_test).mean() > 0.6


@pytest.mark.parametrize("name", METHODS)
def test_graphs_match_eager_steps_and_resume(name):
    """Within rounding: a GPU adds some gradients up in no fixed order."""
    eager, _ = predictions(name, eager_stepper, 0.05)
    replayed, checkpoint = predictions(name, graph_stepper, 0.05)
    resumed, _ = predictions(name, graph_stepper, 0.05, checkpoint)
    assert np.abs(replayed - eager).mean() < 0.005 and np.abs(resumed - replayed).mean() < 0.005


def test_runs_share_the_gpus_and_a_failed_capture_falls_back(tmp_path):
    (tmp_path / "syncs.py").write_text(SYNCS)
    syncs, m2, _ = benchmark.run(
        methods="syncs,m2",
        plugin="syncs.py",
        datasets="digits",
        budget="smoke",
        jobs=3,
        compile=False,
    )
    assert (m2.status, m2.graphs, m2.device[:4]) == ("ok", True, "cuda")
    assert (syncs.status, syncs.graphs) == ("ok", False) and "eagerly" in syncs.notes[0]
