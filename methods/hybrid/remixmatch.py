"""Berthelot and others (2020): MixMatch with distribution alignment and augmentation anchoring.

t    = sharpen(normalise(q * label frequencies / running mean of q), T), for q = p(y|a(u))
t is the target of a(u) and of each strong view A_i(u); all views and x are mixed as in MixMatch
loss = mean H(mixed y, p(mixed x))
       + ramp(t) * (weight * mean H(mixed t, p(mixed u)) + premix * mean H(t, p(A_1(u))))
       + rotation * mean -log r(j|A_1(u) turned j times), where r is a second head's softmax
predict: an EMA of the weights
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.augment.mixing import Beta, random_permutation
from methods.augment.rotation import TURNS, turn_quarters
from methods.augment.strong import STRONG_AUGMENT_NOTE
from methods.data import label_counts
from methods.hybrid._alignment import ALIGNMENT_NOTE, AlignmentSettings, RunningMean, align
from methods.hybrid._heads import MultiHeadMatch
from methods.info import AUTHORS_CODE_NOTE, SAMPLING_NOTE
from methods.networks.backbones import like
from methods.settings import ON_MLP
from methods.training.fixmatch_recipes import FIXMATCH_BUDGETS, MATCH_NOTES, without_threshold


class ReMixMatchSettings(AlignmentSettings):
    steps: PositiveInt = 4000
    unlabelled_batch: methods.Batch = 32
    weight: NonNegativeFloat = 1.5
    views: PositiveInt = 1
    """Strong views of each unlabelled example."""
    temperature: Annotated[PositiveFloat, methods.Search(times=2, high=1)] = 0.5
    """T, by which the aligned q is sharpened."""
    alpha: Annotated[PositiveFloat, methods.Search(times=3)] = 0.75
    """Mixing shares are drawn from Beta(alpha, alpha)."""
    premix: Annotated[NonNegativeFloat, methods.Search(times=3)] = 0.5
    """Final weight of the term on the first strong view, unmixed."""
    rotation: Annotated[NonNegativeFloat, methods.Search(times=3), methods.Only("cnn")] = 0.5
    """Weight of the rotation loss, on a convolutional backbone."""
    ramp_end: methods.Share = 0.2
    """Progress at which `weight` and `premix` are full."""


@methods.register
class ReMixMatch(MultiHeadMatch):
    name = "remixmatch"
    info = methods.Info(
        title="ReMixMatch",
        family="hybrid",
        idea="Mix strong views that are anchored to an aligned, sharpened guess from a weak one.",
        assumption="smoothness and low density, with classes as frequent as among the labels",
        departures=(
            *MATCH_NOTES[:2],
            "Strong views come from RandAugment, where the authors learn CTAugment. In quick there "
            "is one, and half of the labelled batch stays weak.",
            STRONG_AUGMENT_NOTE,
            "On mlp there is no rotation loss.",
            ALIGNMENT_NOTE,
            "paper: the authors' network is --backbone wrn.",
            AUTHORS_CODE_NOTE,
            SAMPLING_NOTE,
        ),
        **methods.cite(
            "Berthelot, David; Carlini, Nicholas; Cubuk, Ekin D.; Kurakin, Alex; Sohn, Kihyuk; "
            "Zhang, Han; Raffel, Colin",
            "ReMixMatch: Semi-Supervised Learning with Distribution Alignment and Augmentation "
            "Anchoring",
            "ICLR",
            2020,
        ),
    )
    settings: ReMixMatchSettings
    budgets = {
        "smoke": {"steps": 80, "unlabelled_batch": 8, "weight": 0.5, "premix": 0.2},
        "paper": without_threshold(FIXMATCH_BUDGETS["paper"]) | {
            "optimiser": "adam", "lr": 2e-3, "weight_decay": 0.02, "decoupled": True, "views": 8,
            "unlabelled_batch": 64, "weight": 1.5, "premix": 0.5, "rotation": 0.5, "strong": 1.0,
            "temperature": 0.5, "alpha": 0.75, "ramp_end": 1 / 64, "memory": 128 / 2**20,
        },
    }  # fmt: skip
    backbone_recipes = {"mlp": ON_MLP | {"steps": 14_000, "unlabelled_batch": 64}}
    paper_recipes = {"cifar10": {}, "svhn": {}}
    controls = {
        "no_unlabelled": {"weight": 0.0, "premix": 0.0, "rotation": 0.0},
        "no_alignment": {"align": False},
        "no_rotation": {"rotation": 0.0},
    }

    def __init__(
        self, settings: ReMixMatchSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        self.beta = Beta(settings.alpha)

    def build_heads(self, width: int) -> dict[str, nn.Module]:
        return {"rotation": nn.Linear(width, TURNS)} if like(self.backbone) == "cnn" else {}

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        self.frequencies = F.normalize(label_counts(data), p=1, dim=0)
        self.mean_q = RunningMean(self.frequencies, self.settings)
        return super().stages(data)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        s, network = self.settings, self.classifier
        x, y = data.labelled(s.labelled_batch)
        u = data.unlabelled(s.unlabelled_batch)
        n = len(x)

        # The guess that anchors all the views of an example.
        q = self.weak_view_probabilities(u)
        if s.align:
            q = align(q, self.mean_q(q.mean(0)), self.frequencies)
        guess = methods.sharpen(q, s.temperature)

        # x, the strong views and a weak one, each mixed with a partner that has the smaller share.
        inputs = torch.cat([self.training_views(x, torch.cat([u] * s.views)), network.augment(u)])
        targets = torch.cat([methods.one_hot(y, self.task.classes), *[guess] * (s.views + 1)])
        partner = random_permutation(inputs)
        lam = self.beta(len(inputs))[:, None]
        partner_share = torch.minimum(lam, 1 - lam)
        mixed = inputs.flatten(1).lerp(inputs[partner].flatten(1), partner_share).view_as(inputs)
        targets = targets.lerp(targets[partner], partner_share)

        # One pass for those, for A_1(u) as it is, and for A_1(u) turned.
        first_view = inputs[n : n + len(u)]
        turned, turns = turn_quarters(first_view) if network.heads else (u[:0], None)
        features = methods.forward_concat(network.features_preaugmented, mixed, first_view, turned)
        mixed_logits, premix_logits = network.head(features[0]), network.head(features[1])

        rise = methods.ramp(progress, 0, s.ramp_end)
        terms = {
            "cross_entropy": F.cross_entropy(mixed_logits[:n], targets[:n]),
            "guessed": s.weight * rise * F.cross_entropy(mixed_logits[n:], targets[n:]),
            "premix": s.premix * rise * F.cross_entropy(premix_logits, guess),
        }
        if turns is not None:
            rotation_logits = network.heads["rotation"](features[2])
            terms["rotation"] = s.rotation * F.cross_entropy(rotation_logits, turns)
        return terms
