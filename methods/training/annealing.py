"""Momentum SGD on a cosine, with which several authors train where `quick` has Adam."""

import math
from typing import Literal

from torch import Tensor, nn

from methods.settings import AS_PUBLISHED, Settings
from methods.training.optim import SGD, Adam, Optimiser

ANNEALED_RECIPE = AS_PUBLISHED | {"optimiser": "sgd", "lr": 0.1, "weight_decay": 1e-4}
ANNEALED_NOTE = "quick: Adam with a linear decay, where the authors use momentum SGD on a cosine."


class AnnealedSettings(Settings):
    optimiser: Literal["adam", "sgd"] = "adam"
    """`sgd` is the authors': Nesterov momentum, and a learning rate that falls along a cosine."""


class AnnealedSGD(SGD):
    """The learning rate is multiplied by (1 + cos(pi * span * progress)) / 2."""

    cosine: Tensor

    def __init__(self, network: nn.Module, settings: Settings, span: float) -> None:
        super().__init__(network.parameters(), settings, nesterov=True)
        self.span = span
        self.register_buffer("cosine", self.targets[0].new_ones(()))

    def minimise(
        self, terms: dict[str, Tensor], progress: Tensor, keep_graph: bool = False
    ) -> dict[str, Tensor]:
        self.cosine.copy_((1 + (math.pi * self.span * progress).cos()) / 2)
        return super().minimise(terms, progress, keep_graph)

    def _update(self, part: slice, grads: list[Tensor], lr: Tensor, weight_decay: float) -> None:
        super()._update(part, grads, lr * self.cosine, weight_decay)


def annealed_optimiser(network: nn.Module, s: AnnealedSettings, span: float = 1.0) -> Optimiser:
    """`span` is the share of the cosine that a run follows."""
    return AnnealedSGD(network, s, span) if s.optimiser == "sgd" else Adam(network.parameters(), s)
