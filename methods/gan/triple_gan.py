"""Li, Xu, Zhu and Zhang (2017): a classifier C and a generator G both try to fool D(x,y).

y' = argmax C(u); "true" pairs are labelled ones, topped up with pairs that C labelled
L_D = -log D(true) - 1/2 log(1 - D(G(y,z), y)) - 1/2 log(1 - D(u, y'))
L_G = -1/2 log D(G(y,z), y)
L_C = -log C(y|x) + adversarial/2 * C(y'|u) * -log D(u, y') + generated * -log C(y|G(y,z)) + R_U
R_U = entropy * H(C(u)) + balance * CE(uniform, batch mean of C(u))
C first trains alone on its labelled term and R_U; a moving average of its weights predicts
"""

import math
from itertools import pairwise
from typing import Any, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import PLUMBING, SHORT_RUN, Info, Method, Stage, Terms
from methods.data import Task, TrainData
from methods.parts.backbones import build_classifier, conv_block, convolutional
from methods.parts.generators import DEPARTURES, PAPER, GanSettings, Generator
from methods.parts.layers import Noise, Pixels, WeightNormLinear, fit_weight_norm, one_hot
from methods.parts.losses import entropy
from methods.parts.optim import Adam, Averaged
from methods.parts.pictures import class_rows, grid
from methods.parts.schedules import ramp
from methods.registry import register
from methods.settings import NO_NOISE, Backbone, Batch, Rate, Share, Widths


class TripleGANSettings(GanSettings):
    shared_network: ClassVar[dict[str, Any]] = GanSettings.shared_network | {"authors_cnn": False}

    steps: PositiveInt = 2000
    beta1: Rate = 0.9
    dropout: Rate = 0.2
    unlabelled_batch: Batch = 96
    fake_batch: Batch = 64
    pretrain_steps: PositiveInt = 3300
    """Updates of C alone, before the game."""
    d_lr: PositiveFloat = 1e-2
    """Peak learning rate of D, whose momentum is 0.5."""
    g_lr: PositiveFloat = 2e-3
    """Peak learning rate of G, likewise."""
    discriminator_noise: NonNegativeFloat = 1.5
    """Noise in D, as a multiple of the authors': sd 0.3 on the input and 0.5 on hidden layers."""
    label_scale: PositiveFloat = 4.0
    """Length of the one-hot label in D and G. Above 1, they learn to use it sooner."""
    authors_cnn: bool = False
    """On the cnn backbone, use the authors' MNIST convnet for C."""
    discriminator_widths: Widths = (128, 128)
    """Hidden layers of D."""
    true_labelled: PositiveInt = 16
    """Labelled pairs among D's true ones; half of the unlabelled batch supplies the rest."""
    adversarial: NonNegativeFloat = 0.1
    """Weight of C's adversarial term."""
    generated: NonNegativeFloat = 0.1
    """Weight of C's cross-entropy on generated pairs."""
    generated_start: Share = 0.5
    """Progress of the game at which that term starts."""
    generated_batch: PositiveInt = 8
    """Generated pairs that C sees per step, at most `fake_batch`."""
    entropy: NonNegativeFloat = 1.0
    """Weight of the entropy of C on unlabelled rows."""
    entropy_ramp: Share = 0.3
    """Share of all C's updates over which that weight rises from zero."""
    balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term in the game."""
    pretrain_balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term before the game."""


class PairDiscriminator(nn.Module):
    """The logit of D(x,y): a noisy weight-normalised MLP with y joined to every layer."""

    def __init__(self, task: Task, s: TripleGANSettings) -> None:
        super().__init__()
        self.classes, self.pixels = task.classes, Pixels(task, s.min_sd)
        self.label_scale = s.label_scale
        sizes = [self.pixels.size, *s.discriminator_widths]
        self.noises = nn.ModuleList(
            Noise(n, s.discriminator_noise * (0.5 if i else 0.3)) for i, n in enumerate(sizes)
        )
        self.layers = nn.ModuleList(
            WeightNormLinear(n + task.classes, m) for n, m in pairwise(sizes)
        )
        self.layers.append(WeightNormLinear(sizes[-1] + task.classes, 1, train_scale=True))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        h, label = self.pixels(x), self.label_scale * one_hot(y, self.classes)
        for depth, (noise, layer) in enumerate(zip(self.noises, self.layers, strict=True)):
            h = layer(torch.cat([noise(F.leaky_relu(h, 0.2) if depth else h), label], 1))
        return h[:, 0]


