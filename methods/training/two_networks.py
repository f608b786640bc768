"""The base of methods that train two networks side by side, of which the first predicts."""

from torch import nn

from methods.base import Method, Stage
from methods.data import Task, TrainData
from methods.networks.classifier import build_classifier
from methods.settings import Backbone, RegularisedSettings
from methods.training.annealing import AnnealedSettings, annealed_optimiser
from methods.training.optim import Optimiser

FIRST_PREDICTS_NOTE = "The first network predicts. It is neither the better one nor an ensemble."


class TwinSettings(RegularisedSettings, AnnealedSettings):
    pass


class TwinMethod(Method):
    settings: TwinSettings
    backbones = ("cnn", "mlp", "wrn")

    def __init__(self, settings: TwinSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = build_classifier(task, settings, backbone)
        self.partner = build_classifier(task, settings, backbone)

    def build_optimiser(self, network: nn.Module) -> Optimiser:
        return annealed_optimiser(network, self.settings)

    def stages(self, data: TrainData) -> list[Stage]:
        both = nn.ModuleList([self.classifier, self.partner])
        return [
            *self.calibration(data),
            *self.calibration_of(self.partner, data),
            self.minimising("train", both, data),
        ]
