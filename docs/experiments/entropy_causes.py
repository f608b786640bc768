"""Why is entropy minimisation so far from its published error on MNIST?

The figure is from Xu et al. (2018), whose released dense network sees a random 25 x 25 crop of each
image. And the loss lets one class absorb another, which CatGAN's term for class balance forbids.
This plugin adds either or both. Neither is in the method's paper, so it is no method of the
benchmark. results/reference/measurements.md has the command.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.losses import log_marginal
from methods.pseudo.entropy_min import EntropyMin, EntropyMinSettings

PLACES = 4  # that a crop of 25 pixels can have among 28


class RandomCrop(nn.Module):
    """In training, moves each image by whole pixels, as far as such a crop would."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        count, _, height, width = x.shape
        top, left = torch.randint(PLACES, (2, count, 1, 1), device=x.device)
        rows = top + torch.arange(height, device=x.device)[:, None]
        columns = left + torch.arange(width, device=x.device)
        padded = F.pad(x, (1, PLACES - 2, 1, PLACES - 2))
        images = torch.arange(count, device=x.device)[:, None, None]
        return padded[images, 0, rows, columns].unsqueeze(1)


class CausesSettings(EntropyMinSettings):
    crops: bool = False
    """The network sees random crops in training."""
    balance: float = 0.0
    """Weight of -H(mean p(u)), beside the entropy's."""


@methods.register
class EntropyCauses(EntropyMin):
    name = "entropy_causes"
    info = methods.Info("Entropy minimisation, extended", "pseudo", "Add crops or class balance.")
    settings: CausesSettings
    backbones = ("mlp",)

    def __init__(
        self, settings: CausesSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        if settings.crops:
            if task.kind != "grey":
                raise ValueError("these crops are for grey images")
            self.classifier.trunk = nn.Sequential(RandomCrop(), *self.classifier.trunk.children())

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        logits_x, logits_u = methods.forward_concat(self.classifier, x, u)

        weight = s.weight * methods.ramp(progress, 0, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "entropy": weight * methods.entropy(logits_u).mean(),
            "balance": -weight * s.balance * methods.entropy(log_marginal(logits_u)),
        }
