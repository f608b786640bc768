"""What every GAN shares: the training step, with one optimiser per loss, and common settings."""

from typing import Annotated, ClassVar, NamedTuple

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from methods.base import Method, Recipe, Stage, Terms
from methods.data import Task, TrainData
from methods.networks.classifier import Classifier
from methods.settings import (
    AS_PUBLISHED,
    NO_NOISE,
    Activation,
    Backbone,
    Batch,
    ClassifierSettings,
    Rate,
    Search,
    Settings,
    Widths,
)
from methods.training.ema import EMA, EMASettings
from methods.training.optim import Adam

Losses = dict[str, Terms]
"""The terms that each optimiser minimises, by the name of its group."""


class OptimiserGroup(NamedTuple):
    """Networks that one Adam trains on one loss."""

    networks: list[nn.Module]
    lr: float
    beta1: float


class GANMethod(Method):
    """Trains each optimiser group on its own loss, and predicts with an EMA of the classifier.

    A subclass builds `classifier` and `ema`. The group that holds the classifier is named "C".
    With `pretrain_steps`, that group first trains on `pretrain_loss`. Without `shared_pass`, the
    groups are updated one after another, each on its `turn`.
    """

    settings: Settings
    classifier: Classifier
    ema: EMA

    def __init__(
        self,
        settings: Settings,
        task: Task,
        backbone: Backbone,
        pretrain_steps: int = 0,
        shared_pass: bool = True,
    ) -> None:
        super().__init__(settings, task, backbone)
        self.pretrain_steps = pretrain_steps
        self.pretrain_share = pretrain_steps / (pretrain_steps + settings.steps)
        self.shared_pass = shared_pass

    def optimiser_groups(self) -> dict[str, OptimiserGroup]:
        """In the order of their updates from a shared pass.

        Updates are in place, so a group comes before any that its gradient passes through.
        """
        raise NotImplementedError

    def losses(self, data: TrainData, progress: Tensor) -> Losses:
        """One forward pass. A term updates only the networks of the group that it is under."""
        raise NotImplementedError

    def turn(self, name: str, data: TrainData, progress: Tensor) -> Terms:
        """One group's terms, from fresh batches. Override it to skip what the group never reads."""
        return self.losses(data, progress)[name]

    def pretraining_optimiser(self) -> Adam | None:
        """One of its own, if pretraining does not begin the schedule of the group "C"."""
        return None

    def pretrain_loss(self, data: TrainData, classifier_progress: Tensor) -> Terms:
        raise NotImplementedError

    def preparations(self, data: TrainData) -> list[Stage]:
        """Stages that run just before adversarial training."""
        return []

    def classifier_progress(self, progress: Tensor) -> Tensor:
        """The classifier's schedules span pretraining and adversarial training together."""
        if not self.pretrain_steps:
            return progress
        return self.pretrain_share + (1 - self.pretrain_share) * progress

    def stages(self, data: TrainData) -> list[Stage]:
        s = self.settings
        optimisers = {name: _adam(group, s) for name, group in self.optimiser_groups().items()}
        self.optimisers = nn.ModuleDict(optimisers)
        self.pretrainer = self.pretraining_optimiser()
        update_ema = self.ema.updater(self.classifier)

        def pretrain_step(progress: Tensor) -> Terms:
            classifier_progress = self.pretrain_share * progress
            loss = self.pretrain_loss(data, classifier_progress)
            if self.pretrainer:
                terms = self.pretrainer.minimise(loss, progress)
            else:
                terms = optimisers["C"].minimise(loss, classifier_progress)
            update_ema()
            return terms

        def update(name: str, loss: Terms, progress: Tensor) -> Terms:
            if name == "C" and not self.pretrainer:
                progress = self.classifier_progress(progress)
            return optimisers[name].minimise(loss, progress, keep_graph=self.shared_pass)

        def adversarial_step(progress: Tensor) -> Terms:
            terms: Terms = {}
            if self.shared_pass:
                losses = self.losses(data, progress)
                for name in optimisers:
                    terms |= update(name, losses[name], progress)
            else:
                for name in reversed(optimisers):  # the discriminator before the generator
                    terms |= update(name, self.turn(name, data, progress), progress)
            update_ema()
            return terms

        stages = self.calibration(data)
        if self.pretrain_steps:
            stages.append(Stage("pretrain", self.pretrain_steps, pretrain_step))
        stages += self.preparations(data)
        stages.append(Stage("game" if self.pretrain_steps else "train", s.steps, adversarial_step))
        return stages

    def predict(self, x: Tensor) -> Tensor:
        return self.ema(x).softmax(1)


def _adam(group: OptimiserGroup, settings: Settings) -> Adam:
    parameters = nn.ModuleList(group.networks).parameters()
    return Adam(parameters, settings.model_copy(update={"beta1": group.beta1}), group.lr)


class AdversarialSettings(Settings):
    """For a GAN with any generator that takes a latent z."""

    mlp_only: ClassVar[set[str]] = ClassifierSettings.mlp_only - {
        "min_sd"
    }  # the generator is dense

    beta1: Rate = 0.5
    unlabelled_batch: Batch = 100
    """Unlabelled examples per step."""
    fake_batch: Batch = 64
    """Generated examples per step."""
    z: PositiveInt = 32
    """Size of the generator's latent, which is uniform on [0, 1]."""
    generator_widths: Widths = (128, 128)
    """Hidden layers of the dense generator; the first also sizes the convolutional one."""


class GeneratorSettings(AdversarialSettings):
    """For a GAN with the shared `Generator`."""

    generator_activation: Activation = "relu"
    """Hidden units of the dense generator."""
    generator_scale: bool = True
    """The dense generator's batch normalisation has a learned scale."""
    generator_weight_norm: bool = False
    """The dense generator starts from Glorot's weights, and its output layer is weight-normalised.
    If false, that layer is plain, and starts near the mean image."""


class GanSettings(GeneratorSettings, EMASettings):
    """For a GAN with the shared `Generator`, and a classifier on one of the shared backbones."""


class DiscriminatorSettings(Settings):
    """For a GAN with a `Discriminator` that is not its classifier."""

    d_lr: Annotated[PositiveFloat, Search(times=3)] = 1e-2
    """Peak learning rate of the discriminator, whose beta1 is always 0.5."""
    g_lr: Annotated[PositiveFloat, Search(times=3)] = 2e-3
    """Peak learning rate of the generator, whose beta1 is always 0.5."""
    discriminator_noise: Annotated[NonNegativeFloat, Search(times=2)] = 1.5
    """Noise in the discriminator, as a multiple of sd 0.3 on its input and 0.5 on hidden layers."""
    discriminator_widths: Widths = (128, 128)
    """Hidden layers of the discriminator."""


GAN_PAPER_RECIPE: Recipe = AS_PUBLISHED | NO_NOISE | {
    "beta1": 0.5, "labelled_batch": 100, "unlabelled_batch": 100, "augment": False,
    "z": 100, "generator_widths": (500, 500), "generator_activation": "softplus",
    "every_label": True,
}  # fmt: skip
DISCRIMINATOR_PAPER_RECIPE: Recipe = {
    "discriminator_widths": (1000, 500, 250, 250, 250),
    "discriminator_noise": 1.0,
}

GAN_NOTES = (
    "Without generator_weight_norm, the dense generator's output layer starts near the mean image. "
    "Colour images get a small convolutional generator of our own.",
    "The EMA of weights is a plain mean until it has had as many updates as its horizon.",
)
