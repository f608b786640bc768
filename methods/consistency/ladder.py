"""Rasmus, Valpola, Honkala, Berglund and Raiko (2015): denoise every layer of the classifier.

z_l, z~_l: layer l's normalised pre-activation in a clean and in a noisy pass; z_0 is the input
z^_l = (z~_l - m(t_l)) * v(t_l) + m(t_l), where t_l = normalised V_l z^_(l+1)
m, v = a1 sigmoid(a2 t + a3) + a4 t + a5, per unit
loss = mean -log p~(y|x) + sum_l lambda_l mean((z^_l - mean_l) / sd_l - z_l)^2, by the clean batch
"""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.initial import normal_weights
from methods.networks.layers import CALIBRATION_BATCH, Noise, Pixels
from methods.settings import AS_PUBLISHED, MIN_SD, SHARED_MLP


class LadderSettings(methods.Settings):
    shared_network: ClassVar[dict[str, Any]] = {"widths": SHARED_MLP, "min_sd": MIN_SD}

    steps: PositiveInt = 7500
    lr: PositiveFloat = 2e-2
    widths: methods.Widths = SHARED_MLP
    """Hidden layers of the classifier."""
    unlabelled_batch: methods.Batch = 128
    """Unlabelled examples per step."""
    noise: Annotated[NonNegativeFloat, methods.Search(times=2)] = 0.3
    """Sd of the noise on the input and on each normalised pre-activation."""
    input_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 4000.0
    """lambda of the input.
    A short run needs a far higher one, and a higher learning rate, than the paper's."""
    first_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 20.0
    """lambda of the first hidden layer."""
    upper_weight: NonNegativeFloat = 0.1
    """lambda of each layer above it."""
    separate_statistics: bool = False
    """In the noisy pass, normalise labelled and unlabelled examples apart."""
    labelled_statistics: bool = False
    """After training, take the statistics that predictions use from a clean pass over labelled
    examples. If false, they are running means over unlabelled ones."""
    norm_epsilon: PositiveFloat = 1e-5
    """The constant added to a variance in batch normalisation."""
    authors_init: bool = False
    """Weights start from N(0, 1 / fan-in)."""


class Encoding(NamedTuple):
    logits: Tensor
    z: list[Tensor]
    """The input, and each layer's normalised pre-activation."""
    z_pre: list[Tensor]
    """Each layer's pre-activation before it was normalised."""


