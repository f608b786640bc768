"""Qi, Zhang, Hu, Edraki, Wang and Hua (2018): a generator that is a chart around each real example.

J = dG(u,z)/dz at z = 0; the fakes are G(u,z)
L_G = ImprovedGAN's + locality * mean (G(u,0) - u)^2 + orthonormality * mean |J^T J - I|
      + label_keeping * mean -log p(y|G(x,0))
L_D = ImprovedGAN's + smoothness * (mean |d log p(y|G(x,z)) / dz| + mean |d log p(k|G(u,z)) / dz|)
the slopes are taken at z = 0, and the means are over all entries, and so over every class k
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.base import Recipe
from methods.gan._base import GANMethod, Losses, OptimiserGroup
from methods.gan.improved_gan import (
    IMPROVED_GAN_CNN_RECIPE,
    IMPROVED_GAN_COLOUR_RECIPE,
    IMPROVED_GAN_NOTES,
    IMPROVED_GAN_PAPER_RECIPE,
    FeatureMatchingSettings,
    discriminate,
    improved_gan_losses,
)
from methods.info import ADAPTED_RECIPE_NOTE
from methods.networks.layers import Pixels, after_first_layer
from methods.networks.pictures import COLUMNS, grid

LOCALIZED_GAN_PAPER_RECIPE: Recipe = {
    name: value
    for name, value in IMPROVED_GAN_PAPER_RECIPE.items()
    if name in FeatureMatchingSettings.model_fields
} | {
    "z": 256, "spread": 0.58, "chart_batch": 100, "directions": 10,
    "locality": 1.0, "orthonormality": 1.0, "label_keeping": 1.0, "smoothness": 1.0,
}  # fmt: skip


class LocalizedSettings(FeatureMatchingSettings):
    steps: PositiveInt = 16_500
    z: PositiveInt = 64
    """Size of the latent: the dimensions of a chart."""
    spread: PositiveFloat = 1.5
    """Sd of the latent in generated examples.
    With a smaller one and a lighter `orthonormality` they become copies of their examples late in a
    run, so tune at full length. At 2 they lose their examples."""
    locality: NonNegativeFloat = 30.0
    """Weight of the distance between an example and the origin of its chart."""
    orthonormality: NonNegativeFloat = 1.0
    """Weight of the penalty on the generator's Jacobian J."""
    label_keeping: NonNegativeFloat = 0.3
    """Weight of the generator's term for keeping a labelled example's class."""
    smoothness: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.1
    """Weight of the discriminator's slopes along the charts."""
    absolute_matching: bool = True
    chart_batch: PositiveInt = 12
    """Examples per step for the locality, orthonormality, label-keeping and smoothness terms."""
    directions: PositiveInt = 2
    """Columns of J that are computed per example, chosen at random; at most `z`."""
    delta: PositiveFloat = 0.1
    """Step of the finite differences."""


class LocalGenerator(nn.Module):
    """G(x, z) = decode(encode(x) + embed_latent(z))."""

    def __init__(self, task: methods.Task, s: LocalizedSettings) -> None:
        super().__init__()
        self.pixels = Pixels(task, s.min_sd)
        self.is_image = task.kind != "vector"
        self.encode = nn.Linear(self.pixels.size, s.generator_widths[0])
        self.embed_latent = nn.Linear(s.z, s.generator_widths[0], bias=False)
        self.decode = after_first_layer(s.generator_widths, self.pixels.size, "silu")

    def forward(self, x: Tensor, z: Tensor) -> Tensor:
        """Charts' points, (points, examples, *shape), for z of (points, examples, latent size)."""
        hidden = self.encode(self.pixels(x)) + self.embed_latent(z)
        output = self.decode(hidden).flatten(0, 1)
        if self.is_image:
            output = output.sigmoid()
        return self.pixels.restore(output).unflatten(0, z.shape[:2])


