"""Miyato, Maeda, Koyama and Ishii (2018): be smooth in each example's most sensitive direction.

g     = the gradient of KL(p(u) || p(u + d)) in d, at d = xi * a random unit vector
r_adv = epsilon * g / |g|
LDS   = KL(p(u) || p(u + r_adv)), with no gradient through p(u) or r_adv
loss  = mean -log p(y|x) + weight * mean LDS
In regression the labelled term and the KL are squared errors, as for Gaussians of fixed variance.
"""

from contextlib import nullcontext
from typing import Annotated, Self

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.base import Recipe
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.classifier import frozen_statistics
from methods.networks.initial import normal_weights
from methods.networks.layers import same_noise, unit_norm
from methods.settings import AS_PUBLISHED, NO_NOISE, ON_CNN

VAT_COLOUR_RECIPE: Recipe = {
    "lr": 1e-3, "labelled_batch": 32, "unlabelled_batch": 128, "dropout": 0.5, "augment": True,
    "hidden_noise": 0.0,
}  # fmt: skip


class VATSettings(methods.RegularisedSettings):
    steps: PositiveInt = 10_500
    norm: methods.Norm = "batch"
    input_noise: NonNegativeFloat = 0.3
    hidden_noise: NonNegativeFloat = 0.3
    unlabelled_batch: methods.Batch = 128
    weight: NonNegativeFloat = 2.0
    ramp_end: methods.Share = 0.3
    """Progress at which the perturbation, growing from zero, has its full length."""
    epsilon: Annotated[PositiveFloat, methods.Search(times=2)] = 1.0
    """Length of the perturbation, where pixels span 1 and a vector's features have sd 1."""
    xi: PositiveFloat = 0.01
    """Length of the probe that finds its direction."""
    adversarial: bool = True
    """Perturb in the most sensitive direction. If false, the direction is random."""
    shared_noise: bool = False
    """The passes for the target, the direction and the perturbed example share one draw of the
    network's noise. If false, the first two have none."""
    separate_statistics: bool = False
    """Normalise labelled and perturbed examples apart, and keep the statistics that predictions
    use from unperturbed unlabelled examples alone."""
    authors_init: bool = False
    """On the mlp backbone, weights start from N(0, 1 / fan-in)."""

    @model_validator(mode="after")
    def _passes_are_alike(self) -> Self:
        if self.shared_noise and not self.separate_statistics:
            raise ValueError("shared_noise needs separate_statistics")
        return self


def kl_divergence(target: Tensor, logits: Tensor) -> Tensor:
    """The batch's mean KL(target || softmax(logits)), for a target in log-probabilities."""
    return F.kl_div(logits.log_softmax(1), target, reduction="batchmean", log_target=True)


