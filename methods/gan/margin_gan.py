"""Dong and Lin (2019): C widens the margin of real examples and narrows that of fakes; G resists.

y' = argmax C(.); D is an ordinary discriminator, which never sees a label
L_D = -log D(x) - log D(u) - log(1 - D(G(z)))
L_C = -log C(y|x) + weight * ramp(t) * -log C(y'|u) + fake_weight * -log(1 - C(y'|G(z)))
L_G = -log D(G(z)) + margin * -log C(y'|G(z))
C is pretrained on the labels alone
"""

from typing import Annotated

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.augment.labelled import LabelledAugment
from methods.gan._base import (
    DISCRIMINATOR_PAPER_RECIPE,
    GAN_NOTES,
    GAN_PAPER_RECIPE,
    GANMethod,
    Losses,
)
from methods.gan._networks import Discriminator, DiscriminatorSettings, Generator, GeneratorSettings
from methods.info import ADAM_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import ON_MLP


class MarginSettings(GeneratorSettings, methods.EMASettings, DiscriminatorSettings):
    steps: PositiveInt = 2800
    beta1: methods.Rate = 0.9
    dropout: methods.Rate = 0.2
    unlabelled_batch: methods.Batch = 80
    strong: Annotated[methods.Share, methods.Only("cnn")] = 0.0
    """Share of each labelled batch that C sees strongly augmented. D's real images are plain."""
    pretrain_steps: PositiveInt = 1000
    """Updates of the classifier on the labels alone, before adversarial training."""
    generated_batch: PositiveInt = 32
    """Generated examples that the classifier sees per step, at most `fake_batch`."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Final weight of the pseudo-labels."""
    ramp_end: methods.Share = 0.3
    """Progress of adversarial training at which that weight is full."""
    fake_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of the classifier's inverse cross-entropy on generated examples."""
    margin: NonNegativeFloat = 1.0
    """Weight of the generator's term for a wide margin."""


@methods.register
class MarginGAN(GANMethod):
    name = "margin_gan"
    revision = 2
    info = methods.Info(
        title="MarginGAN",
        family="gan",
        idea="Widen the classifier's margin on real examples, and narrow it on fakes.",
        assumption="low density: boundaries pass between clusters, where the fakes are",
        components=("generator", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "C is pretrained for a fixed number of steps, where the authors stop by test accuracy.",
            "quick: the pseudo-labels are ramped up, and C sees half of the fakes. Beside a "
            "convolutional C, G's margin term has a tenth of its weight, as G would otherwise "
            "repeat a few images.",
            "An EMA of C's weights predicts, and in quick C sees augmented images. The authors' "
            "MNIST code has neither.",
            "D and G are dense, C is the shared backbone, and all are updated from one pass.",
            ADAM_NOTE,
            *GAN_NOTES,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Dong, Jinhao; Lin, Tong",
            "MarginGAN: Adversarial Training in Semi-Supervised Learning",
            "NeurIPS",
            2019,
        ),
    )
    settings: MarginSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"pretrain_steps": 50, "steps": 25},
        "paper": GAN_PAPER_RECIPE | DISCRIMINATOR_PAPER_RECIPE | {
            "steps": 47_000, "lr": 1e-3, "d_lr": 2e-4, "g_lr": 2e-4, "z": 62, "ramp_end": 0.0,
            "labelled_batch": 64, "unlabelled_batch": 64, "generated_batch": 64,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 9000}}
    paper_recipes = {"mnist": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "fake_weight": 0.0},
        "no_fake_loss": {"fake_weight": 0.0},
    }

    def __init__(
        self, settings: MarginSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone, pretrain_steps=settings.pretrain_steps)
        self.augment_labelled = LabelledAugment(task, settings, backbone)
        self.generator = Generator(task, settings)
        self.discriminator = Discriminator(task, settings)

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        x_g = self.generator.sample(s.fake_batch)

        # L_D: tell real examples, labelled or not, from generated ones.
        d_x, d_u, d_g = methods.forward_concat(self.discriminator, x, u, x_g)
        discriminator_loss = {
            "d_real": methods.bce_real(d_x) + methods.bce_real(d_u),
            "d_fake": methods.bce_fake(d_g),
        }

        # L_C: widen the margin of real examples, and narrow that of generated ones.
        x_g_for_c = x_g[: s.generated_batch]
        logits_x, logits_u, logits_g = methods.forward_concat(
            self.classifier, self.augment_labelled(x), u, x_g_for_c.detach()
        )
        pseudo_label = logits_u.argmax(1)
        pseudo_label_weight = s.weight * methods.ramp(progress, 0, s.ramp_end)
        confidence_g = logits_g.softmax(1).amax(1)
        classifier_loss = {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": pseudo_label_weight * F.cross_entropy(logits_u, pseudo_label),
            "inverse": -s.fake_weight * (1 - confidence_g + 1e-6).log().mean(),
        }

        # L_G: fool D, and widen the margin of generated examples.
        # G has its own pass through C, so that its gradient skips the real examples.
        with methods.eval_mode(self.classifier):
            log_confidence = self.classifier(x_g_for_c).log_softmax(1).amax(1)
        generator_loss = {
            "g_adversarial": methods.bce_real(d_g),
            "g_margin": -s.margin * log_confidence.mean(),
        }
        return {"D": discriminator_loss, "C": classifier_loss, "G": generator_loss}

    def pretrain_loss(self, data: methods.TrainData, classifier_progress: Tensor) -> methods.Terms:
        x, y = data.labelled(self.settings.labelled_batch)
        return {"cross_entropy": F.cross_entropy(self.classifier(self.augment_labelled(x)), y)}

    def preparations(self, data: methods.TrainData) -> list[methods.Stage]:
        return [self.discriminator.calibration(data)]