class Denoiser(nn.Module):
    """z^ = (z~ - m(t)) * v(t) + m(t), for the top-down signal t."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.a = nn.Parameter(torch.tensor([0.0, 1, 0, 0, 0])[:, None, None].repeat(2, 1, size))

    def forward(self, noisy: Tensor, t: Tensor) -> Tensor:
        m, v = (
            torch.addcmul(a5, a4, t).addcmul(a1, torch.addcmul(a3, a2, t).sigmoid())
            for a1, a2, a3, a4, a5 in self.a.split(5)
        )
        return torch.addcmul(m, noisy - m, v)


@methods.register
class Ladder(methods.Method):
    name = "ladder"
    info = methods.Info(
        title="Ladder network",
        family="consistency",
        idea="Denoise each layer of the classifier with the help of the layer above.",
        assumption="smoothness and clusters: what helps denoising helps classifying",
        components=("encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "quick: labelled and unlabelled examples share the batch statistics of the noisy pass, "
            "and predictions use those of unlabelled examples.",
            "Only the fully connected model is here, not the convolutional one or the Gamma model.",
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Rasmus, Antti; Valpola, Harri; Honkala, Mikko; Berglund, Mathias; Raiko, Tapani",
            "Semi-Supervised Learning with Ladder Networks",
            "NeurIPS",
            2015,
        ),
    )
    settings: LadderSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"steps": 100, "input_weight": 10.0},
        "paper": AS_PUBLISHED | {
            "steps": 90_000, "lr": 2e-3, "decay": 0.33, "widths": (1000, 500, 250, 250, 250),
            "labelled_batch": 100, "unlabelled_batch": 100, "input_weight": 1000.0,
            "first_weight": 10.0, "every_label": True, "separate_statistics": True,
            "labelled_statistics": True, "norm_epsilon": 1e-10, "authors_init": True,
        },
    }  # fmt: skip
    paper_recipes = {"mnist": {}}
    controls = {
        "no_unlabelled": {"input_weight": 0.0, "first_weight": 0.0, "upper_weight": 0.0},
        "no_hidden_denoising": {"first_weight": 0.0, "upper_weight": 0.0},
    }

    def __init__(
        self, settings: LadderSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.pixels = Pixels(task, settings.min_sd)
        sizes = [self.pixels.size, *settings.widths, task.classes]
        self.up = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in pairwise(sizes))
        self.down = nn.ModuleList(nn.Linear(b, a, bias=False) for a, b in pairwise(sizes))
        self.norms = nn.ModuleList(
            nn.BatchNorm1d(size, settings.norm_epsilon, affine=False) for size in sizes[1:]
        )
        self.shifts = nn.ParameterList(torch.zeros(size) for size in sizes[1:])
        self.scale = nn.Parameter(torch.ones(task.classes))
        self.noises = nn.ModuleList(Noise(size, settings.noise) for size in sizes)
        self.denoisers = nn.ModuleList(Denoiser(size) for size in sizes)
        if settings.authors_init:
            normal_weights(self.up, self.down)

    def normalised(self, z: Tensor, sizes: list[int] | None = None) -> Tensor:
        """z, normalised by its batch or, given the `sizes` of its parts, each part by itself."""
        if sizes:
            return torch.cat([self.normalised(part) for part in z.split(sizes)])
        return F.batch_norm(z, None, None, training=True, eps=self.settings.norm_epsilon)

    def encode(self, x: Tensor, noisy: bool, sizes: list[int] | None = None) -> Encoding:
        h = self.noises[0](self.pixels(x)) if noisy else self.pixels(x)
        z, z_pre = [h], []
        for level, layer in enumerate(self.up):
            z_pre.append(layer(h.relu() if level else h))
            if noisy:
                z.append(self.noises[level + 1](self.normalised(z_pre[-1], sizes)))
            else:  # the clean pass also keeps the running statistics for `predict`
                z.append(self.norms[level](z_pre[-1]))
            h = z[-1] + self.shifts[level]
        return Encoding(self.scale * h, z, z_pre)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        n = len(x)

        # The corrupted encoder, and the clean one that gives the denoising targets.
        sizes = [n, len(u)] if s.separate_statistics else None
        corrupted = self.encode(torch.cat([x, u]), noisy=True, sizes=sizes)
        clean = self.encode(u, noisy=False)

        # The decoder, from the top down.
        top_down = corrupted.logits[n:].softmax(1)
        costs = []
        for level in reversed(range(len(clean.z))):
            z_hat = self.denoisers[level](corrupted.z[level][n:], self.normalised(top_down))
            if level:
                top_down = self.down[level - 1](z_hat)
                # Normalise the estimate by the clean batch's statistics.
                mean = clean.z_pre[level - 1].mean(0)
                variance = (clean.z_pre[level - 1] - mean).square().mean(0)
                z_hat = (z_hat - mean) * (variance + s.norm_epsilon).rsqrt()
            costs.append(F.mse_loss(z_hat, clean.z[level]))

        *upper_costs, first_cost, input_cost = costs
        return {
            "cross_entropy": F.cross_entropy(corrupted.logits[:n], y),
            "denoise_input": s.input_weight * input_cost,
            "denoise_first": s.first_weight * first_cost,
            "denoise_upper": s.upper_weight * torch.stack(upper_costs).sum(),
        }

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        @torch.no_grad()
        def take_labelled_statistics() -> None:
            clean = self.encode(data.labelled(CALIBRATION_BATCH)[0], noisy=False)
            for norm, z_pre in zip(self.norms, clean.z_pre, strict=True):
                norm.get_buffer("running_mean").copy_(z_pre.mean(0))
                norm.get_buffer("running_var").copy_(z_pre.var(0))

        stages = super().stages(data)
        if self.settings.labelled_statistics:
            stages.append(
                methods.Stage.once("batch statistics", take_labelled_statistics, predicts=True)
            )
        return stages

    def predict(self, x: Tensor) -> Tensor:
        return self.encode(x, noisy=False).logits.softmax(1)
