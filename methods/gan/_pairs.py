"""The base of TripleGAN and its descendants, in which D judges pairs (x, y).

Pairs are true, made by a classifier C from a row, or made by a generator G from a label.
"""

from typing import ClassVar, NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan import _generators as generators
from methods.gan._base import Game, Player
from methods.gan._discriminators import CALIBRATION_ROWS, CRITIC_PAPER, Critic, CriticSettings
from methods.info import SAMPLING_NOTE
from methods.losses import consistency_loss
from methods.networks.classifier import forward_concat
from methods.networks.layers import fit_weight_norm, one_hot
from methods.pictures import class_rows, grid
from methods.schedules import gaussian_ramp, ramp
from methods.settings import ON_MLP, Backbone, Batch, Rate, Share

PAPER = generators.PAPER | CRITIC_PAPER | {
    "pretrain_steps": 18_000, "steps": 600_000, "lr": 1e-3, "decay": 0.7, "final_lr": 0.03,
    "fake_batch": 200, "generated_batch": 100, "true_labelled": 1, "average": 1.7e-4,
    "d_lr": 1e-3, "g_lr": 1e-3, "label_scale": 1.0, "generated_start": 0.3,
}  # fmt: skip
DEPARTURES = (
    "All budgets: the players are updated together from one pass. C's unlabelled batch tops up "
    "D's true pairs, except for one half where that is C's move against D.",
    "D has leaky units and is dense for colour images too.",
    "paper: C keeps one optimiser and batch size throughout, and the rate falls linearly.",
    *generators.DEPARTURES,
    SAMPLING_NOTE,
)
CONSISTENT_PAPER = PAPER | {
    "steps": 500_000, "lr": 3e-3, "d_lr": 3e-4, "g_lr": 3e-4, "consistency": 100.0, "dropout": 0.5,
    "ramp_end": 0.08, "generated_start": 0.2, "true_labelled": 20, "augment": True,
}  # fmt: skip
CONSISTENT = (
    "C is the shared backbone, and trains alone before the game. Its consistency term, which the "
    "authors also use, sends gradient through one of its two passes."
)


class PairSettings(CriticSettings):
    steps: PositiveInt = 2000
    beta1: Rate = 0.9
    dropout: Rate = 0.2
    unlabelled_batch: Batch = 96
    pretrain_steps: PositiveInt = 3300
    """Updates of C alone, before the game."""
    label_scale: PositiveFloat = 4.0
    """Length of the one-hot label in D and G. Above 1, they learn to use it sooner."""
    true_labelled: PositiveInt = 16
    """Labelled pairs among D's true ones; half of the unlabelled batch supplies the rest."""
    generated: NonNegativeFloat = 0.1
    """Weight of C's cross-entropy on generated pairs."""
    generated_start: Share = 0.5
    """Progress of the game at which that term starts."""
    generated_batch: PositiveInt = 8
    """Generated pairs that C sees per step, at most `fake_batch`."""


class ConsistentSettings(PairSettings):
    pretrain_steps: PositiveInt = 2300
    steps: PositiveInt = 1300
    unlabelled_batch: Batch = 80
    consistency: NonNegativeFloat = 30.0
    """Final weight of C's consistency term."""
    ramp_end: Share = 0.3
    """Share of all C's updates after which that weight is full."""


class PairCritic(Critic):
    def __init__(self, task: Task, s: PairSettings) -> None:
        super().__init__(task, s, task.classes)
        self.label_scale = s.label_scale

    def forward(self, x: Tensor, side: Tensor | None = None) -> Tensor:
        assert side is not None
        return super().forward(x, self.label_scale * one_hot(side, self.side))


class Shown(NamedTuple):
    """Labelled rows, and unlabelled ones with C's logits for them."""

    x: Tensor
    y: Tensor
    u: Tensor
    logits: Tensor


