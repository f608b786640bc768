"""Wu, Deng, Li, Li, Yu and Wong (2019): TripleGAN with a guided generator and two classifiers.

L_D and the adversarial terms are TripleGAN's; f is C's last hidden layer
L_G += matching * mean_k |mean f(x of class k) - mean f(G(k,z))|^2 + semantic * -log C(y|G(y,z))
C and its partner C' each have TripleGAN's labelled, generated and confidence terms, and share
agreement * JS(C(u), C'(u))
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.gan._base import Player
from methods.gan._pairs import DEPARTURES, Round, Shown
from methods.gan.triple_gan import LI, TripleGAN, TripleGANSettings
from methods.info import SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.losses import entropy
from methods.networks.classifier import eval_mode, forward_concat
from methods.networks.layers import fit_weight_norm, one_hot
from methods.registry import register
from methods.schedules import ramp
from methods.settings import ON_MLP, Backbone, Batch


class EnhancedSettings(TripleGANSettings):
    pretrain_steps: PositiveInt = 1800
    steps: PositiveInt = 800
    labelled_batch: Batch = 24
    unlabelled_batch: Batch = 64
    fake_batch: Batch = 40
    agreement: NonNegativeFloat = 3.0
    """Weight of the divergence between the classifiers, ramped up with the entropy."""
    matching: NonNegativeFloat = 1.0
    """Weight of G's class-wise feature matching."""
    semantic: NonNegativeFloat = 0.1
    """Weight of G's semantic matching."""


@register
class EnhancedTGAN(TripleGAN):
    name = "enhanced_tgan"
    revision = 2
    info = Info(
        title="EnhancedTGAN",
        family="gan",
        idea="Guide TripleGAN's generator by two classifiers that learn from each other.",
        assumption="generative and low density: model p(x,y), and predict with confidence",
        components=("generator", "discriminator", "classifier", "teacher"),
        departures=(
            SHORT_RUN_NOTE,
            "Only the first classifier plays against D, guides G and predicts, so that a result "
            "comes from one backbone. Class means are those of the batch, not running ones.",
            "paper: the authors' recipe is not known, so this is TripleGAN's.",
            SECONDARY_SOURCE_NOTE,
            *DEPARTURES,
        ),
        **cite(
            "Wu, Si; Deng, Guangchang; Li, Jichang; Li, Rui; Yu, Zhiwen; Wong, Hau-San",
            "Enhancing TripleGAN for Semi-Supervised Conditional Instance Synthesis and "
            "Classification",
            "CVPR",
            2019,
        ),
    )
    settings_type = EnhancedSettings
    budgets = {"smoke": {"pretrain_steps": 45, "steps": 15}, "paper": LI}
    backbone_recipes = {"mlp": ON_MLP | {"pretrain_steps": 6000, "steps": 3000}}

    def __init__(self, settings: EnhancedSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.partner = self.build_classifier()

    def players(self) -> dict[str, Player]:
        return super().players() | {"C": Player([self.classifier, self.partner])}

    def calibration(self, data: TrainData) -> list[Stage]:
        partner = Stage.once(
            "calibrate C'", lambda: fit_weight_norm(self.partner, data.unlabelled(500))
        )
        return [*first, partner] if (first := super().calibration(data)) else []

    def regularisers(self, shown: Shown, overall: Tensor, playing: bool) -> Terms:
        s, own = self.settings, super().regularisers(shown, overall, playing)
        labelled, logits = forward_concat(self.partner, shown.x, shown.u)
        theirs = super().regularisers(shown._replace(logits=logits), overall, playing)
        both = torch.stack([shown.logits, logits]).log_softmax(2)
        divergence = (entropy(both.logsumexp(0)) - entropy(both).mean(0)).mean()
        return own | {
            "partner": F.cross_entropy(labelled, shown.y) + sum(theirs.values()),
            "agreement": s.agreement * ramp(overall, 0, s.entropy_ramp) * divergence,
        }

    def terms(self, r: Round, progress: Tensor) -> dict[str, Terms]:
        s, losses = self.settings, super().terms(r, progress)
        with eval_mode(self.classifier), eval_mode(self.partner):
            real, fake = forward_concat(self.classifier.features, r.x, r.x_g)
            taught = self.partner(r.x_g[: s.generated_batch].detach())
        of_real, of_fake = (one_hot(y, self.task.classes).T for y in (r.y, r.y_g))
        gap = F.normalize(of_real, 1) @ real.detach() - F.normalize(of_fake, 1) @ fake
        seen = of_real.amax(1) * of_fake.amax(1)  # the classes that are in both batches
        losses["G"] |= {
            "matching": s.matching * (seen @ gap.square().mean(1)) / seen.sum().clamp(min=1),
            "semantic": s.semantic * F.cross_entropy(self.classifier.head(fake), r.y_g),
        }
        generated = F.cross_entropy(taught, r.y_g[: len(taught)])
        losses["C"]["partner_generated"] = self.generated_weight(progress) * generated
        return losses
