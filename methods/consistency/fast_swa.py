"""Athiwaratkun and others (2019), fast-SWA: average Mean Teacher's student over cycles of the rate.

1. train by Mean Teacher's loss, until the learning rate is at `schedule_end` of its schedule
2. replay the last part of that schedule in cycles
3. from the start of that part, add the student's weights to a plain mean at regular intervals
4. estimate the mean's batch statistics afresh
predict: that mean
"""

import copy
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.optim.swa_utils import update_bn

import methods
from methods.consistency.mean_teacher import MeanTeacher, MeanTeacherSettings
from methods.info import AUTHORS_CODE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.training.annealing import (
    ANNEALED_NOTE,
    ANNEALED_RECIPE,
    AnnealedSettings,
    annealed_optimiser,
)

STATISTICS_BATCHES = 50


class FastSWASettings(MeanTeacherSettings, AnnealedSettings):
    lr: PositiveFloat = 0.0068
    dropout: methods.Rate = 0.134
    weight: NonNegativeFloat = 10.9
    decay: methods.Share = 1.0
    schedule_end: Annotated[methods.Share, methods.Search(0.5, 0.9)] = 0.659
    """How far the learning rate's schedule is followed. Below 1, the rate stays above zero."""
    first_cycle: Annotated[methods.Share, Field(gt=0)] = 0.7
    """Share of the run after which that point is first reached."""
    cycle: Annotated[methods.Share, Field(gt=0)] = 0.1
    """Length of each later cycle, as a share of the run. It is at most the first's."""
    interval: methods.Share = 0.01
    """The gap between two sets of weights that are averaged, as a share of the run."""
    swa: bool = True
    """Predict with the mean of the weights. If false, the teacher predicts."""


@methods.register
class FastSWA(MeanTeacher):
    name = "fast_swa"
    revision = 1
    info = methods.Info(
        title="fast-SWA",
        family="consistency",
        idea="Average Mean Teacher's student at many points along a cyclical learning rate.",
        assumption="smoothness: a small change of the input keeps the class",
        components=("classifier", "teacher"),
        departures=(
            SHORT_RUN_NOTE,
            ANNEALED_NOTE,
            "quick: the first cycle takes most of the run, where the authors' takes 15%.",
            "The student has one head, where the authors' has a second for the consistency term.",
            "paper: their code divides the labelled sum by the whole batch. The rate and weights "
            "here give the same terms with means. Their network is a 13-layer convnet.",
            AUTHORS_CODE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Athiwaratkun, Ben; Finzi, Marc; Izmailov, Pavel; Wilson, Andrew Gordon",
            "There Are Many Consistent Explanations of Unlabeled Data: Why You Should Average",
            "ICLR",
            2019,
        ),
    )
    settings: FastSWASettings
    inherits_recipes = False
    backbone_recipes = MeanTeacher.backbone_recipes
    budgets = {
        "smoke": {"steps": 80},
        "paper": ANNEALED_RECIPE | {
            "steps": 1200 * 920, "labelled_batch": 50, "unlabelled_batch": 50, "weight": 200.0,
            "lr": 0.05, "weight_decay": 2e-4,
            "ramp_end": 5 / 1200, "schedule_end": 180 / 210, "first_cycle": 180 / 1200,
            "cycle": 30 / 1200, "interval": 3 / 1200, "dropout": 0.5,
            "average": 33 / (1200 * 920),  # an EMA decay of 0.97
        },
    }  # fmt: skip
    paper_recipes = {"cifar10": {}}
    controls = {"no_unlabelled": {"weight": 0.0}, "no_swa": {"swa": False}}
    updates: Tensor
    n_averaged: Tensor

    def __init__(
        self, settings: FastSWASettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.cycle = min(settings.cycle, settings.first_cycle)
        self.predictor = "mean_network" if settings.swa else "ema"
        self.mean_network = copy.deepcopy(self.classifier).requires_grad_(False)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s = self.settings
        self.optimiser = annealed_optimiser(self.classifier, s)
        self.register_buffer("updates", torch.zeros((), dtype=torch.long, device=data.device))
        self.register_buffer("n_averaged", torch.zeros((), device=data.device))
        update_teacher = self.ema.updater(self.classifier)

        def step(progress: Tensor) -> methods.Terms:
            terms = self.optimiser.minimise(self.loss(data, progress), self.in_schedule(progress))
            update_teacher()
            self.update_mean(progress)
            return terms

        def estimate_statistics() -> None:
            size = s.labelled_batch + s.unlabelled_batch
            batches = (data.unlabelled(size) for _ in range(min(s.steps, STATISTICS_BATCHES)))
            update_bn(batches, self.mean_network)

        return [
            *self.calibration(data),
            methods.Stage("train", s.steps, step),
            methods.Stage.once("batch statistics", estimate_statistics, predicts=True),
        ]

    def in_schedule(self, progress: Tensor) -> Tensor:
        """The point of the learning rate's schedule that the run is at."""
        first = self.settings.first_cycle
        replayed = first - self.cycle + (progress - first) % self.cycle
        return (
            self.settings.schedule_end * torch.where(progress < first, progress, replayed) / first
        )

    @torch.no_grad()
    def update_mean(self, progress: Tensor) -> None:
        """Adds the student to the mean when that is due. Until the first time, it is the mean."""
        s = self.settings
        on_interval = self.updates.add_(1) % max(1, round(s.interval * s.steps)) == 0
        due = on_interval & (progress >= s.first_cycle - self.cycle)
        count = self.n_averaged.add_(due)
        weight = torch.where(count > 0, due / count.clamp(min=1), 1.0)
        means, students = self.mean_network.state_dict(), self.classifier.state_dict()
        for name, mean in means.items():
            if mean.is_floating_point():
                mean.lerp_(students[name], weight)

    def predict(self, x: Tensor) -> Tensor:
        return self.get_submodule(self.predictor)(x).softmax(1)
