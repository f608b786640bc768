"""The Ray engine on a real cluster of two nodes, both on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import BRISK

import benchmark
from benchmark.engines.cluster import _on_a_node, _workers
from benchmark.plan.grid import build_grid
from benchmark.train.execute import execute

RUN = {"methods": "supervised", "datasets": "digits", "budget": "smoke", "scale": 5, "seeds": "0-1"}
KILLING_A_NODE = """
import json, sys, threading, time
from pathlib import Path
from ray.cluster_utils import Cluster
import benchmark

memory = {"object_store_memory": 10**8, "num_cpus": 1}
cluster = Cluster(initialize_head=True, head_node_args=memory | {"include_dashboard": False})
node = cluster.add_node(**memory)

def kill():
    while len(list(Path("out").rglob("checkpoint.safetensors"))) < 2:
        time.sleep(0.01)
    cluster.remove_node(node, allow_graceful=False)
    Path("killed").touch()

threading.Thread(target=kill, daemon=True).start()
try:
    benchmark.run(engine="ray", ray_address=cluster.address, out="out", **json.loads(sys.argv[1]))
finally:
    cluster.shutdown()
"""
WAITING = """
import os, time
from methods.supervised import Supervised

def waiting(method, data, progress, loss=Supervised.loss):
    if not os.path.exists({killed!r}):
        time.sleep(0.2)  # so that neither run can end before the node does
    return loss(method, data, progress)

Supervised.loss = waiting
"""


def test_a_run_outlives_its_node_and_ends_as_a_local_one(tmp_path):
    Path("slow.py").write_text(BRISK + WAITING.format(killed=str(tmp_path / "killed")))
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    script = [sys.executable, "-c", KILLING_A_NODE, json.dumps(RUN | {"plugin": "slow.py"})]
    subprocess.run(script, env=os.environ | private, check=True, timeout=400)
    records = sorted(benchmark.load_records("out"), key=lambda record: record.seed)
    (lost,) = [record for record in records if record.notes]
    assert lost.notes[0].startswith("retry 1 of 3") and lost.resumed
    for record, job in zip(records, build_grid(benchmark.load_suite(**RUN)).jobs, strict=True):
        *_, local = execute(job)
        assert {name: (record.folder / name).read_bytes() for name in local.files} == local.files


def test_requests_decide_how_many_runs_fit():
    def workers(resources, **options):
        found = _workers(benchmark.load_suite(engine="ray", **options), resources, 100)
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
