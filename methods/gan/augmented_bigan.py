"""Kumar, Sattigeri and Fletcher (2017): ImprovedGAN made invariant to a BiGAN's tangents.

the BiGAN (G', E, D') has a third, fake pair, so that reconstructions keep their class:
L_D' = -log D'(u, E(u)) - 1/2 log(1 - D'(G'(z), z)) - 1/2 log(1 - D'(G'(E(u)), E(u)))
G' and E match the mean features in D' of the fake pairs to those of the real ones
L_D = ImprovedGAN's + tangent |p(u + t) - p(u)|^2 + jacobian |p(u + r) - p(u)|^2,
      for steps t along a tangent of G' at E(u), and r in a random direction
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

import methods
from methods.gan._base import DISCRIMINATOR_PAPER_RECIPE, Losses, OptimiserGroup
from methods.gan._networks import (
    Discriminator,
    DiscriminatorSettings,
    Generator,
    LatentEncoder,
    centre_latent,
)
from methods.gan.improved_gan import (
    IMPROVED_GAN_CNN_RECIPE,
    IMPROVED_GAN_NOTES,
    IMPROVED_GAN_PAPER_RECIPE,
    ImprovedGAN,
    ImprovedGANSettings,
    improved_gan_losses,
)
from methods.info import ADAPTED_RECIPE_NOTE, SECONDARY_SOURCE_NOTE
from methods.networks.layers import unit_norm

LATENT_STEP = 0.01  # sd of the finite difference that finds a tangent


class AugmentedBiGANSettings(ImprovedGANSettings, DiscriminatorSettings):
    discriminator_widths: methods.Widths = (128,)
    discriminator_noise: NonNegativeFloat = 0.7
    bigan_batch: methods.Batch = 32
    """Examples per step for the BiGAN and the two penalties, at most `unlabelled_batch`."""
    tangent: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of the change in the prediction after a step along a tangent."""
    jacobian: NonNegativeFloat = 1.0
    """Weight of the change in the prediction after a step in a random direction."""
    delta: PositiveFloat = 1.0
    """Length of the step along a tangent, and of the random one."""


@methods.register
class AugmentedBiGAN(ImprovedGAN):
    name = "augmented_bigan"
    revision = 3
    info = methods.Info(
        title="Augmented BiGAN",
        family="gan",
        idea="Keep ImprovedGAN's classifier flat along the tangents of a BiGAN's generator.",
        assumption="manifold: the class is constant along its tangents",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            "The BiGAN is dense and trains beside the classifier, which has a generator of its "
            "own. A tangent follows a random direction of the latent, not a leading singular one.",
            SECONDARY_SOURCE_NOTE,
            ADAPTED_RECIPE_NOTE,
            *IMPROVED_GAN_NOTES,
        ),
        **methods.cite(
            "Kumar, Abhishek; Sattigeri, Prasanna; Fletcher, P. Thomas",
            "Semi-supervised Learning with GANs: Manifold Invariance with Improved Inference",
            "NeurIPS",
            2017,
        ),
    )
    settings: AugmentedBiGANSettings
    inherits_recipes = False
    budgets = {
        "smoke": {"steps": 80},
        "paper": IMPROVED_GAN_PAPER_RECIPE | DISCRIMINATOR_PAPER_RECIPE | {
            "bigan_batch": 100, "d_lr": 1e-3, "g_lr": 1e-3,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": IMPROVED_GAN_CNN_RECIPE}
    controls = {
        "no_unlabelled": {"unlabelled_weight": 0.0, "tangent": 0.0, "jacobian": 0.0},
        "no_tangent": {"tangent": 0.0},
        "no_jacobian": {"jacobian": 0.0},
    }
    tf32 = False

    def __init__(
        self, settings: AugmentedBiGANSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.decoder = Generator(task, settings)  # G'
        self.encoder = LatentEncoder(task, settings, settings.z)
        self.discriminator = Discriminator(task, settings, settings.z)  # D'

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "E": OptimiserGroup([self.decoder, self.encoder], s.g_lr),
            "D": OptimiserGroup([self.discriminator], s.d_lr),
            **super().optimiser_groups(),
        }

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x_g = self.generator.sample(s.fake_batch)
        labelled, real, fake = self.discriminate(x, u, x_g)
        losses = improved_gan_losses(labelled, y, real, fake, s, self.task)

        u_bigan = u[: s.bigan_batch]
        z_u = self.encoder(u_bigan).sigmoid()
        losses |= self.bigan_losses(u_bigan, z_u)
        losses["C"] |= self.invariance_loss(u_bigan, z_u)
        return losses

    def bigan_losses(self, u: Tensor, z_u: Tensor) -> Losses:
        # The fake pairs are samples, (G'(z), z), and reconstructions, (G'(E(u)), E(u)).
        z_fake = torch.cat([self.decoder.sample_latent(len(u)), z_u])
        x_fake = self.decoder(z_fake)

        # D' judges them beside the real pairs, (u, E(u)).
        logits, features = self.discriminator.logits_and_features(
            torch.cat([u, x_fake]), centre_latent(torch.cat([z_u, z_fake]))
        )
        d_real, d_sampled, d_reconstructed = logits.chunk(3)
        return {
            "D": {
                "d_true": methods.bce_real(d_real),
                "d_drawn": methods.bce_fake(d_sampled) / 2,
                "d_rebuilt": methods.bce_fake(d_reconstructed) / 2,
            },
            "E": {
                "pair_matching": methods.feature_matching(features[len(u) :], features[: len(u)])
            },
        }

    def invariance_loss(self, u: Tensor, z_u: Tensor) -> methods.Terms:
        s = self.settings

        # A tangent is the direction in which G' moves after a small random step from E(u).
        with methods.eval_no_grad(self.decoder):
            z_near = z_u + LATENT_STEP * torch.randn_like(z_u)
            decoded, decoded_near = methods.forward_concat(self.decoder, z_u, z_near)
        tangent_step = s.delta * unit_norm(decoded_near - decoded)
        random_step = s.delta * unit_norm(torch.randn_like(u))

        # Neither step should change the prediction.
        with methods.eval_mode(self.classifier):
            logits = self.classifier(torch.cat([u, u + tangent_step, u + random_step]))
        p, p_tangent, p_random = logits.softmax(1).chunk(3)
        return {
            "tangent": s.tangent * (p_tangent - p).square().sum(1).mean(),
            "jacobian": s.jacobian * (p_random - p).square().sum(1).mean(),
        }

    def preparations(self, data: methods.TrainData) -> list[methods.Stage]:
        return [self.discriminator.calibration(data)]

    def generate(self, n: int, y: Tensor | None) -> Tensor:
        """Samples of the BiGAN's G', not of the classifier's own generator."""
        return self.decoder.sample(n)

    def infer_latent(self, x: Tensor) -> Tensor:
        return self.encoder(x).sigmoid()

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.decoder(self.infer_latent(x))
