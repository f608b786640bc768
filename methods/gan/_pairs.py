"""What TripleGAN and its relatives share. Their discriminator D judges pairs (x, y).

A pair is true, or labelled by the classifier C, or generated from a label by the generator G.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from methods.base import Method, Recipe, Stage
from methods.data import Task, TrainData
from methods.gan._base import (
    DISCRIMINATOR_PAPER_RECIPE,
    GAN_NOTES,
    GAN_PAPER_RECIPE,
    DiscriminatorSettings,
    GanSettings,
)
from methods.gan._networks import Discriminator, Generator
from methods.info import SAMPLING_NOTE
from methods.networks.classifier import Classifier, forward_concat
from methods.networks.layers import CALIBRATION_BATCH, fit_weight_norm, one_hot
from methods.settings import ON_MLP, Batch, Rate, Share


class PairSettings(GanSettings, DiscriminatorSettings):
    steps: PositiveInt = 2000
    beta1: Rate = 0.9
    dropout: Rate = 0.2
    unlabelled_batch: Batch = 96
    pretrain_steps: PositiveInt = 3300
    """Updates of the classifier alone, before adversarial training."""
    label_scale: PositiveFloat = 4.0
    """Multiplies the one-hot label in D and G. Above 1, they learn to use it sooner."""
    true_labelled: PositiveInt = 16
    """Labelled pairs among the discriminator's true pairs. The rest are pseudo-labelled."""
    generated: NonNegativeFloat = 0.1
    """Weight of the classifier's cross-entropy on generated pairs."""
    generated_start: Share = 0.5
    """Progress of adversarial training at which the term on generated pairs starts."""
    generated_batch: PositiveInt = 8
    """Generated pairs that the classifier sees per step, at most `fake_batch`."""


class PairConsistencySettings(PairSettings):
    """For a classifier that also has a consistency term."""

    pretrain_steps: PositiveInt = 2300
    steps: PositiveInt = 1300
    unlabelled_batch: Batch = 80
    consistency: NonNegativeFloat = 30.0
    """Final weight of the classifier's consistency term."""
    ramp_end: Share = 0.3
    """Share of the classifier's updates, pretraining included, after which that weight is full."""


class PairBatch(NamedTuple):
    """One step's examples, and the classifier's logits for them."""

    x: Tensor
    y: Tensor
    u: Tensor
    z: Tensor
    y_g: Tensor
    x_g: Tensor
    """G(z, y_g)."""
    logits_x: Tensor
    logits_u: Tensor
    logits_g: Tensor
    """For the first `generated_batch` of x_g. They send no gradient to G."""


def draw_pair_batch(
    data: TrainData, classifier: Classifier, generator: Generator, s: PairSettings
) -> PairBatch:
    x, y = data.labelled(s.labelled_batch)
    u = data.unlabelled(s.unlabelled_batch)

    y_g = torch.randint(generator.task.classes, (s.fake_batch,), device=data.device)
    z = generator.sample_latent(s.fake_batch)
    x_g = generator(z, y_g)

    logits = forward_concat(classifier, x, u, x_g[: s.generated_batch].detach())
    return PairBatch(x, y, u, z, y_g, x_g, *logits)


@torch.no_grad()
def log_generator(method: Method, batch: PairBatch) -> None:
    """Whether G is alive: how varied its samples are, and whether C sees their labels in them."""
    classes = method.task.classes
    method.log("sample_variance", within_class_variance(batch.x_g, batch.y_g, classes))
    method.log("real_variance", within_class_variance(batch.x, batch.y, classes))
    method.log("sample_agreement", batch.logits_g.argmax(1) == batch.y_g[: len(batch.logits_g)])


def within_class_variance(x: Tensor, y: Tensor, classes: int) -> Tensor:
    """The pooled, unbiased variance about the class means, summed over features."""
    members = one_hot(y, classes)
    counts = members.sum(0)
    means = members.T @ x.flatten(1) / counts.clamp(min=1)[:, None]
    squares = (x.flatten(1) - members @ means).square().sum()
    return squares / (len(x) - (counts > 0).sum())


class PairDiscriminator(Discriminator):
    """The logit of D(x, y), for integer labels y."""

    def __init__(self, task: Task, s: PairSettings) -> None:
        super().__init__(task, s, condition_size=task.classes)
        self.label_scale = s.label_scale

    def forward(self, x: Tensor, y: Tensor | None = None) -> Tensor:
        assert y is not None
        return super().forward(x, self.label_scale * one_hot(y, self.condition_size))

    def forward_pairs(self, *pairs: tuple[Tensor, Tensor]) -> Sequence[Tensor]:
        """The logits for each batch of pairs (x, y), from one pass."""
        inputs, labels = zip(*pairs, strict=True)
        return self(torch.cat(inputs), torch.cat(labels)).split([len(y) for y in labels])


def pair_calibration(data: TrainData, *discriminators: PairDiscriminator) -> Stage:
    """The stage that sets the discriminators' scales, from data with random labels."""

    def fit() -> None:
        for discriminator in discriminators:
            u = data.unlabelled(CALIBRATION_BATCH)
            y = torch.randint(data.task.classes, (len(u),), device=data.device)
            fit_weight_norm(discriminator, u, y)

    return Stage.once("calibrate D", fit)


PAIR_PAPER_RECIPE: Recipe = GAN_PAPER_RECIPE | DISCRIMINATOR_PAPER_RECIPE | {
    "pretrain_steps": 18_000, "steps": 600_000, "lr": 1e-3, "decay": 0.7, "final_lr": 0.03,
    "fake_batch": 200, "generated_batch": 100, "true_labelled": 1, "average": 1.7e-4,
    "d_lr": 1e-3, "g_lr": 1e-3, "label_scale": 1.0, "generated_start": 0.3,
}  # fmt: skip
PAIR_CONSISTENCY_PAPER_RECIPE: Recipe = PAIR_PAPER_RECIPE | {
    "steps": 500_000, "lr": 3e-3, "d_lr": 3e-4, "g_lr": 3e-4, "consistency": 100.0, "dropout": 0.5,
    "ramp_end": 0.08, "generated_start": 0.2, "true_labelled": 20, "augment": True,
}  # fmt: skip
PAIR_CONSISTENCY_MLP_RECIPE: Recipe = ON_MLP | {"pretrain_steps": 8000, "steps": 4000}

PAIR_NOTES = (
    "All budgets: all networks are updated together from one forward pass. D's true pairs include "
    "the unlabelled batch with C's pseudo-labels. Where C also tries to fool D, half of that batch "
    "counts as true and the other half as fake.",
    "D has leaky ReLUs and is dense for colour images too.",
    "paper: C keeps one optimiser and batch size throughout, and the learning rate falls linearly.",
    *GAN_NOTES,
    SAMPLING_NOTE,
)
PAIR_CONSISTENCY_NOTE = (
    "C is the shared backbone, and is pretrained without D and G. Its consistency term, which the "
    "authors also use, sends gradient through one of its two passes."
)
