"""Salimans, Goodfellow, Zaremba, Cheung, Radford and Chen (2016): a K+1-class discriminator.

the fake class has its logit fixed at 0, so P(real|x) = sigmoid(s(x)), s = logsumexp of the rest
L_D = mean -log p(y|x) + unlabelled_weight/2 * (mean softplus(-s(u)) + mean softplus(s(G(z))))
L_G = mean over features of (mean f(u) - mean f(G(z)))^2, f being D's last hidden layer
predict: a moving average of D's weights
"""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import PLUMBING, SHORT_RUN, Info, Method, Stage, Terms
from methods.data import Task, TrainData
from methods.parts.backbones import build_classifier
from methods.parts.generators import DEPARTURES, PAPER, GanSettings, Generator
from methods.parts.optim import Adam, Averaged
from methods.parts.pictures import COLUMNS, grid
from methods.registry import register
from methods.settings import Backbone, Batch, Share, Widths


class ImprovedGANSettings(GanSettings):
    steps: PositiveInt = 16_500
    lr: PositiveFloat = 5e-3
    decay: Share = 0.7
    weight_decay: NonNegativeFloat = 0.02
    labelled_batch: Batch = 32
    unlabelled_batch: Batch = 128
    fake_batch: Batch = 96
    generator_widths: Widths = (128,)
    average: Share = 0.05
    norm: Literal["none", "batch", "weight"] = "weight"
    input_noise: NonNegativeFloat = 0.25
    hidden_noise: NonNegativeFloat = 0.25
    unlabelled_weight: NonNegativeFloat = 2.0
    """Weight of the real-against-fake terms."""
    shared_pass: bool = True
    """Update G from D's own forward pass, rather than from fresh batches after D's update."""


@register
class ImprovedGAN(Method):
    name = "improved_gan"
    info = Info(
        title="ImprovedGAN",
        family="gan",
        year=2016,
        idea="Give the classifier an extra class for fakes, made by matching its features.",
        assumption="low density: fakes fill the gaps between classes",
        components=("generator", "discriminator", "classifier"),
        citation="Salimans, Goodfellow, Zaremba, Cheung, Radford and Chen. "
        "Improved Techniques for Training GANs. NeurIPS 2016.",
        bibtex="""@inproceedings{salimans2016improved,
  title = {Improved Techniques for Training {GANs}},
  author = {Salimans, Tim and Goodfellow, Ian and Zaremba, Wojciech and Cheung, Vicki
    and Radford, Alec and Chen, Xi},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2016}
}""",
        departures=(
            SHORT_RUN,
            "quick: D has less noise and more weight on its real and fake terms, and D and G are "
            "updated together from one forward pass.",
            "On cnn and wrn, D has batch normalisation, shared by real and fake rows.",
            "Adam's epsilon is outside the square root; the authors have it inside.",
            *DEPARTURES,
            PLUMBING,
        ),
    )
    settings_type = ImprovedGANSettings
    budgets = {
        "smoke": {"steps": 150},
        "paper": PAPER | {
            "steps": 180_000, "lr": 3e-3, "widths": (1000, 500, 250, 250, 250), "fake_batch": 100,
            "input_noise": 0.3, "hidden_noise": 0.5, "average": 0.056, "shared_pass": False,
            "unlabelled_weight": 1.0,
        },
    }  # fmt: skip
    backbone_recipes = {
        "cnn": {"steps": 3000, "lr": 3e-3, "unlabelled_batch": 64, "fake_batch": 48}
    }

    def __init__(self, settings: ImprovedGANSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = build_classifier(task, settings, backbone)
        self.averaged = Averaged(self.classifier, settings.average * settings.steps)
        self.generator = Generator(task, settings)

    def stages(self, data: TrainData) -> list[Stage]:
        self.update_average = self.averaged.following(self.classifier)
        self.d_optimiser = Adam(self.classifier.parameters(), self.settings)
        self.g_optimiser = Adam(self.generator.parameters(), self.settings)
        train = Stage("train", self.settings.steps, lambda progress: self.step(data, progress))
        return [*self.calibration(data), train]

    def step(self, data: TrainData, progress: Tensor) -> Terms:
        d_terms, g_terms = self.losses(data)
        if self.settings.shared_pass:
            # G first: D's gradient does not pass through G's weights, so G may change under it.
            log = self.g_optimiser.minimise(g_terms, progress, keep_graph=True)
            log |= self.d_optimiser.minimise(d_terms, progress)
        else:
            log = self.d_optimiser.minimise(d_terms, progress)
            log |= self.g_optimiser.minimise(self.losses(data)[1], progress)
        self.update_average()
        return log

    def losses(self, data: TrainData) -> tuple[Terms, Terms]:
        """D's terms and G's, from one pass over labelled, unlabelled and generated rows."""
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        rows = [x, data.unlabelled(s.unlabelled_batch), self.generator(s.fake_batch)]
        sizes = [len(part) for part in rows]
        features = self.classifier.features(torch.cat(rows))
        labelled, real, fake = self.classifier.head(features).split(sizes)
        _, f_real, f_fake = features.split(sizes)
        d_terms = {
            "cross_entropy": F.cross_entropy(labelled, y),
            "real": s.unlabelled_weight / 2 * F.softplus(-real.logsumexp(1)).mean(),
            "fake": s.unlabelled_weight / 2 * F.softplus(fake.logsumexp(1)).mean(),
        }
        return d_terms, {"feature_matching": F.mse_loss(f_fake.mean(0), f_real.mean(0).detach())}

    def predict(self, x: Tensor) -> Tensor:
        return self.averaged(x).softmax(1)

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": grid(self.generator(COLUMNS**2))}
