"""Compiled steps. The slow tests run the compiler; the others run the graph that it would get."""

import os
from dataclasses import replace

import pytest
import torch
from support import CPU, build, training_data

import benchmark
from benchmark.planning import sharing
from benchmark.planning.grid import build_grid
from benchmark.train import compilation, decompositions, execute, inductor, steppers
from benchmark.train.loop import StepOutput, as_step, eager_stepper, seeded
from benchmark.train.messages import Checkpoint
from benchmark.train.step_check import TrialSteps, try_steps

needs_compiler = pytest.mark.skipif(not inductor.has_compiler("cpu"), reason="needs a C++ compiler")
COMPILER = "torch._inductor.standalone_compile"


def job(**options):
    request = {"methods": "supervised", "datasets": "digits", "budget": "smoke", "device": "cpu"}
    request["set"] = {"min_sd": 0}  # or the labelled rows, and so the seed, would size the network
    return build_grid(benchmark.load_suite(**request | options)).jobs[0]


def outcome(job):
    return list(execute.execute(job))[-1]


@pytest.fixture(autouse=True)
def nothing_compiled(monkeypatch):
    monkeypatch.setattr(inductor, "_compiled", {})


@pytest.fixture
def graphs(monkeypatch):
    """Each traced graph, which is run as it is."""
    made = []
    monkeypatch.setattr(steppers, "has_compiler", lambda device: True)
    monkeypatch.setattr(COMPILER, lambda graph, *_, **options: made.append(graph) or graph)
    return made


@needs_compiler
@pytest.mark.slow
def test_a_compiled_gan_resumes_exactly_and_another_process_finds_its_code(monkeypatch):
    from torch._dynamo.utils import counters

    def gan(**options):
        return replace(job(methods="improved_gan", **options), scores_generator=False)

    monkeypatch.setattr(execute, "CHECKPOINT_SECONDS", 0)
    *messages, whole = execute.execute(first := gan(compile=True))
    assert whole.record.compiled and whole.record.notes == []
    assert whole.record.error == pytest.approx(outcome(gan()).record.error, abs=3)

    inductor._compiled.clear()
    counters.clear()
    checkpoint = next(m.content for m in messages[4:] if isinstance(m, Checkpoint))
    resumed = outcome(replace(first, checkpoint=checkpoint))
    assert resumed.record.resumed and resumed.files == whole.files
    assert [counters["inductor"][f"fxgraph_cache_{count}"] for count in ("hit", "miss")] == [1, 0]


def test_seeds_labels_and_real_settings_share_code_and_keep_their_own_values(graphs):
    changed = {"min_sd": 0, "steps": 3, "lr": 0.02, "weight_decay": 0.5}
    other = job(compile=True, seeds=1, labels=50, set=changed)
    assert outcome(job(compile=True, set={"min_sd": 0, "steps": 3})).record.compiled
    found, eager = (outcome(replace(other, compile=flag)).record for flag in (True, False))
    assert found.compiled and len(graphs) == 1
    assert found.curve[-1].losses == pytest.approx(eager.curve[-1].losses, rel=1e-3)

    assert outcome(job(compile=True, set=changed | {"widths": [7]})).record.compiled
    assert len(graphs) == 2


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
    assert not graphs[0].state_dict()
    assert "fused_adam" not in graphs[0].code and "aten.rand" not in graphs[0].code


def no_compiler(*arguments, **options):
    raise RuntimeError("No working C++ compiler found\nmore")


@pytest.mark.parametrize(
    ("target", "fault", "note"),
    [
        (COMPILER, no_compiler, "No working C++ compiler found"),
        (
            "benchmark.train.decompositions._adam",
            lambda *a, **k: None,
            "do not match its eager ones",
        ),
    ],
)
def test_a_step_that_fails_to_compile_is_taken_eagerly(graphs, monkeypatch, target, fault, note):
    monkeypatch.setattr(target, fault)
    found = outcome(job(compile=True))
    assert not found.record.compiled and found.record.notes[0].endswith(note)
    assert found.files == outcome(job()).files


