"""A CPU that stands in for a GPU, so that the real CUDA path can run on any machine.

It keeps CUDA's rules for devices and for graphs. Its arithmetic and random state are the CPU's.

It cannot show cuBLAS, cuDNN, Triton, TF32, streams, memory use or speed. It does not know which
operations lack a CUDA kernel, or see into the `backward` of a user's autograd function.
"""

import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmark.contract.fake_cuda_memory import GPU, DeviceError, FakeGenerator, GpuMemory
from benchmark.train.static import EagerMode, reads_the_host


class _Recorder(EagerMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Any] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if reads_the_host(func, args):
            raise DeviceError(f"{func} needs the host, which a graph cannot wait for")
        result = func(*args, **kwargs)
        if not func.is_view:
            self.calls.append((func, *tree_map_only(Tensor, Tensor.detach, (args, kwargs, result))))
        return result


class FakeGraph:
    """Repeats the recorded operations on the same memory, with none of the step's Python."""

    def __init__(self) -> None:
        self.recorder = _Recorder()
        self.workspace_freed = False

    def replay(self) -> None:
        if self.workspace_freed:
            raise DeviceError("an earlier graph was destroyed, and freed this one's workspace")
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for func, args, kwargs, result in self.recorder.calls:
                outputs = zip(tree_leaves(result), tree_leaves(func(*args, **kwargs)), strict=True)
                for recorded, new in outputs:
                    if isinstance(new, Tensor) and new.data_ptr() != recorded.data_ptr():
                        recorded.copy_(new)


def _is_available() -> bool:
    """To a method, but not to torch itself, which would go on to call the driver."""
    return sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] != "torch"


@contextmanager
def fake_gpu() -> Iterator[torch.device]:
    """Within it, this thread has one GPU, `cuda:0`."""
    memory = GpuMemory()
    graphs: weakref.WeakSet[FakeGraph] = weakref.WeakSet()

    def free_workspace() -> None:
        for graph in graphs:
            graph.workspace_freed = True

    @contextmanager
    def capture(graph: FakeGraph, **options: Any) -> Iterator[None]:
        graphs.add(graph)
        weakref.finalize(graph, free_workspace)
        with graph.recorder, mock.patch.object(memory, "capturing", True):
            yield

    def nothing(*arguments: Any) -> Any:
        return nullcontext()

    stand_ins: dict[str, Any] = {
        **dict.fromkeys(("device", "stream", "Stream", "current_stream", "synchronize"), nothing),
        "manual_seed": torch.default_generator.manual_seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
        "get_device_name": lambda device=None: "fake GPU",
        "is_available": _is_available,
        "CUDAGraph": FakeGraph,
        "graph": capture,
    }
    with (
        mock.patch.multiple(torch.cuda, **stand_ins),
        mock.patch.multiple(torch, Generator=FakeGenerator),
        mock.patch.multiple(torch.backends.cudnn, is_acceptable=lambda tensor: False),
        memory,
    ):
        yield GPU
