"""The plain VAE that M1 and M1+M2 fit first, and then freeze as a feature extractor."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.base import Stage, Terms
from methods.data import Task, TrainData
from methods.networks.layers import Pixels, mlp
from methods.networks.likelihoods import Normal, likelihood_for
from methods.optim import Adam
from methods.settings import AS_PUBLISHED, Activation, Batch, Settings, Widths

ACTIVE_SD = 0.1
ENCODE_BATCH = 2000


class AutoencoderSettings(Settings):
    m1_steps: PositiveInt = 11_000
    """Updates of the VAE."""
    m1_lr: PositiveFloat = 3e-3
    """The VAE's peak learning rate."""
    m1_batch: Batch = 128
    """Unlabelled rows per update of the VAE."""
    m1_z: PositiveInt = 20
    """Size of the VAE's code."""
    m1_widths: Widths = (256, 256)
    """Hidden layers of the VAE's encoder; the decoder mirrors them."""
    m1_activation: Activation = "silu"
    """Hidden units of the VAE."""
    m1_binarise: bool = False
    """Draw grey pixels from {0, 1} for every batch."""
    m1_kl_weight: PositiveFloat = 0.7
    """Weight of the VAE's KL on grey images. Elsewhere it is 1: with less, a likelihood that
    learns its variance would make the code copy the noise."""


SMOKE = {"m1_steps": 300, "steps": 100}
PAPER = AS_PUBLISHED | {
    "m1_steps": 60_000, "m1_lr": 3e-4, "m1_batch": 1000, "m1_z": 50, "m1_widths": (500, 500),
    "m1_activation": "softplus", "m1_binarise": True, "m1_kl_weight": 1.0, "weight_decay": 2e-5,
}  # fmt: skip
DEPARTURES = (
    "quick: the first VAE sees grey pixels, not binary draws, and its KL has a weight below 1.",
    "paper: the length of the first VAE's training is not known; it is 1,000 epochs of MNIST here.",
    "Colour images get a Gaussian over their pixels, where the authors first applied PCA.",
)


class Autoencoder(nn.Module):
    """After its stages, `active` marks the code's dimensions in use, and the training rows'
    posteriors are at hand: `labelled` and `unlabelled` draw batches of them."""

    active: Tensor
    labelled_codes: Tensor
    unlabelled_codes: Tensor

    def __init__(self, task: Task, s: AutoencoderSettings) -> None:
        super().__init__()
        self.settings = s
        self.kl_weight = s.m1_kl_weight if task.kind == "grey" else 1.0
        self.pixels = Pixels(task, s.min_sd)
        self.likelihood = likelihood_for(task, self.pixels.size, s.m1_binarise)
        self.encoder = mlp(self.pixels.size, s.m1_widths, 2 * s.m1_z, s.m1_activation)
        self.decoder = mlp(s.m1_z, s.m1_widths[::-1], self.likelihood.outputs, s.m1_activation)
        self.register_buffer("active", torch.ones(s.m1_z))

    def terms(self, x: Tensor) -> Terms:
        x = self.likelihood.observe(self.pixels(x))
        q_z = Normal.from_output(self.encoder(x))
        return {
            "reconstruction": self.likelihood.nll(self.decoder(q_z.sample()), x).mean(),
            "kl": self.kl_weight * q_z.kl().mean(),
        }

    def stages(self, data: TrainData) -> list[Stage]:
        s = self.settings
        self.optimiser = Adam(self.parameters(), s, lr=s.m1_lr)
        for name, x in (("labelled", data.x_labelled), ("unlabelled", data.x_unlabelled)):
            self.register_buffer(
                f"{name}_codes", torch.zeros(len(x), 2 * s.m1_z, device=data.device)
            )

        def step(progress: Tensor) -> Terms:
            return self.optimiser.minimise(self.terms(data.unlabelled(s.m1_batch)), progress)

        return [
            Stage("autoencode", s.m1_steps, step, predicts=False),
            Stage.once("encode", lambda: self._encode(data)),
        ]

    @torch.no_grad()
    def _encode(self, data: TrainData) -> None:
        for codes, x in (
            (self.labelled_codes, data.x_labelled),
            (self.unlabelled_codes, data.x_unlabelled),
        ):
            for into, part in zip(codes.split(ENCODE_BATCH), x.split(ENCODE_BATCH), strict=True):
                into.copy_(self.encoder(self.pixels(data.task.scale(part))))
        sd = Normal.from_output(torch.cat([self.labelled_codes, self.unlabelled_codes])).mean.std(0)
        # A short run may leave every dimension below the bar; the most varied then count.
        self.active.copy_(sd >= (0.5 * sd.max()).clamp(max=ACTIVE_SD))

    def labelled(self, data: TrainData, size: int) -> tuple[Normal, Tensor]:
        rows = torch.randint(len(self.labelled_codes), (size,), device=data.device)
        codes = self.labelled_codes.index_select(0, rows)
        return Normal.from_output(codes), data.y_labelled.index_select(0, rows)

    def unlabelled(self, size: int) -> Normal:
        rows = torch.randint(len(self.unlabelled_codes), (size,), device=self.active.device)
        return Normal.from_output(self.unlabelled_codes.index_select(0, rows))

    def features(self, x: Tensor) -> Tensor:
        """The posterior mean, with unused dimensions at zero."""
        return Normal.from_output(self.encoder(self.pixels(x))).mean * self.active

    def draw(self, z: Tensor) -> Tensor:
        """The mean of p(x|z)."""
        return self.pixels.restore(self.likelihood.mean(self.decoder(z)))
