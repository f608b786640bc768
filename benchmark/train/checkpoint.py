"""A run part of the way through, as safetensors: loading one runs no code.

`state.*` is the method's `state_dict()`, `random.*` is torch's random state, `header` is JSON text,
and `checksum` is a CRC-32 of the rest. A stage that is not static resumes from its start. State in
a closure, a list or another library's random generator is neither saved nor noticed.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook

from benchmark.storage.migrations import lineage, migrate_state, without_retired_buffers
from benchmark.train.loop import TrainState
from methods import Method

FORMAT_VERSION = 2


class Header(BaseModel):
    format_version: int = FORMAT_VERSION
    revision: int = 1
    """The method's revision. Format 1 had none."""
    position: TrainState = TrainState()
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    resumed: list[int] = []
    eager_stages: tuple[str, ...] = ()
    """The stages that could not be compiled. A resumed run leaves them eager, to end the same."""
    compiled: bool = False
    """Whether any stage so far was compiled."""


class UnusableError(ValueError):
    """A checkpoint cannot be resumed from, for the reason in the message."""


def _random_state(device: torch.device) -> dict[str, Tensor]:
    cuda = {"random.cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"random.cpu": torch.get_rng_state()} | cuda


def _tensors(method: Method) -> dict[str, Tensor]:
    state = {f"state.{key}": tensor for key, tensor in method.state_dict().items()}
    return state | _random_state(method.task.mean.device)


def _shapes(state: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {key: tensor.shape for key, tensor in state.items()}


def checksum(tensors: dict[str, Tensor], crc: int = 0) -> int:
    """The CRC-32 of the tensors' bytes, in order of name, carrying on from `crc`."""
    for key in sorted(tensors):
        crc = zlib.crc32(tensors[key].flatten().view(torch.uint8).numpy().data, crc)
    return crc


def dump_checkpoint(method: Method, header: Header) -> bytes:
    header = header.model_copy(
        update={"format_version": FORMAT_VERSION, "revision": method.revision}
    )
    text = torch.frombuffer(bytearray(header.model_dump_json().encode()), dtype=torch.uint8)
    tensors = {
        key: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for key, tensor in (_tensors(method) | {"header": text}).items()
    }
    return save(tensors | {"checksum": torch.tensor(checksum(tensors))})


def restore_checkpoint(method: Method, content: bytes) -> Header:
    """Loads a checkpoint into a method whose stages are attached, or raises and changes nothing."""
    try:
        tensors = load(content)
        if int(tensors.pop("checksum")) != checksum(tensors):
            raise ValueError("its checksum is wrong")
        fields = json.loads(tensors.pop("header").numpy().tobytes())
        version = fields["format_version"]
    except (SafetensorError, KeyError, ValueError) as error:
        raise UnusableError(f"it is damaged or incomplete ({error})") from None
    if version > FORMAT_VERSION:
        raise UnusableError(f"it has format {version}, from a later release")
    header = Header.model_validate(fields)
    if header.revision > method.revision:
        raise UnusableError(f"it is of revision {header.revision} of {method.name}, a later one")
    state = {k.removeprefix("state."): t for k, t in tensors.items() if k.startswith("state.")}
    if header.revision < method.revision:
        state = migrate_state(lineage(type(method)), header.revision, state)
    state = without_retired_buffers(state, method.state_dict())
    if ("random.cuda" in tensors) != (method.task.mean.device.type == "cuda"):
        raise UnusableError("it was made on another kind of device")
    if _shapes(state) != _shapes(method.state_dict()):
        raise UnusableError("its tensors are not those of this method")
    torch.set_rng_state(tensors.pop("random.cpu"))
    if "random.cuda" in tensors:
        torch.cuda.set_rng_state(tensors.pop("random.cuda"), method.task.mean.device)
    method.load_state_dict(state)
    return header


class UntrackedState:
    """Notices training state outside `state_dict()`, which a checkpoint would silently lose."""

    def __init__(self, method: Method) -> None:
        self.method, self.optimiser = method, ""
        self.attributes = self._attributes()

    def _attributes(self) -> dict[str, Any]:
        return {
            f"{path}.{name}".lstrip("."): value
            for path, module in self.method.named_modules()
            for name, value in vars(module).items()
        }

    @contextmanager
    def watching(self) -> Iterator[None]:
        def notice(optimiser: torch.optim.Optimizer, *_: object) -> None:
            self.optimiser = f"torch.optim.{type(optimiser).__name__}"

        with register_optimizer_step_post_hook(notice):
            yield

    def found(self) -> str:
        """The name of some untracked state, or an empty text if there is none."""
        now, before = self._attributes(), self.attributes
        changed = (name for name in now if name not in before or now[name] is not before[name])
        return self.optimiser or next(changed, "")
