"""Compiled steps. One test runs the compiler; the others run the graph that it would be given."""

import shutil
from dataclasses import replace

import pytest
import torch
from support import CPU, METHODS, build, training_data

import benchmark
from benchmark.planning.grid import build_grid
from benchmark.recipes.resolve import resolve
from benchmark.train import compilation, execute, steppers
from benchmark.train.loop import as_step, eager_stepper, seeded
from benchmark.train.messages import Checkpoint
from benchmark.train.step_check import TrialSteps, try_steps
from methods.registry import registered

COMPILER = "torch._inductor.standalone_compile"


def job(**options):
    request = {"methods": "supervised", "datasets": "digits", "budget": "smoke", "device": "cpu"}
    request["set"] = {"min_sd": 0}  # or the labelled rows, and so the seed, would size the network
    return build_grid(benchmark.load_suite(**request | options)).jobs[0]


def outcome(job):
    return list(execute.execute(job))[-1]


@pytest.fixture
def graphs(monkeypatch):
    """Each traced graph, which is run as it is."""
    made = []
    monkeypatch.setattr(COMPILER, lambda graph, *_, **options: made.append(graph) or graph)
    return made


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.slow
def test_a_compiled_run_resumes_exactly_and_another_seed_finds_its_code(monkeypatch):
    from torch._dynamo.utils import counters

    monkeypatch.setattr(execute, "CHECKPOINT_SECONDS", 0)
    *messages, whole = execute.execute(first := job(compile=True))
    assert whole.record.compiled and whole.record.notes == []
    assert whole.record.error == pytest.approx(outcome(job()).record.error, abs=3)

    checkpoint = next(m.content for m in messages[4:] if isinstance(m, Checkpoint))
    resumed = outcome(replace(first, checkpoint=checkpoint))
    assert resumed.record.resumed and resumed.files == whole.files

    misses = counters["inductor"]["fxgraph_cache_miss"]
    hits = counters["inductor"]["fxgraph_cache_hit"]
    assert outcome(job(compile=True, seeds=1)).record.compiled
    assert counters["inductor"]["fxgraph_cache_miss"] == misses
    assert counters["inductor"]["fxgraph_cache_hit"] == hits + 1


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("improved_gan", {}),  # weight normalisation, two optimisers and an EMA
        ("triple_gan", {}),  # a double backward pass
        ("supervised", {"decoupled": False, "weight_decay": 0.5}),
    ],
)
def test_the_traced_step_is_the_eager_one(graphs, name, settings):
    with seeded(0, CPU):
        data = training_data(name)
        method = build(name, data, backbone="mlp", **settings)
        stage = method.stages(data)[-1]
        traced = try_steps(method, as_step(method, compilation.compiled_step(method, stage)))
        eager = try_steps(method, eager_stepper(method, stage))
    torch.testing.assert_close(traced.terms, eager.terms, rtol=1e-3, atol=1e-5)
    for ours, theirs in zip(traced.changes, eager.changes, strict=True):
        assert (ours - theirs).norm() <= 0.01 * theirs.norm()
    assert not graphs[0].state_dict() and "fused_adam" not in graphs[0].code


def no_compiler(*arguments, **options):
    raise RuntimeError("No working C++ compiler found\nmore")


@pytest.mark.parametrize(
    ("target", "fault", "note"),
    [
        (COMPILER, no_compiler, "No working C++ compiler found"),
        ("benchmark.train.compilation._adam", lambda *a, **k: None, "do not match its eager ones"),
    ],
)
def test_a_step_that_fails_to_compile_is_taken_eagerly(graphs, monkeypatch, target, fault, note):
    monkeypatch.setattr(target, fault)
    found = outcome(job(compile=True))
    assert not found.record.compiled and found.record.notes[0].endswith(note)
    assert found.files == outcome(job()).files


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.slow
def test_a_convolutional_step_in_bf16_passes_its_check():
    found = outcome(job(compile=True, precision="bf16", backbone="cnn", set={"steps": 3}))
    assert found.record.compiled and found.record.notes == []


@pytest.mark.parametrize(("rate", "compiled"), [(1, True), (0.5, False), (1.5, False)])
def test_the_check_in_bf16_still_catches_a_wrong_rate(graphs, monkeypatch, rate, compiled):
    adam = compilation._adam

    def planted(*state, lr, **options):
        adam(*state, lr=rate * lr, **options)

    monkeypatch.setattr(compilation, "_adam", planted)
    found = outcome(job(compile=True, precision="bf16", set={"steps": 3}))
    assert found.record.status == "ok" and found.record.compiled == compiled


def test_only_the_rounding_that_bf16_shows_is_allowed_for():
    def steps(term, change):
        return TrialSteps(torch.full((3,), term), [True], [torch.full((4,), change)])

    eager, float32 = steps(1.0, 1.0), steps(1.04, 1.25)
    assert steps(0.97, 0.8).matches(eager, float32) and not steps(0.97, 0.8).matches(eager)
    assert not any(s.matches(eager, float32) for s in (steps(0.9, 1.0), steps(1.0, 0.6)))


def test_long_stages_are_compiled_unless_told_otherwise(graphs, monkeypatch, bench):
    assert not outcome(job()).record.compiled
    monkeypatch.setattr(steppers, "LONG_STAGE", 50)
    assert outcome(job()).record.compiled
    assert not any(outcome(job(**no)).record.compiled for no in ({"eager": 1}, {"compile": 0}))
    assert bench("run", "--eager", "--compile")[0] == 2


@pytest.mark.parametrize("name", METHODS)
def test_no_quick_stage_is_long(name):
    kind = registered()[name]
    for backbone in kind.backbones:
        counts = [n for key, n in resolve(kind, "quick", backbone) if key.endswith("steps")]
        assert max(counts) < steppers.LONG_STAGE


NOT_STATIC = """
import torch
from methods import Stage, register
from methods.baselines.supervised import Supervised

@register
class NotStatic(Supervised):
    name = "not_static"

    def stages(self, data):
        optimiser = torch.optim.Adam(self.classifier.parameters())

        def step(progress):
            optimiser.zero_grad()
            (loss := sum(self.loss(data, progress).values())).backward()
            optimiser.step()
            return {"loss": loss.detach()}

        return [Stage("train", 30, step)]
"""


def test_a_long_stage_that_is_not_static_trains_as_if_never_tried(
    tmp_path, monkeypatch, own_plugins
):
    (tmp_path / "mine.py").write_text(NOT_STATIC)
    monkeypatch.setattr(steppers, "LONG_STAGE", 30)
    tried, plain = (
        outcome(job(methods="not_static", plugin="mine.py", compile=flag)) for flag in (None, False)
    )
    assert "it is not static" in tried.record.notes[0] and tried.record.status == "ok"
    assert tried.files == plain.files


@pytest.mark.parametrize("flag", [{"compile": True}, {"precision": "bf16"}])
def test_a_flag_that_reaches_no_stage_gets_a_note(flag):
    assert "no static stage" in outcome(job(methods="gmm_em", set={}, **flag)).record.notes[0]
