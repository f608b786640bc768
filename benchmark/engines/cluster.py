"""The Ray engine: each run is a task that streams its checkpoints and record back to the driver.

Modules beside a plugin travel with it, and its other imports must be installed on each node. Ray
runs its workers at a low priority, so other work on a node slows them.
"""

import contextlib
import logging
import math
import os
import socket
import sys
import threading
from collections.abc import Generator, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from benchmark.data.dataset import Dataset
from benchmark.engines.local import ONE_THREAD
from benchmark.errors import InputError
from benchmark.planning.identity import code_digest
from benchmark.planning.job import Job
from benchmark.plugins.loading import import_plugins
from benchmark.suite.model import Suite
from benchmark.train.execute import execute, make_record
from benchmark.train.messages import Ending, Lost, Message, Outcome
from methods.registry import registered

CONNECT_SECONDS = 10
_SENDING = threading.Lock()  # each worker has a thread


@contextlib.contextmanager
def ray_cluster(suite: Suite) -> Iterator[dict[str, float]]:
    """Gives its resources. A connection made here also ends here."""
    address = suite.ray_address or os.environ.get("RAY_ADDRESS") or "local"
    if address.startswith("ray://"):
        raise InputError(
            "Ray Client (ray://) cannot stream a run's checkpoints. "
            "Run this on one of the cluster's machines, and give the head's HOST:PORT."
        )
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":  # Ray's switch, on any system, for listening on loopback alone
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    ours = not ray.is_initialized()
    try:
        if ours:
            _connect(address)
        yield ray.cluster_resources()
    finally:
        if ours:
            ray.shutdown()


def _connect(address: str) -> None:
    import ray

    options: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
    try:
        if address not in ("local", "auto"):  # Ray itself would keep trying for many minutes
            head = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((head.hostname, head.port or 0), CONNECT_SECONDS).close()
        with contextlib.redirect_stdout(sys.stderr):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"the Ray cluster at {address} needs its token. Copy the head's ~/.ray/auth_token to "
            "this machine, and set RAY_AUTH_MODE=token."
        ) from None
    except (OSError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot use the Ray cluster at {address}: {cause}. "
            "Give the HOST:PORT of a running head, from one of the cluster's machines."
        ) from None


def cluster_device(suite: Suite, resources: dict[str, float]) -> str:
    if suite.device == "auto":
        return "cuda" if resources.get("GPU") else "cpu"
    return suite.device


def ray_workers(suite: Suite, resources: dict[str, float], runs: int) -> list["RayRun"]:
    """The workers, as many as the cluster has room for."""
    cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
    device = cluster_device(suite, resources)
    on_gpu = device == "cuda"
    room = math.floor(min(cpus / suite.ray_cpus, gpus / suite.ray_gpus if on_gpu else math.inf))
    if not room:
        raise InputError(
            f"the Ray cluster has {cpus:g} CPUs and {gpus:g} GPUs, too few for one run. "
            "Add a node, or change --ray-cpus, --ray-gpus or --device."
        )
    request = {"num_cpus": suite.ray_cpus, "num_gpus": suite.ray_gpus if on_gpu else 0}
    datasets: dict[Hashable, Any] = {}
    count = min(suite.jobs or room, runs)
    return [RayRun(device, request, suite.ray_retries, datasets) for _ in range(count)]


@dataclass
class RayRun:
    """One run at a time, wherever Ray places it. Retries are ours, so that they can resume."""

    device: str
    request: dict[str, Any]
    retries: int
    datasets: dict[Hashable, Any]
    """The datasets in the object store, by content and use, so that each is sent once."""
    stream: Any = field(default=None, init=False)

    def run(self, job: Job) -> Generator[Message, None, None]:
        import ray

        data = job.dataset
        key = data.digest, data.task, data.classes, data.augmentation
        with _SENDING:
            if key not in self.datasets:
                self.datasets[key] = ray.put(data)
        options: Any = {"max_retries": 0, "max_calls": 1, "runtime_env": {"env_vars": ONE_THREAD}}
        task: Any = ray.remote(**options, **self.request)(_on_a_node)
        fields = vars(replace(job, device=self.device)) | {"dataset": None}
        self.stream = task.remote(fields, self.datasets[key])
        message: Message = Lost("the task ended without a result")
        try:
            for reference in self.stream:
                if isinstance(heard := ray.get(reference), Ending):
                    message = heard
                    break
                yield heard
        except ray.exceptions.RayError as error:
            lines = str(error).strip().splitlines()
            cause = lines[-1 if isinstance(error, ray.exceptions.RayTaskError) else 0]
            message = Lost(f"Ray lost the run ({type(error).__name__}): {cause}")
        self.stream = None
        yield message

    def close(self) -> None:
        import ray

        if (stream := self.stream) is not None:
            ray.cancel(stream, force=True)


def _on_a_node(fields: dict[str, Any], dataset: Dataset) -> Iterator[Message]:
    job = replace(Job(**fields), dataset=dataset)
    import_plugins(job.plugins)
    spec = job.spec
    known = spec.method in registered()
    if known and code_digest(job.method, spec.backbone, dataset.augmentation) == spec.digests.code:
        yield from execute(job)
    else:
        failure = "this node has other code; install the same semibench on every node"
        yield Outcome(make_record(job, 0, 0, status="failed", failure=failure))
