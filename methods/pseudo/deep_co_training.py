"""Qiao, Shen, Zhang, Wang and Yuille (2018): two networks agree on the data, and differ around it.

g_i(v) = v + epsilon * sign of the gradient in v of -log p_i(y|v), for the label or argmax p_i
L_cot  = mean H((p_1(u) + p_2(u)) / 2) - (H(p_1(u)) + H(p_2(u))) / 2, the Jensen-Shannon divergence
L_dif  = mean H(p_1(v), p_2(g_1(v))) + mean H(p_2(v), p_1(g_2(v))), over labelled and unlabelled v
loss   = mean -log p_1(y|x_1) + mean -log p_2(y|x_2)
         + ramp(t) * (weight * L_cot + difference * L_dif)
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import SAMPLING_NOTE, SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE
from methods.settings import ON_MLP
from methods.training.annealing import ANNEALED_NOTE, ANNEALED_RECIPE
from methods.training.two_networks import FIRST_PREDICTS_NOTE, TwinMethod, TwinSettings


class DeepCoTrainingSettings(TwinSettings):
    steps: PositiveInt = 2200
    dropout: methods.Rate = 0.2
    labelled_batch: methods.Batch = 12
    unlabelled_batch: methods.Batch = 40
    weight: NonNegativeFloat = 3.0
    difference: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Final weight of the view difference term, L_dif."""
    epsilon: Annotated[PositiveFloat, methods.Search(times=3)] = 0.1
    """Size of the adversarial change of each feature."""


@methods.register
class DeepCoTraining(TwinMethod):
    name = "deep_co_training"
    info = methods.Info(
        title="Deep Co-Training",
        family="pseudo",
        idea="Make two networks agree, and resist each other's adversarial examples.",
        assumption="two views: networks that err on different inputs can correct each other",
        components=("classifier", "second classifier"),
        departures=(
            SHORT_RUN_NOTE,
            ANNEALED_NOTE,
            FIRST_PREDICTS_NOTE,
            "paper: the settings are those of an unofficial implementation, whose network is a "
            "13-layer convnet.",
            SECONDARY_SOURCE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Qiao, Siyuan; Shen, Wei; Zhang, Zhishuai; Wang, Bo; Yuille, Alan",
            "Deep Co-Training for Semi-Supervised Image Recognition",
            "ECCV",
            2018,
        ),
    )
    settings: DeepCoTrainingSettings
    budgets = {
        "smoke": {"steps": 50, "unlabelled_batch": 8, "weight": 1.0, "difference": 0.1, "lr": 6e-3},
        "paper": ANNEALED_RECIPE | {
            "steps": 600 * 500, "lr": 0.05, "labelled_batch": 8, "unlabelled_batch": 92,
            "weight": 10.0, "difference": 0.5, "epsilon": 0.02, "ramp_end": 80 / 600,
            "dropout": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 5000, "unlabelled_batch": 96}}
    paper_recipes = {"cifar10": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "difference": 0.0},
        "no_view_difference": {"difference": 0.0},
    }

    def attack(
        self, network: methods.Classifier, x: Tensor, y: Tensor, u: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A network's logits for x and then u, and its adversarial examples g for them."""
        v = torch.cat([x, u]).requires_grad_()
        logits = network.forward_preaugmented(v)
        classes = torch.cat([y, logits[len(x) :].argmax(1)])
        (gradient,) = torch.autograd.grad(F.cross_entropy(logits, classes), v, retain_graph=True)
        return logits, v.detach() + self.settings.epsilon * gradient.sign()

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        first, second = self.classifier, self.partner

        # Each network has its own labelled batch, and they share the unlabelled one.
        x1, y1 = data.labelled(s.labelled_batch)
        x2, y2 = data.labelled(s.labelled_batch)
        x1, x2, u = methods.forward_concat(
            first.augment, x1, x2, data.unlabelled(s.unlabelled_batch)
        )
        logits1, g1 = self.attack(first, x1, y1, u)
        logits2, g2 = self.attack(second, x2, y2, u)
        n = len(x1)

        # L_cot: they agree on the unlabelled examples.
        log_sum = torch.logaddexp(logits1[n:].log_softmax(1), logits2[n:].log_softmax(1))
        jensen_shannon = (
            methods.entropy(log_sum)
            - (methods.entropy(logits1[n:]) + methods.entropy(logits2[n:])) / 2
        )

        rise = methods.gaussian_ramp(progress, s.ramp_end)
        terms = {
            "cross_entropy": F.cross_entropy(logits1[:n], y1) + F.cross_entropy(logits2[:n], y2),
            "agreement": s.weight * rise * jensen_shannon.mean(),
        }
        if not s.difference:  # adversarial passes would still move the batch statistics
            return terms

        # L_dif: neither is fooled by the other's adversarial examples.
        second_resists = F.cross_entropy(second.forward_preaugmented(g1), logits1.softmax(1))
        first_resists = F.cross_entropy(first.forward_preaugmented(g2), logits2.softmax(1))
        return terms | {"view_difference": s.difference * rise * (first_resists + second_resists)}
