"""Verma and others (2019), ICT: the prediction for a mix of examples is the mix of theirs.

mix(a, b) = m * a + (1 - m) * b, with m ~ Beta(alpha, alpha); r is the softmax of the EMA teacher
loss = mean H(mix(y1, y2), p(mix(x1, x2)))
       + weight * ramp(t) * mean |p(mix(u1, u2)) - mix(r(u1), r(u2))|^2 / K
predict: the teacher
"""

from typing import Annotated, cast

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.mixing import Beta
from methods.info import AUTHORS_CODE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import ON_MLP
from methods.training.annealing import (
    ANNEALED_NOTE,
    ANNEALED_RECIPE,
    AnnealedSettings,
    annealed_optimiser,
)


class ICTSettings(methods.RegularisedSettings, methods.EMASettings, AnnealedSettings):
    steps: PositiveInt = 4800
    labelled_batch: methods.Batch = 16
    unlabelled_batch: methods.Batch = 80
    lr: PositiveFloat = 6e-3
    weight_decay: NonNegativeFloat = 0.03
    dropout: methods.Rate = 0.3
    weight: NonNegativeFloat = 10.0
    average: methods.Share = 0.05
    alpha: Annotated[PositiveFloat, methods.Search(times=3)] = 1.0
    """Mixing shares are drawn from Beta(alpha, alpha)."""
    mixup: bool = True
    """Mix each example with a partner. If false, m is 1."""


def mix(batch: Tensor, m: Tensor) -> Tensor:
    """Each example with the one before it, which is a random one."""
    flat = batch.flatten(1)
    return flat.roll(1, 0).lerp(flat, m[:, None]).view(batch.shape)


@methods.register
class ICT(methods.EMAMethod):
    name = "ict"
    info = methods.Info(
        title="ICT",
        family="hybrid",
        idea="Make the prediction for a mix of two examples agree with the mix of a teacher's.",
        assumption="low density: predictions are linear between examples",
        components=("classifier", "teacher"),
        departures=(
            SHORT_RUN_NOTE,
            ANNEALED_NOTE,
            "Each pair has its own m, and the teacher's probabilities are mixed. The authors' code "
            "has one m for a batch, and mixes logits.",
            "quick: on convolutional backbones alpha is 0.1, the authors' value for SVHN. They "
            "have 1 for CIFAR-10.",
            "paper: the authors' network is a 13-layer convnet.",
            AUTHORS_CODE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Verma, Vikas; Lamb, Alex; Kannala, Juho; Bengio, Yoshua; Lopez-Paz, David",
            "Interpolation Consistency Training for Semi-Supervised Learning",
            "IJCAI",
            2019,
        ),
    )
    settings: ICTSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"steps": 80, "unlabelled_batch": 32},
        "paper": ANNEALED_RECIPE | {
            "steps": 200_000, "labelled_batch": 100, "unlabelled_batch": 100, "weight": 100.0,
            "alpha": 1.0, "ramp_end": 0.25, "average": 1000 / 200_000, "dropout": 0.0,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 112}}
    paper_recipes = {"cifar10": {}, "svhn": {"alpha": 0.1}}
    controls = {"no_unlabelled": {"weight": 0.0}, "no_mixup": {"mixup": False}}

    def __init__(
        self, settings: ICTSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.beta = Beta(settings.alpha)

    def build_optimiser(self, network: nn.Module) -> methods.Optimiser:
        return annealed_optimiser(network, self.settings, span=400 / 450)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        x, u = methods.forward_concat(
            self.classifier.augment, x, data.unlabelled(s.unlabelled_batch)
        )
        m = self.beta(len(x) + len(u))
        m_x, m_u = (m if s.mixup else torch.ones_like(m)).split([len(x), len(u)])

        # The teacher sees the examples, and the student their mixes.
        r = cast(methods.Classifier, self.ema.network).forward_preaugmented(u).softmax(1)
        student = self.classifier.forward_preaugmented
        logits_x, logits_u = methods.forward_concat(student, mix(x, m_x), mix(u, m_u))

        weight = s.weight * methods.gaussian_ramp(progress, s.ramp_end)
        return {
            "cross_entropy": F.cross_entropy(
                logits_x, mix(methods.one_hot(y, self.task.classes), m_x)
            ),
            "consistency": weight * F.mse_loss(logits_u.softmax(1), mix(r, m_u)),
        }
