"""How much memory a run on a user's data would need, and how much it may have.

The method is built and stepped on torch's meta device, whose tensors have a size but no memory.
"""

import contextlib
import math
import weakref
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmark.data.dataset import Dataset
from benchmark.planning.entries import MethodConfig
from benchmark.planning.job import Job
from methods import Method, Task, TrainData
from methods.data import Pairs
from methods.networks.backbones import is_pretrained

BYTES_PER_RUN = 2 * 10**9
DATA_COPIES = 5  # as it is sent to a worker, unpacked there and divided
INTERPRETER_BYTES = 800 * 10**6
CHECKPOINT_COPIES = 6  # of the state, as a checkpoint is serialised and sent, and the last is held
USUAL_INPUTS = 3 * 32 * 32
USUAL_CLASSES = 20
USUAL_SCORES = 10**6  # rows times classes. Up to these three sizes, every method fits.
PREDICTED_ROWS = 250
MAPPED_ROWS = 2000  # scaled to floats at a time, outside the steps
LARGE_TENSOR = 10**6
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """The free memory, within the limit of a container or of `ulimit -v`."""
    limits = [psutil.virtual_memory().available]
    for file in CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    if hasattr(process := psutil.Process(), "rlimit"):
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            mapped = process.memory_info()
            limits.append(address_space - (mapped.vms - mapped.rss))
    return min(limits)


def data_bytes(dataset: Dataset) -> int:
    return DATA_COPIES * (dataset.x_train.nbytes + dataset.x_test.nbytes)


def _is_wide(task: Task) -> bool:
    return math.prod(task.shape) > USUAL_INPUTS


def _is_long(task: Task) -> bool:
    return task.classes > USUAL_CLASSES or task.n_examples * task.classes > USUAL_SCORES


def estimate(entry: MethodConfig, task: Task, dataset: Dataset) -> int:
    """The bytes that a run needs, or 0 on data and a network of a usual size."""
    is_large = dataset.intake and (_is_wide(task) or _is_long(task))
    if is_large or is_pretrained(entry.backbone):
        return needed_bytes(entry, task, len(dataset.y_test)) + data_bytes(dataset)
    return 0


def too_large(needed: int, task: Task) -> str | None:
    """Why a run declines, if it would not fit even alone."""
    if not needed or needed <= (available := available_bytes()):
        return None
    cures = []
    if _is_wide(task):
        cures.append("fewer columns" if task.kind == "vector" else "a smaller --image-size")
    if _is_long(task):
        cures.append("fewer rows or classes")
    return (
        f"it needs about {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} are free; "
        f"give it {', or '.join(cures) or 'smaller batches, or a smaller backbone'}"
    )


def runs_that_fit(jobs: Collection[Job], asked: int | None) -> int:
    """How many runs may go at a time. What was asked for is lowered only by their estimates."""
    available, largest = available_bytes(), max(job.memory for job in jobs)
    if asked is None:
        usual = BYTES_PER_RUN + max(data_bytes(job.dataset) for job in jobs)
        return max(1, available // max(usual, largest))
    return max(1, min(asked, available // largest)) if largest else asked


def needed_bytes(entry: MethodConfig, task: Task, scored: int) -> int:
    """The bytes that a run needs beside its data, as far as the meta device can follow it."""
    rows, kind = task.n_labelled + task.n_unlabelled, entry.method
    state = working = 0
    memory = _Memory()
    with contextlib.suppress(Exception), torch.random.fork_rng([]):
        with _LargeOnMeta():
            method = kind(kind.settings_type(**entry.settings), task, entry.backbone)
        state, working = _state_bytes(method), method.working_bytes()
        data = _on_meta(method.to("meta"))
        static = {stage.name: stage for stage in method.stages(data) if stage.static}
        state = _state_bytes(method)
        with memory:
            for stage in static.values():
                stage.step(torch.zeros((), device="meta"))
            if static:  # or else `working_bytes` has it all
                with torch.no_grad():
                    method.eval().predict(data.labelled(min(scored, PREDICTED_ROWS))[0])

    mapping = 2 * 4 * min(rows, MAPPED_ROWS) * math.prod(task.shape)
    scoring = 3 * 4 * scored * task.classes
    passing = max(memory.peak + CHECKPOINT_COPIES * state, working, mapping, scoring)
    return INTERPRETER_BYTES + state + passing


def _state_bytes(method: Method) -> int:
    return sum(tensor.nbytes for tensor in method.state_dict().values())


def _on_meta(method: Method) -> TrainData:
    task = method.task
    method.task = task = replace(task, mean=task.mean.to("meta"), sd=task.sd.to("meta"))
    dtype = torch.float32 if task.kind == "vector" else torch.uint8
    with torch.device("meta"):
        x = torch.empty(task.n_labelled, *task.shape, dtype=dtype)
        u = torch.empty(task.n_unlabelled, *task.shape, dtype=dtype)
        y = torch.empty(task.n_labelled, dtype=torch.float32 if task.is_regression else torch.long)
        pairs = (
            torch.empty(n, 2, dtype=torch.long) for n in (task.n_must_link, task.n_cannot_link)
        )
        return TrainData(task, x, y, u, Pairs(*pairs))


class _LargeOnMeta(TorchFunctionMode):
    """A mode that makes only large tensors on the meta device, as small ones may be read."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in (torch.empty, torch.zeros, torch.rand, torch.randn):
            tensor = func(*args, **kwargs | {"device": "meta"})
            if tensor.dim() > 1 and tensor.numel() > LARGE_TENSOR:
                return tensor
        return func(*args, **kwargs)


class _Memory(TorchDispatchMode):
    """The most bytes that the tensors made under it hold at one time."""

    def __init__(self) -> None:
        super().__init__()
        self.held = self.peak = 0

    def _add(self, size: int) -> None:
        self.held += size
        self.peak = max(self.peak, self.held)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not func._schema.returns:  # such as fused Adam, which has no meta kernel
            return None
        result = func(*args, **(kwargs or {}))
        if not any(output.alias_info for output in func._schema.returns):
            for tensor in tree_leaves(result):
                if isinstance(tensor, Tensor) and func is not torch.ops.aten._unsafe_view.default:
                    self._add(size := (storage := tensor.untyped_storage()).nbytes())
                    weakref.finalize(storage, self._add, -size)
        return result