@methods.register
class LocalizedGAN(GANMethod):
    name = "localized_gan"
    revision = 3
    info = methods.Info(
        title="Localized GAN",
        family="gan",
        idea="Learn a chart of the manifold around each example, and keep the classifier "
        "flat on it.",
        assumption="manifold: the class is constant along its tangents",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            "The terms follow the authors' CIFAR-10 code. G is dense, its latent is Gaussian, and "
            "pixels are in [0, 1]; theirs is convolutional, with a uniform latent and pixels in "
            "[-1, 1].",
            "Derivatives are forward differences with a larger step, and D's noise is off for them "
            "and for label keeping. Each example draws its own coordinates.",
            "quick: the added terms are taken on a few examples, along two coordinates. Locality "
            "weighs more than the authors' 1, which keeps a fake near its example, and label "
            "keeping and smoothness less.",
            ADAPTED_RECIPE_NOTE,
            *IMPROVED_GAN_NOTES,
        ),
        **methods.cite(
            "Qi, Guo-Jun; Zhang, Liheng; Hu, Hao; Edraki, Marzieh; Wang, Jingdong; Hua, Xian-Sheng",
            "Global versus Localized Generative Adversarial Nets",
            "CVPR",
            2018,
        ),
    )
    settings: LocalizedSettings
    budgets = {"smoke": {"steps": 80}, "paper": LOCALIZED_GAN_PAPER_RECIPE}
    backbone_recipes = {"cnn": IMPROVED_GAN_CNN_RECIPE}
    paper_recipes = {
        "cifar10": IMPROVED_GAN_COLOUR_RECIPE | {"steps": 600_000, "average": 1e4 / 600_000},
    }
    controls = {
        "no_unlabelled": {"unlabelled_weight": 0.0, "smoothness": 0.0},
        "no_smoothness": {"smoothness": 0.0},
    }
    tf32 = False

    def __init__(
        self, settings: LocalizedSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone, shared_pass=settings.shared_pass)
        self.generator = LocalGenerator(task, settings)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator], s.lr, s.beta1),
            "C": OptimiserGroup([self.classifier], s.lr, s.beta1),
        }

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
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
        """The terms that this paper adds to ImprovedGAN's."""
        s = self.settings
        directions = min(s.directions, s.z)
        identity = torch.eye(s.z, device=u.device)
        examples = torch.cat([x, u])
        sizes = [len(x), len(u)]

        # On each chart, take the origin and a small step along a few random axes.
        axes = torch.rand(len(examples), s.z, device=u.device).argsort(1)[:, :directions].T
        z_steps = s.delta * identity[axes]  # (directions, examples, latent size)
        z_origin = torch.zeros_like(z_steps[:1])
        points = self.generator(examples, torch.cat([z_origin, z_steps]))
        _, points_u = points.split(sizes, 1)

        # Locality: a chart's origin is its example.
        locality = F.mse_loss(points_u[0], u)

        # Orthonormality of the tangents, which are columns of J, by forward differences.
        tangents = (points_u[1:] - points_u[0]).flatten(2).transpose(0, 1) / s.delta
        gram = tangents @ tangents.mT
        orthonormality = (gram - identity[:directions, :directions]).abs().mean()

        # Classify the charts' points without noise, which would drown the differences.
        with methods.eval_mode(self.classifier):
            log_p = self.classifier(points.flatten(0, 1)).log_softmax(1)
        log_p_x, log_p_u = log_p.unflatten(0, points.shape[:2]).split(sizes, 1)

        # Label keeping: the origin of a labelled example's chart has its class.
        label_keeping = F.nll_loss(log_p_x[0], y)

        # Smoothness: the slopes of the true class, or of every class where there is no label.
        log_p_true = (log_p_x * methods.one_hot(y, self.task.classes)).sum(2)
        slopes_x = (log_p_true[1:] - log_p_true[0]) / s.delta
        slopes_u = (log_p_u[1:] - log_p_u[0]) / s.delta
        return {
            "G": {
                "locality": s.locality * locality,
                "orthonormality": s.orthonormality * orthonormality,
                "label_keeping": s.label_keeping * label_keeping,
            },
            "C": {
                "labelled_smoothness": s.smoothness * slopes_x.abs().mean(),
                "smoothness": s.smoothness * slopes_u.abs().mean(),
            },
        }

    def sample_around(self, x: Tensor, points: int = 1) -> Tensor:
        """Random points on the chart of each example."""
        z = torch.randn(points, len(x), self.settings.z, device=x.device)
        return self.generator(x, self.settings.spread * z).flatten(0, 1)

    def pictures(self, data: methods.TrainData) -> dict[str, Tensor]:
        return {"samples": grid(self.sample_around(data.unlabelled(COLUMNS), COLUMNS))}

    def generate(self, n: int, y: Tensor | None) -> Tensor:
        raise NotImplementedError("its generator only moves around a given example")

    def infer_latent(self, x: Tensor) -> Tensor:
        raise NotImplementedError("each example has a latent space of its own, and is its origin")

    def reconstruct(self, x: Tensor) -> Tensor:
        """G(x, 0)."""
        return self.generator(x, x.new_zeros(1, len(x), self.settings.z))[0]
