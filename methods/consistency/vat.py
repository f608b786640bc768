"""Miyato, Maeda, Koyama and Ishii (2018): be smooth in each example's most sensitive direction.

g     = the gradient of KL(p(u) || p(u + d)) in d, at d = xi * a random unit vector
r_adv = epsilon * g / |g|
LDS   = KL(p(u) || p(u + r_adv)), with no gradient through p(u) or r_adv
loss  = mean -log p(y|x) + weight * mean LDS
In regression the labelled term and the KL are squared errors, as for Gaussians of fixed variance.
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Method, Recipe, Terms
from methods.data import Task, TrainData
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import labelled_term
from methods.networks.classifier import build_classifier, forward_concat
from methods.networks.layers import unit_norm
from methods.registry import register
from methods.schedules import ramp
from methods.search import Search
from methods.settings import (
    AS_PUBLISHED,
    NO_NOISE,
    ON_CNN,
    Backbone,
    Batch,
    Norm,
    RegularisedSettings,
    Share,
)

VAT_COLOUR_RECIPE: Recipe = {
    "lr": 1e-3, "labelled_batch": 32, "unlabelled_batch": 128, "dropout": 0.5, "augment": True,
}  # fmt: skip


class VATSettings(RegularisedSettings):
    steps: PositiveInt = 10_500
    norm: Norm = "batch"
    input_noise: NonNegativeFloat = 0.3
    hidden_noise: NonNegativeFloat = 0.3
    unlabelled_batch: Batch = 128
    weight: NonNegativeFloat = 2.0
    ramp_end: Share = 0.3
    """Progress at which the perturbation, growing from zero, has its full length."""
    epsilon: Annotated[PositiveFloat, Search(times=2)] = 1.0
    """Length of the perturbation, where pixels span 1 and a vector's features have sd 1."""
    xi: PositiveFloat = 0.01
    """Length of the probe that finds its direction."""
    adversarial: bool = True
    """Perturb in the most sensitive direction. If false, the direction is random."""


def kl_divergence(target: Tensor, logits: Tensor) -> Tensor:
    """The batch's mean KL(target || softmax(logits)), for a target in log-probabilities."""
    return F.kl_div(logits.log_softmax(1), target, reduction="batchmean", log_target=True)


@register
class VAT(Method):
    name = "vat"
    revision = 2
    info = Info(
        title="VAT",
        family="consistency",
        idea="Keep the prediction steady under the perturbation that changes it most.",
        assumption="smoothness: a small change of the input keeps the class",
        departures=(
            SHORT_RUN_NOTE,
            "The target and the direction come from passes without noise, where the authors' "
            "passes share theirs. So the term also makes a noisy pass agree with a clean one, "
            "which helps even without a perturbation.",
            "quick: epsilon grows from zero, in a noisy network.",
            "xi is far above the authors' 1e-6, which float32 cannot resolve. There is no entropy "
            "term.",
            "paper: on MNIST the recipe is that of their earlier code, with a linear decay. Their "
            "epsilon for CIFAR-10 is for ZCA-whitened images, and ours are not whitened.",
            SAMPLING_NOTE,
        ),
        **cite(
            "Miyato, Takeru; Maeda, Shin-ichi; Koyama, Masanori; Ishii, Shin",
            "Virtual Adversarial Training: A Regularization Method for Supervised and "
            "Semi-Supervised Learning",
            "IEEE Transactions on Pattern Analysis and Machine Intelligence",
            2018,
            journal=True,
        ),
    )
    settings_type = VATSettings
    settings: VATSettings
    supported_tasks = ("classification", "regression")
    budgets = {
        "smoke": {"steps": 100},
        "paper": AS_PUBLISHED | NO_NOISE | {
            "steps": 50_000, "lr": 2e-3, "decay": 1.0, "widths": (1200, 1200), "epsilon": 0.3,
            "labelled_batch": 100, "unlabelled_batch": 250, "ramp_end": 0.0, "augment": False,
            "weight": 1.0,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": ON_CNN | {"steps": 3200, "unlabelled_batch": 64}}
    paper_recipes = {
        "mnist": {},
        "svhn": VAT_COLOUR_RECIPE | {"steps": 48_000, "decay": 0.33, "epsilon": 3.5},
        "cifar10": VAT_COLOUR_RECIPE | {"steps": 200_000, "decay": 0.08, "epsilon": 8.0},
    }
    vector_recipe = {
        "steps": 1000, "unlabelled_batch": 96, "epsilon": 0.7, "swap_noise": 0.1,
        "input_noise": 0.2, "hidden_noise": 0.1,
    }  # fmt: skip
    embedding_recipe = {"epsilon": 1.8, "input_noise": 0.3}
    regression_recipe = {"weight": 1.0}
    table_regression_recipe = {
        "norm": "none", "swap_noise": 0.0555, "input_noise": 0.275, "hidden_noise": 0.0,
        "weight_decay": 0.0513, "decoupled": False, "labelled_batch": 64, "unlabelled_batch": 64,
        "epsilon": 0.395, "lr": 0.00362, "weight": 0.629,
    }  # fmt: skip
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_perturbation": {"epsilon": 1e-09},
        "random_direction": {"adversarial": False},
    }
    tf32 = False

    def __init__(self, settings: VATSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = build_classifier(task, settings, backbone)

    def divergence(self, target: Tensor, outputs: Tensor) -> Tensor:
        """Between the predictions of two passes."""
        if self.task.is_regression:
            return F.mse_loss(outputs, target)
        return kl_divergence(target.log_softmax(1), outputs)

    def direction(self, u: Tensor, target: Tensor) -> Tensor:
        """g / |g|: one step of power iteration."""
        random_direction = unit_norm(torch.randn_like(u))
        if not self.settings.adversarial:
            return random_direction

        d = (self.settings.xi * random_direction).requires_grad_()
        change = self.divergence(target, self.classifier.forward_without_noise(u + d))
        (g,) = torch.autograd.grad(change, d)
        return unit_norm(g)

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x, u = forward_concat(self.classifier.augment, x, u)

        # The current prediction is the target.
        with torch.no_grad():
            target = self.classifier.forward_without_noise(u)

        # The virtual adversarial perturbation, whose length is ramped up.
        r_adv = s.epsilon * ramp(progress, 0, s.ramp_end) * self.direction(u, target)

        labelled, perturbed = forward_concat(self.classifier.forward_preaugmented, x, u + r_adv)
        terms = labelled_term(labelled, y)
        return terms | {"smoothness": s.weight * self.divergence(target, perturbed)}
