"""The plain VAE that M1, M1+M2 and the graph methods fit first, and then freeze for its features.

loss = -E log p(x|z) + kl_weight * KL(q(z|x) || N(0,I)), the negative ELBO
"""

from collections.abc import Callable
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

import methods
from methods.networks.importance import draw_latents, log_p_x
from methods.networks.initial import normal_weights
from methods.networks.layers import Pixels, mlp
from methods.networks.likelihoods import Normal, active_units, likelihood_for
from methods.settings import AS_PUBLISHED, MIN_SD, OptimiserSettings

ACTIVE_SD = 0.1  # a latent dimension is active if its posterior mean varies this much
ENCODE_BATCH = 2000

Log = Callable[[str, Tensor], None]
"""The `log` of the method that holds the VAE."""


class AutoencoderSettings(OptimiserSettings):
    min_sd: Annotated[NonNegativeFloat, methods.Only("images")] = MIN_SD
    """The VAE leaves out pixels whose sd over the training set is below this."""
    m1_steps: Annotated[PositiveInt, methods.Only(features="vae")] = 11_000
    """Updates of the VAE."""
    m1_lr: Annotated[PositiveFloat, methods.Search(times=3), methods.Only(features="vae")] = 3e-3
    """The VAE's peak learning rate."""
    m1_batch: Annotated[methods.Batch, methods.Only(features="vae")] = 128
    """Unlabelled examples per update of the VAE."""
    m1_z: Annotated[PositiveInt, methods.Only(features="vae")] = 20
    """Size of the VAE's latent."""
    m1_widths: Annotated[methods.Widths, methods.Only(features="vae")] = (256, 256)
    """Hidden layers of the VAE's encoder; the decoder mirrors them."""
    m1_activation: Annotated[methods.Activation, methods.Only(features="vae")] = "silu"
    """Hidden units of the VAE."""
    m1_binarise: Annotated[bool, methods.Only("images", features="vae")] = False
    """Sample grey pixels from {0, 1} afresh for every batch."""
    m1_kl_weight: Annotated[
        PositiveFloat, methods.Search(times=2), methods.Only("images", features="vae")
    ] = 0.7
    """Weight of the VAE's KL on grey images. Elsewhere it is 1: with less, a likelihood that
    learns its variance would make the latent encode the noise.
    A lighter one keeps more dimensions active, which helps only with many labels."""
    m1_authors_init: Annotated[bool, methods.Only(features="vae")] = False
    """The VAE's weights start from N(0, 1 / fan-in)."""


M1_SMOKE_RECIPE = {"m1_steps": 300, "steps": 100}
AUTOENCODER_PAPER_RECIPE = AS_PUBLISHED | {
    "m1_steps": 60_000, "m1_lr": 3e-4, "m1_batch": 1000, "m1_z": 50, "m1_widths": (500, 500),
    "m1_activation": "softplus", "m1_binarise": True, "m1_kl_weight": 1.0, "weight_decay": 2e-5,
    "m1_authors_init": True,
}  # fmt: skip
AUTOENCODER_NOTES = (
    "quick: the first VAE sees grey pixels, not binary samples, and its KL has a weight below 1, "
    "which is lower still where the recipe follows a larger label budget.",
    "paper: the first VAE trains for 1,000 epochs of MNIST. The one that the authors released "
    "appears to have had 10,000.",
    "Colour images get a Gaussian over their pixels, where the authors first applied PCA.",
)


