"""A variant of FixMatch that weighs each pseudo-label by its confidence.

bench run --plugin soft_fixmatch.py --methods fixmatch,soft_fixmatch --datasets digits
"""

import torch
from torch.nn import functional as F

import methods


class SoftSettings(methods.StrongSettings, methods.EMASettings):
    threshold: float = 0.95


@methods.register
class SoftFixMatch(methods.EMAMethod):
    name = "soft_fixmatch"
    info = methods.Info("Soft FixMatch", "hybrid", "Weigh pseudo-labels by their confidence.")
    settings: SoftSettings
    backbones = ("cnn", "mlp", "wrn")

    def __init__(self, settings: SoftSettings, task: methods.Task, backbone: str) -> None:
        super().__init__(settings, task, backbone)
        self.strong = methods.StrongAugment(task, settings, backbone)

    def loss(self, data: methods.TrainData, progress: torch.Tensor) -> methods.Terms:
        net = self.classifier
        x, y = data.labelled(32)
        u = data.unlabelled(96)

        # Pseudo-label a weak view, which the classifier makes itself in training mode.
        with torch.no_grad():
            confidence, pseudo_label = net(u).softmax(1).max(1)
        mask = confidence >= self.settings.threshold
        self.log("mask_rate", mask)

        # Train on a strong view.
        logits = net.forward_preaugmented(torch.cat([net.augment(x), self.strong(net.augment(u))]))
        each = mask * confidence * F.cross_entropy(logits[32:], pseudo_label, reduction="none")
        return {"labels": F.cross_entropy(logits[:32], y), "pseudo_labels": each.mean()}
