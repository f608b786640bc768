"""Zheng and others (2022): views agree on the class, and on which labelled examples they resemble.

a bank has a unit embedding b_j of each labelled example; s(v)_j = softmax_j(embedding(v) . b_j / T)
g    = q, aligned to uniform classes; n_k = the sum of s(a(u))_j over the examples j of class k
t    = smoothing * g + (1 - smoothing) * n, the class target
r_j  is proportional to s(a(u))_j * g_(y_j), the instance target
loss = mean -log p(y|a(x)) + weight * mean 1[max t >= threshold] * H(t, p(A(u)))
       + instance * mean H(r, s(A(u)))
predict: an EMA of the weights
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.data import labelled_at
from methods.hybrid._alignment import ALIGNMENT_NOTE, AlignmentSettings, RunningMean, align
from methods.hybrid._heads import MultiHeadMatch
from methods.info import USB_NOTE
from methods.networks.layers import mlp, write_rows
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES


class SimMatchSettings(AlignmentSettings):
    threshold: Annotated[methods.Rate, methods.Search(0.7, 0.99)] = 0.95
    """The confidence of t below which its term ignores an example."""
    instance: Annotated[NonNegativeFloat, methods.Search(times=3)] = 1.0
    """Weight of the instance term."""
    smoothing: methods.Share = 0.9
    """The classifier's share of t. The rest is the bank's."""
    temperature: Annotated[PositiveFloat, methods.Search(times=2)] = 0.1
    """T, which divides the cosines."""
    projection: PositiveInt = 128
    """Size of an embedding."""
    bank_momentum: methods.Rate = 0.7
    """The share of an entry that an update keeps."""
    bank_start: methods.Share = 0.02
    """Progress from which the bank is used. An entry is zero until its example is first drawn."""


@methods.register
class SimMatch(MultiHeadMatch):
    name = "simmatch"
    info = methods.Info(
        title="SimMatch",
        family="hybrid",
        idea="Match two views' classes, and their similarities to the labelled examples.",
        assumption="smoothness and low density, with classes of similar size",
        departures=(
            *MATCH_NOTES,
            "The bank is USB's for small images, without an EMA teacher. Its embeddings come from "
            "the pass that gives q.",
            ALIGNMENT_NOTE,
            USB_NOTE,
        ),
        **methods.cite(
            "Zheng, Mingkai; You, Shan; Huang, Lang; Wang, Fei; Qian, Chen; Xu, Chang",
            "SimMatch: Semi-supervised Learning with Similarity Matching",
            "CVPR",
            2022,
        ),
    )
    settings: SimMatchSettings
    budgets = {
        "smoke": FIXMATCH_BUDGETS["smoke"] | {"instance": 0.2, "bank_start": 0.3},
        "paper": FIXMATCH_BUDGETS["paper"] | {
            "instance": 1.0, "temperature": 0.1, "memory": 32 / 2**20, "bank_start": 1 / 1024,
        },
    }  # fmt: skip
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "instance": 0.0},
        "no_bank": {"instance": 0.0, "smoothing": 1.0},
    }
    bank: Tensor

    def build_heads(self, width: int) -> dict[str, nn.Module]:
        return {"projection": mlp(width, (width,), self.settings.projection, "relu")}

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s, task = self.settings, self.task
        bank = torch.zeros(task.n_labelled, s.projection, device=data.device)
        self.register_buffer("bank", bank)
        self.bank_classes = methods.one_hot(data.y_labelled, task.classes)
        self.mean_q = RunningMean(bank.new_full((task.classes,), 1 / task.classes), s)
        return super().stages(data)

    def embed(self, features: Tensor) -> Tensor:
        return F.normalize(self.classifier.heads["projection"](features))

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s, head = self.settings, self.classifier.head
        rows = data.labelled_rows(s.labelled_batch)
        x, y = labelled_at(data, rows)
        u = data.unlabelled(s.unlabelled_batch)
        bank, in_use = self.bank.clone(), progress >= s.bank_start

        with torch.no_grad():
            # The weak view's classes g, and its similarities to the bank.
            weak_x, weak_u = methods.forward_concat(self.weak_view_features, x, u)
            q = head(weak_u).softmax(1)
            g = align(q, self.mean_q(q.mean(0))) if s.align else q
            similarity = (self.embed(weak_u) @ bank.T / s.temperature).softmax(1)

            # Each corrects the other.
            t = g.lerp(similarity @ self.bank_classes, in_use * (1 - s.smoothing))
            r = F.normalize(similarity * (g @ self.bank_classes.T), p=1, eps=1e-30)
            mask = t.amax(1) >= s.threshold
            self.log("mask_rate", mask)

            # This batch's labelled examples move their entries.
            entries = self.embed(weak_x).lerp(bank[rows], s.bank_momentum)
            write_rows(self.bank, rows, F.normalize(entries))

        features_x, features_u = self.training_features(x, u)
        bank_logits = self.embed(features_u) @ bank.T / s.temperature
        return {
            "cross_entropy": F.cross_entropy(head(features_x), y),
            "pseudo_label": s.weight * methods.masked_cross_entropy(head(features_u), t, mask),
            "instance": s.instance * in_use * F.cross_entropy(bank_logits, r),
        }
