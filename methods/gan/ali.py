"""Dumoulin and others (2017): a K+1-class discriminator of pairs (x, z), with a stochastic encoder.

z^ ~ q(z|x), a Gaussian; s = logsumexp of D's K logits, so that P(real) = sigmoid(s)
L_D = mean -log p(y|x, z^) + weight * (softplus(-s(u, z^)) + softplus(s(G(z), z)))
G and q minimise the last two terms with the targets swapped; there is no feature matching
predict: D at the mean of q(z|x)
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.gan._base import GAN_NOTES, GAN_PAPER_RECIPE, GANMethod, Losses, OptimiserGroup
from methods.gan._networks import Generator, GeneratorSettings, LatentEncoder
from methods.info import ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.likelihoods import Normal


class ALISettings(GeneratorSettings, methods.EMASettings):
    steps: PositiveInt = 10_000
    z: PositiveInt = 24
    """Size of the Gaussian latent."""
    norm: methods.Norm = "weight"
    input_noise: NonNegativeFloat = 0.5
    hidden_noise: NonNegativeFloat = 0.5
    unlabelled_batch: methods.Batch = 96
    fake_batch: methods.Batch = 96
    generator_widths: methods.Widths = (128,)
    g_lr: Annotated[PositiveFloat, methods.Search(times=3)] = 2e-3
    """Peak learning rate of the generator and the encoder, whose beta1 is always 0.5."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of the real-against-fake terms."""


@methods.register
class ALI(GANMethod):
    name = "ali"
    revision = 2
    info = methods.Info(
        title="ALI",
        family="gan",
        idea="Classify with a discriminator of (example, latent) pairs from an encoder or a "
        "generator.",
        assumption="generative and low density: match the joint of examples and latents",
        components=("generator", "encoder", "discriminator", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "This is the paper's second protocol, in which D is trained with the labels, not its "
            "SVM on frozen features. z enters D at its first dense layer, or after pooling.",
            "The default is mlp, since the paper's convnets are for colour images. The encoder is "
            "dense, and all networks are updated together from one pass.",
            *GAN_NOTES,
            ADAPTED_RECIPE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Dumoulin, Vincent; Belghazi, Ishmael; Poole, Ben; Mastropietro, Olivier; Lamb, Alex; "
            "Arjovsky, Martin; Courville, Aaron",
            "Adversarially Learned Inference",
            "ICLR",
            2017,
        ),
    )
    settings: ALISettings
    budgets = {
        "smoke": {"steps": 100},
        "paper": GAN_PAPER_RECIPE | {
            "steps": 300_000, "lr": 1e-4, "g_lr": 1e-4, "z": 64, "fake_batch": 100,
            "widths": (1000, 500, 250, 250, 250), "input_noise": 0.3, "hidden_noise": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {
        "cnn": {"steps": 2800, "lr": 3e-3, "unlabelled_batch": 56, "fake_batch": 56}
    }
    controls = {"no_unlabelled": {"weight": 0.0}}

    def __init__(
        self, settings: ALISettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.generator = Generator(task, settings)
        self.encoder = LatentEncoder(task, settings, 2 * settings.z)
        self.embed_latent = nn.Linear(settings.z, self.classifier.trunk_width, bias=False)

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        s = self.settings
        return {
            "G": OptimiserGroup([self.generator, self.encoder], s.g_lr),
            "C": OptimiserGroup([self.classifier, self.embed_latent], s.lr, s.beta1),
        }

    def losses(self, data: methods.TrainData, progress: Tensor) -> Losses:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # The generator's pairs, (G(z), z).
        z = torch.randn(s.fake_batch, s.z, device=data.device)
        x_g = self.generator(z)

        # The encoder's pairs, (x, z^) and (u, z^).
        x_real = torch.cat([x, u])
        z_real = Normal.from_output(self.encoder(x_real)).sample()

        # D gives each pair K logits, and their logsumexp is the logit of "real".
        logits = self.pair_logits(self.classifier, torch.cat([x_real, x_g]), torch.cat([z_real, z]))
        d_real, d_fake = logits[len(x) :].logsumexp(1).split([len(u), len(x_g)])
        return {
            "C": {
                "cross_entropy": F.cross_entropy(logits[: len(x)], y),
                "real": s.weight * methods.bce_real(d_real),
                "fake": s.weight * methods.bce_fake(d_fake),
            },
            "G": {
                "e_adversarial": methods.bce_fake(d_real),
                "g_adversarial": methods.bce_real(d_fake),
            },
        }

    def pair_logits(self, classifier: nn.Module, x: Tensor, z: Tensor) -> Tensor:
        """D(x, z), with the weights of the classifier or of its EMA."""
        trunk, top, head = classifier.children()
        return head(top(trunk(x) + self.embed_latent(z)))

    def predict(self, x: Tensor) -> Tensor:
        return self.pair_logits(self.ema.network, x, self.infer_latent(x)).softmax(1)

    def generate(self, n: int, y: Tensor | None) -> Tensor:
        return self.generator(torch.randn(n, self.settings.z, device=self.task.mean.device))

    def infer_latent(self, x: Tensor) -> Tensor:
        return Normal.from_output(self.encoder(x)).mean

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.generator(self.infer_latent(x))
