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
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.base import Recipe
from methods.gan._base import GAN_NOTES, Losses
from methods.gan._conditional import forward_pairs
from methods.gan._convnet import mnist_convnet
from methods.gan._pairs import (
    PAIR_PAPER_RECIPE,
    PROJECTION_NOTE,
    SHARED_PASS_NOTE,
    PairBatch,
    PairGAN,
    PairSettings,
)
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.losses import log_marginal
from methods.settings import NO_NOISE

TRIPLE_GAN_PAPER_RECIPE: Recipe = PAIR_PAPER_RECIPE | {
    "authors_cnn": True, "adversarial": 1.0, "entropy": 0.3, "entropy_ramp": 0.0, "balance": 1e-3,
    "pretrain_balance": 0.3, "pretrain_steps": 3600, "pretrain_batch": 500, "pretrain_lr": 3e-4,
    "shared_pass": False, "generated_batch": 200, "geometric_decay": True,
    "unpadded": True, "authors_init": True, "head_l2": 1e-4, "separate_statistics": True,
    "bounded_discriminator": True, "generator_weight_norm": True, "centred_z": False,
}  # fmt: skip
TRIPLE_GAN_COLOUR_RECIPE: Recipe = {
    "authors_cnn": False, "pretrain_steps": 0, "adversarial": 0.01, "generated_start": 0.2,
    "d_lr": 3e-4, "g_lr": 3e-4, "labelled_batch": 200, "unlabelled_batch": 200, "dropout": 0.5,
    "head_l2": 0.0, "bounded_discriminator": False,
}  # fmt: skip
TRIPLE_GAME_NOTES = (
    f"quick: {SHARED_PASS_NOTE}",
    PROJECTION_NOTE,
    "quick: G centres z, and C keeps one optimiser and batch size throughout.",
    "Without discriminator_channels, D is dense for colour images too. There G takes the label at "
    "its first layer only. The label joins G's output layer outside its weight normalisation, "
    "and the labels of generated pairs are drawn at random, not in equal numbers.",
    *GAN_NOTES,
    SAMPLING_NOTE,
)


class TripleGANSettings(PairSettings):
    shared_network: ClassVar[dict[str, Any]] = PairSettings.shared_network | {"authors_cnn": False}

    generated_batch: PositiveInt = 16
    authors_cnn: bool = False
    """On the cnn backbone, use the authors' MNIST convnet as the classifier."""
    adversarial: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.5
    """Weight of the classifier's adversarial term."""
    entropy: NonNegativeFloat = 1.0
    """Final weight of the classifier's entropy on unlabelled examples."""
    entropy_ramp: methods.Share = 0.3
    """Share of the classifier's updates, pretraining included, after which that weight is full."""
    balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term in adversarial training."""
    pretrain_balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term in pretraining."""
    pretrain_batch: methods.Batch | None = None
    """Unlabelled examples per step of pretraining; null for `unlabelled_batch`."""
    pretrain_lr: PositiveFloat | None = None
    """Pretraining has an Adam of its own, with this constant rate and a momentum of 0.9. If null,
    it takes the first steps of the classifier's schedule."""
    shared_pass: bool = True
    """Update all three networks from one forward pass, rather than in turn from fresh batches."""
    true_unlabelled: methods.Batch = 400
    """Pseudo-labelled pairs among the discriminator's true pairs, without `shared_pass`."""
    unpadded: bool = False
    """The first and third convolutions of the authors' convnet have no padding, on images of at
    least 16 pixels a side."""
    authors_init: bool = False
    """The authors' convnet starts from weights of sd 0.05, and 0.01 in its last layer."""
    head_l2: NonNegativeFloat = 0.0
    """Weight of the sum of the squared weights of the classifier's last layer."""


