"""Kingma, Rezende, Mohamed and Welling (2014), the generative semi-supervised model M2.

model p(y) p(z) p(x|y,z), with p(y) uniform by default; inference q(y|x) q(z|x,y)
L(x,y) = -E log p(x|y,z) - log p(y) + kl_weight * KL(q(z|x,y) || N(0,I)), the negative ELBO
U(x)   = sum_y q(y|x) L(x,y) - H(q(y|x)), the negative ELBO where y is missing
loss   = labelled_weight * mean L + mean U + alpha * mean -log q(y|x)
"""

from typing import Annotated, ClassVar

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.labelled import LabelledAugment
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.convolutions import FeaturesToImage, ImageToFeatures
from methods.networks.importance import draw_classes, log_p_x, log_standard_normal
from methods.networks.initial import last_layer, normal_weights
from methods.networks.layers import ACTIVATIONS, Pixels, after_first_layer, mlp
from methods.networks.likelihoods import Normal, active_units, likelihood_for
from methods.networks.pictures import COLUMNS, class_rows, grid
from methods.settings import AS_PUBLISHED, NO_NOISE, ON_CNN
from methods.vae._citations import KINGMA_2014
from methods.vae._pairs import ClassPairs, top_k
from methods.vae._prior import ClassPrior, PriorSettings


class ELBOSettings(PriorSettings):
    """Settings of every model that is built on M2."""

    mlp_only: ClassVar[set[str]] = methods.ClassifierSettings.mlp_only - {
        "min_sd"
    }  # the VAE is dense

    steps: PositiveInt = 13_000
    decay: methods.Share = 0.7
    weight_decay: NonNegativeFloat = 0.03
    labelled_batch: PositiveInt = 16
    input_dropout: methods.Rate = 0.35
    unlabelled_batch: methods.Batch = 112
    """Unlabelled examples per step."""
    z: PositiveInt = 10
    """Size of the latent z, which holds the style of an example."""
    encoder: methods.Widths = (192,)
    """Hidden layers of q(z|x,y)."""
    decoder: methods.Widths = (128, 256)
    """Hidden layers of p(x|y,z)."""
    vae_activation: methods.Activation = "silu"
    """Hidden units of the encoder and decoder."""
    kl_weight: Annotated[PositiveFloat, methods.Search(times=2)] = 1.5
    """Final weight of the KL on z. A weight above 1 discourages z from encoding the class."""
    early_kl: PositiveFloat = 2.5
    """The KL's weight starts at this multiple of `kl_weight`, and moves linearly over the run."""
    labelled_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.05
    """Weight of the labelled examples' mean negative ELBO, L(x,y)."""
    alpha: Annotated[NonNegativeFloat, methods.Search(times=3)] = 2.0
    """Weight of the labelled examples' mean cross-entropy."""


class ImageELBOSettings(ELBOSettings):
    """Settings of the models on M2 whose input can be an image."""

    strong: Annotated[methods.Share, methods.Only("cnn")] = 0.0
    """Share of each labelled batch that q(y|x) sees strongly augmented. The ELBO's is plain."""
    binarise: Annotated[bool, methods.Only("images")] = False
    """Sample grey pixels from {0, 1} afresh for every batch."""
    colour_alpha: Annotated[PositiveFloat, methods.Only("images")] = 50.0
    """A factor on `alpha` on colour images. Without it the ELBO outweighs the labels, and q(y|x)
    learns to group images by colour, not by class."""
    vae_channels: Annotated[NonNegativeInt, methods.Only("images")] = 0
    """Channels next to the image in a convolutional encoder and decoder, which model every pixel.
    The dense layers come between them and z. At 0 the networks are dense throughout."""


class ClassSumSettings(ELBOSettings):
    """Settings of the models on M2 that sum U(x) over the classes."""

    top_classes: PositiveInt | None = 2
    """Sum U(x) over this many of the likeliest classes; null sums over all."""
    shared_noise: bool = True
    """An example's classes share one sample of the noise in z, in the sum U(x)."""
    authors_init: bool = False
    """The dense networks start as in the authors' code: M2's from weights of sd 0.001, and ADGM's
    and SDGM's from Glorot's."""


class M2Settings(ClassSumSettings, ImageELBOSettings):
    pass


ELBO_PAPER_RECIPE = AS_PUBLISHED | NO_NOISE | {
    "steps": 300_000, "lr": 3e-4, "weight_decay": 2e-5,
    "labelled_batch": 1, "unlabelled_batch": 499,
    "widths": (500,), "encoder": (500,), "decoder": (500,), "z": 50, "norm": "none",
    "activation": "softplus", "vae_activation": "softplus", "augment": False,
    "kl_weight": 1.0, "early_kl": 1.0, "labelled_weight": 0.002, "alpha": 0.1,
}  # fmt: skip
"""Kingma and others' values for `ELBOSettings`."""
CLASS_SUM_PAPER_RECIPE = ELBO_PAPER_RECIPE | {
    "top_classes": None, "shared_noise": False, "authors_init": True,
}  # fmt: skip
M2_PAPER_RECIPE = CLASS_SUM_PAPER_RECIPE | {"binarise": True, "colour_alpha": 1.0}
KINGMA_INITIAL_SD = 1e-3
M2_CNN_RECIPE = ON_CNN | {"steps": 4500, "unlabelled_batch": 100}

