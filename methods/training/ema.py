"""An exponential moving average (EMA) of weights, and the base of methods that predict with one."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.networks.classifier import Classifier, build_classifier
from methods.settings import Backbone, ClassifierSettings, Share


class EMA(nn.Module):
    """A copy of `network` that trails it with the decay 1 - 1 / horizon.

    For its first `horizon` updates it is a plain mean, so the initial weights leave no trace.
    """

    count: Tensor

    def __init__(self, network: nn.Module, horizon: float) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False)
        self.horizon = max(horizon, 1.0)
        self.register_buffer("count", torch.zeros(()))

    def updater(self, network: nn.Module) -> Callable[[], None]:
        """The function that moves the average one step towards `network`. Make it in `stages`."""
        states = zip(self.network.state_dict().values(), network.state_dict().values(), strict=True)
        pairs = [(average, new) for average, new in states if average.is_floating_point()]

        def update() -> None:
            weight = self.count.add_(1).clamp(max=self.horizon).reciprocal()
            for average, new in pairs:
                average.lerp_(new, weight)

        return update

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)


class EMASettings(ClassifierSettings):
    """Settings of a method that predicts with an EMA of its weights."""

    average: Share = 0.02
    """Horizon of the EMA of weights that predicts, as a share of the steps. Its decay is
    1 - 1 / (average * steps)."""


class EMAMethod(Method):
    """A method that trains `self.classifier` on `loss`, and predicts with its EMA, `self.ema`."""

    settings: EMASettings

    def __init__(self, settings: EMASettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = self.build_classifier()
        self.ema = EMA(self.classifier, settings.average * settings.steps)

    def build_classifier(self) -> Classifier:
        return build_classifier(self.task, self.settings, self.backbone)

    def stages(self, data: TrainData) -> list[Stage]:
        self.optimiser = self.build_optimiser(self.classifier)
        update_ema = self.ema.updater(self.classifier)

        def step(progress: Tensor) -> Terms:
            terms = self.optimiser.minimise(self.loss(data, progress), progress)
            update_ema()
            return terms

        return [*self.calibration(data), Stage("train", self.settings.steps, step)]

    def predict(self, x: Tensor) -> Tensor:
        return self.task.prediction(self.ema(x))