@methods.register
class TripleGAN(PairGAN):
    name = "triple_gan"
    revision = 3
    info = methods.Info(
        title="TripleGAN",
        family="gan",
        idea="A classifier and a conditional generator both make pairs to fool a discriminator.",
        assumption="generative and low density: model p(x,y), and predict with confidence",
        components=("generator", "discriminator", "classifier"),
        **methods.cite(
            "Li, Chongxuan; Xu, Kun; Zhu, Jun; Zhang, Bo",
            "Triple Generative Adversarial Nets",
            "NeurIPS",
            2017,
        ),
        departures=(
            SHORT_RUN_NOTE,
            "quick: C is the shared cnn with augmentation. R_U is ramped up, and weighs more: "
            "its entropy 3 times, and its class balance 1,000 times, as much as the authors'. The "
            "adversarial term weighs half as much.",
            "paper: on SVHN and CIFAR-10, C is the shared backbone, without an L2 penalty, and "
            "nothing is ZCA-whitened.",
            *TRIPLE_GAME_NOTES,
        ),
    )
    settings: TripleGANSettings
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
            "true_unlabelled": 180, "input_dropout": 0.2,
        },
        "cifar10": TRIPLE_GAN_COLOUR_RECIPE | {
            "steps": 500_000, "lr": 3e-3, "true_labelled": 40, "true_unlabelled": 160,
            "entropy": 0.0, "balance": 0.0, "consistency": 100.0, "ramp_end": 0.08, "augment": True,
        },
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

    def __init__(
        self, settings: TripleGANSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone, settings.shared_pass)

    def pretraining_optimiser(self) -> methods.Adam | None:
        s = self.settings
        if s.pretrain_lr is None:
            return None
        parameters = nn.ModuleList(self.optimiser_groups()["C"].networks).parameters()
        constant = s.model_copy(update={"beta1": 0.9, "warmup": 0.0, "decay": 0.0})
        return methods.Adam(parameters, constant, s.pretrain_lr)

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        batch = self.draw_batch(data)
        self.log_generator(batch)
        return self.triple_gan_losses(batch, progress)

    def triple_gan_losses(self, batch: PairBatch, progress: Tensor) -> Losses:
        s = self.settings
        confidence, pseudo_label = batch.logits_u.softmax(1).max(1)

        # Labels are few, so in a shared pass half of the pseudo-labelled pairs count as true. The
        # rest are C's.
        half = len(batch.u) // 2 if s.shared_pass else 0
        x_true = torch.cat([batch.x[: s.true_labelled], batch.u[:half]])
        y_true = torch.cat([batch.y[: s.true_labelled], pseudo_label[:half]])
        d_true, d_classified, d_generated = forward_pairs(
            self.discriminator,
            (x_true, y_true),
            (batch.u[half:], pseudo_label[half:]),
            (batch.x_g, batch.y_g),
        )

        discriminator_loss = self.discriminator_loss(batch, d_true, d_classified, d_generated)
        generator_loss = self.generator_loss(d_generated)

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
            **self.consistency(batch.u, batch.logits_u, classifier_progress),
            "c_adversarial": s.adversarial / 2 * reinforce,
            "c_generated": s.generated * (progress >= s.generated_start) * generated,
            **self.head_penalty(),
        }
        return {"D": discriminator_loss, "G": generator_loss, "C": classifier_loss}

    def discriminator_loss(
        self, batch: PairBatch, d_true: Tensor, d_classified: Tensor, d_generated: Tensor
    ) -> methods.Terms:
        """L_D: accept the true pairs, and reject C's and G's."""
        return {
            "d_true": methods.bce_real(d_true),
            "d_classified": methods.bce_fake(d_classified) / 2,
            "d_generated": methods.bce_fake(d_generated) / 2,
            **self.gradient_penalty(batch, self.discriminator),
        }

    def generator_loss(self, d_generated: Tensor) -> methods.Terms:
        """L_G: have the generated pairs accepted."""
        return {"g_adversarial": methods.bce_real(d_generated) / 2}

    def turn(self, name: str, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        if name == "D":
            return self.discriminator_turn(data)
        if name == "G":
            y_g = torch.randint(self.task.classes, (self.settings.fake_batch,), device=data.device)
            x_g = self.generator.sample(len(y_g), y_g)
            return self.generator_loss(self.discriminator(x_g, y_g))
        return super().turn(name, data, progress)

    def discriminator_turn(self, data: methods.TrainData) -> methods.Terms:
        """L_D, with true pairs from an unlabelled batch of their own."""
        s = self.settings
        with torch.no_grad():
            batch = self.draw_batch(data)
            u_true = data.unlabelled(s.true_unlabelled)
            x_true = torch.cat([batch.x[: s.true_labelled], u_true])
            y_true = torch.cat([batch.y[: s.true_labelled], self.classifier(u_true).argmax(1)])

        classified, generated = (batch.u, batch.logits_u.argmax(1)), (batch.x_g, batch.y_g)
        logits = forward_pairs(self.discriminator, (x_true, y_true), classified, generated)
        return self.discriminator_loss(batch, *logits)

    def head_penalty(self) -> methods.Terms:
        if not self.settings.head_l2:
            return {}
        matrix = next(self.classifier.head.parameters())
        return {"head_l2": self.settings.head_l2 * matrix.square().sum()}

    def confidence_loss(
        self, logits_u: Tensor, balance_weight: float, classifier_progress: Tensor
    ) -> methods.Terms:
        """R_U: be confident of each unlabelled example, and use all classes equally."""
        s = self.settings
        entropy_weight = s.entropy * methods.ramp(classifier_progress, 0, s.entropy_ramp)
        return {
            "entropy": entropy_weight * methods.entropy(logits_u).mean(),
            "balance": -balance_weight * log_marginal(logits_u).mean(),
        }

    def pretrain_loss(self, data: methods.TrainData, classifier_progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.pretrain_batch or s.unlabelled_batch)
        logits_x, logits_u = self.classify(self.classifier, x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            **self.confidence_loss(logits_u, s.pretrain_balance, classifier_progress),
            **self.consistency(u, logits_u, classifier_progress),
            **self.head_penalty(),
        }

    def build_classifier(self) -> methods.Classifier:
        s = self.settings
        if s.authors_cnn and self.backbone == "cnn":
            return mnist_convnet(self.task, s, s.unpadded, s.authors_init)
        return methods.build_classifier(self.task, s, self.backbone)
