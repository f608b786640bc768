"""Grandvalet and Bengio (2004): prefer a classifier that is confident on unlabelled examples.

loss = mean -log p(y|x) + weight * ramp(t) * mean H(p(y|u))
"""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import SAMPLING_NOTE, SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE
from methods.settings import AS_PUBLISHED, ON_CNN


class EntropyMinSettings(methods.RegularisedSettings):
    steps: PositiveInt = 16_000
    lr: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 2.0
    norm: methods.Norm = "batch"
    input_noise: NonNegativeFloat = 0.3
    hidden_noise: NonNegativeFloat = 0.2
    unlabelled_batch: methods.Batch = 128
    ramp_end: methods.Share = 0.5


@methods.register
class EntropyMin(methods.Method):
    name = "entropy_min"
    info = methods.Info(
        title="Entropy minimisation",
        family="pseudo",
        idea="Penalise uncertain predictions on unlabelled examples.",
        assumption="low density: boundaries pass between clusters",
        departures=(
            SHORT_RUN_NOTE,
            "The paper fits logistic and kernel models. A network could lower its entropy by "
            "inflating its logits, so this one is noisy and decayed, and the weight is ramped up.",
            "paper: the authors have no deep recipe; this is a larger, longer one with no decay.",
            SECONDARY_SOURCE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Grandvalet, Yves; Bengio, Yoshua",
            "Semi-supervised Learning by Entropy Minimization",
            "NeurIPS",
            2004,
        ),
    )
    settings: EntropyMinSettings
    budgets = {
        "smoke": {"steps": 100},
        "paper": AS_PUBLISHED
        | {"steps": 100_000, "lr": 1e-3, "widths": (1000, 500, 250, 250, 250), "augment": False},
    }
    backbone_recipes = {
        "cnn": ON_CNN | {"steps": 5000, "unlabelled_batch": 96, "lr": 3e-3, "weight_decay": 0.0}
    }
    controls = {"no_unlabelled": {"weight": 0.0}}

    def __init__(
        self, settings: EntropyMinSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        logits_x, logits_u = methods.forward_concat(self.classifier, x, u)

        weight = s.weight * methods.ramp(progress, 0, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "entropy": weight * methods.entropy(logits_u).mean(),
        }
