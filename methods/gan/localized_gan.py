"""Qi, Zhang, Hu, Edraki, Wang and Hua (2018): a generator that is a chart around each real example.

J = dG(u,z)/dz at z = 0; the fakes are G(u,z)
L_G = ImprovedGAN's + locality |G(u,0) - u|^2 + orthonormality |J^T J - I|^2
      + label_keeping * -log p(y|G(x,z))
L_D = ImprovedGAN's + smoothness * sum_k |d log p(k|G(u,z)) / dz|^2 at z = 0
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import Recipe
from methods.data import Task, TrainData
from methods.ema import EMA
from methods.gan._base import GANMethod, Losses, OptimiserGroup
from methods.gan.improved_gan import (
    IMPROVED_GAN_CNN_RECIPE,
    IMPROVED_GAN_NOTES,
    IMPROVED_GAN_PAPER_RECIPE,
    FeatureMatchingSettings,
    discriminate,
    improved_gan_losses,
)
from methods.info import ADAPTED_RECIPE_NOTE, SECONDARY_SOURCE_NOTE, Info, cite
from methods.networks.classifier import build_classifier, eval_mode
from methods.networks.layers import Pixels, after_first_layer
from methods.pictures import COLUMNS, grid
from methods.registry import register
from methods.settings import Backbone

LOCALIZED_GAN_PAPER_RECIPE: Recipe = {
    name: value
    for name, value in IMPROVED_GAN_PAPER_RECIPE.items()
    if name != "generator_activation"
} | {"spread": 3.0, "chart_batch": 64, "directions": 8}


class LocalizedSettings(FeatureMatchingSettings):
    steps: PositiveInt = 6500
    z: PositiveInt = 10
    """Size of the latent: the dimensions of a chart."""
    spread: PositiveFloat = 15.0
    """Sd of the latent in generated examples."""
    locality: NonNegativeFloat = 0.1
    """Weight of the distance between an example and the origin of its chart."""
    orthonormality: NonNegativeFloat = 0.1
    """Weight of the penalty on the generator's Jacobian J."""
    label_keeping: NonNegativeFloat = 0.001
    """Weight of the generator's term for keeping a labelled example's class."""
    smoothness: NonNegativeFloat = 0.001
    """Weight of the discriminator's gradient along the charts."""
    chart_batch: PositiveInt = 12
    """Examples per step for the locality, orthonormality, label-keeping and smoothness terms."""
    directions: PositiveInt = 2
    """Columns of J that are computed per example, chosen at random; at most `z`."""
    delta: PositiveFloat = 0.1
    """Step of the finite differences."""


class LocalGenerator(nn.Module):
    """G(x, z) = decode(encode(x) + embed_latent(z))."""

    def __init__(self, task: Task, s: LocalizedSettings) -> None:
        super().__init__()
        self.pixels = Pixels(task, s.min_sd)
        self.is_image = task.kind != "vector"
        self.encode = nn.Linear(self.pixels.size, s.generator_widths[0])
        self.embed_latent = nn.Linear(s.z, s.generator_widths[0], bias=False)
        self.decode = after_first_layer(s.generator_widths, self.pixels.size, "silu")

    def forward(self, x: Tensor, z: Tensor) -> Tensor:
        """`z` is (points, examples, latent size), and the result (points, examples, *shape)."""
        hidden = self.encode(self.pixels(x)) + self.embed_latent(z)
        output = self.decode(hidden).flatten(0, 1)
        if self.is_image:
            output = output.sigmoid()
        return self.pixels.restore(output).unflatten(0, z.shape[:2])


