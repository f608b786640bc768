"""Li, Xu, Zhu and Zhang (2017): a classifier C and a generator G both try to fool D(x,y).

y' = argmax C(u); "true" pairs are the labelled ones and some that C has pseudo-labelled
L_D = -log D(true) - 1/2 log(1 - D(u, y')) - 1/2 log(1 - D(G(y,z), y))
      + gradient_penalty * |dD/dx|^2, on the logit
L_G = -1/2 log D(G(y,z), y)
L_C = -log C(y|x) + R_U + adversarial/2 * C(y'|u) * -log D(u, y') + generated * -log C(y|G(y,z))
R_U = entropy * H(C(u)) + balance * CE(uniform, batch mean of C(u)); on CIFAR-10 it is
      consistency * ramp(t) * |C(a(u)) - C(a'(u))|^2 / K instead
C is pretrained on its labelled term and R_U; an EMA of its weights predicts
"""

from typing import Annotated, Any, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import Recipe, Stage, Terms
from methods.data import Task, TrainData
from methods.ema import EMA
from methods.gan._base import GANMethod, Losses, OptimiserGroup
from methods.gan._conditional import build_discriminator, build_generator, forward_pairs
from methods.gan._pairs import (
    PAIR_NOTES,
    PAIR_PAPER_RECIPE,
    PairBatch,
    PairSettings,
    consistency,
    draw_pair_batch,
    gradient_penalty,
    log_generator,
    pair_calibration,
)
from methods.info import SHORT_RUN_NOTE, Info
from methods.losses import bce_fake, bce_real, entropy, log_marginal
from methods.networks.architectures import conv_block
from methods.networks.classifier import Classifier, build_classifier, convolutional, forward_concat
from methods.registry import register
from methods.schedules import ramp
from methods.search import Search
from methods.settings import NO_NOISE, Backbone, Share

TRIPLE_GAN_PAPER_RECIPE: Recipe = PAIR_PAPER_RECIPE | {
    "authors_cnn": True, "adversarial": 1.0, "entropy": 0.3, "entropy_ramp": 0.0, "balance": 1e-3,
    "pretrain_balance": 0.3,
}  # fmt: skip
TRIPLE_GAN_COLOUR_RECIPE: Recipe = {
    "authors_cnn": False, "pretrain_steps": 0, "adversarial": 0.01, "generated_start": 0.2,
    "d_lr": 3e-4, "g_lr": 3e-4, "labelled_batch": 200, "unlabelled_batch": 200, "dropout": 0.5,
}  # fmt: skip


class TripleGANSettings(PairSettings):
    shared_network: ClassVar[dict[str, Any]] = PairSettings.shared_network | {"authors_cnn": False}

    generated_batch: PositiveInt = 16
    authors_cnn: bool = False
    """On the cnn backbone, use the authors' MNIST convnet as the classifier."""
    adversarial: Annotated[NonNegativeFloat, Search(times=3)] = 0.5
    """Weight of the classifier's adversarial term."""
    entropy: NonNegativeFloat = 1.0
    """Final weight of the classifier's entropy on unlabelled examples."""
    entropy_ramp: Share = 0.3
    """Share of the classifier's updates, pretraining included, after which that weight is full."""
    balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term in adversarial training."""
    pretrain_balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term in pretraining."""


