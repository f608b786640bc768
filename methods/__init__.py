"""Semi-supervised methods behind one interface.

The names below are the public API for writing a method; see docs/interface.md.
"""

from methods.augment.strong import StrongAugment, StrongSettings
from methods.augment.weak import WeakAugment, register_augmentation
from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.info import Info, cite
from methods.losses import (
    bce_fake,
    bce_real,
    consistency_loss,
    entropy,
    feature_matching,
    labelled_term,
)
from methods.networks.backbones import register_backbone
from methods.networks.classifier import build_classifier, eval_mode, forward_concat
from methods.registry import register
from methods.settings import ClassifierSettings, Search, Settings
from methods.training.ema import EMA, EMAMethod, EMASettings
from methods.training.optim import SGD, Adam
from methods.training.schedules import gaussian_ramp, ramp

__all__ = [
    "EMA",
    "SGD",
    "Adam",
    "ClassifierSettings",
    "EMAMethod",
    "EMASettings",
    "Info",
    "Method",
    "Search",
    "Settings",
    "Stage",
    "StrongAugment",
    "StrongSettings",
    "Task",
    "Terms",
    "TrainData",
    "WeakAugment",
    "bce_fake",
    "bce_real",
    "build_classifier",
    "cite",
    "consistency_loss",
    "entropy",
    "eval_mode",
    "feature_matching",
    "forward_concat",
    "gaussian_ramp",
    "labelled_term",
    "ramp",
    "register",
    "register_augmentation",
    "register_backbone",
]
