"""Pham, Dai, Xie, Luong and Le (2021): a teacher learns which pseudo-labels help its student.

1. draw y^ from p_T(A(u)), and let the student take one step on mean -log p_S(y^|A(u))
2. h = the student's labelled loss before that step - its loss after, less a running mean of h
3. the teacher minimises feedback * sg(h) * mean -log p_T(y^|A(u)) + mean -log p_T(y|a(x))
   + weight * ramp(t) * mean 1[max q >= threshold] * H(sharpen(q, T), p_T(A(u))), as UDA does
predict: an EMA of the student's weights, which never train on a label
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import SECONDARY_SOURCE_NOTE
from methods.settings import ON_MLP
from methods.training.fixmatch_base import MatchMethod, MatchSettings
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES

BASELINE_RATE = 0.01  # of the running mean of h


class MetaPseudoLabelsSettings(MatchSettings):
    steps: PositiveInt = 3200
    unlabelled_batch: methods.Batch = 64
    feedback: Annotated[NonNegativeFloat, methods.Search(times=3)] = 3.0
    """Weight of the student's feedback in the teacher's loss."""
    threshold: Annotated[methods.Rate, methods.Search(0.6, 0.98)] = 0.8
    """The confidence below which UDA's term ignores an example."""
    temperature: Annotated[PositiveFloat, methods.Search(0.2, 0.8)] = 0.4
    """T, by which UDA's term sharpens q."""
    ramp_end: methods.Share = 0.05
    """Progress at which UDA's term has its full weight."""
    label_smoothing: methods.Rate = 0.0
    """Label smoothing in the teacher's labelled loss, and in the student's loss."""


@methods.register
class MetaPseudoLabels(MatchMethod):
    """The teacher is `classifier`, and the EMA follows `student`."""

    name = "meta_pseudo_labels"
    info = methods.Info(
        title="Meta Pseudo Labels",
        family="pseudo",
        idea="Reward a teacher for pseudo-labels that lower its student's loss on the labels.",
        assumption="smoothness and low density: augmentation keeps the class",
        components=("classifier", "teacher"),
        departures=(
            *MATCH_NOTES,
            "The feedback is on sampled labels. The authors' code takes the teacher's own softmax "
            "as that term's target, which leaves it without a gradient.",
            "The student's two labelled losses are of plain examples, in eval mode. It trains from "
            "the first step, and is not fine-tuned on the labels at the end.",
            "paper: the rate and optimiser are FixMatch's.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Pham, Hieu; Dai, Zihang; Xie, Qizhe; Luong, Minh-Thang; Le, Quoc V.",
            "Meta Pseudo Labels",
            "CVPR",
            2021,
        ),
    )
    settings: MetaPseudoLabelsSettings
    budgets = {
        "smoke": FIXMATCH_BUDGETS["smoke"] | {"steps": 100, "unlabelled_batch": 32},
        "paper": FIXMATCH_BUDGETS["paper"] | {
            "steps": 300_000, "labelled_batch": 128, "unlabelled_batch": 896, "dropout": 0.2,
            "label_smoothing": 0.15, "temperature": 0.7, "threshold": 0.6, "weight": 8.0,
            "ramp_end": 5000 / 300_000, "feedback": 1.0, "average": 200 / 300_000,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 7000, "unlabelled_batch": 128, "weight": 1.0}}
    paper_recipes = {"cifar10": {}}
    controls = {"no_unlabelled": {"weight": 0.0}, "no_feedback": {"feedback": 0.0}}
    mean_h: Tensor

    def __init__(
        self, settings: MetaPseudoLabelsSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.student = self.build_classifier()

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        self.optimiser = self.build_optimiser(self.classifier)
        self.student_optimiser = self.build_optimiser(self.student)
        self.register_buffer("mean_h", torch.zeros((), device=data.device))
        update_ema = self.ema.updater(self.student)

        def step(progress: Tensor) -> methods.Terms:
            terms = self.optimiser.minimise(self.loss(data, progress), progress)
            update_ema()
            return terms

        calibration = [*self.calibration(data), *self.calibration_of(self.student, data)]
        return [*calibration, methods.Stage("train", self.settings.steps, step)]

    def teach(
        self, view: Tensor, pseudo_label: Tensor, x: Tensor, y: Tensor, progress: Tensor
    ) -> Tensor:
        """Takes the student's step, and gives h."""

        def labelled_loss() -> Tensor:
            with methods.eval_no_grad(self.student):
                return F.cross_entropy(self.student(x), y)

        # Its running statistics move in this pass, so that h is the effect of the update alone.
        logits = self.student.forward_preaugmented(view)
        loss = F.cross_entropy(logits, pseudo_label, label_smoothing=self.settings.label_smoothing)
        self.log("student_loss", loss)

        before = labelled_loss()
        self.student_optimiser.minimise({"student": loss}, progress)
        h = before - labelled_loss()
        return h - self.mean_h.lerp_(h, BASELINE_RATE)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        """The teacher's. The student takes its step on the way."""
        s = self.settings
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)

        # The teacher's two passes, as in UDA.
        q = self.weak_view_probabilities(u)
        views = self.training_views(x, u)
        logits_x, logits_u = self.classifier.forward_preaugmented(views).split([len(x), len(u)])
        mask = q.amax(1) >= s.threshold
        consistency = methods.masked_cross_entropy(
            logits_u, methods.sharpen(q, s.temperature), mask
        )
        self.log("mask_rate", mask)

        # It samples labels for the student, and h is their reward.
        pseudo_label = F.gumbel_softmax(logits_u.detach()).argmax(1)
        h = self.teach(views[len(x) :], pseudo_label, x, y, progress)
        self.log("reward_size", h.abs())

        return {
            "feedback": s.feedback * h * F.cross_entropy(logits_u, pseudo_label),
            "cross_entropy": F.cross_entropy(logits_x, y, label_smoothing=s.label_smoothing),
            "consistency": s.weight * methods.ramp(progress, 0, s.ramp_end) * consistency,
        }
