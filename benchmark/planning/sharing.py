"""Which runs of a command share compiled code, and whether they repay compiling it.

Both follow from the request alone, so that the same command gives the same results. Runs share code
if they differ only in seed, fold, label budget, length or real-valued settings. The costs behind
the limits are in results/reference/measurements.md.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from benchmark.planning.job import Job
from benchmark.storage.records import NO_UNLABELLED, REALISTIC
from methods.networks.backbones import is_pretrained, like

REPAYING_STEPS = 20_000  # over all the runs that share code; the smallest networks need as many
REPAYING_CONVOLUTIONAL_STEPS = 12_000
REPAYING_GPU_STEPS = 150_000  # a CUDA graph already saves most of the overhead
CHECK_STEPS = 300  # the steps whose savings go on a run's own trace and checks
GPU_CHECK_STEPS = 12_000
USUAL_PIXELS = 28 * 28
FACTORS = ("weight", "threshold")  # settings that are only numbers in a step, even at zero


def with_sharing(jobs: list[Job], among: Iterable[Job]) -> list[Job]:
    """The jobs, each with the number of runs `among` the command's that share its code."""
    runs = Counter(map(_code_of, among))
    return [replace(job, sharing=max(job.sharing, runs[_code_of(job)])) for job in jobs]


def repays_compiling(job: Job, steps: int) -> bool:
    """Whether a stage of so many steps does, over all the runs that share its code."""
    if job.device != "cpu":
        return job.sharing * (steps - GPU_CHECK_STEPS) >= REPAYING_GPU_STEPS
    backbone, pixels = job.spec.backbone, math.prod(job.dataset.x_train.shape[2:])
    is_costly = like(backbone) == "cnn" and not is_pretrained(backbone) and pixels >= USUAL_PIXELS
    needed = REPAYING_CONVOLUTIONAL_STEPS if is_costly else REPAYING_STEPS
    return job.sharing * (steps - CHECK_STEPS) >= needed


def _code_of(job: Job) -> str:
    """What decides a step's operations and sizes. A real setting at zero may leave some out."""
    spec = job.spec
    structure = {
        name: (bool(value) or name.endswith(FACTORS)) if isinstance(value, float) else value
        for name, value in spec.settings.items()
        if not name.endswith("steps")
    }
    data = [spec.digests.data, spec.split, spec.task]
    return json.dumps([spec.method, spec.backbone, spec.precision, data, structure, _pixels(job)])


def _pixels(job: Job) -> list[object]:
    """What decides the pixels that a dense network keeps, which are those that vary in its rows."""
    spec = job.spec
    only_on_mlp = "min_sd" in getattr(job.method.settings_type, "mlp_only", ())
    is_dense = spec.backbone == "mlp" or not only_on_mlp
    if not (is_dense and job.dataset.x_train.ndim > 2 and spec.settings.get("min_sd")):
        return []
    labels_alone = not job.method.uses_unlabelled or spec.control == NO_UNLABELLED
    has_own_rows = labels_alone or spec.folds or any(name in spec.scenario for name in REALISTIC)
    return [spec.settings["min_sd"], [labels_alone, spec.digests.split] if has_own_rows else None]