@register
class TripleGAN(GANMethod):
    name = "triple_gan"
    revision = 3
    info = Info(
        title="TripleGAN",
        family="gan",
        year=2017,
        idea="A classifier and a conditional generator both make pairs to fool a discriminator.",
        assumption="generative and low density: model p(x,y), and predict with confidence",
        components=("generator", "discriminator", "classifier"),
        citation="Li, Xu, Zhu and Zhang. Triple Generative Adversarial Nets. NeurIPS 2017.",
        bibtex="""@inproceedings{li2017triple,
  title = {Triple Generative Adversarial Nets},
  author = {Li, Chongxuan and Xu, Kun and Zhu, Jun and Zhang, Bo},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2017}
}""",
        departures=(
            SHORT_RUN_NOTE,
            "quick: C is the shared cnn with augmentation. R_U is ramped up, and weighs more: "
            "its entropy 3 times, and its class balance 1,000 times, as much as the authors'. The "
            "adversarial term weighs half as much.",
            "paper: on SVHN and CIFAR-10, C is the shared backbone, and nothing is ZCA-whitened.",
            "paper: C's last layer has no L2 penalty.",
            *PAIR_NOTES,
        ),
    )
    settings: TripleGANSettings
    settings_type = TripleGANSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {"smoke": {"pretrain_steps": 60, "steps": 40}, "paper": TRIPLE_GAN_PAPER_RECIPE}
    backbone_recipes = {
        "mlp": NO_NOISE | {
            "pretrain_steps": 6000, "steps": 8000,
            "norm": "weight", "input_noise": 0.5, "hidden_noise": 0.5, "lr": 6e-3,
        }
    }  # fmt: skip
    paper_recipes = {
        "mnist": {},
        "svhn": TRIPLE_GAN_COLOUR_RECIPE | {
            "steps": 366_000, "lr": 3e-4, "generated": 0.03, "true_labelled": 20,
            "input_dropout": 0.2,
        },
        "cifar10": TRIPLE_GAN_COLOUR_RECIPE | {
            "steps": 500_000, "lr": 3e-3, "true_labelled": 40, "augment": True,
            "entropy": 0.0, "balance": 0.0, "consistency": 100.0, "ramp_end": 0.08,
        },
    }  # fmt: skip
    vector_recipe = {
        "steps": 800, "pretrain_steps": 200, "swap_noise": 0.154, "input_noise": 0.12,
        "hidden_noise": 0.0868, "lr": 0.00205, "d_lr": 0.000785, "g_lr": 0.00114,
        "generated": 0.232, "adversarial": 0.248,
    }  # fmt: skip
    controls = {
        "no_unlabelled": {
            "adversarial": 0.0,
            "generated": 0.0,
            "entropy": 0.0,
            "consistency": 0.0,
            "balance": 0.0,
            "pretrain_balance": 0.0,
        },
        "no_game": {"adversarial": 0.0, "generated": 0.0},
    }

    def __init__(self, settings: TripleGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone, pretrain_steps=settings.pretrain_steps)
        self.classifier = self.build_classifier()
        self.ema = EMA(self.classifier, settings.average * settings.steps)
        self.generator = build_generator(task, settings)
        self.discriminator = build_discriminator(task, settings)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator], s.g_lr, beta1=0.5),
            "D": OptimiserGroup([self.discriminator], s.d_lr, beta1=0.5),
            "C": OptimiserGroup([self.classifier], s.lr, beta1=s.beta1),
        }

    def losses(self, data: TrainData, progress: Tensor) -> Losses:
        batch = draw_pair_batch(data, self.classifier, self.generator, self.settings)
        log_generator(self, batch)
        return self.triple_gan_losses(batch, progress)

    def triple_gan_losses(self, batch: PairBatch, progress: Tensor) -> Losses:
        s = self.settings
        confidence, pseudo_label = batch.logits_u.softmax(1).max(1)

        # Labels are few, so half of the pseudo-labelled pairs count as true. The rest are C's.
        half = len(batch.u) // 2
        x_true = torch.cat([batch.x[: s.true_labelled], batch.u[:half]])
        y_true = torch.cat([batch.y[: s.true_labelled], pseudo_label[:half]])
        d_true, d_classified, d_generated = forward_pairs(
            self.discriminator,
            (x_true, y_true),
            (batch.u[half:], pseudo_label[half:]),
            (batch.x_g, batch.y_g),
        )

        # L_D: accept the true pairs, and reject C's and G's.
        discriminator_loss = {
            "d_true": bce_real(d_true),
            "d_classified": bce_fake(d_classified) / 2,
            "d_generated": bce_fake(d_generated) / 2,
            **gradient_penalty(batch, s, self.discriminator),
        }

        # L_G: have the generated pairs accepted.
        generator_loss = {"g_adversarial": bce_real(d_generated) / 2}

        # A label has no gradient. As in REINFORCE, weight C(y'|u) by the cost -log D(u, y').
        cost = F.softplus(-d_classified.detach())
        reinforce = (confidence[half:] * cost).mean()

        # Once G has had time to learn, its pairs are further labelled data for C.
        generated = F.cross_entropy(batch.logits_g, batch.y_g[: s.generated_batch])

        # L_C: the labelled term, R_U, and those two.
        classifier_progress = self.classifier_progress(progress)
        classifier_loss = {
            "cross_entropy": F.cross_entropy(batch.logits_x, batch.y),
            **self.confidence_loss(batch.logits_u, s.balance, classifier_progress),
            **consistency(self.classifier, batch.u, batch.logits_u, s, classifier_progress),
            "c_adversarial": s.adversarial / 2 * reinforce,
            "c_generated": s.generated * (progress >= s.generated_start) * generated,
        }
        return {"D": discriminator_loss, "G": generator_loss, "C": classifier_loss}

    def confidence_loss(
        self, logits_u: Tensor, balance_weight: float, classifier_progress: Tensor
    ) -> Terms:
        """R_U: be confident of each unlabelled example, and use all classes equally."""
        s = self.settings
        entropy_weight = s.entropy * ramp(classifier_progress, 0, s.entropy_ramp)
        return {
            "entropy": entropy_weight * entropy(logits_u).mean(),
            "balance": -balance_weight * log_marginal(logits_u).mean(),
        }

    def pretrain_loss(self, data: TrainData, classifier_progress: Tensor) -> Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        logits_x, logits_u = forward_concat(self.classifier, x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            **self.confidence_loss(logits_u, s.pretrain_balance, classifier_progress),
            **consistency(self.classifier, u, logits_u, s, classifier_progress),
        }

    def preparations(self, data: TrainData) -> list[Stage]:
        return [pair_calibration(data, self.discriminator)]

    def build_classifier(self) -> Classifier:
        if self.settings.authors_cnn and self.backbone == "cnn":
            return convolutional(self.task, self.settings, _authors_layers(self.task.shape[0]), 128)
        return build_classifier(self.task, self.settings, self.backbone)

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": self.generator.sample_grid()}


def _authors_layers(channels: int) -> list[nn.Module]:
    def pool() -> list[nn.Module]:
        return [nn.MaxPool2d(2, ceil_mode=True), nn.Dropout(0.5)]

    return [
        *conv_block(channels, 32, 5), *pool(),
        *conv_block(32, 64, 3), *conv_block(64, 64, 3), *pool(),
        *conv_block(64, 128, 3), *conv_block(128, 128, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(),
    ]  # fmt: skip
