"""The local engine: runs jobs side by side in worker processes, one thread each.

Workers are plain subprocesses, so a script that calls the API needs no `__main__` guard, and a
worker that dies takes only its own run with it.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator
from functools import partial

import joblib
import psutil

from benchmark.run.execute import Outcome, execute, make_record
from benchmark.run.grid import Job
from benchmark.run.plugins import PREFIX
from methods.registry import registered

BYTES_PER_RUN = 2 * 10**9
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

Report = Callable[[int, int, int], None]
"""Hears a job's index, its steps done and their total."""


def default_jobs(device: str) -> int:
    if device != "cpu":
        return 1
    return max(1, min(joblib.cpu_count(), psutil.virtual_memory().available // BYTES_PER_RUN))


def run_jobs(
    jobs: list[Job], workers: int, report: Report
) -> Generator[tuple[int, Outcome], None, None]:
    """Yields each job's index and outcome as it ends. Closing the generator ends the workers."""
    waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
    events: queue.SimpleQueue[tuple[int, Outcome | tuple[int, int] | Exception]] = (
        queue.SimpleQueue()
    )
    methods = registered()
    kinds, local = [methods[job.spec.method] for job in jobs], []
    # Runs without unlabelled data are short, so they go last, to fill the gaps.
    for index in sorted(range(len(jobs)), key=lambda i: not kinds[i].uses_unlabelled):
        if _importable(kinds[index].__module__, jobs[index]):
            waiting.put(index)
        else:
            local.append(index)
    left = waiting.qsize()

    def serve(worker: _Worker) -> None:
        with contextlib.suppress(queue.Empty):
            while not worker.closed:
                index = waiting.get_nowait()
                try:
                    for message in worker.run(jobs[index]):
                        events.put((index, message))
                except Exception as error:
                    events.put((index, error))

    pool = [_Worker() for _ in range(min(workers, left))]
    try:
        for worker in pool:
            threading.Thread(target=serve, args=(worker,), daemon=True).start()
        while left:
            index, message = events.get()
            if isinstance(message, Exception):
                raise message
            if isinstance(message, Outcome):
                left -= 1
                yield index, message
            else:
                report(index, *message)
    finally:
        for worker in pool:
            worker.close()
    for index in local:
        yield index, execute(jobs[index], partial(report, index))


def _importable(module: str, job: Job) -> bool:
    """False for a method defined in the calling program, which only that process can run."""
    return module.startswith("methods.") or (module.startswith(PREFIX) and bool(job.plugins))


class _Worker:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.closed = False

    def run(self, job: Job) -> Generator[Outcome | tuple[int, int], None, None]:
        process = self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", "benchmark.run.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert process.stdin and process.stdout
        start, message = time.perf_counter(), None
        try:
            yield 0, 1
            # Pickled twice, so that the worker's listening thread imports nothing.
            pickle.dump(pickle.dumps(job), process.stdin)
            process.stdin.flush()
            while not isinstance(message, Outcome):
                yield (message := pickle.load(process.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            failure = (
                f"the worker died with exit status {self._stop()}; it may have run out of memory"
            )
            seconds = time.perf_counter() - start
            yield Outcome(make_record(job, 0, seconds, status="failed", failure=failure))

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
