"""Dumoulin and others (2017): a K+1-class discriminator of pairs (x, z), with a stochastic encoder.

z^ ~ q(z|x), a Gaussian; s = logsumexp of D's K logits, so that P(real) = sigmoid(s)
L_D = mean -log p(y|x, z^) + weight * (softplus(-s(u, z^)) + softplus(s(G(z), z)))
G and q minimise the last two terms with the targets swapped; there is no feature matching
predict: D at the mean of q(z|x)
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from methods.base import Terms
from methods.data import Task, TrainData
from methods.gan._base import Game, Player
from methods.gan._discriminators import Encoder
from methods.gan._generators import DEPARTURES, PAPER, GanSettings, Generator
from methods.info import ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import bce_fake, bce_real
from methods.networks.likelihoods import Normal
from methods.pictures import COLUMNS, grid
from methods.registry import register
from methods.settings import Backbone, Batch, Norm, Widths


class ALISettings(GanSettings):
    steps: PositiveInt = 10_000
    z: PositiveInt = 24
    """Size of the Gaussian code."""
    norm: Norm = "weight"
    input_noise: NonNegativeFloat = 0.5
    hidden_noise: NonNegativeFloat = 0.5
    unlabelled_batch: Batch = 96
    fake_batch: Batch = 96
    generator_widths: Widths = (128,)
    g_lr: PositiveFloat = 2e-3
    """Peak learning rate of G and the encoder."""
    weight: NonNegativeFloat = 1.0
    """Weight of the real-against-fake terms."""


@register
class ALI(Game):
    name = "ali"
    revision = 2
    info = Info(
        title="ALI",
        family="gan",
        idea="Classify with a discriminator of (row, code) pairs from an encoder or a generator.",
        assumption="generative and low density: match the joint of rows and codes",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "This is the paper's second protocol, in which D is trained with the labels, not its "
            "SVM on frozen features. z enters D at its first dense layer, or after wrn's pooling.",
            "The default is mlp, since the paper's convnets are for colour images. The encoder is "
            "dense, and all the players are updated together from one pass.",
            *DEPARTURES,
            ADAPTED_RECIPE_NOTE,
            SAMPLING_NOTE,
        ),
        **cite(
            "Dumoulin, Vincent; Belghazi, Ishmael; Poole, Ben; Mastropietro, Olivier; Lamb, Alex; "
            "Arjovsky, Martin; Courville, Aaron",
            "Adversarially Learned Inference",
            "ICLR",
            2017,
        ),
    )
    settings_type = ALISettings
    budgets = {
        "smoke": {"steps": 100},
        "paper": PAPER | {
            "steps": 300_000, "lr": 1e-4, "g_lr": 1e-4, "z": 64, "fake_batch": 100,
            "widths": (1000, 500, 250, 250, 250), "input_noise": 0.3, "hidden_noise": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {
        "cnn": {"steps": 2800, "lr": 3e-3, "unlabelled_batch": 56, "fake_batch": 56}
    }
    generator: Generator

    def __init__(self, settings: ALISettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.generator = Generator(task, settings)
        self.encoder = Encoder(task, settings, 2 * settings.z)
        self.join = nn.Linear(settings.z, self.classifier.trunk_width, bias=False)

    def players(self) -> dict[str, Player]:
        return {
            "G": Player([self.generator, self.encoder], self.settings.g_lr),
            "C": Player([self.classifier, self.join]),
        }

    def logits(self, net: nn.Module, x: Tensor, z: Tensor) -> Tensor:
        trunk, top, head = net.children()
        return head(top(trunk(x) + self.join(z)))

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        rows = torch.cat([x, data.unlabelled(s.unlabelled_batch)])
        z = torch.randn(s.fake_batch, s.z, device=data.device)
        codes = torch.cat([Normal.from_output(self.encoder(rows)).sample(), z])
        logits = self.logits(self.classifier, torch.cat([rows, self.generator.draw(z)]), codes)
        real, fake = logits[len(x) :].logsumexp(1).split([len(rows) - len(x), len(z)])
        return {
            "G": {"e_adversarial": bce_fake(real), "g_adversarial": bce_real(fake)},
            "C": {
                "cross_entropy": F.cross_entropy(logits[: len(x)], y),
                "real": s.weight * bce_real(real),
                "fake": s.weight * bce_fake(fake),
            },
        }

    def predict(self, x: Tensor) -> Tensor:
        z = Normal.from_output(self.encoder(x)).mean
        return self.logits(self.ema.network, x, z).softmax(1)

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        z = torch.randn(COLUMNS**2, self.settings.z, device=data.device)
        return {"samples": grid(self.generator.draw(z))}
