"""One run, from a job to its checkpoints, record and files. Nothing here touches the disk."""

import time
import traceback
from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from benchmark.planning.job import Job
from benchmark.storage.records import WEIGHTS_FILE, Record
from benchmark.train.build import conditions, set_up
from benchmark.train.checkpoint import (
    Header,
    UntrackedState,
    UnusableError,
    dump_checkpoint,
    restore_checkpoint,
)
from benchmark.train.compilation import CompileError
from benchmark.train.cuda_graphs import CaptureError
from benchmark.train.environment import device_name, versions
from benchmark.train.generator_scores import generator_scores
from benchmark.train.loop import DivergedError, ends, evaluating, train
from benchmark.train.messages import (
    Checkpoint,
    Message,
    Note,
    Outcome,
    Steps,
    Uncaptured,
    Uncompiled,
)
from benchmark.train.run_files import curve_csv, png
from benchmark.train.scoring import Scorer
from benchmark.train.steppers import Stepper, uses_graphs
from benchmark.train.weights import dump_weights
from benchmark.util.text import csv_text
from methods import GenerativeMethod, Method, Stage

CHECKPOINT_SECONDS = 20.0
BOUNDARY_SECONDS = 2.0  # between two stages, since the next may be one long step


def execute(job: Job) -> Generator[Message, None, None]:
    """Does a run. A method's fault is not raised, but ends in a `diverged` or `failed` record."""
    run = _Run(job)
    files: dict[str, bytes] = {}
    result: dict[str, Any]
    try:
        with conditions(job):
            scored, files = yield from run.train_and_score()
        result = {"status": "ok"} | scored
    except CompileError as error:
        if not run.restart:
            yield (note := Note(f"going on without compiling, as {error}"))
            notes = (*job.notes, note.text)
            again = replace(job, checkpoint=run.checkpoint, notes=notes)
            yield from execute(replace(again, eager_stages=(*job.eager_stages, error.stage)))
            return
    except DivergedError as error:
        result = {"status": "diverged", "failure": str(error)}
    except Exception:
        result, files = {"status": "failed", "failure": traceback.format_exc()}, {}
    if run.restart:
        yield run.restart
        return
    header = run.timed()
    curve = header.position.curve
    files["curve.csv"] = curve_csv(curve)
    result |= {"curve": curve, "resumed": header.resumed, "notes": run.notes}
    result |= {"graphs": uses_graphs(job), "compiled": run.stepper.compiled, "device": run.device}
    yield Outcome(make_record(job, header.cpu_seconds, header.wall_seconds, **result), files)


def make_record(job: Job, cpu_seconds: float, wall_seconds: float, **result: Any) -> Record:
    result.setdefault("device", job.device)
    return Record(
        **dict(job.spec),
        **result,
        cpu_seconds=round(cpu_seconds, 2),
        wall_seconds=round(wall_seconds, 2),
        finished=datetime.now(UTC),
        versions=versions(),
    )


class _Run:
    def __init__(self, job: Job) -> None:
        self.job, self.header, self.notes = job, Header(), list(job.notes)
        self.device = job.device
        self.restart: Uncaptured | Uncompiled | None = None
        self.stepper, self.checkpoint = Stepper(job), job.checkpoint
        self.cpu, self.wall = time.process_time(), time.perf_counter()

    def timed(self) -> Header:
        """The header, with this attempt's time added to that of the work it resumed from."""
        header = self.header.model_copy()
        header.eager_stages, header.compiled = self.stepper.job.eager_stages, self.stepper.compiled
        header.cpu_seconds += time.process_time() - self.cpu
        header.wall_seconds += time.perf_counter() - self.wall
        return header

    def note(self, text: str) -> Note:
        self.notes.append(text)
        return Note(text)

    def train_and_score(self) -> Generator[Message, None, tuple[dict[str, Any], dict[str, bytes]]]:
        self.device = device_name(self.job.device)
        method, data = set_up(self.job)
        model_keys, stages = list(method.state_dict()), method.stages(data)
        scorer = Scorer(self.job.dataset, self.job.split, data)
        in_bf16 = self.job.spec.precision == "bf16" and not self.job.dataset.encoder
        asks_for_speed = self.job.compile or in_bf16
        if asks_for_speed and not any(stage.static for stage in stages):
            yield self.note("--compile and --precision have no effect, as it has no static stage")
        yield from self.resume(method)
        try:
            yield from self.train(method, stages, scorer)
        except CaptureError as error:
            # It is noted here, as leaving the CUDA contexts may raise too.
            self.restart = Uncaptured(str(error))
            raise
        except CompileError as error:
            if self.job.device != "cpu":  # a CUDA error sticks to its process
                self.restart = Uncompiled(str(error))
            raise

        dataset = self.job.dataset
        scores, tables = scorer.score(method)
        files = {f"{name}.csv": csv_text(t, list(t[0])).encode() for name, t in tables.items()}
        files[WEIGHTS_FILE] = dump_weights(method, model_keys, dataset.stored_intake, dataset)
        if data.task.kind != "vector":
            with evaluating(method):
                files |= {f"{name}.png": png(grid) for name, grid in method.pictures(data).items()}
        if isinstance(method, GenerativeMethod):
            yield from self.score_generator(method, scores)
        return scores, files

    def score_generator(self, method: GenerativeMethod, scores: dict[str, Any]) -> Iterator[Note]:
        """Adds to the scores. A fault here loses no run, and the time is not the method's."""
        cpu, wall = time.process_time(), time.perf_counter()
        try:
            scores.update(generator_scores(method, self.job))
        except Exception as error:
            yield self.note(f"its generator is not fully scored: {type(error).__name__}: {error}")
        self.cpu += time.process_time() - cpu
        self.wall += time.perf_counter() - wall

    def resume(self, method: Method) -> Iterator[Note]:
        if self.job.checkpoint is None:
            return
        try:
            self.header = restore_checkpoint(method, self.job.checkpoint)
        except UnusableError as error:
            yield self.note(f"starting again, as its checkpoint cannot be used: {error}")
        else:
            # A stage that fell back to eager steps stays so, or the run would end otherwise.
            fell_back = [s for s in self.header.eager_stages if s not in self.job.eager_stages]
            for stage in fell_back:
                yield self.note(f"going on without compiling its stage {stage}, as before")
            job = replace(self.job, eager_stages=(*self.job.eager_stages, *fell_back))
            self.stepper = Stepper(job, self.header.compiled)
            self.header.resumed.append(step := self.header.position.step)
            yield Note(f"resumed from its checkpoint at step {step}")

    def train(self, method: Method, stages: list[Stage], scorer: Scorer) -> Iterator[Message]:
        measure = partial(scorer.sampled_error, method)
        position, untracked = self.header.position, UntrackedState(method)
        *boundaries, total = ends(stages)
        saved, saving, sent = time.monotonic(), True, len(position.curve)
        with untracked.watching():
            for resumable in train(method, stages, position, measure, self.stepper):
                yield Steps(position.step, total, tuple(position.curve[sent:]))
                sent = len(position.curve)
                wait = BOUNDARY_SECONDS if position.step in boundaries else CHECKPOINT_SECONDS
                if saving and resumable and time.monotonic() - saved >= wait:
                    if outside := untracked.found():
                        saving = False
                        yield self.note(f"no more checkpoints: {outside} is outside its state_dict")
                    else:
                        self.checkpoint = dump_checkpoint(method, self.timed())
                        yield Checkpoint(self.checkpoint)
                    saved = time.monotonic()
