"""Large float32 matrix products of compiled steps, computed by oneDNN.

torch gives them to MKL, which leaves AVX-512 unused on AMD's processors. There oneDNN is twice as
fast. Inductor calls oneDNN for constant weights alone, hence an operation of our own.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from benchmark.train.environment import device_name

SMALLEST = 2_000_000  # multiply-adds; below this the call costs more than it saves
THINNEST = 8  # a product with a shorter side is bound by memory

_library = torch.library.Library("semibench", "DEF")
_library.define("product(Tensor a, Tensor b) -> Tensor", tags=torch.Tag.flexible_layout)


def _by_onednn(a: Tensor, b: Tensor) -> Tensor:
    # With gaps or repeats in its memory, b would get oneDNN's reference kernel: 1,000 times slower.
    weight = b.t() if b.is_contiguous() else b.t().contiguous()
    return torch.ops.mkldnn._linear_pointwise(a, weight, None, "none", [], "")


_library.impl("product", _by_onednn, "CPU")
_library.impl("product", torch.mm, "Meta")


@cache
def _onednn_is_faster() -> bool:
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return has_avx512 and "AMD" in device_name("cpu") and torch.backends.mkldnn.is_available()


def suits_onednn(a: Tensor, b: Tensor) -> bool:
    return (
        a.is_cpu
        and a.dtype == torch.float32
        and a.numel() * b.shape[1] >= SMALLEST
        and min(*a.shape, *b.shape) >= THINNEST
        and _onednn_is_faster()
    )


def mm(a: Tensor, b: Tensor) -> Any:
    """`torch.mm`, or NotImplemented where torch's own kernel should stay."""
    return torch.ops.semibench.product(a, b) if suits_onednn(a, b) else NotImplemented


def addmm(bias: Tensor, a: Tensor, b: Tensor, **factors: float) -> Any:
    """`torch.addmm`, likewise. Inductor fuses the addition with what follows."""
    return bias + mm(a, b) if suits_onednn(a, b) and not factors else NotImplemented
