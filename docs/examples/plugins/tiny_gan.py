"""A classifier that is also the discriminator of a GAN, with an optimiser for each network.

Each optimiser moves only its own parameters, so nothing needs to be detached. `self.calibration`
gives the stage that initialises a weight-normalised classifier, if the settings ask for one.

bench run --plugin tiny_gan.py --methods tiny_gan --datasets digits
"""

import math

import torch
from torch import nn
from torch.nn import functional as F

import methods


@methods.register
class TinyGAN(methods.Method):
    name = "tiny_gan"
    info = methods.Info("Tiny GAN", "gan", "Tell real inputs from generated ones.")
    settings: methods.ClassifierSettings

    def __init__(
        self, settings: methods.ClassifierSettings, task: methods.Task, backbone: str
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)
        self.generator = nn.Sequential(nn.Linear(16, math.prod(task.shape)), nn.Sigmoid())

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        self.g_optimiser = methods.Adam(self.generator.parameters(), self.settings, lr=1e-3)
        self.d_optimiser = methods.Adam(self.classifier.parameters(), self.settings)

        def step(progress: torch.Tensor) -> methods.Terms:
            x, y = data.labelled(32)
            u = data.unlabelled(32)
            fakes = self.generator(torch.randn(32, 16, device=data.device)).view_as(u)
            labelled, real, fake = methods.forward_concat(self.classifier, x, u, fakes)
            g_terms = {"matching": methods.feature_matching(fake, real)}
            d_terms = {
                "labels": F.cross_entropy(labelled, y),
                "real": methods.bce_real(real.logsumexp(1)),
                "fake": methods.bce_fake(fake.logsumexp(1)),
            }
            # G goes first, since its gradient passes through D's weights.
            g_terms = self.g_optimiser.minimise(g_terms, progress, keep_graph=True)
            return g_terms | self.d_optimiser.minimise(d_terms, progress)

        return [*self.calibration(data), methods.Stage("train", self.settings.steps, step)]
