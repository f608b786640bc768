"""Lee (2013): train on the network's own predictions as if they were labels.

y' = argmax p(y|u), from the same noisy pass that is trained
loss = mean -log p(y|x) + weight * ramp(t) * mean 1[max p(y|u) >= threshold] * -log p(y'|u)
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.base import Recipe
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import AS_PUBLISHED, NO_NOISE

OLIVER_RECIPE: Recipe = NO_NOISE | {
    "steps": 500_000, "labelled_batch": 50, "unlabelled_batch": 50, "threshold": 0.95,
    "weight": 1.0, "ramp_start": 0.0, "ramp_end": 0.4, "decay": 0.2, "final_lr": 0.2,
    "augment": True,
}  # fmt: skip


class PseudoLabelSettings(methods.ClassifierSettings):
    steps: PositiveInt = 9000
    lr: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 2.0
    norm: methods.Norm = "batch"
    input_noise: NonNegativeFloat = 0.4
    hidden_noise: NonNegativeFloat = 0.3
    unlabelled_batch: methods.Batch = 128
    """Unlabelled examples per step."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Final weight of the pseudo-labels."""
    ramp_start: methods.Share = 0.05
    """Progress at which that weight leaves zero."""
    ramp_end: methods.Share = 0.6
    """Progress at which it is full."""
    threshold: methods.Rate = 0.0
    """Confidence below which a pseudo-label is ignored; the paper has none."""
    noiseless_targets: bool = False
    """Take pseudo-labels from a pass without noise or augmentation. That makes the unlabelled term
    a consistency loss, as FixMatch's is, so the result is a variant and not Pseudo-Label."""


@methods.register
class PseudoLabel(methods.Method):
    name = "pseudo_label"
    revision = 2
    info = methods.Info(
        title="Pseudo-Label",
        family="pseudo",
        idea="Use the most likely class of each unlabelled example as its label.",
        assumption="low density: boundaries pass between clusters",
        **methods.cite(
            "Lee, Dong-Hyun",
            "Pseudo-Label: The Simple and Efficient Semi-Supervised Learning Method for Deep "
            "Neural Networks",
            "ICML Workshop on Challenges in Representation Learning",
            2013,
        ),
        departures=(
            SHORT_RUN_NOTE,
            "All budgets: Adam and a softmax, where the paper has momentum SGD and sigmoids, "
            "and no pre-training with a denoising autoencoder.",
            "Pseudo-labels come from the pass that is trained, as in the code of Oliver and others "
            "(2018) and of USB. quick has batch normalisation, and Gaussian noise in place of "
            "dropout. On mlp it also has heavy weight decay.",
            "paper: no author's code is known, the recipe was not checked against the paper's "
            "text, and its length of 1,000 epochs is a guess.",
            "paper: Lee has no recipe for SVHN or CIFAR-10. There it follows Oliver and others, "
            "whose threshold the published figures have, with a linear decay and no input noise.",
            SAMPLING_NOTE,
        ),
    )
    settings: PseudoLabelSettings
    budgets = {
        "smoke": {"steps": 150},
        "paper": AS_PUBLISHED | NO_NOISE | {
            "steps": 234_000, "lr": 3e-4, "widths": (5000,), "input_dropout": 0.2, "dropout": 0.5,
            "unlabelled_batch": 256, "weight": 3.0, "ramp_start": 0.1, "ramp_end": 0.6,
            "augment": False, "norm": "none",
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": NO_NOISE}
    paper_recipes = {"mnist": {}, "svhn": OLIVER_RECIPE, "cifar10": OLIVER_RECIPE}
    controls = {"no_unlabelled": {"weight": 0.0}}

    def __init__(
        self, settings: PseudoLabelSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # The variant takes its pseudo-labels from a pass of their own, without noise.
        if s.noiseless_targets:
            with torch.no_grad():
                noiseless_logits = self.classifier.forward_without_noise(u)

        # Pseudo-label the unlabelled batch by the very pass that is trained.
        logits_x, logits_u = methods.forward_concat(self.classifier, x, u)
        target_logits = noiseless_logits if s.noiseless_targets else logits_u.detach()
        confidence, pseudo_label = target_logits.softmax(1).max(1)
        mask = confidence >= s.threshold
        self.log("mask_rate", mask)

        # The paper's alpha(t) is the ramped weight.
        unlabelled_loss = F.cross_entropy(logits_u, pseudo_label, reduction="none") * mask
        weight = s.weight * methods.ramp(progress, s.ramp_start, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": weight * unlabelled_loss.mean(),
        }
