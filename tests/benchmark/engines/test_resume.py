"""Interruptions, damaged checkpoints, full disks and rival commands lose no work."""

import errno
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import torch
from support import BRISK, build, training_data

import benchmark
from benchmark.engines import progress, runner
from benchmark.engines.local import ThisProcess, local_workers
from benchmark.planning.grid import build_grid
from benchmark.storage.store import Store
from benchmark.train import checkpoint, execute
from benchmark.train.cuda_graphs import CaptureError
from benchmark.train.messages import Checkpoint, Note
from methods.baselines.supervised import Supervised

RUN = {"methods": "supervised", "datasets": "digits", "budget": "smoke"}
START = "import signal as s; s.signal(2, s.default_int_handler); import benchmark.__main__"


def launch(**options):
    flags = [f"--{key}={value}" for key, value in (RUN | options).items()]
    return subprocess.Popen(
        [sys.executable, "-c", START, "run", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def checkpoints(out="results/local"):
    return list(Path(out).rglob("checkpoint.safetensors"))


def job(**options):
    return build_grid(benchmark.load_suite(**RUN | options)).jobs[0]


@pytest.fixture
def here(monkeypatch):
    """Trains in this process, with a checkpoint at every chance."""
    worker = ThisProcess()
    worker.device = "cpu"
    monkeypatch.setattr(runner, "local_workers", lambda *request: [worker])
    monkeypatch.setattr(execute, "CHECKPOINT_SECONDS", 0)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.slow
def test_the_same_command_resumes_after_each_signal_and_leaves_no_worker():
    Path("brisk.py").write_text(BRISK)
    options, seen = {"plugin": "brisk.py", "scale": 10}, []
    for name in ("SIGINT", "SIGTERM", "SIGKILL"):
        with launch(**options) as parent:
            while [path.read_bytes() for path in checkpoints()] == seen:
                assert parent.poll() is None, parent.stderr.read()
                time.sleep(0.01)
            workers = psutil.Process(parent.pid).children()
            parent.send_signal(getattr(signal, name))
            assert "Traceback" not in parent.stderr.read()  # ends when the worker's copy closes
        _, alive = psutil.wait_procs(workers, timeout=1)
        assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
        seen = [path.read_bytes() for path in checkpoints()]
    (resumed,) = benchmark.run(**RUN | options)
    *_, unbroken = execute.execute(job(scale=10))
    assert len(resumed.resumed) == 3 and not checkpoints()
    assert len(benchmark.load_records("results/local")) == 1
    for name, content in unbroken.files.items():
        assert (resumed.folder / name).read_bytes() == content, name


@pytest.mark.slow
def test_two_commands_on_one_folder_train_each_run_once():
    commands = [launch(seeds="0-3", jobs=1, scale=3) for _ in range(2)]
    boards = [command.communicate()[0] for command in commands]
    assert [command.returncode for command in commands] == [0, 0] and boards[0] == boards[1]
    assert sorted(run.seed for run in benchmark.load_records("results/local")) == [0, 1, 2, 3]


def test_a_run_that_another_command_holds_is_waited_for_and_reused(here, monkeypatch):
    store, held = Store(Path("results/local")), job()
    claim = store.claim(held.spec)

    def finish_elsewhere(display, index, text):
        *_, outcome = execute.execute(held)
        store.save(outcome.record, outcome.files)
        claim.close()

    monkeypatch.setattr(progress.Progress, "note", finish_elsewhere)
    (reused,), (stored,) = benchmark.run(**RUN, force=True), benchmark.load_records("results/local")
    assert reused.finished == stored.finished


def flipped(content):
    return content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]


@pytest.mark.parametrize(
    "damage", [lambda content: content[: len(content) // 2], lambda content: b"", flipped]
)
def test_a_damaged_checkpoint_is_named_and_the_run_starts_again(here, bench, damage):
    *messages, unbroken = execute.execute(job())
    content = next(m.content for m in messages if isinstance(m, Checkpoint))
    Store(Path("results/local")).save_checkpoint(job().spec, damage(content))
    status, _, err = bench("run", *(f"--{key}={value}" for key, value in RUN.items()))
    (record,) = benchmark.load_records("results/local")
    assert status == 0 and "checkpoint cannot be used: it is damaged or incomplete" in err
    assert record.curve == unbroken.record.curve and not record.resumed


def test_a_checkpoint_from_a_later_release_is_not_guessed_at(monkeypatch):
    method = build("supervised", training_data("supervised"))
    with monkeypatch.context() as later:
        later.setattr(checkpoint, "FORMAT_VERSION", checkpoint.FORMAT_VERSION + 1)
        content = checkpoint.dump_checkpoint(method, checkpoint.Header())
    with pytest.raises(checkpoint.UnusableError, match="later release"):
        checkpoint.restore_checkpoint(method, content)


def test_a_full_disk_harms_no_record_and_the_command_carries_on_later(here, bench, monkeypatch):
    benchmark.run(**RUN)
    (first,) = benchmark.load_records("results/local")
    flags = [f"--{key}={value}" for key, value in (RUN | {"seeds": "0-1"}).items()]
    sync, room = os.fsync, iter(range(4))

    def filling(file):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        status, _, err = bench("run", *flags)
    assert status == 1 and "No space left on device. Finished records are unharmed" in err
    assert err.count("without new checkpoints") == 1
    assert benchmark.load_records("results/local") == [first]
    assert bench("run", *flags)[0] == 0
    assert [bool(r.resumed) for r in benchmark.load_records("results/local")] == [False, True]
    assert len(list(Path("results/local/digits-100").iterdir())) == 2


@pytest.mark.parametrize("stray", ["torch.optim.SGD", "count"])
def test_state_that_a_checkpoint_would_lose_stops_checkpoints(here, monkeypatch, stray):
    loss, optimiser = Supervised.loss, torch.optim.SGD([torch.zeros(1, requires_grad=True)])

    def straying(method, *batch):
        if stray == "count":
            method.count = getattr(method, "count", 0) + 1
        else:
            optimiser.step()
        return loss(method, *batch)

    monkeypatch.setattr(Supervised, "loss", straying)
    *messages, outcome = execute.execute(job())
    said = [m for m in messages if isinstance(m, Note | Checkpoint)]
    assert said == [Note(f"no more checkpoints: {stray} is outside its state_dict")]
    assert outcome.record.status == "ok"


def test_a_run_whose_graph_fails_goes_on_eagerly_and_says_so(here, monkeypatch):
    def refuse(method, stage, compiled):
        raise CaptureError("planted")

    monkeypatch.setattr(execute, "uses_graphs", lambda job: not job.eager)
    monkeypatch.setattr("benchmark.train.steppers.uses_graphs", lambda job: not job.eager)
    monkeypatch.setattr("benchmark.train.steppers.graph_stepper", refuse)
    (record,) = benchmark.run(**RUN)
    *_, eager = execute.execute(replace(job(), eager=True))
    assert record.notes == ["taking its steps eagerly: planted"] and not record.graphs
    assert record.curve == eager.record.curve


def test_workers_are_spread_over_the_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    jobs = [job(device="cpu")] * 2
    assert [w.device for w in local_workers("cuda", 3, 5 * jobs)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert [w.device for w in local_workers("cuda:1", 9, jobs)] == ["cuda:1", "cuda:1"]