def test_a_stage_that_fell_back_stays_eager_after_a_resume(graphs, monkeypatch):
    monkeypatch.setattr(execute, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as before:
        before.setattr(COMPILER, no_compiler)
        *messages, whole = execute.execute(job(compile=True))

    inductor._compiled.clear()
    checkpoint = [m.content for m in messages if isinstance(m, Checkpoint)][1]
    resumed = outcome(replace(job(compile=True), checkpoint=checkpoint))
    assert resumed.record.resumed and resumed.files == whole.files
    assert not graphs and not resumed.record.compiled and len(resumed.record.notes) == 1


@needs_compiler
@pytest.mark.slow
def test_a_convolutional_step_in_bf16_passes_its_check():
    found = outcome(job(compile=True, precision="bf16", backbone="cnn", set={"steps": 3}))
    assert found.record.compiled and found.record.notes == []


@pytest.mark.parametrize(("rate", "compiled"), [(1, True), (0.5, False), (1.5, False)])
def test_the_check_in_bf16_still_catches_a_wrong_rate(graphs, monkeypatch, rate, compiled):
    adam = decompositions._adam

    def planted(*state, lr, **options):
        adam(*state, lr=rate * lr, **options)

    monkeypatch.setattr(decompositions, "_adam", planted)
    found = outcome(job(compile=True, precision="bf16", set={"steps": 3}))
    assert found.record.status == "ok" and found.record.compiled == compiled


@pytest.mark.parametrize("trials", [(False, True, True), (False, True, False), (False, False)])
def test_a_mismatch_needs_two_matches_on_other_batches(graphs, monkeypatch, trials):
    seen, results, passes = [], iter(trials), trials[-1]

    def matches(self, eager, float32):
        seen.extend(eager.terms.tolist())
        return next(results)

    monkeypatch.setattr(TrialSteps, "matches", matches)
    found = outcome(job(compile=True, set={"steps": 3}))
    assert found.record.compiled == passes and len(set(seen)) == 3 * len(trials)

    # The further trials leave no mark on the run.
    monkeypatch.setattr(TrialSteps, "matches", lambda *_: passes)
    assert found.files == outcome(job(compile=True, set={"steps": 3})).files


def test_only_the_rounding_that_bf16_shows_is_allowed_for():
    def steps(term, change):
        return TrialSteps(torch.full((3,), term), [True], [torch.full((4,), change)])

    eager, float32 = steps(1.0, 1.0), steps(1.04, 1.25)
    assert steps(0.97, 0.8).matches(eager, float32) and not steps(0.97, 0.8).matches(eager)
    assert not any(s.matches(eager, float32) for s in (steps(0.9, 1.0), steps(1.0, 0.6)))


def test_training_does_not_amplify_the_rounding_of_a_step_that_is_led():
    method = build("supervised", training_data("supervised"))
    method.register_buffer("x", torch.full((2,), 1.1))

    def off_by(factor):
        def step(at):
            method.x.pow_(4).mul_(factor)
            return StepOutput(("term",), torch.ones(1))

        return step

    expected = try_steps(method, eager := off_by(1))
    assert not try_steps(method, off_by(1.02)).matches(expected)
    assert try_steps(method, off_by(1.02), eager).matches(expected)
    assert not try_steps(method, off_by(1.2), eager).matches(expected)


def test_stages_that_repay_it_are_compiled_unless_told_otherwise(graphs, monkeypatch, bench):
    def compiled(runs, **options):
        return outcome(replace(job(set={"steps": 3}, **options), sharing=runs)).record.compiled

    monkeypatch.setattr(sharing, "CHECK_STEPS", 1)
    assert compiled(10_000) and not compiled(9_999)
    assert not any(compiled(10_000, **no) for no in ({"eager": 1}, {"compile": 0}))
    assert bench("run", "--eager", "--compile")[0] == 2


def test_without_a_compiler_a_run_is_eager_and_has_no_note(monkeypatch):
    monkeypatch.setattr(steppers, "repays_compiling", lambda job, steps: True)
    monkeypatch.setenv("CXX", "no-such-compiler")
    record = outcome(job(set={"steps": 3})).record
    assert (record.status, record.compiled, record.notes) == ("ok", False, [])


def test_a_failure_to_compile_is_not_paid_for_by_the_next_seed(monkeypatch):
    tries = []
    monkeypatch.setattr(inductor, "_compile", lambda step: tries.append(step) or no_compiler())
    for seed in (0, 1):
        record = outcome(job(compile=True, seeds=seed, set={"min_sd": 0, "steps": 3})).record
        assert record.status == "ok" and record.notes[0].endswith("compiler found")
    assert len(tries) == 1


def test_the_cache_is_the_users_unless_they_name_another(monkeypatch, tmp_path):
    from torch._inductor.runtime.cache_dir_utils import cache_dir, default_cache_dir

    def used():
        with inductor._cache_folder():
            return cache_dir()

    assert used() == str(tmp_path / "compiled")
    monkeypatch.setattr(inductor, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.delenv(inductor.CACHE_VARIABLE)
    for _ in range(2):  # the second time, the variable has torch's default
        assert os.path.dirname(used()) == str(tmp_path / "semibench" / "compiled")

    (tmp_path / "file").touch()
    monkeypatch.setattr(inductor, "user_cache_path", lambda name: tmp_path / "file" / name)
    assert used() == default_cache_dir()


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


LATE_CHANGE = """
from methods import register
from methods.baselines.supervised import Supervised

@register
class NotStatic(Supervised):
    name = "not_static"
    calls = 0

    def loss(self, data, progress):
        self.calls += 1
        weight = 1.0 if self.calls < 30 else 0.0
        return {name: weight * term for name, term in super().loss(data, progress).items()}
"""


@pytest.mark.parametrize("plugin", [NOT_STATIC, LATE_CHANGE], ids=["torch.optim", "counter"])
def test_a_stage_that_is_not_static_trains_as_if_never_tried(
    tmp_path, monkeypatch, own_plugins, graphs, plugin
):
    (tmp_path / "mine.py").write_text(plugin)
    monkeypatch.setattr(steppers, "repays_compiling", lambda job, steps: True)
    tried, plain = (
        outcome(job(methods="not_static", plugin="mine.py", compile=flag)) for flag in (None, False)
    )
    assert "it is not static" in tried.record.notes[0] and tried.record.status == "ok"
    assert tried.files == plain.files and not graphs


@pytest.mark.parametrize("flag", [{"compile": True}, {"precision": "bf16"}])
def test_a_flag_that_reaches_no_stage_gets_a_note(flag):
    assert "no static stage" in outcome(job(methods="gmm_em", set={}, **flag)).record.notes[0]
