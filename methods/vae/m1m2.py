"""Kingma, Rezende, Mohamed and Welling (2014), the stacked model M1+M2.

model p(y) p(z2) p(z1|y,z2) p(x|z1)
1. fit M1's VAE without labels, freeze it, and keep the dimensions of z1 that it uses
2. fit M2 with a fresh z1 ~ q(z1|x) in place of x, and a Gaussian p(z1|y,z2)
predict: q(y|z1) at the mean of q(z1|x)
"""

from dataclasses import replace

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE, Info
from methods.networks.layers import fit_weight_norm
from methods.pictures import COLUMNS, grid
from methods.registry import register
from methods.settings import Backbone, Rate, Share, Widths
from methods.vae import m2
from methods.vae._autoencoder import DEPARTURES, PAPER, SMOKE, Autoencoder, AutoencoderSettings
from methods.vae.m1 import KINGMA


class M1M2Settings(m2.M2Settings, AutoencoderSettings):
    steps: PositiveInt = 10_000
    m1_steps: PositiveInt = 13_000
    lr: PositiveFloat = 6e-3
    decay: Share = 0.5
    weight_decay: NonNegativeFloat = 0.0
    input_dropout: Rate = 0.0
    input_noise: NonNegativeFloat = 0.2
    hidden_noise: NonNegativeFloat = 0.2
    z: PositiveInt = 6
    encoder: Widths = (128,)
    decoder: Widths = (128,)
    top_classes: PositiveInt | None = 3
    kl_weight: PositiveFloat = 1.0
    early_kl: PositiveFloat = 1.0
    alpha: NonNegativeFloat = 0.5


@register
class M1M2(Method):
    name = "m1m2"
    info = Info(
        title="M1+M2",
        family="vae",
        idea="Run M2 on the code of a frozen VAE.",
        assumption="generative: the class is a cause of the input",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            *DEPARTURES,
            *m2.BOUND_DEPARTURES,
            "Unused dimensions of z1 are masked rather than removed, so that shapes stay fixed.",
            SAMPLING_NOTE,
        ),
        **KINGMA,
    )
    settings_type = M1M2Settings
    backbones = ("mlp",)
    budgets = {
        "smoke": SMOKE,
        "paper": PAPER | m2.PAPER | dict.fromkeys(("widths", "encoder", "decoder"), (300,)),
    }

    def __init__(self, settings: M1M2Settings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.vae = Autoencoder(task, settings)
        size = settings.m1_z
        codes = replace(task, shape=(size,), mean=torch.zeros(size), sd=torch.ones(size))
        self.m2 = m2.M2(settings, codes, backbone)

    def stages(self, data: TrainData) -> list[Stage]:
        def prepare() -> None:
            self.m2.likelihood.get_buffer("mask").copy_(self.vae.active)
            fit_weight_norm(self.m2.classifier, self.vae.unlabelled(500).sample() * self.vae.active)

        fit_m2 = self.minimising("m2", self.m2, data)
        return [*self.vae.stages(data), Stage.once("select", prepare), fit_m2]

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        q_z1, y = self.vae.labelled(data, self.settings.labelled_batch)
        z1 = torch.cat(
            [q_z1.sample(), self.vae.unlabelled(self.settings.unlabelled_batch).sample()]
        )
        return self.m2.terms(z1 * self.vae.active, y, progress)

    def predict(self, x: Tensor) -> Tensor:
        return self.m2.predict(self.vae.features(x))

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        x = data.unlabelled(COLUMNS)
        codes = self.m2.samples_and_analogies(self.vae.features(x))
        samples, analogies = (self.vae.draw(z1 * self.vae.active) for z1 in codes)
        return {"samples": grid(samples), "analogies": grid(torch.cat([x, analogies]))}
