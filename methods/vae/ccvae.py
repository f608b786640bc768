"""Joy and others (2021), CCVAE or ReVAE: the class shapes a part of the latent, and is not decoded.

z = (z_c, z_s); model p(y) p(z_c|y) p(z_s) p(x|z); inference q(z|x) q(y|z_c)
B(x,y) = log p(x|z) + log p(z_c|y) + log p(z_s) - log q(z|x) - log q(y|z_c), at z ~ q(z|x)
U(x)   = -sum_y q(y|z_c) (B(x,y) + log p(y))
L(x,y) = -sg(w) B(x,y) - log p(y), with q(y|x) = E q(y|z_c) and w = q(y|z_c) / q(y|x);
         here z_c has no gradient where it enters q(y|z_c)
loss   = labelled_weight * mean L + mean U + alpha * mean -log q(y|x)
the paper's labelled bound has alpha = labelled_weight
predict: q(y|z_c) at the mean of z_c
"""

import math
from dataclasses import replace
from typing import Annotated, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.labelled import LabelledAugment
from methods.info import AUTHORS_CODE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.networks.importance import draw_latents, log_mixture, log_p_x, log_standard_normal
from methods.networks.layers import Pixels, mlp
from methods.networks.likelihoods import LOG_2PI, Normal, active_units, likelihood_for
from methods.networks.pictures import COLUMNS, class_rows, grid
from methods.settings import AS_PUBLISHED, NO_NOISE, ON_CNN
from methods.vae._prior import ClassPrior, PriorSettings


class CCVAESettings(PriorSettings):
    mlp_only: ClassVar[set[str]] = PriorSettings.mlp_only - {"min_sd"}  # the decoder is dense

    steps: PositiveInt = 12_000
    decay: methods.Share = 0.7
    weight_decay: NonNegativeFloat = 0.03
    activation: methods.Activation = "silu"
    lr: PositiveFloat = 5e-3
    widths: methods.Widths = (512, 256)
    input_noise: NonNegativeFloat = 0.3
    input_dropout: methods.Rate = 0.3
    labelled_batch: methods.Batch = 16
    unlabelled_batch: methods.Batch = 112
    """Unlabelled examples per step."""
    strong: Annotated[methods.Share, methods.Only("cnn")] = 0.0
    """Share of each labelled batch that the encoder sees strongly augmented, and decodes plain."""
    z_class: PositiveInt = 12
    """Size of z_c, which holds what is characteristic of the class."""
    z_style: PositiveInt = 2
    """Size of z_s, which holds the rest.
    In a short run a large z_s beside a small z_c raises the error. So under `quick` z_c holds the
    style too, z_s goes unused, and the analogies all look alike."""
    decoder: methods.Widths = (128, 256)
    """Hidden layers of p(x|z)."""
    draws: PositiveInt = 100
    """Samples of z_c from which q(y|x) is estimated."""
    kl_weight: Annotated[PositiveFloat, methods.Search(times=2)] = 2.5
    """Weight of the log-densities of z, and of the terms in y, beside log p(x|z)."""
    labelled_weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.1
    """Weight of the labelled examples' mean L(x,y)."""
    alpha: Annotated[NonNegativeFloat, methods.Search(times=3)] = 5.0
    """Weight of their mean -log q(y|x)."""
    conditional_prior: bool = True
    """Learn p(z_c|y). If false, it is N(0,I) for every class."""


