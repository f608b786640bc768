"""One run, from a job to a record and its files. Nothing here touches the disk."""

import csv
import io
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmark.records import Point, Record
from benchmark.run.grid import Job
from benchmark.run.handover import hand_over
from benchmark.run.loop import DivergedError, looking, probabilities, seeded, train
from benchmark.run.plugins import load_plugins
from benchmark.run.provenance import device_name, versions
from benchmark.run.scoring import error_rate, scores
from benchmark.run.weights import WEIGHTS_FILE, dump_weights
from methods.registry import registered

CURVE_ROWS = 1000


@dataclass(frozen=True)
class Outcome:
    record: Record
    files: dict[str, bytes] = field(default_factory=dict)


def execute(job: Job, report: Callable[[int, int], None] = lambda done, total: None) -> Outcome:
    """Never raises for a method's fault: that ends in a `diverged` or `failed` record."""
    cpu, wall = time.process_time(), time.perf_counter()
    curve: list[Point] = []
    files: dict[str, bytes] = {}
    result: dict[str, Any]
    try:
        with seeded(job.spec.init_seed, torch.device(job.device)):
            result = {"status": "ok"} | _train_and_score(job, report, curve, files)
    except DivergedError as error:
        result, files = {"status": "diverged", "failure": str(error)}, {}
    except Exception:
        result, files = {"status": "failed", "failure": traceback.format_exc()}, {}
    names = list(dict.fromkeys(name for point in curve for name in point.losses))
    rows = ([p.step, p.stage, p.error, *map(p.losses.get, names)] for p in curve)
    files["curve.csv"] = _csv(["step", "stage", "error", *names], rows)
    seconds = time.process_time() - cpu, time.perf_counter() - wall
    return Outcome(make_record(job, *seconds, curve=curve, **result), files)


def make_record(job: Job, cpu_seconds: float, wall_seconds: float, **result: Any) -> Record:
    return Record(
        **dict(job.spec),
        **result,
        cpu_seconds=round(cpu_seconds, 2),
        wall_seconds=round(wall_seconds, 2),
        finished=datetime.now(UTC),
        device=device_name(job.device),
        versions=versions(),
    )


def _train_and_score(
    job: Job, report: Callable[[int, int], None], curve: list[Point], files: dict[str, bytes]
) -> dict[str, Any]:
    load_plugins(job.plugins)
    kind, split = registered()[job.spec.method], job.split
    data = hand_over(job.dataset, split, kind.uses_unlabelled, job.device)
    backbone: Any = job.spec.backbone
    method = kind(kind.settings_type(**job.spec.settings), data.task, backbone).to(job.device)
    model_keys = list(method.state_dict())

    x, y, source_rows = split.scored_rows(job.dataset)
    some = np.linspace(0, len(y) - 1, min(len(y), CURVE_ROWS)).astype(int)
    for point in train(
        method, data, lambda: error_rate(probabilities(method, x[some]), y[some]), report
    ):
        curve.append(point)  # one by one, so that a run that diverges keeps its curve

    predicted = probabilities(method, x)
    rows = zip(source_rows, predicted.argmax(1), strict=True)
    files["predictions.csv"] = _csv(["row", "predicted"], rows)
    files[WEIGHTS_FILE] = dump_weights(method, model_keys)
    if data.task.kind != "vector":
        with looking(method):
            files |= {f"{name}.png": _png(grid) for name, grid in method.pictures(data).items()}
    return scores(predicted, y)


def _csv(header: list[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()


def _png(grid: torch.Tensor) -> bytes:
    """From (rows, columns, channels, height, width), with a grey line around each image."""
    framed = torch.nn.functional.pad(grid.clamp(0, 1), (1, 1, 1, 1), value=0.3)
    sheet = framed.permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1)[..., :3].squeeze(2)
    buffer = io.BytesIO()
    Image.fromarray((255 * sheet).round().byte().cpu().numpy()).save(buffer, "png")
    return buffer.getvalue()