class Autoencoder(nn.Module):
    """A VAE whose stages fit it, and then store q(z|x) of every training example.

    `active` is 1 for the latent dimensions that the VAE uses, and 0 for the rest.
    """

    active: Tensor
    labelled_posteriors: Tensor
    unlabelled_posteriors: Tensor

    def __init__(self, task: methods.Task, s: AutoencoderSettings) -> None:
        super().__init__()
        self.task = task
        self.settings = s
        self.kl_weight = s.m1_kl_weight if task.kind == "grey" else 1.0
        self.pixels = Pixels(task, s.min_sd)
        self.likelihood = likelihood_for(task, self.pixels.size, s.m1_binarise)
        self.encoder = mlp(self.pixels.size, s.m1_widths, 2 * s.m1_z, s.m1_activation)
        self.decoder = mlp(s.m1_z, s.m1_widths[::-1], self.likelihood.outputs, s.m1_activation)
        if s.m1_authors_init:
            normal_weights(self.encoder, self.decoder)
        self.register_buffer("active", torch.ones(s.m1_z))

    def loss(self, x: Tensor, log: Log) -> methods.Terms:
        pixels = self.likelihood.observe(self.pixels(x))
        q_z = Normal.from_output(self.encoder(pixels))
        z = q_z.sample()
        log("active_z1", active_units(q_z))
        return {
            "reconstruction": self.likelihood.nll(self.decoder(z), pixels).mean(),
            "kl": self.kl_weight * q_z.kl().mean(),
        }

    def stages(self, data: methods.TrainData, log: Log) -> list[methods.Stage]:
        s = self.settings
        self.optimiser = methods.Adam(self.parameters(), s, lr=s.m1_lr)
        for name, x in (("labelled", data.x_labelled), ("unlabelled", data.x_unlabelled)):
            posteriors = torch.zeros(len(x), 2 * s.m1_z, device=data.device)
            self.register_buffer(f"{name}_posteriors", posteriors)

        def step(progress: Tensor) -> methods.Terms:
            terms = self.loss(data.unlabelled(s.m1_batch), log)
            return self.optimiser.minimise(terms, progress)

        return [
            methods.Stage("autoencode", s.m1_steps, step, predicts=False),
            methods.Stage.once("encode", lambda: self._encode(data)),
        ]

    @torch.no_grad()
    def _encode(self, data: methods.TrainData) -> None:
        def encode(stored: Tensor) -> Tensor:
            batches = map(data.task.scale, stored.split(ENCODE_BATCH))
            return torch.cat([self.encoder(self.pixels(x)) for x in batches])

        self.labelled_posteriors.copy_(encode(data.x_labelled))
        self.unlabelled_posteriors.copy_(encode(data.x_unlabelled))

        # A short run may leave every dimension below ACTIVE_SD; the most varied are then active.
        q_z = Normal.from_output(torch.cat([self.labelled_posteriors, self.unlabelled_posteriors]))
        sd = q_z.mean.std(0)
        threshold = (0.5 * sd.max()).clamp(max=ACTIVE_SD)
        self.active.copy_(sd >= threshold)

    def labelled(self, data: methods.TrainData, size: int) -> tuple[Normal, Tensor]:
        """The stored q(z|x) and the labels of a random labelled batch."""
        indices = data.labelled_rows(size)
        q_z = Normal.from_output(self.labelled_posteriors.index_select(0, indices))
        return q_z, data.y_labelled.index_select(0, indices)

    def unlabelled(self, size: int) -> Normal:
        """The stored q(z|x) of a random unlabelled batch."""
        indices = torch.randint(len(self.unlabelled_posteriors), (size,), device=self.active.device)
        return Normal.from_output(self.unlabelled_posteriors.index_select(0, indices))

    def features(self, x: Tensor) -> Tensor:
        """The mean of q(z|x), with inactive dimensions at zero."""
        return Normal.from_output(self.encoder(self.pixels(x))).mean * self.active

    def decode(self, z: Tensor) -> Tensor:
        """The mean of p(x|z), in the shape of an input."""
        return self.pixels.restore(self.likelihood.mean(self.decoder(z)))

    def generate(self, z: Tensor) -> Tensor:
        """A sample of p(x|z), in the shape of an input."""
        return self.pixels.restore(self.likelihood.sample(self.decoder(z)))

    def draw_latents(self, x: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        """Samples z ~ q(z|x), and log p(x|z) - log q(z|x) of each: their weights but for p(z)."""
        q_z = Normal.from_output(self.encoder(self.pixels(x)))
        z = draw_latents(q_z, draws)
        return z, log_p_x(x, self.decoder(z), self.likelihood, self.pixels, self.task) + q_z.nll(z)
