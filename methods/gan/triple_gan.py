"""Li, Xu, Zhu and Zhang (2017): a classifier C and a generator G both try to fool D(x,y).

y' = argmax C(u); "true" pairs are labelled ones, topped up with pairs that C labelled
L_D = -log D(true) - 1/2 log(1 - D(G(y,z), y)) - 1/2 log(1 - D(u, y'))
L_G = -1/2 log D(G(y,z), y)
L_C = -log C(y|x) + adversarial/2 * C(y'|u) * -log D(u, y') + generated * -log C(y|G(y,z)) + R_U
R_U = entropy * H(C(u)) + balance * CE(uniform, batch mean of C(u))
C first trains alone on its labelled term and R_U; a moving average of its weights predicts
"""

from typing import Any, ClassVar

from pydantic import NonNegativeFloat
from torch import Tensor, nn

from methods.base import Terms
from methods.gan._pairs import DEPARTURES, PAPER, PairGame, PairSettings, Round, Shown
from methods.info import SHORT_RUN_NOTE, Info
from methods.losses import bce_fake, bce_real, entropy, log_marginal
from methods.networks.architectures import conv_block
from methods.networks.classifier import Classifier, convolutional
from methods.registry import register
from methods.schedules import ramp
from methods.settings import NO_NOISE, Share

LI = PAPER | {
    "authors_cnn": True, "adversarial": 1.0, "entropy": 0.3, "entropy_ramp": 0.0, "balance": 1e-3,
    "pretrain_balance": 0.3,
}  # fmt: skip


class TripleGANSettings(PairSettings):
    shared_network: ClassVar[dict[str, Any]] = PairSettings.shared_network | {"authors_cnn": False}

    authors_cnn: bool = False
    """On the cnn backbone, use the authors' MNIST convnet for C."""
    adversarial: NonNegativeFloat = 0.1
    """Weight of C's adversarial term."""
    entropy: NonNegativeFloat = 1.0
    """Weight of the entropy of C on unlabelled rows."""
    entropy_ramp: Share = 0.3
    """Share of all C's updates over which that weight rises from zero."""
    balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term in the game."""
    pretrain_balance: NonNegativeFloat = 1.0
    """Weight of the class-balance term before the game."""


def authors_layers(channels: int) -> list[nn.Module]:
    def pool() -> list[nn.Module]:
        return [nn.MaxPool2d(2, ceil_mode=True), nn.Dropout(0.5)]

    return [
        *conv_block(channels, 32, 5), *pool(),
        *conv_block(32, 64, 3), *conv_block(64, 64, 3), *pool(),
        *conv_block(64, 128, 3), *conv_block(128, 128, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(),
    ]  # fmt: skip


@register
class TripleGAN(PairGame):
    name = "triple_gan"
    revision = 2
    info = Info(
        title="TripleGAN",
        family="gan",
        year=2017,
        idea="A classifier and a conditional generator both make pairs to fool a discriminator.",
        assumption="generative and low density: model p(x,y), and predict with confidence",
        components=("generator", "discriminator", "classifier"),
        citation="Li, Xu, Zhu and Zhang. Triple Generative Adversarial Nets. NeurIPS 2017.",
        bibtex="""@inproceedings{li2017triple,
  title = {Triple Generative Adversarial Nets},
  author = {Li, Chongxuan and Xu, Kun and Zhu, Jun and Zhang, Bo},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2017}
}""",
        departures=(
            SHORT_RUN_NOTE,
            "quick: C is the shared cnn with augmentation and spends most of its updates before "
            "the game. R_U is ramped up and weighs more, and the adversarial term weighs less. "
            "In so short a game G collapses to about one crude image per class.",
            "R_U is the confidence term on every dataset; for CIFAR-10 the authors use a "
            "consistency term.",
            "paper: C's last layer has no L2 penalty.",
            *DEPARTURES,
        ),
    )
    settings_type = TripleGANSettings
    budgets = {"smoke": {"pretrain_steps": 60, "steps": 40}, "paper": LI}
    backbone_recipes = {
        "mlp": NO_NOISE | {
            "pretrain_steps": 10_000, "steps": 6000,
            "norm": "weight", "input_noise": 0.5, "hidden_noise": 0.5, "lr": 6e-3,
        }
    }  # fmt: skip

    def build_classifier(self) -> Classifier:
        if self.settings.authors_cnn and self.backbone == "cnn":
            return convolutional(self.task, self.settings, authors_layers(self.task.shape[0]), 128)
        return super().build_classifier()

    def regularisers(self, shown: Shown, overall: Tensor, playing: bool) -> Terms:
        s, logits = self.settings, shown.logits
        return {
            "entropy": s.entropy * ramp(overall, 0, s.entropy_ramp) * entropy(logits).mean(),
            "balance": -(s.balance if playing else s.pretrain_balance)
            * log_marginal(logits).mean(),
        }

    def terms(self, r: Round, progress: Tensor) -> dict[str, Terms]:
        true, classified, generated = self.judged(self.discriminator, r)
        return {
            "G": {"g_adversarial": bce_real(generated) / 2},
            "D": {
                "d_true": bce_real(true),
                "d_classified": bce_fake(classified) / 2,
                "d_generated": bce_fake(generated) / 2,
            },
            "C": {"c_adversarial": self.settings.adversarial / 2 * r.fooling(classified)},
        }