KL_WEIGHT_NOTE = (
    "quick: z is small and its KL has a weight above 1, highest at the start, so that z does not "
    "encode the class. Grey pixels are modelled as they are, not as binary samples."
)
ELBO_NOTES = (
    "quick: U sums over each example's few likeliest classes, with q(y|.) renormalised on them. "
    "Those classes share one sample of the noise in z. The classifier's input is noised, and the "
    "labelled terms weigh more than their share of the data.",
    "Log-variances are clamped to [-8, 8].",
    "paper: the weights of the labelled terms are the authors' for 100 labels on MNIST, whatever "
    "the label budget.",
)


def annealed_kl_weight(s: ELBOSettings, progress: Tensor) -> Tensor:
    """The KL's weight, which moves linearly from `early_kl * kl_weight` to `kl_weight`."""
    return s.kl_weight * (s.early_kl + (1 - s.early_kl) * progress)


class M2Networks(methods.GenerativeMethod):
    """q(y|x), q(z|x,y), p(x|y,z) and what they generate. Each subclass writes its loss."""

    settings: ImageELBOSettings
    is_conditional = True

    def __init__(
        self, settings: ImageELBOSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        self.alpha = s.alpha * (s.colour_alpha if task.kind == "colour" else 1)
        self.classifier = methods.build_classifier(task, s, backbone)
        self.augment_labelled = LabelledAugment(task, s, backbone)
        self.is_convolutional = s.vae_channels > 0 and task.kind != "vector"
        self.pixels = Pixels(task, 0.0 if self.is_convolutional else s.min_sd)
        self.likelihood = likelihood_for(task, self.pixels.size, s.binarise)
        # The encoder's first layer is encode_x(x) + encode_y(y), so that the costly part, in x,
        # is computed once per example and not once per class.
        self.encode_x = self.build_encode_x()
        self.encode_y = nn.Linear(task.classes, s.encoder[0], bias=False)
        self.encoder = after_first_layer(s.encoder, 2 * s.z, s.vae_activation)
        self.decoder = self.build_decoder(s.z + task.classes)
        self.class_prior = ClassPrior(task.classes, s)

    def build_encode_x(self) -> nn.Module:
        """The network from the pixels of x to their part of the encoder's first dense layer."""
        s = self.settings
        if not self.is_convolutional:
            return nn.Linear(self.pixels.size, s.encoder[0])
        features = ImageToFeatures(self.task.shape, s.vae_channels, ACTIVATIONS[s.vae_activation])
        return nn.Sequential(features, nn.Linear(features.size, s.encoder[0]))

    def build_decoder(self, inputs: int) -> nn.Sequential:
        """The network from the latents and the class to the likelihood's parameters."""
        s = self.settings
        if not self.is_convolutional:
            return mlp(inputs, s.decoder, self.likelihood.outputs, s.vae_activation)
        image = FeaturesToImage(self.task.shape, s.vae_channels, ACTIVATIONS[s.vae_activation])
        return mlp(inputs, s.decoder, image.size, s.vae_activation).append(image)

    def dense_networks(self) -> list[nn.Module]:
        """The method's networks, except a classifier on another backbone than `mlp`."""
        others = [] if self.backbone == "mlp" else [self.classifier]
        return [network for network in self.children() if network not in others]

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        self.class_prior.fit(data)
        return super().stages(data)

    def pictures(self, data: methods.TrainData) -> dict[str, Tensor]:
        x = data.unlabelled(COLUMNS)
        samples, analogies = self.samples_and_analogies(x)
        return {"samples": grid(samples), "analogies": grid(torch.cat([x, analogies]))}

    def samples_and_analogies(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Every class, decoded with z from the prior and with the z of each example in `x`."""
        prior_z = torch.randn(COLUMNS, self.settings.z, device=x.device)
        inferred_z = self.infer_latent(x)

        y = methods.one_hot(class_rows(self.task.classes, x.device), self.task.classes)
        classes_shown = len(y) // COLUMNS
        samples = self.mean_x(prior_z.repeat(classes_shown, 1), y)
        analogies = self.mean_x(inferred_z.repeat(classes_shown, 1), y)
        return self.pixels.restore(samples), self.pixels.restore(analogies)

    def infer_z(self, x: Tensor, y: Tensor) -> Normal:
        """q(z|x,y), given the pixels of x and one-hot classes."""
        return Normal.from_output(self.encoder(self.encode_x(x) + self.encode_y(y)))

    def mean_x(self, z: Tensor, y: Tensor) -> Tensor:
        """The mean of p(x|y,z)."""
        return self.likelihood.mean(self.decoder(torch.cat([z, y], 1)))

    def sample_x(self, z: Tensor, y: Tensor) -> Tensor:
        """A sample of p(x|y,z)."""
        return self.likelihood.sample(self.decoder(torch.cat([z, y], 1)))

    def class_shares(self) -> Tensor:
        return self.class_prior.log_shares.exp()

    def generate(self, n: int, y: Tensor | None) -> Tensor:
        assert y is not None
        z = torch.randn(n, self.settings.z, device=y.device)
        return self.pixels.restore(self.sample_x(z, methods.one_hot(y, self.task.classes)))

    def infer_latent(self, x: Tensor) -> Tensor:
        """The style: the mean of q(z|x,y) at the predicted class."""
        predicted = methods.one_hot(self.predict(x).argmax(1), self.task.classes)
        return self.infer_z(self.pixels(x), predicted).mean

    def analogy(self, x: Tensor, y: Tensor) -> Tensor:
        decoded = self.mean_x(self.infer_latent(x), methods.one_hot(y, self.task.classes))
        return self.pixels.restore(decoded)

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.analogy(x, self.predict(x).argmax(1))

    def log_importance_weights(self, x: Tensor, draws: int) -> Tensor:
        """log p(y) p(z) p(x|y,z) / q(y|x) q(z|x,y). The class is sampled, like any latent."""
        classes, log_ratio_y = draw_classes(self.predict(x), self.class_shares(), draws)
        y = methods.one_hot(classes, self.task.classes)

        q_z = self.infer_z(self.pixels(x), y)
        z = q_z.sample()
        log_ratio_z = log_standard_normal(z) + q_z.nll(z)

        decoded = self.decoder(torch.cat([z, y], -1))
        log_p = log_p_x(x, decoded, self.likelihood, self.pixels, self.task)
        return log_p + log_ratio_y + log_ratio_z


@methods.register
class M2(M2Networks):
    name = "m2"
    info = methods.Info(
        title="M2",
        family="vae",
        idea="Treat the class as a latent variable of a VAE and sum it out where it is missing.",
        assumption="generative: the class is a cause of the input",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            KL_WEIGHT_NOTE,
            *ELBO_NOTES,
            "paper: the authors released only the stacked model, so the schedule is M1+M2's.",
            SAMPLING_NOTE,
        ),
        **KINGMA_2014,
    )
    settings: M2Settings
    budgets = {"smoke": {"steps": 150}, "paper": M2_PAPER_RECIPE}
    backbone_recipes = {"cnn": M2_CNN_RECIPE}
    paper_recipes = {"mnist": {}}

    def __init__(
        self, settings: M2Settings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        if settings.authors_init:
            normal_weights(*self.dense_networks(), sd=KINGMA_INITIAL_SD)
            to_log_variance = last_layer(self.encoder).weight[settings.z :]
            nn.init.zeros_(to_log_variance)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        x, y = data.labelled(self.settings.labelled_batch)
        u = data.unlabelled(self.settings.unlabelled_batch)
        return self.objective(x, y, u, progress)

    def objective(self, x: Tensor, y: Tensor, u: Tensor, progress: Tensor) -> methods.Terms:
        """The loss on labelled (x, y) and unlabelled u. M1+M2 calls it on latents."""
        s = self.settings
        inputs = self.likelihood.observe(torch.cat([x, u]))

        # q(y|x). For u it is cut to the likeliest classes and renormalised. That is another
        # variational posterior, so U is still a bound.
        views = self.augment_labelled(inputs, len(x))
        logits_x, logits_u = self.classifier(views).split([len(x), len(u)])
        top_logits, top_classes = top_k(logits_u, s.top_classes)
        q_y = top_logits.softmax(1)

        # L(x,y), for each x with its label and each u with each of its likeliest classes.
        pairs = ClassPairs(y, top_classes, self.task.classes)
        L_x, L_u = pairs.split(self.neg_elbo(self.pixels(inputs), pairs, progress))

        # U(x) = sum_y q(y|x) L(x,y) - H(q(y|x)), averaged over the batch.
        U = (q_y * L_u).sum(1).mean() - methods.entropy(top_logits).mean()

        return {
            "labelled_bound": s.labelled_weight * L_x.mean(),
            "unlabelled_bound": U,
            "cross_entropy": self.alpha * F.cross_entropy(logits_x, y),
        }

    def neg_elbo(self, x: Tensor, pairs: ClassPairs, progress: Tensor) -> Tensor:
        """L(x,y) for each (example, class) pair."""
        s = self.settings

        # z ~ q(z|x,y)
        first_layer = pairs.repeat(self.encode_x(x)) + self.encode_y(pairs.y)
        q_z = Normal.from_output(self.encoder(first_layer))
        self.log("active_z", active_units(q_z))
        kl_z = q_z.kl()
        z = q_z.at(pairs.noise(s.z, s.shared_noise))

        # p(x|y,z) and p(y)
        decoded = self.decoder(torch.cat([z, pairs.y], 1))
        reconstruction_nll = self.likelihood.nll(decoded, pairs.repeat(x))
        log_p_y = self.class_prior(pairs.y)

        return reconstruction_nll - log_p_y + annealed_kl_weight(s, progress) * kl_z