@register
class LocalizedGAN(GANMethod):
    name = "localized_gan"
    revision = 3
    info = Info(
        title="Localized GAN",
        family="gan",
        idea="Learn a chart of the manifold around each example, and keep the classifier "
        "flat on it.",
        assumption="manifold: the class is constant along its tangents",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            "G is dense. Derivatives are forward differences along a few random coordinates, on a "
            "few examples, with D's noise off.",
            "quick: the fakes lie five times further out on their charts. At the authors' "
            "distance, the small noisy D cannot tell them from real examples.",
            SECONDARY_SOURCE_NOTE,
            ADAPTED_RECIPE_NOTE,
            *IMPROVED_GAN_NOTES,
        ),
        **cite(
            "Qi, Guo-Jun; Zhang, Liheng; Hu, Hao; Edraki, Marzieh; Wang, Jingdong; Hua, Xian-Sheng",
            "Global versus Localized Generative Adversarial Nets",
            "CVPR",
            2018,
        ),
    )
    settings: LocalizedSettings
    settings_type = LocalizedSettings
    budgets = {"smoke": {"steps": 80}, "paper": LOCALIZED_GAN_PAPER_RECIPE}
    backbone_recipes = {"cnn": IMPROVED_GAN_CNN_RECIPE | {"steps": 1900}}
    controls = {
        "no_unlabelled": {"unlabelled_weight": 0.0, "smoothness": 0.0},
        "no_smoothness": {"smoothness": 0.0},
    }
    tf32 = False

    def __init__(self, settings: LocalizedSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone, shared_pass=settings.shared_pass)
        self.classifier = build_classifier(task, settings, backbone)
        self.ema = EMA(self.classifier, settings.average * settings.steps)
        self.generator = LocalGenerator(task, settings)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator], s.lr, beta1=s.beta1),
            "C": OptimiserGroup([self.classifier], s.lr, beta1=s.beta1),
        }

    def losses(self, data: TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x_g = self.sample_around(u[: s.fake_batch])
        labelled, real, fake = discriminate(self.classifier, x, u, x_g)
        losses = improved_gan_losses(labelled, y, real, fake, s, self.task)

        size = s.chart_batch
        chart_losses = self.chart_losses(x[:size], y[:size], u[:size])
        return {name: losses[name] | chart_losses[name] for name in losses}

    def chart_losses(self, x: Tensor, y: Tensor, u: Tensor) -> Losses:
        """The four terms that this paper adds to ImprovedGAN's."""
        s = self.settings
        directions = min(s.directions, s.z)
        identity = torch.eye(s.z, device=u.device)

        # On each chart, take the origin and a small step along a few random axes.
        axes = torch.rand(len(u), s.z, device=u.device).argsort(1)[:, :directions].T
        z_steps = s.delta * identity[axes]  # (directions, examples, latent size)
        z_origin = torch.zeros_like(z_steps[:1])
        points = self.generator(u, torch.cat([z_origin, z_steps]))

        # Locality: a chart's origin is its example.
        locality = s.locality * (points[0] - u).square().sum() / len(u)

        # Orthonormality of the tangents, which are columns of J, by forward differences.
        tangents = (points[1:] - points[0]).flatten(2).transpose(0, 1) / s.delta
        gram = tangents @ tangents.mT
        orthonormality = (gram - identity[:directions, :directions]).square().sum((1, 2)).mean()

        # Classify, without noise, samples around the labelled examples and the charts' points.
        with eval_mode(self.classifier):
            inputs = torch.cat([self.sample_around(x), points.flatten(0, 1).detach()])
            log_p = self.classifier(inputs).log_softmax(1)

        # Label keeping: a sample has the class of the example that it was drawn around.
        label_keeping = F.nll_loss(log_p[: len(x)], y)

        # Smoothness: the squared slope along one axis, which times z estimates the sum over all.
        log_p_points = log_p[len(x) :].unflatten(0, points.shape[:2])
        slopes = (log_p_points[1:] - log_p_points[0]) / s.delta
        smoothness = slopes.square().sum(2).mean()
        return {
            "G": {
                "locality": locality,
                "orthonormality": s.orthonormality * orthonormality,
                "label_keeping": s.label_keeping * label_keeping,
            },
            "C": {"smoothness": s.smoothness * s.z * smoothness},
        }

    def sample_around(self, x: Tensor, points: int = 1) -> Tensor:
        """Random points on the chart of each example."""
        z = torch.randn(points, len(x), self.settings.z, device=x.device)
        return self.generator(x, self.settings.spread * z).flatten(0, 1)

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": grid(self.sample_around(data.unlabelled(COLUMNS), COLUMNS))}
