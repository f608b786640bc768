"""Qi, Zhang, Hu, Edraki, Wang and Hua (2018): a generator that is a chart around each real row.

J = dG(u,z)/dz at z = 0; the fakes are G(u,z)
L_G = ImprovedGAN's + locality |G(u,0) - u|^2 + orthonormality |J^T J - I|^2
      + label_keeping * -log p(y|G(x,z))
L_D = ImprovedGAN's + smoothness * sum_k |d log p(k|G(u,z)) / dz|^2 at z = 0
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import Terms
from methods.data import Task, TrainData
from methods.gan.improved_gan import (
    ON_CNN,
    SALIMANS,
    SHARED_DEPARTURES,
    ImprovedGAN,
    ImprovedGANSettings,
    Seen,
)
from methods.info import ADAPTED_RECIPE_NOTE, SECONDARY_SOURCE_NOTE, Info, cite
from methods.networks.classifier import eval_mode
from methods.networks.layers import Pixels, after_first_layer
from methods.pictures import COLUMNS, grid
from methods.registry import register


class LocalizedSettings(ImprovedGANSettings):
    steps: PositiveInt = 6500
    z: PositiveInt = 10
    """Dimensions of a chart."""
    spread: PositiveFloat = 15.0
    """Sd of z in the fakes."""
    locality: NonNegativeFloat = 0.1
    """Weight of G's distance from its row at z = 0."""
    orthonormality: NonNegativeFloat = 0.1
    """Weight of the penalty on J."""
    label_keeping: NonNegativeFloat = 0.001
    """Weight of G's term for keeping a labelled row's class."""
    smoothness: NonNegativeFloat = 0.001
    """Weight of D's gradient along the charts."""
    chart_batch: PositiveInt = 12
    """Rows per step at which those four terms are taken."""
    directions: PositiveInt = 2
    """Random coordinates of z per row whose columns of J are found, at most `z`."""
    delta: PositiveFloat = 0.1
    """Step of the finite differences."""


class Charts(nn.Module):
    """G(x, z) = decode(encode(x) + z's image)."""

    def __init__(self, task: Task, s: LocalizedSettings) -> None:
        super().__init__()
        self.pixels, self.images = Pixels(task, s.min_sd), task.kind != "vector"
        self.encode = nn.Linear(self.pixels.size, s.generator_widths[0])
        self.move = nn.Linear(s.z, s.generator_widths[0], bias=False)
        self.decode = after_first_layer(s.generator_widths, self.pixels.size, "silu")

    def forward(self, x: Tensor, z: Tensor) -> Tensor:
        """`z` is (points, rows, size), and the result (points, rows, *shape)."""
        out = self.decode(self.encode(self.pixels(x)) + self.move(z)).flatten(0, 1)
        return self.pixels.restore(out.sigmoid() if self.images else out).unflatten(0, z.shape[:2])


@register
class LocalizedGAN(ImprovedGAN):
    name = "localized_gan"
    revision = 2
    info = Info(
        title="Localized GAN",
        family="gan",
        idea="Learn a chart of the manifold around each row, and keep the classifier flat on it.",
        assumption="manifold: the class is constant along its tangents",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            "G is dense. Derivatives are forward differences along a few random coordinates, on a "
            "few rows, with D's noise off.",
            "quick: the fakes lie five times further out on their charts. At the authors' "
            "distance, the small noisy D cannot tell them from real rows.",
            SECONDARY_SOURCE_NOTE,
            ADAPTED_RECIPE_NOTE,
            *SHARED_DEPARTURES,
        ),
        **cite(
            "Qi, Guo-Jun; Zhang, Liheng; Hu, Hao; Edraki, Marzieh; Wang, Jingdong; Hua, Xian-Sheng",
            "Global versus Localized Generative Adversarial Nets",
            "CVPR",
            2018,
        ),
    )
    settings_type = LocalizedSettings
    budgets = {
        "smoke": {"steps": 80},
        "paper": SALIMANS | {"spread": 3.0, "chart_batch": 64, "directions": 8},
    }
    backbone_recipes = {"cnn": ON_CNN | {"steps": 1900}}
    tf32 = False

    def build_generator(self) -> nn.Module:
        return Charts(self.task, self.settings)

    def around(self, x: Tensor, points: int = 1) -> Tensor:
        z = torch.randn(points, len(x), self.settings.z, device=x.device)
        return self.generator(x, self.settings.spread * z).flatten(0, 1)

    def fakes(self, u: Tensor) -> Tensor:
        return self.around(u[: self.settings.fake_batch])

    def terms(
        self, labelled: Seen, y: Tensor, real: Seen, fake: Seen, progress: Tensor
    ) -> dict[str, Terms]:
        s, losses = self.settings, super().terms(labelled, y, real, fake, progress)
        u, x, count = real.x[: s.chart_batch], labelled.x[: s.chart_batch], min(s.directions, s.z)
        axes = torch.rand(len(u), s.z, device=u.device).argsort(1)[:, :count].T
        eye = torch.eye(s.z, device=u.device)
        points = self.generator(u, F.pad(s.delta * eye[axes], (0, 0, 0, 0, 1, 0)))
        j = (points[1:] - points[0]).flatten(2).transpose(0, 1) / s.delta
        with eval_mode(self.classifier):
            shown = torch.cat([self.around(x), points.flatten(0, 1).detach()])
            log_p = self.classifier(shown).log_softmax(1)
        along = log_p[len(x) :].unflatten(0, points.shape[:2])
        slopes = ((along[1:] - along[0]) / s.delta).square().sum(2).mean()
        bent = (j @ j.mT - eye[:count, :count]).square().sum((1, 2)).mean()
        losses["C"]["smoothness"] = s.smoothness * s.z * slopes
        losses["G"] |= {
            "locality": s.locality * (points[0] - u).square().sum() / len(u),
            "orthonormality": s.orthonormality * bent,
            "label_keeping": s.label_keeping * F.nll_loss(log_p[: len(x)], y[: len(x)]),
        }
        return losses

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": grid(self.around(data.unlabelled(COLUMNS), COLUMNS))}