def authors_layers(channels: int) -> list[nn.Module]:
    def pool() -> list[nn.Module]:
        return [nn.MaxPool2d(2, ceil_mode=True), nn.Dropout(0.5)]

    return [
        *conv_block(channels, 32, 5), *pool(),
        *conv_block(32, 64, 3), *conv_block(64, 64, 3), *pool(),
        *conv_block(64, 128, 3), *conv_block(128, 128, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(),
    ]  # fmt: skip


@register
class TripleGAN(Method):
    name = "triple_gan"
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
            SHORT_RUN,
            "quick: C is the shared cnn with augmentation and spends most of its updates before "
            "the game. R_U is ramped up and weighs more, and the adversarial term weighs less. "
            "G learns the classes in so short a game, but little variety within them.",
            "All budgets: the three players are updated together from one pass. Half of C's "
            "unlabelled batch tops up D's true pairs, and the other half is C's move.",
            "D has leaky units and is dense for colour images too. R_U is the confidence term on "
            "every dataset; for CIFAR-10 the authors use a consistency term.",
            "paper: C keeps one optimiser and batch size throughout, the rate falls linearly, and "
            "C's last layer has no L2 penalty.",
            *DEPARTURES,
            PLUMBING,
        ),
    )
    settings_type = TripleGANSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"pretrain_steps": 60, "steps": 40},
        "paper": PAPER | {
            "pretrain_steps": 18_000, "steps": 600_000, "lr": 1e-3, "decay": 0.7, "final_lr": 0.03,
            "authors_cnn": True, "discriminator_widths": (1000, 500, 250, 250, 250),
            "fake_batch": 200, "generated_batch": 100, "true_labelled": 1, "average": 1.7e-4,
            "adversarial": 1.0, "entropy": 0.3, "entropy_ramp": 0.0, "balance": 1e-3,
            "pretrain_balance": 0.3, "d_lr": 1e-3, "g_lr": 1e-3, "discriminator_noise": 1.0,
            "label_scale": 1.0, "generated_start": 0.3,
        },
    }  # fmt: skip
    backbone_recipes = {
        "mlp": NO_NOISE | {
            "pretrain_steps": 10_000, "steps": 6000,
            "norm": "weight", "input_noise": 0.5, "hidden_noise": 0.5, "lr": 6e-3,
        }
    }  # fmt: skip

    def __init__(self, settings: TripleGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        self.classifier = (
            convolutional(task, s, authors_layers(task.shape[0]), 128)
            if s.authors_cnn and backbone == "cnn"
            else build_classifier(task, s, backbone)
        )
        self.averaged = Averaged(self.classifier, s.average * s.steps)
        self.generator = Generator(task, s, s.label_scale)
        self.discriminator = PairDiscriminator(task, s)

    def stages(self, data: TrainData) -> list[Stage]:
        s = self.settings
        game = s.model_copy(update={"beta1": 0.5})
        self.c_optimiser = Adam(self.classifier.parameters(), s)
        self.update_average = self.averaged.following(self.classifier)
        self.d_optimiser = Adam(self.discriminator.parameters(), game, s.d_lr)
        self.g_optimiser = Adam(self.generator.parameters(), game, s.g_lr)
        early = s.pretrain_steps / (s.pretrain_steps + s.steps)  # C has one schedule over both

        def pretrain(progress: Tensor) -> Terms:
            (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
            labelled, unlabelled = self.classifier(torch.cat([x, u])).split([len(x), len(u)])
            terms = self.own_terms(labelled, y, unlabelled, s.pretrain_balance, early * progress)
            return self.update_classifier(terms, early * progress)

        def calibrate() -> None:
            fit_weight_norm(self.discriminator, data.unlabelled(500), self.prior(500, data))

        def play(progress: Tensor) -> Terms:
            overall = early + (1 - early) * progress
            c_terms, d_terms, g_terms = self.losses(data, progress, overall)
            # G's gradient passes through D, so G moves before D does.
            log = self.g_optimiser.minimise(g_terms, progress, keep_graph=True)
            log |= self.d_optimiser.minimise(d_terms, progress)
            return log | self.update_classifier(c_terms, overall)

        return [
            *self.calibration(data),
            Stage("pretrain", s.pretrain_steps, pretrain),
            Stage.once("calibrate D", calibrate),
            Stage("game", s.steps, play),
        ]

    def prior(self, size: int, data: TrainData) -> Tensor:
        return torch.randint(self.task.classes, (size,), device=data.device)

    def update_classifier(self, terms: Terms, overall: Tensor) -> Terms:
        log = self.c_optimiser.minimise(terms, overall)
        self.update_average()
        return log

    def own_terms(
        self, labelled: Tensor, y: Tensor, unlabelled: Tensor, balance: float, overall: Tensor
    ) -> Terms:
        """The part of L_C that needs neither D nor G, from C's logits."""
        s = self.settings
        log_mean = unlabelled.log_softmax(1).logsumexp(0) - math.log(len(unlabelled))
        return {
            "cross_entropy": F.cross_entropy(labelled, y),
            "entropy": s.entropy * ramp(overall, 0, s.entropy_ramp) * entropy(unlabelled).mean(),
            "balance": -balance * log_mean.mean(),
        }

    def losses(
        self, data: TrainData, progress: Tensor, overall: Tensor
    ) -> tuple[Terms, Terms, Terms]:
        """The terms of C, D and G, from one pass through each."""
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        y_g = self.prior(s.fake_batch, data)
        x_g = self.generator(s.fake_batch, y_g)
        rows = [x, u, x_g[: s.generated_batch].detach()]
        labelled, unlabelled, generated = self.classifier(torch.cat(rows)).split(
            [len(r) for r in rows]
        )
        confidence, guess = unlabelled.softmax(1).max(1)

        n, half = min(s.true_labelled, len(x)), len(u) // 2
        scores = self.discriminator(torch.cat([x[:n], u, x_g]), torch.cat([y[:n], guess, y_g]))
        d_true, d_c, d_g = scores.split([n + half, len(u) - half, len(x_g)])

        fooled = (confidence[half:] * F.softplus(-d_c.detach())).mean()
        alpha_p = s.generated * ramp(progress, s.generated_start, s.generated_start)
        c_terms = self.own_terms(labelled, y, unlabelled, s.balance, overall) | {
            "c_adversarial": s.adversarial / 2 * fooled,
            "c_generated": alpha_p * F.cross_entropy(generated, y_g[: len(generated)]),
        }
        d_terms = {
            "d_true": F.softplus(-d_true).mean(),
            "d_classified": F.softplus(d_c).mean() / 2,
            "d_generated": F.softplus(d_g).mean() / 2,
        }
        return c_terms, d_terms, {"g_adversarial": F.softplus(-d_g).mean() / 2}

    def predict(self, x: Tensor) -> Tensor:
        return self.averaged(x).softmax(1)

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        y = class_rows(self.task.classes, data.device)
        return {"samples": grid(self.generator(len(y), y))}
