"""bf16 for the products of dense and convolutional layers, and float32 for all else.

torch.autocast would leave a layer's output in bf16, and so the losses that are made of it.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from methods import Stage, Terms

LAYERS = {
    F.linear, torch.baddbmm, F.conv1d, F.conv2d, F.conv3d,
    F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d,
}  # fmt: skip


class _Bf16Layers(TorchFunctionMode):
    """Autograd sees the casts, so a layer's backward passes are in bf16 too."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func not in LAYERS or not args or args[0].dtype != torch.float32:
            return func(*args, **kwargs)
        args, kwargs = tree_map_only(Tensor, Tensor.bfloat16, (args, kwargs))
        return func(*args, **kwargs).float()


def in_bf16(stage: Stage) -> Stage:
    def step(progress: Tensor) -> Terms:
        with _Bf16Layers():
            return stage.step(progress)

    return replace(stage, step=step)
