"""The base of methods that predict with a moving average of their classifier's weights."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from torch import Tensor

from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.parts.backbones import Classifier, build_classifier
from methods.parts.optim import Averaged
from methods.settings import Backbone, Rate, RegularisedSettings, Share


class SmoothedSettings(RegularisedSettings):
    dropout: Rate = 0.2
    average: Share = 0.02
    """Horizon of the moving average of weights that predicts, as a share of the steps."""


class Smoothed(Method):
    def __init__(self, settings: Any, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = self.build_classifier()
        self.averaged = Averaged(self.classifier, settings.average * settings.steps)

    def build_classifier(self) -> Classifier:
        return build_classifier(self.task, self.settings, self.backbone)

    def stages(self, data: TrainData) -> list[Stage]:
        stage = self.minimising("train", self.classifier, data)
        return [*self.calibration(data), replace(stage, step=self.averaging(stage.step))]

    def averaging(self, step: Callable[[Tensor], Terms]) -> Callable[[Tensor], Terms]:
        """`step`, followed by an update of the average."""
        update = self.averaged.following(self.classifier)

        def both(progress: Tensor) -> Terms:
            terms = step(progress)
            update()
            return terms

        return both

    def predict(self, x: Tensor) -> Tensor:
        return self.averaged(x).softmax(1)
