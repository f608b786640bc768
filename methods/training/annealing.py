"""Momentum SGD on a cosine, with which several authors train where `quick` has Adam."""

from functools import partial
from typing import Literal

from torch import nn

from methods.settings import AS_PUBLISHED, Settings
from methods.training.optim import SGD, Adam, Optimiser
from methods.training.schedules import half_cosine

ANNEALED_RECIPE = AS_PUBLISHED | {"optimiser": "sgd", "lr": 0.1, "weight_decay": 1e-4}
ANNEALED_NOTE = "quick: Adam with a linear decay, where the authors use momentum SGD on a cosine."


class AnnealedSettings(Settings):
    optimiser: Literal["adam", "sgd"] = "adam"
    """The optimiser. `sgd` is the authors': Nesterov momentum, and a cosine learning rate."""


def annealed_optimiser(network: nn.Module, s: AnnealedSettings, span: float = 1.0) -> Optimiser:
    """The optimiser that the settings name. SGD follows the share `span` of its cosine."""
    if s.optimiser == "adam":
        return Adam(network.parameters(), s)
    return SGD(network.parameters(), s, nesterov=True, schedule=partial(half_cosine, span=span))
