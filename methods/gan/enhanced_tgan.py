"""Wu, Deng, Li, Li, Yu and Wong (2019): TripleGAN with a guided generator and two classifiers.

L_D and the adversarial terms are TripleGAN's; f is C's last hidden layer
L_G += matching * mean_k |mean f(x of class k) - mean f(G(k,z))|^2 + semantic * -log C(y|G(y,z))
C and its partner C' each have TripleGAN's labelled, generated and confidence terms, and share
agreement * JS(C(u), C'(u))
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.gan._base import Losses, OptimiserGroup
from methods.gan._pairs import PAIR_CONSISTENCY_MLP_RECIPE, PairBatch
from methods.gan.triple_gan import (
    TRIPLE_GAME_NOTES,
    TRIPLE_GAN_PAPER_RECIPE,
    TripleGAN,
    TripleGANSettings,
)
from methods.info import SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE


class EnhancedSettings(TripleGANSettings):
    labelled_batch: methods.Batch = 24
    unlabelled_batch: methods.Batch = 64
    fake_batch: methods.Batch = 40
    agreement: Annotated[NonNegativeFloat, methods.Search(times=3)] = 3.0
    """Final weight of the divergence between the classifiers, which rises over `entropy_ramp`."""
    matching: NonNegativeFloat = 0.2
    """Weight of the generator's class-wise feature matching.
    A heavier one makes its samples less varied."""
    semantic: NonNegativeFloat = 0.1
    """Weight of the generator's semantic matching."""


@methods.register
class EnhancedTGAN(TripleGAN):
    name = "enhanced_tgan"
    revision = 3
    info = methods.Info(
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
            *TRIPLE_GAME_NOTES,
        ),
        **methods.cite(
            "Wu, Si; Deng, Guangchang; Li, Jichang; Li, Rui; Yu, Zhiwen; Wong, Hau-San",
            "Enhancing TripleGAN for Semi-Supervised Conditional Instance Synthesis and "
            "Classification",
            "CVPR",
            2019,
        ),
    )
    settings: EnhancedSettings
    inherits_recipes = False
    budgets = {"smoke": {"pretrain_steps": 45, "steps": 15}, "paper": TRIPLE_GAN_PAPER_RECIPE}
    backbone_recipes = {"mlp": PAIR_CONSISTENCY_MLP_RECIPE}
    controls = {
        "no_unlabelled": {
            "adversarial": 0.0,
            "generated": 0.0,
            "entropy": 0.0,
            "consistency": 0.0,
            "balance": 0.0,
            "pretrain_balance": 0.0,
            "agreement": 0.0,
        },
        "no_game": {"adversarial": 0.0, "generated": 0.0},
        "no_agreement": {"agreement": 0.0},
        "no_matching": {"matching": 0.0, "semantic": 0.0},
    }

    def __init__(
        self, settings: EnhancedSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.partner = self.build_classifier()

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        classifiers = OptimiserGroup([self.classifier, self.partner], s.lr, s.beta1)
        return super().optimiser_groups() | {"C": classifiers}

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        batch = self.draw_batch(data)
        self.log_generator(batch)
        losses = self.triple_gan_losses(batch, progress)
        losses["G"] |= self.matching_loss(batch)

        # C' learns from generated pairs, as C does.
        with methods.eval_mode(self.partner):
            partner_logits_g = self.partner(batch.x_g[: s.generated_batch].detach())
        generated = F.cross_entropy(partner_logits_g, batch.y_g[: s.generated_batch])
        losses["C"]["partner_generated"] = s.generated * (progress >= s.generated_start) * generated

        losses["C"] |= self.partner_loss(
            batch.x, batch.y, batch.u, batch.logits_u, s.balance, self.classifier_progress(progress)
        )
        return losses

    def turn(self, name: str, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        """G takes a whole forward pass, since its terms need C."""
        return self.discriminator_turn(data) if name == "D" else self.losses(data, progress)[name]

    def matching_loss(self, batch: PairBatch) -> methods.Terms:
        """G's two further terms, which it takes from C."""
        s = self.settings
        with methods.eval_mode(self.classifier):
            features_x, features_g = methods.forward_concat(
                self.classifier.features, batch.x, batch.x_g
            )

        # Match the mean features of each class that is in both batches.
        members_x = methods.one_hot(batch.y, self.task.classes).T  # (classes, examples)
        members_g = methods.one_hot(batch.y_g, self.task.classes).T
        means_x = F.normalize(members_x, p=1) @ features_x.detach()
        means_g = F.normalize(members_g, p=1) @ features_g
        distances = (means_x - means_g).square().mean(1)
        in_both = members_x.amax(1) * members_g.amax(1)

        # Semantic matching: C should give a generated example the label that it was made from.
        semantic = F.cross_entropy(self.classifier.head(features_g), batch.y_g)
        return {
            "matching": s.matching * (in_both @ distances) / in_both.sum().clamp(min=1),
            "semantic": s.semantic * semantic,
        }

    def partner_loss(
        self,
        x: Tensor,
        y: Tensor,
        u: Tensor,
        logits_u: Tensor,
        balance_weight: float,
        classifier_progress: Tensor,
    ) -> methods.Terms:
        """The labelled term and R_U of C', and its divergence from C, which gave `logits_u`."""
        s = self.settings
        partner_logits_x, partner_logits_u = self.classify(self.partner, x, u)
        r_u = self.confidence_loss(partner_logits_u, balance_weight, classifier_progress)

        # Jensen-Shannon: the entropy of the mean prediction, less the mean of the entropies.
        log_p = torch.stack([logits_u, partner_logits_u]).log_softmax(2)
        divergence = (methods.entropy(log_p.logsumexp(0)) - methods.entropy(log_p).mean(0)).mean()
        return {
            "partner": F.cross_entropy(partner_logits_x, y) + sum(r_u.values()),
            "agreement": s.agreement
            * methods.ramp(classifier_progress, 0, s.entropy_ramp)
            * divergence,
        }

    def pretrain_loss(self, data: methods.TrainData, classifier_progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.pretrain_batch or s.unlabelled_batch)
        logits_x, logits_u = self.classify(self.classifier, x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            **self.confidence_loss(logits_u, s.pretrain_balance, classifier_progress),
            **self.consistency(u, logits_u, classifier_progress),
            **self.partner_loss(x, y, u, logits_u, s.pretrain_balance, classifier_progress),
            **self.head_penalty(),
        }

    def calibration(self, data: methods.TrainData) -> list[methods.Stage]:
        return [*super().calibration(data), *self.calibration_of(self.partner, data)]
