"""What TripleGAN and its relatives share. Their discriminator D judges pairs (x, y).

A pair is true, or labelled by the classifier C, or generated from a label by the generator G.
"""

from typing import Annotated, NamedTuple

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from methods.base import Method, Recipe, Stage, Terms
from methods.data import TrainData
from methods.gan._base import DISCRIMINATOR_PAPER_RECIPE, GAN_NOTES, GAN_PAPER_RECIPE
from methods.gan._conditional import ConditionalSettings
from methods.gan._networks import Discriminator, Generator
from methods.info import SAMPLING_NOTE
from methods.losses import consistency_loss
from methods.networks.classifier import Classifier, forward_concat, frozen_statistics
from methods.networks.layers import CALIBRATION_BATCH, fit_weight_norm, one_hot
from methods.settings import ON_MLP, Batch, Rate, Search, Share
from methods.training.schedules import gaussian_ramp

PENALTY_BATCH = 32  # real pairs in the gradient penalty, and as many generated ones


class PairSettings(ConditionalSettings):
    steps: PositiveInt = 4500
    beta1: Rate = 0.9
    dropout: Rate = 0.2
    unlabelled_batch: Batch = 96
    pretrain_steps: NonNegativeInt = 800
    """Updates of the classifier alone, before adversarial training."""
    gradient_penalty: NonNegativeFloat = 0.5
    """Weight of the squared norm of D's gradient in x, which keeps G's samples varied."""
    true_labelled: PositiveInt = 16
    """Labelled pairs among the discriminator's true pairs. The rest are pseudo-labelled."""
    generated: Annotated[NonNegativeFloat, Search(times=3)] = 0.1
    """Weight of the classifier's cross-entropy on generated pairs."""
    generated_start: Share = 0.5
    """Progress of adversarial training at which the term on generated pairs starts."""
    generated_batch: PositiveInt = 8
    """Generated pairs that the classifier sees per step, at most `fake_batch`."""
    consistency: Annotated[NonNegativeFloat, Search(times=3)] = 0.0
    """Final weight of the classifier's consistency term."""
    ramp_end: Share = 0.3
    """Share of the classifier's updates, pretraining included, after which that weight is full."""
    separate_statistics: bool = False
    """In the game, the classifier normalises labelled, unlabelled and generated examples apart,
    and the generated ones leave no trace in the statistics that predictions use."""


class PairConsistencySettings(PairSettings):
    """For a classifier that relies on the consistency term."""

    pretrain_steps: NonNegativeInt = 800
    steps: PositiveInt = 2800
    unlabelled_batch: Batch = 80
    consistency: NonNegativeFloat = 30.0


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

    seen_by_c = x_g[: s.generated_batch].detach()
    if s.separate_statistics:
        logits_x, logits_u = classifier(x), classifier(u)
        with frozen_statistics(classifier):
            logits_g = classifier(seen_by_c)
    else:
        logits_x, logits_u, logits_g = forward_concat(classifier, x, u, seen_by_c)
    return PairBatch(x, y, u, z, y_g, x_g, logits_x, logits_u, logits_g)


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


def gradient_penalty(batch: PairBatch, s: PairSettings, *discriminators: nn.Module) -> Terms:
    """D's term for a small gradient in x, on some pseudo-labelled and some generated pairs."""
    if not s.gradient_penalty:
        return {}
    x = torch.cat([batch.u[:PENALTY_BATCH], batch.x_g[:PENALTY_BATCH].detach()]).requires_grad_()
    y = torch.cat([batch.logits_u[:PENALTY_BATCH].argmax(1), batch.y_g[:PENALTY_BATCH]])
    squared_norms = []
    for discriminator in discriminators:
        (gradient,) = torch.autograd.grad(discriminator(x, y).sum(), x, create_graph=True)
        squared_norms.append(gradient.square().sum() / len(x))
    return {"d_penalty": s.gradient_penalty * torch.stack(squared_norms).sum()}


def consistency(
    classifier: Classifier, u: Tensor, logits_u: Tensor, s: PairSettings, progress: Tensor
) -> Terms:
    """C should agree with a second pass over u, which has other noise and augmentation."""
    if not s.consistency:
        return {}
    with torch.no_grad():
        target_logits = classifier(u)
    weight = s.consistency * gaussian_ramp(progress, s.ramp_end)
    return {"consistency": weight * consistency_loss(logits_u, target_logits)}


def pair_calibration(data: TrainData, *discriminators: nn.Module) -> Stage:
    """The stage that sets any weight-normalised scales, from data with random labels."""

    def fit() -> None:
        for discriminator in discriminators:
            if isinstance(discriminator, Discriminator) and discriminator.bounded:
                continue
            u = data.unlabelled(CALIBRATION_BATCH)
            y = torch.randint(data.task.classes, (len(u),), device=data.device)
            fit_weight_norm(discriminator, u, y)

    return Stage.once("calibrate D", fit)


PAIR_PAPER_RECIPE: Recipe = GAN_PAPER_RECIPE | DISCRIMINATOR_PAPER_RECIPE | {
    "pretrain_steps": 18_000, "steps": 600_000, "lr": 1e-3, "decay": 0.7, "final_lr": 0.03,
    "fake_batch": 200, "generated_batch": 100, "true_labelled": 1, "average": 1.7e-4,
    "d_lr": 1e-3, "g_lr": 1e-3, "label_scale": 1.0, "generated_start": 0.3,
    "projection": False, "gradient_penalty": 0.0,
}  # fmt: skip
PAIR_CONSISTENCY_PAPER_RECIPE: Recipe = PAIR_PAPER_RECIPE | {
    "steps": 500_000, "lr": 3e-3, "d_lr": 3e-4, "g_lr": 3e-4, "consistency": 100.0, "dropout": 0.5,
    "ramp_end": 0.08, "generated_start": 0.2, "true_labelled": 20, "augment": True,
}  # fmt: skip
PAIR_CONSISTENCY_MLP_RECIPE: Recipe = ON_MLP | {"pretrain_steps": 4000, "steps": 6000}

SHARED_PASS_NOTE = (
    "all networks are updated together from one forward pass. D's true pairs include the "
    "unlabelled batch with C's pseudo-labels. Where C also tries to fool D, half of that batch "
    "counts as true and the other half as fake."
)
PROJECTION_NOTE = (
    "quick: D is a projection discriminator without noise, and has a gradient penalty. Both are "
    "later inventions, which let G learn varied examples of each class in a short game."
)
PAIR_NOTES = (
    f"All budgets: {SHARED_PASS_NOTE}",
    PROJECTION_NOTE,
    "D has leaky ReLUs and is dense for colour images too. G centres z, and on colour images takes "
    "the label at its first layer only.",
    "paper: C keeps one optimiser and batch size throughout, and the learning rate falls linearly.",
    *GAN_NOTES,
    SAMPLING_NOTE,
)
PAIR_CONSISTENCY_NOTE = (
    "C is the shared backbone, and is pretrained without D and G. Its consistency term, which the "
    "authors also use, sends gradient through one of its two passes."
)
