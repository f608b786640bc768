"""Xie, Luong, Hovy and Le (2020): a fresh, noised student learns from the last one's labels.

1. train a teacher on the labels
2. without noise, it gives each unlabelled row a soft label q; each class keeps its surest rows
3. a new student minimises mean -log p(y|x) + weight * mean H(q, p(A(u))), with classes drawn evenly
4. the student becomes the teacher; go to 2
"""

import math

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.augment.strong import STRONG_AUGMENT_NOTE, StrongAugment, StrongSettings
from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.info import ADAM_NOTE, ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.networks.classifier import build_classifier, eval_no_grad, forward_concat
from methods.optim import Adam
from methods.registry import register
from methods.schedules import in_rounds
from methods.settings import ON_MLP, Backbone, Batch, Rate, Share


class NoisyStudentSettings(StrongSettings):
    steps: PositiveInt = 3200
    """Updates of all the students together."""
    dropout: Rate = 0.2
    teacher_steps: PositiveInt = 1500
    """Updates of the first teacher."""
    students: PositiveInt = 3
    """Rounds of labelling and training."""
    unlabelled_batch: Batch = 96
    """Pseudo-labelled rows per step."""
    weight: NonNegativeFloat = 3.0
    """Weight of their term."""
    threshold: Rate = 0.3
    """Confidence below which a row is dropped."""
    keep: Share = 0.8
    """Most rows that a class keeps, as a share of an even split."""


@register
class NoisyStudent(Method):
    name = "noisy_student"
    info = Info(
        title="Noisy Student",
        family="pseudo",
        idea="Train a fresh, noised student on a clean teacher's labels, and repeat.",
        assumption="smoothness and low density: a student must match its teacher despite noise",
        components=("classifier", "teacher"),
        departures=(
            SHORT_RUN_NOTE,
            "Students are the teacher's size, start from its initial weights, and have no "
            "stochastic depth. The paper's teacher has a large labelled set.",
            STRONG_AUGMENT_NOTE,
            ADAM_NOTE,
            ADAPTED_RECIPE_NOTE,
            SAMPLING_NOTE,
        ),
        **cite(
            "Xie, Qizhe; Luong, Minh-Thang; Hovy, Eduard; Le, Quoc V.",
            "Self-training with Noisy Student Improves ImageNet Classification",
            "CVPR",
            2020,
        ),
    )
    settings_type = NoisyStudentSettings
    backbones = ("cnn", "mlp", "wrn")
    budgets = {
        "smoke": {"teacher_steps": 50, "steps": 50, "students": 1, "unlabelled_batch": 48},
        "paper": {
            "teacher_steps": 20_000, "steps": 300_000, "labelled_batch": 64, "lr": 1e-3,
            "unlabelled_batch": 320, "weight": 5.0, "dropout": 0.5, "keep": 1.0,
            "operations": 2, "geometry": 0.5,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 15_000}}
    soft_labels: Tensor
    chosen: Tensor

    def __init__(self, settings: NoisyStudentSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = build_classifier(task, settings, backbone)
        self.strong = StrongAugment(task, settings, backbone)

    def stages(self, data: TrainData) -> list[Stage]:
        s, classes, n = self.settings, self.task.classes, self.task.n_unlabelled
        quota = max(1, math.ceil(s.keep * n / classes))
        self.register_buffer("soft_labels", torch.zeros(n, classes, device=data.device))
        self.register_buffer("chosen", data.y_labelled.new_zeros(classes, quota))
        self.optimiser = Adam(self.classifier.parameters(), s)
        learner = torch.nn.ModuleList([self.classifier, self.optimiser])
        untrained = {key: tensor.clone() for key, tensor in learner.state_dict().items()}

        def teach(progress: Tensor) -> Terms:
            x, y = data.labelled(s.labelled_batch)
            terms = {"cross_entropy": F.cross_entropy(self.classifier(x), y)}
            return self.optimiser.minimise(terms, progress)

        def succeed() -> None:
            self.label(data)
            learner.load_state_dict(untrained)

        def learn(progress: Tensor) -> Terms:
            return self.optimiser.minimise(self.loss(data, progress), progress)

        stages = [*self.calibration(data), Stage("teacher", s.teacher_steps, teach)]
        for steps in in_rounds(s.steps, s.students):
            stages += [Stage.once("label", succeed), *self.calibration(data)]
            stages.append(Stage("student", steps, learn))
        return stages

    def label(self, data: TrainData) -> None:
        """A class with too few sure rows repeats them; one with none takes its likeliest."""
        with eval_no_grad(self.classifier):
            q = self.soft_labels.copy_(data.mapped(self.classifier, data.x_unlabelled).softmax(1))
        sure = (q == q.amax(1, keepdim=True)) & (q >= self.settings.threshold)
        ranked = (q + sure).argsort(dim=0, descending=True, stable=True).T
        places = torch.arange(self.chosen.shape[1], device=q.device)
        self.chosen.copy_(ranked.gather(1, places % sure.sum(0).clamp(min=1)[:, None]))

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        s, net = self.settings, self.classifier
        x, y = data.labelled(s.labelled_batch)
        picks = torch.randint(self.chosen.numel(), (s.unlabelled_batch,), device=data.device)
        rows = self.chosen.flatten().index_select(0, picks)
        x, u = forward_concat(net.augment, x, data.unlabelled_at(rows))
        labelled, unlabelled = forward_concat(net.forward_preaugmented, x, self.strong(u))
        return {
            "cross_entropy": F.cross_entropy(labelled, y),
            "pseudo_label": s.weight * F.cross_entropy(unlabelled, self.soft_labels[rows]),
        }
