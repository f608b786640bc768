"""Dong and Lin (2019): C widens the margin of real rows and narrows that of fakes; G resists.

y' = argmax C(.); D is an ordinary discriminator, which never sees a label
L_D = -log D(x) - log D(u) - log(1 - D(G(z)))
L_C = -log C(y|x) + weight * ramp(t) * -log C(y'|u) + fake_weight * -log(1 - C(y'|G(z)))
L_G = -log D(G(z)) + margin * -log C(y'|G(z))
C first trains on the labels alone; a moving average of its weights predicts
"""

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan._base import Game, Player
from methods.gan._discriminators import CRITIC_PAPER, Critic, CriticSettings
from methods.gan._generators import DEPARTURES, PAPER, Generator
from methods.info import ADAM_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import bce_fake, bce_real
from methods.networks.classifier import eval_mode, forward_concat
from methods.registry import register
from methods.schedules import ramp
from methods.settings import ON_MLP, Backbone, Batch, Rate, Share


class MarginSettings(CriticSettings):
    steps: PositiveInt = 2800
    beta1: Rate = 0.9
    dropout: Rate = 0.2
    unlabelled_batch: Batch = 80
    pretrain_steps: PositiveInt = 1000
    """Updates of C on the labels alone."""
    generated_batch: PositiveInt = 16
    """Fakes that C sees per step, at most `fake_batch`."""
    weight: NonNegativeFloat = 1.0
    """Final weight of the pseudo-labels."""
    ramp_end: Share = 0.3
    """Progress of the game at which that weight is full."""
    fake_weight: NonNegativeFloat = 0.1
    """Weight of C's inverse cross-entropy on fakes."""
    margin: NonNegativeFloat = 0.1
    """Weight of G's term for a wide margin."""


@register
class MarginGAN(Game):
    name = "margin_gan"
    revision = 2
    info = Info(
        title="MarginGAN",
        family="gan",
        idea="Widen the classifier's margin on real rows, and narrow it on fakes.",
        assumption="low density: boundaries pass between clusters, where the fakes are",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "C trains alone for a fixed number of steps, where the authors stop by test accuracy.",
            "quick: the pseudo-labels are ramped up, and the terms for fakes weigh less.",
            "D and G are dense, C is the shared backbone, and all are updated from one pass.",
            ADAM_NOTE,
            *DEPARTURES,
            SAMPLING_NOTE,
        ),
        **cite(
            "Dong, Jinhao; Lin, Tong",
            "MarginGAN: Adversarial Training in Semi-Supervised Learning",
            "NeurIPS",
            2019,
        ),
    )
    settings_type = MarginSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"pretrain_steps": 50, "steps": 25},
        "paper": PAPER | CRITIC_PAPER | {
            "steps": 47_000, "lr": 1e-3, "d_lr": 2e-4, "g_lr": 2e-4, "z": 62, "ramp_end": 0.0,
            "labelled_batch": 64, "unlabelled_batch": 64, "generated_batch": 64,
            "fake_weight": 1.0, "margin": 1.0,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 9000}}

    def __init__(self, settings: MarginSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.generator, self.discriminator = Generator(task, settings), Critic(task, settings)

    def players(self) -> dict[str, Player]:
        return {
            "G": Player([self.generator], self.settings.g_lr),
            "D": Player([self.discriminator], self.settings.d_lr),
            "C": Player([self.classifier]),
        }

    def preparations(self, data: TrainData) -> list[Stage]:
        return [self.discriminator.calibration(data)]

    def alone(self, data: TrainData, overall: Tensor) -> Terms:
        x, y = data.labelled(self.settings.labelled_batch)
        return {"cross_entropy": F.cross_entropy(self.classifier(x), y)}

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        s = self.settings
        (x, y), u = data.labelled(s.labelled_batch), data.unlabelled(s.unlabelled_batch)
        x_g = self.generator(s.fake_batch)
        d_x, d_u, d_g = forward_concat(self.discriminator, x, u, x_g)
        shown = x_g[: s.generated_batch]
        labelled, unlabelled, fake = forward_concat(self.classifier, x, u, shown.detach())
        with eval_mode(self.classifier):  # G's own pass, so that its gradient skips the real rows
            log_top = self.classifier(shown).log_softmax(1).amax(1)
        weight = s.weight * ramp(progress, 0, s.ramp_end)
        return {
            "G": {"g_adversarial": bce_real(d_g), "g_margin": -s.margin * log_top.mean()},
            "D": {"d_real": bce_real(d_x) + bce_real(d_u), "d_fake": bce_fake(d_g)},
            "C": {
                "cross_entropy": F.cross_entropy(labelled, y),
                "pseudo_label": weight * F.cross_entropy(unlabelled, unlabelled.argmax(1)),
                "inverse": -s.fake_weight * (1 - fake.softmax(1).amax(1) + 1e-6).log().mean(),
            },
        }
