"""The Ray engine on a real cluster of two nodes, both on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path

import psutil
import pytest

import benchmark
from benchmark.engines import runner
from benchmark.engines.cluster import _on_a_node, ray_workers
from benchmark.planning.grid import build_grid
from benchmark.train.execute import execute

RUN = {"methods": "supervised", "datasets": "digits", "budget": "smoke", "seeds": "0-1"}
PATIENCE = 400  # seconds; only a fault takes so long
RAY_ON_LOOPBACK = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main

# Ray's own switch for loopback also forbids a second node.
ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda address=None: "127.0.0.1"
main()
"""
WAITING = """
import itertools, os, time
from benchmark.train import execute
from methods.baselines.supervised import Supervised

execute.CHECKPOINT_SECONDS = 0

def waiting(method, data, progress, loss=Supervised.loss, steps=itertools.count()):
    if next(steps) == 30:  # after a checkpoint, and until the node has gone
        while not os.path.exists({killed!r}):
            time.sleep(0.05)
    return loss(method, data, progress)

Supervised.loss = waiting
"""


def kill(process):
    """With all that it started, as when a machine dies."""
    with suppress(psutil.NoSuchProcess):
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def wait_until(holds, *needed):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline and all(process.poll() is None for process in needed)
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="Ray has clusters on Linux only")
@pytest.mark.slow
def test_a_run_outlives_its_node_and_ends_as_a_local_one(tmp_path):
    """The cluster is started, with its token, by the commands of docs/scaling.md."""
    Path("waiting.py").write_text(WAITING.format(killed=str(tmp_path / "killed")))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = f"127.0.0.1:{port}"
    env = os.environ | {
        "HOME": str(tmp_path), "RAY_AUTH_MODE": "token", "PYTHONUNBUFFERED": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listens on loopback alone
    }  # fmt: skip
    ray = [sys.executable, "-c", RAY_ON_LOOPBACK]
    bench = [sys.executable, "-m", "benchmark", "run", *(f"--{k}={v}" for k, v in RUN.items())]
    bench += ["--engine=ray", f"--ray-address={address}", "--plugin=waiting.py", "--out=out"]

    def start(name, *flags):
        sizes = ["--num-cpus=1", "--object-store-memory=100000000"]
        command = [*ray, "start", *flags, "--disable-usage-stats", *sizes, "--block"]
        with Path(name).open("wb") as log:
            stack.callback(kill, node := subprocess.Popen(command, env=env, stdout=log))
        wait_until(lambda: b"runtime started" in Path(name).read_bytes(), node)
        return node

    with ExitStack() as stack:
        # Its sockets' paths must be short.
        env["RAY_TMPDIR"] = stack.enter_context(
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        )
        subprocess.run([*ray, "get-auth-token", "--generate"], env=env, check=True)
        head = start("head", "--head", f"--port={port}", "--include-dashboard=false")
        node = start("node", f"--address={address}")

        stranger = env | {"HOME": str(tmp_path / "elsewhere")}
        refused = subprocess.run(bench, env=stranger, capture_output=True, text=True)
        assert refused.returncode == 2 and "needs its token" in refused.stderr

        stack.callback(kill, command := subprocess.Popen([*bench, "--jobs=2"], env=env))
        checkpoints = lambda: list(Path("out").rglob("checkpoint.safetensors"))  # noqa: E731
        wait_until(lambda: len(checkpoints()) == 2, head, node, command)
        kill(node)
        Path("killed").touch()
        assert command.wait(PATIENCE) == 0

    records = sorted(benchmark.load_records("out"), key=lambda record: record.seed)
    assert any(r.resumed and r.notes[0].startswith("retry 1 of 3") for r in records)
    for record, job in zip(records, build_grid(benchmark.load_suite(**RUN)).jobs, strict=True):
        *_, local = execute(job)
        assert {name: (record.folder / name).read_bytes() for name in local.files} == local.files


class Counted(Exception):
    pass


def test_under_auto_a_cluster_with_gpus_reuses_no_cpu_record(monkeypatch):
    benchmark.run(**RUN, device="cpu", jobs=1)
    trained = []

    def count(self, jobs, *_):
        trained.append(len(jobs))
        raise Counted

    monkeypatch.setattr(runner.Runner, "_train", count)
    for resources in ({"CPU": 2}, {"CPU": 2, "GPU": 1}):
        monkeypatch.setattr(runner, "ray_cluster", lambda suite, r=resources: nullcontext(r))
        with pytest.raises(Counted):
            benchmark.run(**RUN, engine="ray")
    assert trained == [0, 2]


def test_ray_client_is_refused(bench):
    status, _, err = bench("run", "smoke", "--engine=ray", "--ray-address=ray://localhost:1")
    assert status == 2 and "Ray Client" in err


def test_requests_decide_how_many_runs_fit():
    def workers(resources, **options):
        found = ray_workers(benchmark.load_suite(engine="ray", **options), resources, 100)
        return len(found), found[0].device, found[0].request

    assert workers({"CPU": 8}, ray_cpus=2) == (4, "cpu", {"num_cpus": 2, "num_gpus": 0})
    assert workers({"CPU": 64, "GPU": 2}) == (8, "cuda", {"num_cpus": 1, "num_gpus": 0.25})
    assert workers({"CPU": 64, "GPU": 2}, device="cpu")[:2] == (64, "cpu")
    with pytest.raises(benchmark.InputError, match="0 GPUs"):
        workers({"CPU": 8}, device="cuda")


def test_a_head_that_does_not_answer_is_refused_at_once(bench, monkeypatch):
    def refuse(*arguments):
        raise ConnectionRefusedError("Connection refused")

    monkeypatch.setattr("socket.create_connection", refuse)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    flags = ["--methods=supervised", "--engine=ray", "--ray-address=localhost:1"]
    status, _, err = bench("run", "smoke", *flags)
    assert status == 2 and "localhost:1: Connection refused" in err
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


def test_a_node_with_other_code_refuses_the_run():
    job = build_grid(benchmark.load_suite(**RUN)).jobs[0]
    job.spec.digests.code = "other"
    (outcome,) = _on_a_node(vars(job), job.dataset)
    assert outcome.record.status == "failed" and "other code" in outcome.record.failure
