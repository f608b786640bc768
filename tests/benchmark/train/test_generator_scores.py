"""The scores of generators, and their judge."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.neighbors import NearestNeighbors
from support import blobs, digits

from benchmark import Data, load_suite
from benchmark.data.dataset import UNLABELLED
from benchmark.data.intake import Encoder
from benchmark.planning.grid import build_grid
from benchmark.problems.generation import frechet_distance, precision_and_recall
from benchmark.train import judge
from benchmark.train.execute import execute
from benchmark.train.generator_scores import generator_scores
from methods import GenerativeMethod, Settings, get
from methods.data import Task


@pytest.fixture
def features():
    random = np.random.RandomState(0)
    real = (random.randn(700, 6) @ random.randn(6, 6)).clip(min=0)
    generated = 0.5 + random.randn(600, 6) @ random.rand(6, 6)
    real[:, 0] = 0  # a dead unit makes the covariance singular
    return real, generated


def test_the_frechet_distance_is_that_of_torchmetrics(features):
    fid = pytest.importorskip("torchmetrics.image.fid")
    moments = [m for x in map(torch.tensor, features) for m in (x.mean(0), x.T.cov())]
    assert frechet_distance(*features) == pytest.approx(float(fid._compute_fid(*moments)))
    assert frechet_distance(features[0], features[0] + 2) == pytest.approx(6 * 2**2)


def test_precision_and_recall_are_those_of_scikit_learns_neighbours(features):
    def covered(points, manifold):
        radii = NearestNeighbors(n_neighbors=3).fit(manifold).kneighbors()[0][:, -1]
        near = NearestNeighbors(algorithm="ball_tree").fit(points).radius_neighbors
        inside = {i for x, r in zip(manifold, radii, strict=True) for i in near([x], r)[1][0]}
        return 100 * len(inside) / len(points)

    real, generated = features[0][:510], features[1][:200]
    expected = covered(generated, real), covered(real, generated)
    assert 0 < min(expected) < max(expected) < 100
    assert precision_and_recall(real, generated) == pytest.approx(expected)


@pytest.fixture
def fits(monkeypatch):
    """Each training of a judge, which is made short."""
    calls, fit = [], judge.Judge.fit
    monkeypatch.setattr(judge, "FEWEST_STEPS", 20)
    monkeypatch.setattr(judge.Judge, "fit", lambda *a: calls.append(fit(*a)))
    return calls


def test_a_judge_is_trained_once_and_alike_whatever_befalls_its_file(fits, monkeypatch):
    state = torch.get_rng_state()
    first = judge.judge_of(dataset := blobs((5,)))
    assert torch.equal(state, torch.get_rng_state())
    assert (first.examine(dataset.x_test)[1] == dataset.y_test).mean() > 0.8
    assert (judge.judge_of(dataset).checksum, len(fits)) == (first.checksum, 1)

    (file,) = Path("cache").rglob("*.safetensors")
    content = file.read_bytes()
    for damaged in (content[:100], content[:-50] + bytes(50)):
        file.write_bytes(damaged)
        torch.manual_seed(len(damaged))
        assert judge.judge_of(dataset).checksum == first.checksum
        assert file.read_bytes() == content

    monkeypatch.setenv("XDG_CACHE_HOME", str(file.resolve()))  # in which no folder can be made
    assert (judge.judge_of(dataset).checksum, len(fits)) == (first.checksum, 4)


def test_an_encoders_dead_feature_does_not_decide_the_distance():
    dataset = blobs((5,))
    x = dataset.x_train * np.float32([1, 1, 1, 1, 1e-33])
    encoder = Encoder(name="made", kind="text", size=5)
    examine = judge.judge_of(replace(dataset, x_train=x, encoder=encoder), brief=True).examine
    samples = x + np.float32([0, 0, 0, 0, 1e-3])
    assert frechet_distance(examine(x)[0], examine(samples)[0]) < 1e-3


def test_two_workers_share_one_judge(fits):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(judge.judge_of, [blobs((5,))] * 2)
    assert (first.checksum, len(fits)) == (second.checksum, 1)


def job(method="m2", **options):
    request = {"datasets": "digits", "budget": "smoke", "scale": 0.1, "labels": 50} | options
    suite = load_suite(methods=method, no_supervised=True, device="cpu", **request)
    return build_grid(suite).jobs[0]


class Replay(GenerativeMethod):
    """It draws a test image of the class that `shown` makes of the one asked for."""

    is_conditional = True

    def __init__(self, shown):
        zeros = torch.zeros(1, 8, 8)
        super().__init__(Settings(), Task((1, 8, 8), 10, 1, 1, "none", zeros, zeros), "mlp")
        self.shown, self.random = shown, np.random.RandomState(0)

    def generate(self, n, y):
        rows = [self.random.choice(np.flatnonzero(digits().y_test == self.shown(k))) for k in y]
        return torch.tensor(digits().x_test[rows]) / 255


def test_the_scores_tell_a_true_generator_from_a_mislabelled_and_a_collapsed_one():
    kinds = int, lambda y: (int(y) + 1) % 10, lambda y: 3
    true, wrong, collapsed = (dict(generator_scores(Replay(k), job()))["samples"] for k in kinds)
    assert true.class_agreement > 70 > 20 > max(wrong.class_agreement, collapsed.class_agreement)
    assert max(true.frechet_distance, wrong.frechet_distance) < collapsed.frechet_distance / 10
    assert collapsed.recall < 25 < 60 < min(true.recall, collapsed.precision)
    assert true.judge == wrong.judge and true.judge_labels == len(digits().y_train)

    few = np.where(np.arange(len(digits().y_train)) < 99, digits().y_train, UNLABELLED)
    assert not dict(
        generator_scores(Replay(int), replace(job(), dataset=replace(digits(), y_train=few)))
    )


@pytest.mark.parametrize("is_own", [True, False])
def test_the_judge_sees_a_tables_rows_as_they_are_written(is_own):
    random = np.random.RandomState(0)
    table = {"kind": random.choice(list("abc"), 200), "count": random.randint(3, size=200)}
    planned = job(datasets=Data(table, random.randint(2, size=200)))
    if not is_own:
        whole = planned.dataset.x_train.round()
        planned = replace(planned, dataset=replace(planned.dataset, x_train=whole, intake=None))
    x = torch.tensor(planned.dataset.x_train)

    # Each sample is a real row, but for noise that writing it removes.
    task = Task((4,), 2, 1, 1, "none", torch.zeros(4), torch.ones(4))
    blurred = GenerativeMethod(Settings(), task, "mlp")
    blurred.generate = lambda n, y: x[:n] + 0.2 * torch.rand(n, 4)
    scores = dict(generator_scores(blurred, planned))["samples"]
    assert (scores.precision, scores.recall) == (100, 100) and scores.frechet_distance < 1e-4


def test_scoring_changes_nothing_else_and_a_fault_in_it_loses_no_run(monkeypatch):
    *_, scored = execute(job())
    assert scored.record.bound.likelihood == "Bernoulli" and -64 < scored.record.bound.nats < 0
    assert scored.record.samples.count == 200

    *_, plain = execute(replace(job(), scores_generator=False))
    assert (plain.record.bound, plain.record.samples, plain.files) == (None, None, scored.files)

    monkeypatch.setattr(get("m2"), "generate", lambda self, n, y: torch.zeros(n, 5))
    *_, faulty = execute(job())
    assert (faulty.record.status, faulty.record.samples, faulty.files) == ("ok", None, scored.files)
    assert faulty.record.bound == scored.record.bound and len(faulty.record.notes) == 1


@pytest.mark.parametrize("options", [{"split": "dev"}, {"folds": 2}])
def test_held_out_rows_and_folds_score_no_generator(options):
    assert not dict(generator_scores(Replay(int), job(**options)))
