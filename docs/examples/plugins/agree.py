"""The method of the accuracy gate's example. A noisy pass should agree with a clean one."""

import torch
from torch.nn import functional as F

import methods


class AgreeSettings(methods.ClassifierSettings):
    widths: methods.Widths = (128, 128)
    norm: methods.Norm = "batch"
    lr: float = 0.01
    weight_decay: float = 2.0
    input_noise: float = 0.4
    hidden_noise: float = 0.3


@methods.register
class Agree(methods.Method):
    name = "agree"
    info = methods.Info("Agree", "consistency", "A noisy pass should agree with a clean one.")
    settings: AgreeSettings

    def __init__(self, settings: AgreeSettings, task: methods.Task, backbone: str) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)

    def loss(self, data: methods.TrainData, progress: torch.Tensor) -> methods.Terms:
        x, y = data.labelled(32)
        u = data.unlabelled(96)
        with torch.no_grad():
            clean = self.classifier.forward_without_noise(u)
        logits, noisy = methods.forward_concat(self.classifier, x, u)
        consistency = F.cross_entropy(noisy, clean.argmax(1))
        return {"labels": F.cross_entropy(logits, y), "consistency": progress * consistency}
