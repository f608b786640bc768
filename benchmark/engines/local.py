"""The local engine: worker processes of one thread each, spread over the visible GPUs.

Workers are plain subprocesses, so a script that calls the API needs no `__main__` guard, and a
worker that dies takes only its own run with it.

Runs that share a GPU take turns on it, which hides only start-up and work on the host, unless
NVIDIA's MPS is running. Timings and a GPU in exclusive mode need `--jobs 1`.
"""

import contextlib
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Collection, Generator, Iterator
from dataclasses import replace
from typing import Any

import torch

from benchmark.planning.job import Job
from benchmark.planning.memory import runs_that_fit
from benchmark.train.execute import execute
from benchmark.train.messages import Ending, Lost, Message, Outcome

RUNS_PER_GPU = 4
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
log = logging.getLogger("benchmark")


def local_workers(device: str, asked: int | None, jobs: Collection[Job]) -> list["Process"]:
    """`cuda` deals the workers out over all the GPUs; `cuda:N` keeps them on one."""
    import joblib  # a command whose runs are all finished does without it

    gpus = range(torch.cuda.device_count()) if device == "cuda" else ()
    devices = [f"cuda:{gpu}" for gpu in gpus] or [device]
    count = min(runs_that_fit(jobs, asked), len(jobs))
    if asked is None:
        count = min(count, joblib.cpu_count())
        count = count if device == "cpu" else min(count, RUNS_PER_GPU * len(devices))
    elif count < min(asked, len(jobs)):
        log.warning("--jobs is lowered to %d, as no more of these runs fit in memory.", count)
    return [Process(devices[n % len(devices)]) for n in range(count)]


class Process:
    """Runs `work` on each job in one subprocess, which starts when it is first needed."""

    retries = 0

    def __init__(self, device: str, work: Callable[[Job], Iterator[Any]] = execute) -> None:
        self.device, self.work, self.closed = device, work, False
        self.process: subprocess.Popen[bytes] | None = None

    def run(self, job: Job) -> Generator[Any, None, None]:
        process = self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", "benchmark.engines.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert process.stdin and process.stdout
        try:
            if self.closed:  # while it was starting
                raise EOFError
            # Pickled twice, so that the worker's listening thread imports nothing.
            pickle.dump(pickle.dumps((self.work, replace(job, device=self.device))), process.stdin)
            process.stdin.flush()
            while not isinstance(message := pickle.load(process.stdout), Ending):
                yield message
            went_well = isinstance(message, Outcome) and message.record.status != "failed"
            if self.device != "cpu" and not went_well:
                self._stop()  # a CUDA error sticks to its process
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            status = self._stop()
            message = Lost(
                f"the worker died with exit status {status}; it may have run out of memory"
            )
        yield message

    def _stop(self) -> int | None:
        process, self.process = self.process, None
        if process is None:
            return None
        process.kill()
        status = process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        return status

    def close(self) -> None:
        self.closed = True
        self._stop()


class ThisProcess:
    """The worker for a method of the calling program, which no other process could import."""

    retries = 0

    def __init__(self, device: str = "cpu") -> None:
        self.device = device

    def run(self, job: Job) -> Generator[Message, None, None]:
        # A failed capture could leave CUDA unusable, and there is no fresh process to go on in.
        return execute(job if job.device == "cpu" else replace(job, eager=True))

    def close(self) -> None:
        pass
