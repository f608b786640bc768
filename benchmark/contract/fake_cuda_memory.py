"""Which tensors are on the fake GPU, and CUDA's rules for mixing them with the host's.

All are ordinary CPU tensors. One is on the GPU if its storage is marked, so its views are too.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch._C import _functorch
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.weak import WeakIdKeyDictionary

GPU = torch.device("cuda:0")
HOST = torch.device("cpu")

MOVES = {Tensor.to, Tensor.cuda, Tensor.cpu, Tensor.type_as, Tensor.type}
COPIES = {Tensor.copy_, Tensor.__setitem__, Tensor.__getitem__}  # take the host's data or indices
SHAPE_ONLY = {
    Tensor.view_as,
    Tensor.expand_as,
    Tensor.reshape_as,
    torch._has_compatible_shallow_copy_type,
}
NO_SCALARS = {torch.cat, torch.stack}  # elsewhere a 0-dimensional tensor of the host's may join in
FACTORIES = {
    torch.tensor, torch.as_tensor, torch.zeros, torch.ones, torch.empty, torch.full, torch.eye,
    torch.arange, torch.linspace, torch.rand, torch.randn, torch.randint, torch.randperm,
}  # fmt: skip
PACKING = {torch._pack_padded_sequence, torch._pad_packed_sequence}  # lengths stay on the host
HOST_ARGUMENTS = {*PACKING, torch.gru, torch.lstm}
TO_NUMPY = {Tensor.numpy, Tensor.__array__}


class DeviceError(RuntimeError):
    """What CUDA would refuse, or would get wrong in a graph."""


class FakeGenerator(torch.Generator):
    """torch's, which remembers the device that it was asked for."""

    on_gpu: bool

    def __new__(cls, device: Any = HOST) -> "FakeGenerator":
        generator = super().__new__(cls)
        generator.on_gpu = _is_cuda(device)
        return generator

    def __init__(self, device: Any = HOST) -> None:
        pass


def _check_generator(kwargs: dict[str, Any], on_gpu: bool) -> None:
    generator = kwargs.get("generator")
    if generator is not None and getattr(generator, "on_gpu", False) != on_gpu:
        raise DeviceError("a random generator is on another device than the tensor that it fills")


