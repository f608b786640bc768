"""Three faults for the gate to catch: bench check --plugin tests/planted/objectives.py

M2 (and so M1+M2) and ADGM lose their unlabelled bound, ImprovedGAN loses its unlabelled loss, and
Pseudo-Label's targets are shuffled.
"""

import torch
from torch.nn import functional as F

from methods.gan.improved_gan import ImprovedGAN
from methods.pseudo import pseudo_label
from methods.vae.adgm import ADGM
from methods.vae.m2 import M2

gan_losses = ImprovedGAN.losses


def without_unlabelled_bound(loss):
    def faulty(*arguments):
        return {name: term for name, term in loss(*arguments).items() if name != "unlabelled_bound"}

    return faulty


def without_unlabelled_loss(*arguments):
    losses = gan_losses(*arguments)
    return losses | {"C": {"cross_entropy": losses["C"]["cross_entropy"]}}


class Shuffling:
    @staticmethod
    def cross_entropy(logits, y, reduction="mean"):
        guessed = reduction == "none"
        y = y[torch.randperm(len(y))] if guessed else y
        return F.cross_entropy(logits, y, reduction=reduction)


M2.objective = without_unlabelled_bound(M2.objective)
ADGM.loss = without_unlabelled_bound(ADGM.loss)
ImprovedGAN.losses = without_unlabelled_loss
pseudo_label.F = Shuffling
