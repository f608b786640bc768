"""What TripleGAN and its relatives share. Their discriminator D judges pairs (x, y).

A pair is true, or labelled by the classifier C, or generated from a label by the generator G.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, NamedTuple

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.labelled import LabelledAugment
from methods.base import Recipe
from methods.gan._base import DISCRIMINATOR_PAPER_RECIPE, GAN_NOTES, GAN_PAPER_RECIPE, GANMethod
from methods.gan._conditional import ConditionalSettings, build_discriminator, build_generator
from methods.info import SAMPLING_NOTE
from methods.networks.classifier import frozen_statistics
from methods.networks.layers import CALIBRATION_BATCH, fit_weight_norm
from methods.settings import ON_MLP

PENALTY_BATCH = 32  # real pairs in the gradient penalty, and as many generated ones


class PairSettings(ConditionalSettings):
    steps: PositiveInt = 4500
    beta1: methods.Rate = 0.9
    dropout: methods.Rate = 0.2
    unlabelled_batch: methods.Batch = 96
    strong: Annotated[methods.Share, methods.Only("cnn")] = 0.0
    """Share of each labelled batch that C sees strongly augmented. D's true pairs are plain."""
    pretrain_steps: NonNegativeInt = 800
    """Updates of the classifier alone, before adversarial training.
    The generator needs thousands of adversarial steps, so lengthen `steps` rather than these."""
    gradient_penalty: NonNegativeFloat = 0.5
    """Weight of the squared norm of D's gradient in x, which keeps G's samples varied."""
    true_labelled: PositiveInt = 16
    """Labelled pairs among the discriminator's true pairs. The rest are pseudo-labelled."""
    generated: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.1
    """Weight of the classifier's cross-entropy on generated pairs."""
    generated_start: methods.Share = 0.5
    """Progress of adversarial training at which the term on generated pairs starts."""
    generated_batch: PositiveInt = 8
    """Generated pairs that the classifier sees per step, at most `fake_batch`."""
    consistency: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.0
    """Final weight of the classifier's consistency term."""
    ramp_end: methods.Share = 0.3
    """Share of the classifier's updates, pretraining included, after which that weight is full."""
    separate_statistics: bool = False
    """In the game, the classifier normalises labelled, unlabelled and generated examples apart,
    and the generated ones leave no trace in the statistics that predictions use."""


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
    """The logits of the first `generated_batch` of x_g. They send no gradient to G."""


