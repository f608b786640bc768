"""Xie, Luong, Hovy and Le (2020): a fresh, noised student learns from the last one's labels.

1. train a teacher on the labels
2. without noise, it gives each unlabelled example a soft pseudo-label q; each class keeps its most
   confident examples
3. a new student minimises mean -log p(y|x) + weight * mean H(q, p(A(u))), with classes drawn evenly
4. the student becomes the teacher; go to 2
"""

import math
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.augment.strong import STRONG_AUGMENT_NOTE
from methods.info import ADAM_NOTE, ADAPTED_RECIPE_NOTE, SAMPLING_NOTE, SHORT_RUN_NOTE
from methods.settings import ON_MLP
from methods.training.schedules import in_rounds


class NoisyStudentSettings(methods.StrongSettings):
    steps: PositiveInt = 3200
    """Updates of all the students together."""
    dropout: methods.Rate = 0.2
    teacher_steps: PositiveInt = 1500
    """Updates of the first teacher."""
    students: PositiveInt = 3
    """Rounds of labelling and training."""
    unlabelled_batch: methods.Batch = 96
    """Pseudo-labelled examples per step."""
    weight: Annotated[NonNegativeFloat, methods.Search(times=3)] = 3.0
    """Weight of the term on pseudo-labelled examples."""
    threshold: Annotated[methods.Rate, methods.Search(0.1, 0.9)] = 0.3
    """Confidence below which an example is dropped."""
    keep: methods.Share = 0.8
    """Most examples that a class keeps, as a share of an even split."""


@methods.register
class NoisyStudent(methods.Method):
    name = "noisy_student"
    info = methods.Info(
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
        **methods.cite(
            "Xie, Qizhe; Luong, Minh-Thang; Hovy, Eduard; Le, Quoc V.",
            "Self-training with Noisy Student Improves ImageNet Classification",
            "CVPR",
            2020,
        ),
    )
    settings: NoisyStudentSettings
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
    controls = {
        "no_unlabelled": {"weight": 0.0},
        "no_strong_augmentation": {"operations": 0, "cutout": 0.0},
    }
    soft_labels: Tensor
    chosen: Tensor
    """The indices of the unlabelled examples that each class keeps."""

    def __init__(
        self, settings: NoisyStudentSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.classifier = methods.build_classifier(task, settings, backbone)
        self.strong_augment = methods.StrongAugment(task, settings, backbone)

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s = self.settings
        classes, n = self.task.classes, self.task.n_unlabelled
        quota = max(1, math.ceil(s.keep * n / classes))
        self.register_buffer("soft_labels", torch.zeros(n, classes, device=data.device))
        self.register_buffer("chosen", data.y_labelled.new_zeros(classes, quota))
        self.optimiser = methods.Adam(self.classifier.parameters(), s)

        # One network is the teacher and each student in turn.
        learner = torch.nn.ModuleList([self.classifier, self.optimiser])
        untrained = {key: tensor.clone() for key, tensor in learner.state_dict().items()}

        def teacher_step(progress: Tensor) -> methods.Terms:
            x, y = data.labelled(s.labelled_batch)
            terms = {"cross_entropy": F.cross_entropy(self.classifier(x), y)}
            return self.optimiser.minimise(terms, progress)

        def label_and_restart() -> None:
            self.pseudo_label(data)
            learner.load_state_dict(untrained)

        def student_step(progress: Tensor) -> methods.Terms:
            return self.optimiser.minimise(self.loss(data, progress), progress)

        stages = [*self.calibration(data), methods.Stage("teacher", s.teacher_steps, teacher_step)]
        for steps in in_rounds(s.steps, s.students):
            stages += [methods.Stage.once("label", label_and_restart), *self.calibration(data)]
            stages.append(methods.Stage("student", steps, student_step))
        return stages

    def pseudo_label(self, data: methods.TrainData) -> None:
        with methods.eval_no_grad(self.classifier):
            q = data.mapped(self.classifier, data.x_unlabelled).softmax(1)
        self.soft_labels.copy_(q)

        # For each class, rank its confident examples first, by their probability.
        confident = (q == q.amax(1, keepdim=True)) & (q >= self.settings.threshold)
        ranked = (q + confident).argsort(dim=0, descending=True, stable=True).T

        # A class with too few repeats them; one with none takes its likeliest example.
        places = torch.arange(self.chosen.shape[1], device=q.device)
        self.chosen.copy_(ranked.gather(1, places % confident.sum(0).clamp(min=1)[:, None]))

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s = self.settings
        x, y = data.labelled(s.labelled_batch)

        # Draw from the chosen examples, of which each class has as many.
        picks = torch.randint(self.chosen.numel(), (s.unlabelled_batch,), device=data.device)
        indices = self.chosen.flatten().index_select(0, picks)
        u = data.unlabelled_at(indices)

        # The student's noise: strong augmentation of u, and its own dropout.
        x, u = methods.forward_concat(self.classifier.augment, x, u)
        u = self.strong_augment(u)
        logits_x, logits_u = methods.forward_concat(self.classifier.forward_preaugmented, x, u)
        return {
            "cross_entropy": F.cross_entropy(logits_x, y),
            "pseudo_label": s.weight * F.cross_entropy(logits_u, self.soft_labels[indices]),
        }