@methods.register
class CCVAE(methods.GenerativeMethod):
    name = "ccvae"
    info = methods.Info(
        title="CCVAE",
        family="vae",
        idea="Give each class a prior on a part of the latent, and classify that part.",
        assumption="generative: the class is a cause of some of the input's characteristics",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "The authors have binary attributes, each with one dimension of z_c. Here q(y|z_c) is "
            "a linear softmax, each class has a diagonal Gaussian, and U sums over the classes.",
            "w has no gradient, and alpha takes its place. In the authors' code that gradient "
            "weights log q(y|x) by -B, and so unlearns the labels where a density exceeds 1.",
            "The terms in z_s, and the entropy of q(z_c|x), are exact rather than sampled.",
            "quick: the encoder's input is noised, and the terms beside log p(x|z) have a weight "
            "above 1.",
            "paper: the sizes and rate are the authors' for CelebA, and the rest is ours.",
            AUTHORS_CODE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Joy, Tom; Schmon, Sebastian M.; Torr, Philip H. S.; Siddharth, N.; Rainforth, Tom",
            "Capturing Label Characteristics in VAEs",
            "ICLR",
            2021,
        ),
    )
    settings: CCVAESettings
    is_conditional = True
    budgets = {
        "smoke": {
            "steps": 200, "draws": 10, "unlabelled_batch": 32, "labelled_weight": 1.0,
            "alpha": 50.0, "widths": (128,), "decoder": (64,),
        },
        "paper": AS_PUBLISHED | NO_NOISE | {
            "steps": 160_000, "lr": 1e-4, "labelled_batch": 200, "unlabelled_batch": 200,
            "z_class": 18, "z_style": 27, "kl_weight": 1.0, "labelled_weight": 0.06,
            "alpha": 6.0, "augment": False,
        },
    }  # fmt: skip
    backbone_recipes = {"cnn": ON_CNN | {"steps": 4000, "dropout": 0.0}}
    controls = {"no_conditional_prior": {"conditional_prior": False}}

    def __init__(
        self, settings: CCVAESettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        z = s.z_class + s.z_style
        self.encoder = methods.build_classifier(replace(task, classes=2 * z), s, backbone)
        self.augment_labelled = LabelledAugment(task, s, backbone)
        self.classify_z = nn.Linear(s.z_class, task.classes)
        self.class_means = nn.Parameter(torch.randn(task.classes, s.z_class))
        self.class_log_vars = nn.Parameter(torch.zeros(task.classes, s.z_class))
        self.class_prior = ClassPrior(task.classes, s)
        self.pixels = Pixels(task, s.min_sd)
        self.likelihood = likelihood_for(task, self.pixels.size, binarise=False)
        self.decoder = mlp(z, s.decoder, self.likelihood.outputs, "silu")

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        self.class_prior.fit(data)
        return [*self.calibration_of(self.encoder, data), self.minimising("train", self, data)]

    def posteriors(self, x: Tensor) -> tuple[Normal, Normal]:
        """q(z_c|x) and q(z_s|x)."""
        of_class, of_style = self.encoder(x).tensor_split([2 * self.settings.z_class], 1)
        return Normal.from_output(of_class), Normal.from_output(of_style)

    def priors(self) -> Normal:
        """p(z_c|y), with a row for each class."""
        on = self.settings.conditional_prior
        return Normal.from_output(on * torch.cat([self.class_means, self.class_log_vars], 1))

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        inputs = torch.cat([x, data.unlabelled(s.unlabelled_batch)])
        n, log_p_y = len(x), self.class_prior.log_shares

        # z ~ q(z|x)
        q_c, q_s = self.posteriors(self.augment_labelled(inputs, n))
        z_c, z_s = q_c.sample(), q_s.sample()
        self.log("active_z", active_units(q_s))

        # B(x,y) + log q(y|z_c), with a column for each class.
        decoded = self.decoder(torch.cat([z_c, z_s], 1))
        log_p_x = -self.likelihood.nll(decoded, self.pixels(inputs))[:, None]
        entropy_c = 0.5 * (q_c.log_var + 1 + LOG_2PI).sum(1)
        latent_terms = (entropy_c - q_s.kl())[:, None] - self.priors().nll(z_c[:, None])

        # U(x), by an exact sum over y.
        log_q_y = self.classify_z(z_c[n:]).log_softmax(1)
        bounds = log_p_x[n:] + s.kl_weight * (latent_terms[n:] + log_p_y - log_q_y)
        U = -(log_q_y.exp() * bounds).sum(1)

        # log q(y|x), from further samples of z_c.
        noise = torch.randn(s.draws, n, s.z_class, device=x.device)
        draws = Normal(q_c.mean[:n], q_c.log_var[:n]).at(noise)
        log_q_y_x = self.classify_z(draws).log_softmax(2).logsumexp(0) - math.log(s.draws)

        # L(x,y), for every class and then at the label.
        log_q_y_z = self.classify_z(z_c[:n].detach()).log_softmax(1)
        B = log_p_x[:n] + s.kl_weight * (latent_terms[:n] - log_q_y_z)
        label = y[:, None]
        w = (log_q_y_z - log_q_y_x).detach().gather(1, label).exp()
        L = -w * B.gather(1, label) - log_p_y[label]

        return {
            "labelled_bound": s.labelled_weight * L.mean(),
            "unlabelled_bound": U.mean(),
            "cross_entropy": s.alpha * F.nll_loss(log_q_y_x, y),
        }

    def predict(self, x: Tensor) -> Tensor:
        return self.classify_z(self.posteriors(x)[0].mean).softmax(1)

    def pictures(self, data: methods.TrainData) -> dict[str, Tensor]:
        """Every class: sampled from the priors, and at its prior's mean in each example's style."""
        x = data.unlabelled(COLUMNS)
        y = class_rows(self.task.classes, x.device)
        prior = self.prior_of(y)
        prior_style = torch.randn(len(y), self.settings.z_style, device=x.device)
        inferred_style = self.posteriors(x)[1].mean.repeat(len(y) // COLUMNS, 1)
        return {
            "samples": grid(self.mean_x(prior.sample(), prior_style)),
            "analogies": grid(torch.cat([x, self.mean_x(prior.mean, inferred_style)])),
        }

    def prior_of(self, y: Tensor) -> Normal:
        """p(z_c|y), with a row for each entry of y."""
        return Normal(*(parameter[y] for parameter in self.priors()))

    def mean_x(self, z_c: Tensor, z_s: Tensor) -> Tensor:
        """The mean of p(x|z), in the shape of an input."""
        return self.pixels.restore(self.likelihood.mean(self.decoder(torch.cat([z_c, z_s], 1))))

    def class_shares(self) -> Tensor:
        return self.class_prior.log_shares.exp()

    def generate(self, n: int, y: Tensor | None) -> Tensor:
        assert y is not None
        z_c, z_s = self.prior_of(y).sample(), torch.randn(n, self.settings.z_style, device=y.device)
        return self.pixels.restore(self.likelihood.sample(self.decoder(torch.cat([z_c, z_s], 1))))

    def infer_latent(self, x: Tensor) -> Tensor:
        """The means of z_c and then of z_s."""
        return torch.cat([q.mean for q in self.posteriors(x)], 1)

    def reconstruct(self, x: Tensor) -> Tensor:
        q_c, q_s = self.posteriors(x)
        return self.mean_x(q_c.mean, q_s.mean)

    def analogy(self, x: Tensor, y: Tensor) -> Tensor:
        return self.mean_x(self.prior_of(y).mean, self.posteriors(x)[1].mean)

    def log_importance_weights(self, x: Tensor, draws: int) -> Tensor:
        """log p(z_c) p(z_s) p(x|z) / q(z|x), where p(z_c) = sum_y p(y) p(z_c|y)."""
        q_c, q_s = self.posteriors(x)
        z_c, z_s = draw_latents(q_c, draws), draw_latents(q_s, draws)
        log_ratio_c = log_mixture(z_c, self.priors(), self.class_shares()) + q_c.nll(z_c)
        log_ratio_s = log_standard_normal(z_s) + q_s.nll(z_s)

        decoded = self.decoder(torch.cat([z_c, z_s], -1))
        log_p = log_p_x(x, decoded, self.likelihood, self.pixels, self.task)
        return log_p + log_ratio_c + log_ratio_s
