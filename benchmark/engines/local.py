"""The local engine: worker processes of one thread each, spread over the visible cards.

Workers are plain subprocesses, so a script that calls the API needs no `__main__` guard, and a
worker that dies takes only its own run with it.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import Any

import joblib
import psutil
import torch

from benchmark.plan.job import Job
from benchmark.train.execute import execute
from benchmark.train.messages import Ending, Lost, Message, Outcome

BYTES_PER_RUN = 2 * 10**9
RUNS_PER_CARD = 4
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def local_workers(device: str, jobs: int | None, runs: int) -> list["Process"]:
    """`cuda` deals the workers out over all the cards; `cuda:N` keeps them on one."""
    cards = range(torch.cuda.device_count()) if device == "cuda" else ()
    devices = [f"cuda:{card}" for card in cards] or [device]
    if jobs is None:
        jobs = max(1, min(joblib.cpu_count(), psutil.virtual_memory().available // BYTES_PER_RUN))
        jobs = jobs if device == "cpu" else min(jobs, RUNS_PER_CARD * len(devices))
    return [Process(devices[n % len(devices)]) for n in range(min(jobs, runs))]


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
    """For a method defined in the calling program, which no other process could import."""

    retries = 0

    def run(self, job: Job) -> Generator[Message, None, None]:
        # A failed capture could leave CUDA unusable, and there is no fresh process to go on in.
        return execute(job if job.device == "cpu" else replace(job, eager=True))

    def close(self) -> None:
        pass