class Round(NamedTuple):
    """One step's rows: labelled, unlabelled with C's probabilities, and generated from (y_g, z)."""

    x: Tensor
    y: Tensor
    u: Tensor
    p: Tensor
    x_g: Tensor
    y_g: Tensor
    z: Tensor

    def fooling(self, logit: Tensor) -> Tensor:
        """C's loss for D's logits on its move: the gradient is in C's confidence alone."""
        return (self.p[-len(logit) :].max(1).values * F.softplus(-logit.detach())).mean()


class PairGame(Game):
    backbones: ClassVar[tuple[Backbone, ...]] = ("cnn", "mlp", "wrn")
    backbone_recipes = {"mlp": ON_MLP | {"pretrain_steps": 8000, "steps": 4000}}
    generator: generators.Generator

    def __init__(self, settings: PairSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.generator = generators.Generator(task, settings, settings.label_scale)
        self.discriminator = PairCritic(task, settings)

    def regularisers(self, shown: Shown, overall: Tensor, playing: bool) -> Terms:
        """C's terms that need neither D nor G. This default reads ConsistentSettings."""
        s = self.settings
        with torch.no_grad():
            again = self.classifier(shown.u)
        weight = s.consistency * gaussian_ramp(overall, s.ramp_end)
        return {"consistency": weight * consistency_loss(shown.logits, again)}

    def generated_weight(self, progress: Tensor) -> Tensor:
        s = self.settings
        return s.generated * ramp(progress, s.generated_start, s.generated_start)

    def terms(self, r: Round, progress: Tensor) -> dict[str, Terms]:
        """The adversarial terms, by player."""
        raise NotImplementedError

    def players(self) -> dict[str, Player]:
        return {
            "G": Player([self.generator], self.settings.g_lr),
            "D": Player([m for m in self.children() if isinstance(m, Critic)], self.settings.d_lr),
            "C": Player([self.classifier]),
        }

    def preparations(self, data: TrainData) -> list[Stage]:
        def calibrate() -> None:
            for critic in (m for m in self.children() if isinstance(m, PairCritic)):
                u = data.unlabelled(CALIBRATION_ROWS)
                fit_weight_norm(critic, u, self.prior(len(u), data))

        return [Stage.once("calibrate D", calibrate)]

    def prior(self, size: int, data: TrainData) -> Tensor:
        return torch.randint(self.task.classes, (size,), device=data.device)

    def alone(self, data: TrainData, overall: Tensor) -> Terms:
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        labelled, unlabelled = forward_concat(self.classifier, x, u)
        terms = {"cross_entropy": F.cross_entropy(labelled, y)}
        return terms | self.regularisers(Shown(x, y, u, unlabelled), overall, playing=False)

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        y_g, z = self.prior(s.fake_batch, data), self.generator.noise(s.fake_batch)
        x_g = self.generator.draw(z, y_g)
        shown = x_g[: s.generated_batch].detach()
        labelled, unlabelled, generated = forward_concat(self.classifier, x, u, shown)
        losses = self.terms(Round(x, y, u, unlabelled.softmax(1), x_g, y_g, z), progress)
        alpha_p = self.generated_weight(progress)
        losses["C"] = {
            "cross_entropy": F.cross_entropy(labelled, y),
            **self.regularisers(Shown(x, y, u, unlabelled), self.overall(progress), playing=True),
            **losses["C"],
            "c_generated": alpha_p * F.cross_entropy(generated, y_g[: len(shown)]),
        }
        return losses

    def judged(self, critic: PairCritic, r: Round) -> tuple[Tensor, ...]:
        """A critic's logits for the true pairs, C's move and G's."""
        n, half = min(self.settings.true_labelled, len(r.x)), len(r.u) // 2
        x, y = torch.cat([r.x[:n], r.u, r.x_g]), torch.cat([r.y[:n], r.p.argmax(1), r.y_g])
        return critic(x, y).split([n + half, len(r.u) - half, len(r.x_g)])

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        y = class_rows(self.task.classes, data.device)
        return {"samples": grid(self.generator(len(y), y))}