@methods.register
class VAT(methods.Method):
    name = "vat"
    revision = 2
    info = methods.Info(
        title="VAT",
        family="consistency",
        idea="Keep the prediction steady under the perturbation that changes it most.",
        assumption="smoothness: a small change of the input keeps the class",
        departures=(
            SHORT_RUN_NOTE,
            "quick: the target and the direction come from passes without noise, where the "
            "authors' passes share theirs. So the term also makes a noisy pass agree with a clean "
            "one, which helps even without a perturbation.",
            "quick: epsilon grows from zero, in a noisy network.",
            "xi is far above the authors' 1e-6, which float32 cannot resolve. There is no entropy "
            "term.",
            "paper: the code behind the authors' MNIST result was not released. The network, its "
            "noise and epsilon are as the first author describes them (takerum/vat, issue 3), and "
            "the labelled batch, normalisation and initial weights are those of their earlier "
            "code. The schedule and the unlabelled batch were not checked against the paper.",
            "paper: their epsilon for CIFAR-10 is for ZCA-whitened images, and ours are not "
            "whitened.",
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Miyato, Takeru; Maeda, Shin-ichi; Koyama, Masanori; Ishii, Shin",
            "Virtual Adversarial Training: A Regularization Method for Supervised and "
            "Semi-Supervised Learning",
            "IEEE Transactions on Pattern Analysis and Machine Intelligence",
            2018,
            journal=True,
        ),
    )
    settings: VATSettings
    supported_tasks = ("classification", "regression")
    budgets = {
        "smoke": {"steps": 100},
        "paper": AS_PUBLISHED | NO_NOISE | {
            "steps": 100_000, "lr": 2e-3, "decay": 0.5, "widths": (1200, 600, 300, 150),
            "norm": "affine", "hidden_noise": 0.5, "epsilon": 5.0, "weight": 1.0, "ramp_end": 0.0,
            "labelled_batch": 100, "unlabelled_batch": 256, "every_label": True, "augment": False,
            "shared_noise": True, "separate_statistics": True, "authors_init": True,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": ON_CNN | {"steps": 3200, "unlabelled_batch": 64}}
    paper_recipes = {
        "mnist": {},
        "svhn": VAT_COLOUR_RECIPE | {"steps": 48_000, "decay": 0.33, "epsilon": 3.5},
        "cifar10": VAT_COLOUR_RECIPE | {"steps": 200_000, "decay": 0.08, "epsilon": 8.0},
    }
    regression_recipe = {"weight": 1.0}
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_perturbation": {"epsilon": 1e-09},
        "random_direction": {"adversarial": False},
    }
    tf32 = False

    def __init__(
        self, settings: VATSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)
        if settings.authors_init and backbone == "mlp":
            normal_weights(self.classifier)

    def probe(self, u: Tensor) -> Tensor:
        """The outputs from which the target and the direction are found."""
        if self.settings.shared_noise:
            return self.classifier.forward_preaugmented(u)
        return self.classifier.forward_without_noise(u)

    def divergence(self, target: Tensor, outputs: Tensor) -> Tensor:
        """The divergence between the predictions of two passes."""
        if self.task.is_regression:
            return F.mse_loss(outputs, target)
        return kl_divergence(target.log_softmax(1), outputs)

    def direction(self, u: Tensor, target: Tensor) -> Tensor:
        """g / |g|: one step of power iteration."""
        random_direction = unit_norm(torch.randn_like(u))
        if not self.settings.adversarial:
            return random_direction

        d = (self.settings.xi * random_direction).requires_grad_()
        change = self.divergence(target, self.probe(u + d))
        (g,) = torch.autograd.grad(change, d)
        return unit_norm(g)

    def perturbation(self, u: Tensor, target: Tensor, progress: Tensor) -> Tensor:
        """r_adv, whose length is ramped up."""
        s = self.settings
        return s.epsilon * methods.ramp(progress, 0, s.ramp_end) * self.direction(u, target)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x, u = methods.forward_concat(self.classifier.augment, x, u)
        passes = self.separate_passes if s.separate_statistics else self.joint_pass
        labelled, target, perturbed = passes(x, u, progress)
        terms = methods.labelled_term(labelled, y)
        return terms | {"smoothness": s.weight * self.divergence(target, perturbed)}

    def joint_pass(self, x: Tensor, u: Tensor, progress: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs for x, for u and for u + r_adv, of which the first and last share a batch."""
        # The current prediction is the target.
        with torch.no_grad():
            target = self.probe(u)

        # The prediction under the virtual adversarial perturbation.
        r_adv = self.perturbation(u, target, progress)
        labelled, perturbed = methods.forward_concat(
            self.classifier.forward_preaugmented, x, u + r_adv
        )
        return labelled, target, perturbed

    def separate_passes(self, x: Tensor, u: Tensor, progress: Tensor) -> tuple[Tensor, ...]:
        """The outputs for x, for u and for u + r_adv. Only u's pass moves the batch statistics."""
        forward = self.classifier.forward_preaugmented
        with same_noise(self.classifier) if self.settings.shared_noise else nullcontext():
            with torch.no_grad():
                target = self.probe(u)
            with frozen_statistics(self.classifier):
                perturbed = forward(u + self.perturbation(u, target, progress))
        with frozen_statistics(self.classifier):
            return forward(x), target, perturbed
