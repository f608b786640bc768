"""Kumar, Sattigeri and Fletcher (2017): ImprovedGAN made invariant to a BiGAN's tangents.

the BiGAN (G', E, D') has a third, fake pair, so that reconstructions keep their class:
L_D' = -log D'(u, E(u)) - 1/2 log(1 - D'(G'(z), z)) - 1/2 log(1 - D'(G'(E(u)), E(u)))
G' and E match the mean features in D' of the fake pairs to those of the real ones
L_D = ImprovedGAN's + tangent |p(u + t) - p(u)|^2 + jacobian |p(u + r) - p(u)|^2,
      for steps t along a tangent of G' at E(u), and r in a random direction
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan._base import Player
from methods.gan._discriminators import CRITIC_PAPER, Critic, CriticSettings, Encoder, centred
from methods.gan._generators import Generator
from methods.gan.improved_gan import (
    ON_CNN,
    SALIMANS,
    SHARED_DEPARTURES,
    ImprovedGAN,
    ImprovedGANSettings,
    Seen,
)
from methods.info import ADAPTED_RECIPE_NOTE, SECONDARY_SOURCE_NOTE, Info, cite
from methods.losses import bce_fake, bce_real, feature_matching
from methods.networks.classifier import eval_mode, eval_no_grad, forward_concat
from methods.networks.layers import unit_norm
from methods.pictures import COLUMNS, grid
from methods.registry import register
from methods.settings import Backbone, Batch, Widths


class AugmentedBiGANSettings(ImprovedGANSettings, CriticSettings):
    steps: PositiveInt = 5300
    discriminator_widths: Widths = (128,)
    discriminator_noise: NonNegativeFloat = 0.7
    bigan_batch: Batch = 32
    """Rows per step for the BiGAN and the two penalties, at most `unlabelled_batch`."""
    tangent: NonNegativeFloat = 1.0
    """Weight of the change along a tangent."""
    jacobian: NonNegativeFloat = 1.0
    """Weight of the change in a random direction."""
    delta: PositiveFloat = 1.0
    """Length of both steps."""


@register
class AugmentedBiGAN(ImprovedGAN):
    name = "augmented_bigan"
    revision = 2
    info = Info(
        title="Augmented BiGAN",
        family="gan",
        idea="Keep ImprovedGAN's classifier flat along the tangents of a BiGAN's generator.",
        assumption="manifold: the class is constant along its tangents",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            "The BiGAN is dense and trains beside the classifier, which has a generator of its "
            "own. A tangent follows a random direction of the code, not a leading singular one.",
            SECONDARY_SOURCE_NOTE,
            ADAPTED_RECIPE_NOTE,
            *SHARED_DEPARTURES,
        ),
        **cite(
            "Kumar, Abhishek; Sattigeri, Prasanna; Fletcher, P. Thomas",
            "Semi-supervised Learning with GANs: Manifold Invariance with Improved Inference",
            "NeurIPS",
            2017,
        ),
    )
    settings_type = AugmentedBiGANSettings
    budgets = {
        "smoke": {"steps": 80},
        "paper": SALIMANS | CRITIC_PAPER | {"bigan_batch": 100, "d_lr": 1e-3, "g_lr": 1e-3},
    }
    backbone_recipes = {"cnn": ON_CNN | {"steps": 1700}}
    tf32 = False

    def __init__(self, settings: AugmentedBiGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.decoder, self.encoder = Generator(task, settings), Encoder(task, settings, settings.z)
        self.critic = Critic(task, settings, settings.z)

    def players(self) -> dict[str, Player]:
        return {
            "E": Player([self.decoder, self.encoder], self.settings.g_lr),
            "D": Player([self.critic], self.settings.d_lr),
        } | super().players()

    def preparations(self, data: TrainData) -> list[Stage]:
        return [self.critic.calibration(data)]

    def terms(
        self, labelled: Seen, y: Tensor, real: Seen, fake: Seen, progress: Tensor
    ) -> dict[str, Terms]:
        s, losses = self.settings, super().terms(labelled, y, real, fake, progress)
        u = real.x[: s.bigan_batch]
        code = self.encoder(u).sigmoid()
        codes = torch.cat([self.decoder.noise(len(u)), code])
        rows = torch.cat([u, self.decoder.draw(codes)])
        scores, features = self.critic.judge(rows, centred(torch.cat([code, codes])))
        true, drawn, rebuilt = scores.chunk(3)
        with eval_no_grad(self.decoder):
            here, near = forward_concat(
                self.decoder.draw, code, code + 0.01 * torch.randn_like(code)
            )
        t, r = s.delta * unit_norm(near - here), s.delta * unit_norm(torch.randn_like(u))
        with eval_mode(self.classifier):
            p, along, off = self.classifier(torch.cat([u, u + t, u + r])).softmax(1).chunk(3)
        losses["C"]["tangent"] = s.tangent * (along - p).square().sum(1).mean()
        losses["C"]["jacobian"] = s.jacobian * (off - p).square().sum(1).mean()
        losses["E"] = {"pair_matching": feature_matching(features[len(u) :], features[: len(u)])}
        losses["D"] = {
            "d_true": bce_real(true),
            "d_drawn": bce_fake(drawn) / 2,
            "d_rebuilt": bce_fake(rebuilt) / 2,
        }
        return losses

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": grid(self.decoder(COLUMNS**2))}
