"""Chen, Kornblith, Swersky, Norouzi and Hinton (2020), SimCLRv2: pretrain, fine-tune and distil.

1. two strong views of each of B examples give unit projections z, and each must pick out its twin
   from the other 2B - 1: loss = mean_i -log softmax_j(z_i . z_j / tau) at the twin
2. keep the first of the projection's three layers, and fine-tune: loss = mean -log p(y|a(x))
3. that network is frozen as the teacher, and a fresh student minimises
   mean H(p_teacher(a(u)), p(a(u)))
"""

import copy
import math
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.strong import STRONG_AUGMENT_NOTE
from methods.info import SAMPLING_NOTE, SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE
from methods.networks.heads import MultiHead, feature_width
from methods.settings import AS_PUBLISHED, ON_MLP


class SimCLRv2Settings(methods.StrongSettings):
    steps: PositiveInt = 300
    """Updates of the fine-tuning."""
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.03
    pretrain_steps: NonNegativeInt = 2400
    """Updates of the contrastive stage."""
    distil_steps: NonNegativeInt = 800
    """Updates of the student. With none, the teacher predicts."""
    pretrain_lr: Annotated[PositiveFloat, methods.Search(times=3)] = 6e-3
    """Peak learning rate of the contrastive stage, and of the student."""
    unlabelled_batch: methods.Batch = 96
    """B, the unlabelled examples per step of those two stages."""
    temperature: Annotated[PositiveFloat, methods.Search(0.1, 1.0, log=True)] = 0.25
    """tau, which divides the cosines."""
    projection: PositiveInt = 64
    """Size of z."""


def projection_layer(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.ReLU())


def nt_xent(z: Tensor, temperature: float) -> Tensor:
    """The contrastive loss of unit projections, whose second half are the twins of the first."""
    places = torch.arange(len(z), device=z.device)
    itself = places[:, None] == places
    logits = (z @ z.T / temperature).masked_fill(itself, -math.inf)
    return F.cross_entropy(logits, places.roll(len(z) // 2))


@methods.register
class SimCLRv2(methods.Method):
    name = "simclr_v2"
    info = methods.Info(
        title="SimCLRv2",
        family="pseudo",
        idea="Pretrain by contrasting views, fine-tune on the labels, and distil on the rest.",
        assumption="self-supervision: what survives augmentation tells the class",
        components=("classifier", "teacher"),
        departures=(
            SHORT_RUN_NOTE,
            "The views are the dataset's weak augmentation, RandAugment and Cutout, where the "
            "authors crop and distort colours. There is no memory of negatives.",
            STRONG_AUGMENT_NOTE,
            "The student is the teacher's size, and starts from its initial weights. Both keep "
            "the projection's first layer, and so have one more than the backbone.",
            "All budgets: Adam with a linear decay, where the authors use LARS.",
            "paper: pretraining has the batch, length and tau of the authors' code for CIFAR-10. "
            "Their few-label results are on ImageNet, so the later stages' lengths are ours.",
            SECONDARY_SOURCE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Chen, Ting; Kornblith, Simon; Swersky, Kevin; Norouzi, Mohammad; Hinton, Geoffrey",
            "Big Self-Supervised Models are Strong Semi-Supervised Learners",
            "NeurIPS",
            2020,
        ),
    )
    settings: SimCLRv2Settings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {
            "pretrain_steps": 20, "steps": 50, "distil_steps": 50, "unlabelled_batch": 32,
            "lr": 6e-3,
        },
        "paper": AS_PUBLISHED | {
            "warmup": 0.01, "decay": 1.0, "weight_decay": 1e-4, "decoupled": True,
            "pretrain_steps": 98_000, "steps": 2000, "distil_steps": 40_000, "pretrain_lr": 1e-3,
            "lr": 3e-4, "unlabelled_batch": 512, "labelled_batch": 64, "temperature": 0.5,
            "projection": 128, "operations": 2, "geometry": 1.0, "cutout": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"pretrain_steps": 6000, "distil_steps": 2000}}
    paper_recipes = {"cifar10": {}}
    controls = {"no_pretraining": {"pretrain_steps": 0}, "no_distillation": {"distil_steps": 0}}

    def __init__(
        self, settings: SimCLRv2Settings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        classifier = methods.build_classifier(task, settings, backbone)
        width = feature_width(classifier)
        classifier.top = nn.Sequential(classifier.top, projection_layer(width))
        rest = nn.Sequential(projection_layer(width), nn.Linear(width, settings.projection))
        self.classifier = MultiHead(classifier, projection=rest)
        self.strong_augment = methods.StrongAugment(task, settings, backbone)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s = self.settings
        self.pretraining = methods.Adam(self.classifier.parameters(), s, lr=s.pretrain_lr)
        self.distilling = methods.Adam(self.classifier.parameters(), s, lr=s.pretrain_lr)
        self.teacher = copy.deepcopy(self.classifier).requires_grad_(False)
        untrained = copy.deepcopy(self.classifier.state_dict())

        def pretrain(progress: Tensor) -> methods.Terms:
            return self.pretraining.minimise(self.contrastive_loss(data), progress)

        def freeze_and_restart() -> None:
            self.teacher.load_state_dict(self.classifier.state_dict())
            self.classifier.load_state_dict(untrained)

        def distil(progress: Tensor) -> methods.Terms:
            return self.distilling.minimise(self.distillation_loss(data), progress)

        stages = [
            *self.calibration(data),
            methods.Stage("pretrain", s.pretrain_steps, pretrain, predicts=False),
            self.minimising("fine-tune", self.classifier, data),
        ]
        if s.distil_steps:
            stages += [methods.Stage.once("restart", freeze_and_restart), *self.calibration(data)]
            stages.append(methods.Stage("distil", s.distil_steps, distil))
        return stages

    def contrastive_loss(self, data: methods.TrainData) -> methods.Terms:
        u = data.unlabelled(self.settings.unlabelled_batch)
        views = self.strong_augment(self.classifier.augment(torch.cat([u, u])))
        features = self.classifier.features_preaugmented(views)
        z = F.normalize(self.classifier.heads["projection"](features))
        return {"contrastive": nt_xent(z, self.settings.temperature)}

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        x, y = data.labelled(self.settings.labelled_batch)
        return {"cross_entropy": F.cross_entropy(self.classifier(x), y)}

    def distillation_loss(self, data: methods.TrainData) -> methods.Terms:
        view = self.classifier.augment(data.unlabelled(self.settings.unlabelled_batch))
        with methods.eval_no_grad(self.teacher):
            target = self.teacher(view).softmax(1)
        return {"distillation": F.cross_entropy(self.classifier.forward_preaugmented(view), target)}