def _tensors(values: Any) -> list[Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def _memory(tensor: Tensor) -> object:
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    has_storage = not is_lazy(tensor) and tensor.layout == torch.strided
    return tensor.untyped_storage() if has_storage else tensor


def _copies_a_tensor(func: Any, args: Any) -> bool:
    """Then the result is where that is. Sizes and lists of numbers make a tensor on the CPU."""
    return func in (torch.tensor, torch.as_tensor) and isinstance(args[0], Tensor)


def _is_cuda(device: Any) -> bool:
    return torch.device("cuda" if isinstance(device, int) else device).type == "cuda"


class GpuMemory(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.marked = WeakIdKeyDictionary()
        self.capturing = False

    def holds(self, tensor: Tensor) -> bool:
        return _memory(tensor) in self.marked

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name == "__get__":
            return self._attribute(func, args[0])
        if name == "__set__" or func in SHAPE_ONLY or func is torch._C._nn._parse_to:
            return func(*args, **kwargs)
        if func in MOVES:
            return self._move(func, *args, **kwargs)

        inputs = _tensors(args[0] if func is Tensor.__deepcopy__ else (args, kwargs))
        on_host = [tensor for tensor in inputs if not self.holds(tensor)]
        uses_gpu = len(on_host) < len(inputs)
        if kwargs.get("device") is not None and func is not torch.device:
            return self._make(func, args, kwargs, inputs)
        if uses_gpu and func in FACTORIES and not _copies_a_tensor(func, args):
            return self._make(func, args, kwargs | {"device": HOST}, inputs)
        _check_generator(kwargs, uses_gpu)
        if uses_gpu:
            self._check(func, name, args, on_host)

        result = func(*args, **kwargs)
        if uses_gpu:
            self._mark(result[0] if func in PACKING else result, but=on_host)
        elif _tensors(result):
            self._not_in_capture(f"{name} runs on the CPU, so a graph would keep its first result")
        return result

    def _attribute(self, getter: Any, tensor: Tensor) -> Any:
        if not self.holds(tensor):
            return getter(tensor)
        faked = {"device": GPU, "is_cuda": True, "is_cpu": False}
        value = faked.get(getattr(getter.__self__, "__name__", ""), getter(tensor))
        self._mark(value)  # such as its `grad`
        return value

    def _check(self, func: Any, name: str, args: Any, on_host: list[Tensor]) -> None:
        if func in TO_NUMPY:
            raise DeviceError("a tensor on the GPU is given to NumPy; call .cpu() first")
        if func is Tensor.tolist:
            self._not_in_capture("tolist reads values back to the host")
        if not on_host:
            return
        in_place = name.endswith("_") and not name.endswith("__")
        of_host = bool(args) and any(args[0] is tensor for tensor in on_host)
        indexes = func in (Tensor.__getitem__, Tensor.__setitem__)
        gpu_index = (
            indexes and of_host and any(self.holds(t) and t.dim() for t in _tensors(args[1]))
        )
        if func in HOST_ARGUMENTS or (func in COPIES and not gpu_index):
            self._not_in_capture(f"{name} copies between the CPU and the GPU")
        elif any(t.dim() for t in on_host) or func in NO_SCALARS or (in_place and of_host):
            shapes = ", ".join(str(tuple(tensor.shape)) for tensor in on_host)
            raise DeviceError(
                f"{name} mixes tensors on the GPU with the CPU's, of shape {shapes}. Make each "
                "with device=..., and keep each in a parameter or buffer"
            )

    def _move(self, func: Any, tensor: Tensor, /, *args: Any, **kwargs: Any) -> Any:
        def is_device(value: Any) -> bool:
            return isinstance(value, str | torch.device) or type(value) is int

        was_on_gpu = to_gpu = self.holds(tensor)
        if func is Tensor.type:
            kind = args[0] if args else kwargs.get("dtype")
            if kind is None or isinstance(kind, torch.dtype):
                return self._move(Tensor.to, tensor, kind) if kind else tensor.type()
            # Such as torch.LongTensor, which names a device too.
            name = kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
            dtype = torch.empty(0).type(name.replace("cuda.", "")).dtype
            return self._move(Tensor.to, tensor, GPU if "cuda." in name else HOST, dtype)
        for target in (*args, *kwargs.values()):
            if isinstance(target, Tensor):
                to_gpu = self.holds(target)
            elif is_device(target):
                to_gpu = _is_cuda(target)
        if func in (Tensor.cuda, Tensor.cpu):
            to_gpu, result = func is Tensor.cuda, tensor
        else:
            args, kwargs = tree_map(lambda v: HOST if is_device(v) else v, (args, kwargs))
            result = func(tensor, *args, **kwargs)

        if to_gpu != was_on_gpu and not is_lazy(tensor):
            self._not_in_capture("a tensor is copied between the CPU and the GPU")
            result = result.clone()
        self._mark(result if to_gpu else None)
        return result

    def _make(self, func: Any, args: Any, kwargs: dict[str, Any], inputs: list[Tensor]) -> Any:
        """Calls a function that is told on which device to put its result."""
        on_gpu = _is_cuda(kwargs["device"])
        _check_generator(kwargs, on_gpu)
        if not on_gpu:
            self._not_in_capture(f"{func.__name__} makes a tensor on the CPU")
        result = func(*args, **kwargs | {"device": HOST})
        if any(_memory(t) is _memory(result) and self.holds(t) != on_gpu for t in inputs):
            self._not_in_capture("a tensor is copied between the CPU and the GPU")
            result = result.clone()
        self._mark(result if on_gpu else None)
        return result

    def _mark(self, result: Any, but: Iterable[Tensor] = ()) -> None:
        hosts = [_memory(tensor) for tensor in but]
        for memory in map(_memory, _tensors(result)):
            if not any(memory is host for host in hosts):
                self.marked[memory] = True

    def _not_in_capture(self, fault: str) -> None:
        if self.capturing:
            raise DeviceError(fault)