class PairGAN(GANMethod):
    """The base of the GANs with a classifier C, a generator G(z, y) and a discriminator D(x, y)."""

    settings: PairSettings
    backbones: ClassVar[tuple[methods.Backbone, ...]] = ("cnn", "mlp", "wrn")
    is_conditional = True

    def __init__(
        self,
        settings: PairSettings,
        task: methods.Task,
        backbone: methods.Backbone,
        shared_pass: bool = True,
    ) -> None:
        super().__init__(settings, task, backbone, settings.pretrain_steps, shared_pass)
        self.augment_labelled = LabelledAugment(task, settings, backbone)
        self.generator = build_generator(task, settings)
        self.discriminator = build_discriminator(task, settings)

    def classify(
        self, classifier: methods.Classifier, x: Tensor, u: Tensor, *generated: Tensor
    ) -> Sequence[Tensor]:
        """The logits of each batch, from one pass unless the settings say `separate_statistics`."""
        x = self.augment_labelled(x)
        if not self.settings.separate_statistics:
            return methods.forward_concat(classifier, x, u, *generated)
        logits_x, logits_u = classifier(x), classifier(u)
        with frozen_statistics(classifier):
            return logits_x, logits_u, *map(classifier, generated)

    def draw_batch(self, data: methods.TrainData) -> PairBatch:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        y_g = torch.randint(self.task.classes, (s.fake_batch,), device=data.device)
        z = self.generator.sample_latent(s.fake_batch)
        x_g = self.generator(z, y_g)

        logits = self.classify(self.classifier, x, u, x_g[: s.generated_batch].detach())
        return PairBatch(x, y, u, z, y_g, x_g, *logits)

    @torch.no_grad()
    def log_generator(self, batch: PairBatch) -> None:
        """Logs how varied G's samples are, and whether C sees their labels in them."""
        classes = self.task.classes
        self.log("sample_variance", within_class_variance(batch.x_g, batch.y_g, classes))
        self.log("real_variance", within_class_variance(batch.x, batch.y, classes))
        self.log("sample_agreement", batch.logits_g.argmax(1) == batch.y_g[: len(batch.logits_g)])

    def gradient_penalty(self, batch: PairBatch, *discriminators: nn.Module) -> methods.Terms:
        """D's term for a small gradient in x, on some pseudo-labelled and some generated pairs."""
        s, n = self.settings, PENALTY_BATCH
        if not s.gradient_penalty:
            return {}
        x = torch.cat([batch.u[:n], batch.x_g[:n].detach()]).requires_grad_()
        y = torch.cat([batch.logits_u[:n].argmax(1), batch.y_g[:n]])
        squared_norms = []
        for discriminator in discriminators:
            (gradient,) = torch.autograd.grad(discriminator(x, y).sum(), x, create_graph=True)
            squared_norms.append(gradient.square().sum() / len(x))
        return {"d_penalty": s.gradient_penalty * torch.stack(squared_norms).sum()}

    def consistency(self, u: Tensor, logits_u: Tensor, progress: Tensor) -> methods.Terms:
        """C's term for agreeing with a second pass over u, with other noise and augmentation."""
        s = self.settings
        if not s.consistency:
            return {}
        with torch.no_grad():
            target_logits = self.classifier(u)
        weight = s.consistency * methods.gaussian_ramp(progress, s.ramp_end)
        return {"consistency": weight * methods.consistency_loss(logits_u, target_logits)}

    def pretrain_loss(self, data: methods.TrainData, classifier_progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        logits_x, logits_u = methods.forward_concat(self.classifier, self.augment_labelled(x), u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            **self.consistency(u, logits_u, classifier_progress),
        }

    def preparations(self, data: methods.TrainData) -> list[methods.Stage]:
        return [self.pair_calibration(data, self.discriminator)]

    def pair_calibration(
        self, data: methods.TrainData, *discriminators: nn.Module
    ) -> methods.Stage:
        """The stage that sets any weight-normalised scales, from data with random labels."""

        def fit() -> None:
            if self.settings.bounded_discriminator and not self.settings.projection:
                return  # its scales stay at 1
            for discriminator in discriminators:
                u = data.unlabelled(CALIBRATION_BATCH)
                y = torch.randint(self.task.classes, (len(u),), device=data.device)
                fit_weight_norm(discriminator, u, y)

        return methods.Stage.once("calibrate D", fit)


def within_class_variance(x: Tensor, y: Tensor, classes: int) -> Tensor:
    """The pooled, unbiased variance about the class means, summed over features."""
    members = methods.one_hot(y, classes)
    counts = members.sum(0)
    means = members.T @ x.flatten(1) / counts.clamp(min=1)[:, None]
    squares = (x.flatten(1) - members @ means).square().sum()
    return squares / (len(x) - (counts > 0).sum())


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
PAIR_CONSISTENCY_MLP_RECIPE: Recipe = ON_MLP | {"pretrain_steps": 6000, "steps": 8000}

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
    "D has leaky ReLUs and, without discriminator_channels, is dense for colour images too. G "
    "centres z, and on colour images takes the label at its first layer only.",
    "paper: C keeps one optimiser and batch size throughout, and the learning rate falls linearly.",
    *GAN_NOTES,
    SAMPLING_NOTE,
)
PAIR_CONSISTENCY_NOTE = (
    "C is the shared backbone, and is pretrained without D and G. Its consistency term, which the "
    "authors also use, sends gradient through one of its two passes."
)
