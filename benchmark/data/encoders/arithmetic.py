"""The arithmetic in which an encoder computes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


def has_bf16(device: str) -> bool:
    """Whether the device has bf16 in hardware."""
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))


@contextmanager
def computing_in(precision: str, device_type: str) -> Iterator[None]:
    """Autocast for bf16. Float32 is IEEE's, where a GPU's convolutions would default to TF32."""
    backends: Any = torch.backends
    operations = (backends.cuda.matmul, backends.cudnn.conv) if device_type == "cuda" else ()
    with ExitStack() as stack:
        for operation in operations:
            if (before := operation.fp32_precision) != "ieee":
                stack.callback(_put_back, operation, before)
                operation.fp32_precision = "ieee"
        stack.enter_context(torch.autocast(device_type, torch.bfloat16, precision == "bf16"))
        yield


def _put_back(operation: Any, precision: str) -> None:
    operation.fp32_precision = "none"  # the value may have been inherited
    if operation.fp32_precision != precision:
        operation.fp32_precision = precision
